#include "search/attack_as_run.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "model/replay.hpp"

namespace provenn {
namespace {

constexpr Pgd::Effort descent{.starts = 8, .steps = 8};
/// The error at another point may be this many times the largest that was seen.
constexpr double spread_of_errors = 32;
/// A small model is also run at random points, for this many multiplications.
constexpr double sampling_work = 5e4;
/// Points are tried this often around a near miss, however little work is left.
constexpr int fewest_tries = 8;
/// Where the model only touches the goal, as a final ReLU does, every point looks like a failure.
constexpr int most_failed_replays = 12;

class AttackAsRun {
 public:
  explicit AttackAsRun(const Problem& problem)
      : problem_(problem),
        graph_(*problem.query.graph),
        open_(problem.goal.parts().size(), 1),
        random_(problem.context.options().seed),
        pgd_(problem.goal, problem.context.options().seed) {
    for (const Node& node : graph_.nodes()) {
      const std::size_t terms = node.operation == Operation::linear ? node.left.size() : 4;
      run_work_ += static_cast<double>(node.size * terms);
    }
    for (const Interval range : problem.box) inputs_.push_back(range.middle());
    for (const std::size_t input : problem.free) box_.push_back(problem.box[input]);
  }

  void run() {
    // The searches leave out the parts of the goal that bounds over the reals have closed. The
    // first attack on tensors does not.
    if (!std::exchange(problem_.was_attacked_as_run, true)) {
      if (!problem_.was_attacked_on_tensors) visit(descend());
      for (double work = run_work_; work < sampling_work; work += run_work_)
        visit({random_point(), infinity}, true);
    }
    if (const auto miss = problem_.nearest_miss.take()) visit(*miss);
    if (best_.point.size() != problem_.free.size() ||
        !(best_.distance <= spread_of_errors * error_))
      return;
    std::atomic<double>& work_left = problem_.findings.work_as_run;
    for (int tries = 1; !is_over() && (tries <= fewest_tries || work_left > 0); ++tries) {
      work_left -= run_work_;
      visit(tries % 8 == 0 ? descend() : Candidate{near_best(), infinity});
    }
  }

 private:
  bool is_over() const {
    return is_found_ || failed_replays_ >= most_failed_replays || problem_.findings.settled();
  }

  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  // A skeleton that was made from tensors has rows only for the atoms that were open then.
  Candidate descend() {
    return problem_.tensors
               ? pgd_.attack(*problem_.tensors, open_, descent, problem_.context)
               : pgd_.attack(*problem_.root.skeleton, open_, descent, problem_.context);
  }

  std::vector<double> random_point() {
    std::vector<double> point;
    for (const Interval range : box_)
      point.push_back(range.clamp(range.lower + uniform() * range.width()));
    return point;
  }

  /// At any distance from a last digit to the whole box.
  std::vector<double> near_best() {
    const double reach = std::exp2(-24 * uniform());
    std::vector<double> point = best_.point;
    for (std::size_t j = 0; j < point.size(); ++j) {
      const Interval range = box_[j];
      point[j] = range.clamp(point[j] + (2 * uniform() - 1) * reach * range.width());
    }
    return point;
  }

  /// As `GoalDistance`, from the values of the graph. `size` grows to the largest term.
  double measure(std::size_t part, const std::vector<double>& values, double& size) const {
    const Goal& goal = problem_.goal;
    const Goal::Part& what = goal.parts()[part];
    if (what.kind == Formula::Kind::atom) {
      const Atom& atom = goal.atoms()[what.atom];
      double sum = atom.constant.get_d();
      for (const auto& [value, coefficient] : atom.terms) {
        const double term = coefficient.get_d() * values[value];
        sum += term;
        size = std::max(size, std::abs(term));
      }
      if (std::isnan(sum)) return infinity;
      return goal.on_inputs(what.atom) && sum <= 0 ? -infinity : sum;
    }
    const bool all = what.kind == Formula::Kind::all;
    double distance = all ? -infinity : infinity;
    goal.for_open_children(part, open_, [&](std::size_t child) {
      const double other = measure(child, values, size);
      distance = all ? std::max(distance, other) : std::min(distance, other);
    });
    return distance;
  }

  /// Runs the model at a point. Its distance over the reals shows the rounding error there, and is
  /// infinite if it is not known; with `compare`, it is worked out.
  void visit(const Candidate& candidate, bool compare = false) {
    if (is_over()) return;
    problem_.context.check();
    for (std::size_t j = 0; j < problem_.free.size(); ++j)
      inputs_[problem_.free[j]] = candidate.point[j];
    std::vector<double> values = run_in_own_type(graph_, inputs_);
    for (std::size_t i = 0; i < inputs_.size(); ++i) values[graph_.inputs()[i]] = inputs_[i];
    double size = 0;
    const double distance = measure(0, values, size);
    const double over_reals =
        compare ? measure(0, evaluate(graph_, std::span<const double>(inputs_)), size)
                : candidate.distance;
    const double last_digit = size * (graph_.float64 ? 0x1p-53 : 0x1p-24);
    if (const double error = std::abs(distance - over_reals) + last_digit; std::isfinite(error)) {
      error_ = std::max(error_, error);
    }
    if (distance <= best_.distance) best_ = {candidate.point, distance};
    if (distance <= 0) replay_at(candidate.point);
  }

  void replay_at(const std::vector<double>& point) {
    std::vector<Rational> inputs = problem_.exact_inputs(point, !graph_.float64);
    std::optional<Witness> witness =
        replay_as_run(problem_.query, problem_.findings.effort().as_run, inputs);
    if (!witness) {
      ++failed_replays_;
      return;
    }
    is_found_ = witness->fused_or_not;
    problem_.findings.add_witness(std::move(*witness), "attack");
    problem_.try_inputs(std::move(inputs), "attack");  // It may be one over the reals as well.
  }

  const Problem& problem_;
  const Graph& graph_;
  Goal::Open open_;
  std::mt19937_64 random_;
  Pgd pgd_;
  double run_work_ = 2e3;
  std::vector<double> inputs_;
  Box box_;  // Of the free inputs.

  Candidate best_;    // With its distance as run.
  double error_ = 0;  // The most that rounding was seen to move a distance.
  int failed_replays_ = 0;
  bool is_found_ = false;
};

}  // namespace

void attack_as_run(const Problem& problem) {
  if (problem.findings.effort().as_run != 0 && !problem.findings.settled())
    AttackAsRun(problem).run();
}

}  // namespace provenn
