#include "systems/liveness/eventually.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "model/system/influence.hpp"
#include "systems/falsify/methods.hpp"
#include "systems/liveness/lasso.hpp"
#include "systems/reach/path_search.hpp"
#include "systems/reach/reachability_method.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

class Deepening final : public Method {
 public:
  explicit Deepening(const Task& task)
      : task_(task),
        is_exact_(!needs_integrator(task.system, task.property)),
        bounded_(task.property),
        lassos_(task) {
    if (is_exact_) lasso_search_ = unroll({lassos_.system, lassos_.property, task.context});
    set_horizon(8);
  }

  Finding turn(double work) override {
    Finding lasso = take_turn(lasso_search_, work / 4);
    if (lasso.kind == Finding::Kind::failed) {
      if (auto finding = confirm_lasso(task_, lasso.run)) return std::move(*finding);
    }
    // Too long a horizon costs little, since runs end at the goal. So it also grows with the work.
    if (++turns_ % 3 == 0 && *bounded_.last < longest / 64) set_horizon(2 * *bounded_.last);
    for (allowed_ += work; allowed_ > 0 && !methods_.empty();) {
      const std::size_t steps = *bounded_.last;
      Finding finding = race(work / 4);
      if (finding.kind == Finding::Kind::holds) {
        finding.text = fmt::format("Every run meets the goal by step {}. {}", steps, finding.text);
        finding.horizon = steps;
        return finding;
      }
      if (!finding.obstacle.empty()) return Finding::gave_up(finding.obstacle);
      if (finding.kind == Finding::Kind::open) {
        allowed_ = 0;
        break;
      }
      if (finding.kind == Finding::Kind::failed) {
        if (auto confirmed = confirm_lasso(task_, finding.run)) return std::move(*confirmed);
        reason_ = fmt::format(
            "a run has not met the goal by step {}, but none was found that returns to a state",
            steps);
      }
      allowed_ -= 4e5 * static_cast<double>(steps);
      set_horizon(2 * steps);
    }
    return methods_.empty() ? Finding::gave_up(reason_) : Finding{};
  }

 private:
  static constexpr std::size_t longest = std::size_t{1} << 17;

  void set_horizon(std::size_t steps) {
    methods_.clear();
    if (steps > longest) return;
    bounded_.last = steps;
    const Task task{task_.system, bounded_, task_.context};
    methods_.push_back(falsify(task));
    methods_.push_back(reach(task));
    if (is_exact_) methods_.push_back(unroll(task));
  }

  // A method is over once it has said anything.
  static Finding take_turn(std::unique_ptr<Method>& method, double work) {
    Finding finding;
    try {
      if (method) finding = method->turn(work);
    } catch (const TooManyCases& error) {
      finding = Finding::gave_up(error.what());
    }
    if (finding.kind != Finding::Kind::open) method.reset();
    return finding;
  }

  // It gives up when only the attack is left.
  Finding race(double work) {
    for (std::unique_ptr<Method>& method : methods_) {
      Finding finding = take_turn(method, work);
      if (finding.kind == Finding::Kind::holds || finding.kind == Finding::Kind::failed ||
          !finding.obstacle.empty()) {
        return finding;
      }
    }
    const auto is_over = [](const auto& method) { return !method; };
    return std::all_of(methods_.begin() + 1, methods_.end(), is_over) ? Finding::gave_up("")
                                                                      : Finding{};
  }

  Task task_;
  bool is_exact_;
  Property bounded_;
  LassoSearch lassos_;
  std::unique_ptr<Method> lasso_search_;
  std::vector<std::unique_ptr<Method>> methods_;
  std::string reason_ =
      "it was not proved that every run meets the goal, and no run was found that returns to a "
      "state";
  int turns_ = 0;
  double allowed_ = 0;
};

}  // namespace

std::unique_ptr<Method> deepen(const Task& task) {
  return task.property.is_liveness() ? std::make_unique<Deepening>(task) : nullptr;
}

}  // namespace provenn::systems
