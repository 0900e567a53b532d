#include "policy/explicit/sampling.hpp"

#include <algorithm>

#include "base/parameters.hpp"
#include "policy/random.hpp"
#include "policy/states/start_states.hpp"
#include "policy/states/state_table.hpp"
#include "policy/states/successors.hpp"

namespace provenn::policy {
namespace {

// A walk steps to a state that no walk has seen. Where there is none it goes back to a state that
// it passed by, as depth-first search does, and after a while it starts anew.
class Sampling final : public SafetyMethod {
 public:
  Sampling(const SafetyTask& task, Context& context)
      : task_(task),
        context_(context),
        poller_(context),
        starts_(start_sets(task, context)),
        guards_(task, context),
        expander_(task, guards_, context),
        packing_(task.domain),
        seen_(std::in_place, packing_.words(), 0, context),
        random_(context.options().seed) {}

  Conclusion resume(Budget& budget) override {
    while (true) {
      budget.spend(1e5 + 2 * expander_.work());
      if (walks_.size() < context_.parameters().policy_walks) walks_.resize(walks_.size() + 4);
      for (Walk& walk : walks_) {
        if (walk.passed.empty() && !starts_.empty()) start(walk, budget);
      }
      if (auto run = step()) return {.run = std::move(run), .method = "sampling"};
    }
  }

  double prospects(double work) const override {
    const Parameters& parameters = context_.parameters();
    return std::min(1.0, parameters.policy_sampling_turn / work) + parameters.policy_sampling_share;
  }

 private:
  static constexpr std::size_t most_remembered = 1 << 22;

  struct Option {
    std::size_t depth;
    State state;
  };
  struct Walk {
    std::vector<State> path;
    std::vector<Option> passed;  // The last of these is next.
    std::size_t steps_left = 0;
  };

  void start(Walk& walk, Budget& budget) {
    const StateSet& set = starts_[random_.below(starts_.size())];
    SatResult found = find_state(set, budget, 64 * task_.width(), &random_);
    if (found.exists != Truth::yes || !is_new(found.witness)) return;
    context_.count("sampled_starts");
    walk.passed.push_back({0, std::move(found.witness)});
    // Most walks are short, and each length gets about the same work.
    walk.steps_left = context_.parameters().policy_walk_steps;
    while (walk.steps_left < 1 << 16 && random_.below(2) == 0) walk.steps_left *= 2;
  }

  std::optional<Run> step() {
    active_.clear();
    states_.clear();
    for (Walk& walk : walks_) {
      if (walk.passed.empty()) continue;
      active_.push_back(&walk);
      const State& state = walk.passed.back().state;
      states_.insert(states_.end(), state.begin(), state.end());
    }
    active_.resize(expander_.expand(states_));  // The others wait for a later step.

    std::size_t branch = 0;
    const auto branches = expander_.branches();
    for (std::size_t i = 0; i < active_.size(); ++i) {
      Walk& walk = *active_[i];
      walk.path.resize(walk.passed.back().depth);
      walk.path.push_back(std::move(walk.passed.back().state));
      walk.passed.pop_back();
      if (expander_.ending(i) != Ending::none) return Run{walk.path, expander_.ending(i)};
      const std::size_t first = walk.passed.size();
      for (; branch < branches.size() && branches[branch].source == i; ++branch) {
        const StateView next = expander_.successor(branch);
        poller_.count(task_.unsafe->cost);
        if (holds(task_.unsafe, next)) {
          walk.path.emplace_back(next.begin(), next.end());
          return Run{walk.path, Ending::unsafe};
        }
        if (!is_new(next)) continue;
        walk.passed.push_back({walk.path.size(), {next.begin(), next.end()}});
        std::swap(walk.passed.back(),
                  walk.passed[first + random_.below(walk.passed.size() - first)]);
      }
      if (--walk.steps_left == 0) walk.passed.clear();
    }
    return std::nullopt;
  }

  bool is_new(StateView state) {
    if (++lookups_ % most_remembered == 0) seen_.emplace(packing_.words(), 0, context_);
    packed_.clear();
    packing_.pack(state, packed_);
    return seen_->insert(packed_.data(), seen_->hash(packed_.data())).second;
  }

  const SafetyTask& task_;
  Context& context_;
  jani::Poller poller_;
  std::vector<StateSet> starts_;
  GuardIndex guards_;
  Expander expander_;
  Packing packing_;
  std::optional<StateTable> seen_;
  std::size_t lookups_ = 0;
  Random random_;
  std::vector<Walk> walks_;
  std::vector<Walk*> active_;
  std::vector<std::int32_t> states_;
  std::vector<Word> packed_;
};

}  // namespace

std::unique_ptr<SafetyMethod> sampling(const SafetyTask& task, Context& context) {
  return std::make_unique<Sampling>(task, context);
}

}  // namespace provenn::policy
