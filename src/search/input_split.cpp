#include "search/input_split.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

#include "base/parameters.hpp"
#include "bounds/condense.hpp"
#include "bounds/incremental_bounds.hpp"
#include "bounds/refutation.hpp"
#include "search/exact_leaf.hpp"
#include "search/falsifier.hpp"
#include "search/float32_search.hpp"
#include "search/frontier.hpp"
#include "search/integer_inputs.hpp"
#include "search/phase_search.hpp"
#include "search/step_cut.hpp"

namespace provenn {
namespace {

// A box that is still to be bounded.
struct Branch {
  Box box;
  Goal::Open open;
  double share = 1;
  double priority = 0;
  std::uint32_t age = 0;     // The levels since its skeleton was made from the graph.
  std::uint32_t stalls = 0;  // The ancestors that halving alone would never close.
  bool noisy = false;        // The rounding of float32 cost its parent's bound much.
  RecordId record = 0;
  StepCutter steps{};
  std::optional<StepCut> step_cut{};  // It is still to be made in the parent's skeleton.
};

// A branch that waits in the frontier, with the skeleton that it is to narrow.
struct Subproblem : Branch {
  std::shared_ptr<const Skeleton> parent;

  std::size_t bytes() const { return parent->bytes(); }
};

// The frontier takes the least priority first. A box comes early if one of its points is near the
// goal, if its bound leaves much more room than that, and if it is large.
double promise(double distance, double bound, double share) {
  const double priority = distance * distance / (distance - bound) / std::sqrt(share);
  return distance > 0 && priority > 0 ? priority : 0;
}

class InputSplit final : public Search {
 public:
  InputSplit(const Problem& problem, const Case& start)
      : Search(problem, start), frontier_(team()) {
    const auto box = start.skeleton->box();
    frontier_.push({{.box = Box(box.begin(), box.end()), .open = start.open, .record = record()},
                    start.skeleton});
  }

  std::string_view name() const override { return "input-split"; }
  bool finished() const override { return frontier_.empty(); }

 private:
  class Diver;
  std::unique_ptr<Worker> make_worker(std::uint64_t seed) override;

  Frontier<Subproblem> frontier_;
};

// Dives depth first from the most promising open node. It keeps a skeleton for each level of its
// dive, so no node allocates.
class InputSplit::Diver final : public Worker {
 public:
  Diver(InputSplit& search, std::uint64_t seed)
      : search_(search),
        problem_(search.problem()),
        parameters_(problem_.context.parameters()),
        deductions_(problem_.deductions()),
        incremental_(&deductions_),
        refuter_(problem_.goal, problem_.context, deductions_),
        falsifier_(problem_, seed),
        phase_search_(problem_, falsifier_),
        integers_(problem_) {}

  void work() override {
    while (search_.goes_on()) {
      const std::optional<Subproblem> subproblem = search_.frontier_.pop();
      if (!subproblem) return;
      dive(*subproblem);
    }
  }

 private:
  struct Level {
    Skeleton skeleton;
    Branch sibling;
    bool has_sibling = false;
  };

  // The halves of a real input share an end, and those of an integer do not.
  struct Cut {
    double last_below;
    double first_above;
  };
  // What is left to do with a branch that exact arithmetic does not close.
  enum class Fallback : std::uint8_t { none, halve, cut_integer };

  void dive(const Subproblem& subproblem) {
    // Short dives make the order nearly best first, which finds counterexamples. Long ones bound
    // the memory.
    const bool crowded = search_.frontier_.bytes() > parameters_.input_split_frontier_bytes;
    const double length =
        crowded ? infinity
                : parameters_.input_split_dive_nodes +
                      parameters_.input_split_dive_share * static_cast<double>(all_nodes_);
    branch_ = static_cast<const Branch&>(subproblem);
    std::size_t depth = 0;
    for (double done = 1;; ++done) {
      if (levels_.size() == depth) levels_.emplace_back();
      const Skeleton& parent = depth == 0 ? *subproblem.parent : levels_[depth - 1].skeleton;
      const RecordId record = branch_.record;
      const bool stays_open = expand(*refreshed(&parent), levels_[depth]);
      deductions_.write(record);
      if (stays_open) {
        ++depth;
      } else {
        while (depth > 0 && !levels_[depth - 1].has_sibling) --depth;
        if (depth == 0) break;
        std::swap(branch_, levels_[depth - 1].sibling);
        levels_[depth - 1].has_sibling = false;
      }
      if (work_ > parameters_.input_split_report_work) report();
      if (done >= length || !search_.goes_on() || (done >= 4 && search_.team().has_vacancy())) {
        hand_back(depth);
        break;
      }
    }
    report();
  }

  // Ends a dive early: the open siblings and the current branch go back to the frontier.
  void hand_back(std::size_t depth) {
    for (std::size_t level = 0; level < depth; ++level) {
      const bool deepest = level + 1 == depth;
      if (!levels_[level].has_sibling && !deepest) continue;
      const auto parent = std::make_shared<const Skeleton>(levels_[level].skeleton);
      if (levels_[level].has_sibling) search_.frontier_.push({levels_[level].sibling, parent});
      if (deepest) search_.frontier_.push({branch_, parent});
    }
  }

  void report() {
    search_.report(proved_, nodes_, work_);
    falsifier_.attack_in_proportion(work_);
    proved_ = work_ = 0;
    nodes_ = 0;
  }

  // The skeleton that the branch narrows. One inherits the rounding errors of larger boxes, and
  // once they matter, it is made anew.
  const Skeleton* refreshed(const Skeleton* parent) {
    if (const auto cut = std::exchange(branch_.step_cut, std::nullopt)) {
      cut_parent_ = *parent;
      cut_parent_.tighten(cut->unit, cut->bounds);
      return &cut_parent_;
    }
    const auto is_imprecise = [&](const Unit& unit) {
      return unit.error > parameters_.input_split_stale_error * unit.bounds.width();
    };
    ++branch_.age;
    const bool stale = problem_.in_float32()
                           ? branch_.age >= parameters_.input_split_float32_age && branch_.noisy
                           : branch_.age >= parameters_.input_split_age &&
                                 std::ranges::any_of(parent->units(), is_imprecise);
    if (!stale) return parent;
    branch_.age = 0;
    work_ += 100 * problem_.root.skeleton->pass_work();
    fresh_ = problem_.condense_on(problem_.full_box(branch_.box), true);
    if (fresh_) deductions_.ranges(*problem_.query.graph, *fresh_);
    return fresh_ ? &fresh_->skeleton : parent;
  }

  // Bounds the current branch. If it stays open, it becomes one half and the sibling the other.
  bool expand(const Skeleton& parent, Level& level) {
    Skeleton& skeleton = level.skeleton;
    ++nodes_;
    ++all_nodes_;
    const bool had_planted = problem_.has_planted(branch_.box, branch_.open, parent.units());
    const bool is_refuted = refute(parent, skeleton);
    Problem::expect_kept(
        !had_planted ||
            (!is_refuted && problem_.has_planted(branch_.box, branch_.open, skeleton.units())),
        "the bounds of a box");
    if (is_refuted) {
      deductions_.closed();
      proved_ += branch_.share;
      return false;
    }

    const Weakest& weakest = refuter_.weakest();
    const bool has_integers = integers_.can_vary(branch_.box);
    const double distance =
        has_integers && problem_.shape == nullptr
            ? integers_.try_nearest(skeleton, branch_.open, atoms_, weakest.point)
            : falsifier_.look_at(skeleton, branch_.open, atoms_, weakest.point, "input-split");
    falsifier_.suggest(weakest.point);
    if (problem_.findings.settled() || (!has_integers && finish_by_phases(skeleton))) return false;

    // Splitting the input cannot close a node whose bound is met exactly, nor one whose bound would
    // be negative with no gaps at all.
    incremental_.blame_inputs(skeleton, weakest.coefficients, blame_);
    const double loss = std::reduce(blame_.begin(), blame_.end());
    std::optional<Variable> input = choose_input(skeleton);
    const bool is_tight = problem_.in_float32() ? distance < weakest.rounding
                                                : weakest.bound > -16 * weakest.rounding;
    const bool stalled =
        is_tight || !(weakest.bound > -100 * loss) || !input || branch_.share < 1e-100;
    branch_.noisy = weakest.bound > -2 * weakest.rounding;
    if (stalled) ++branch_.stalls;
    const bool by_cases =
        stalled && weakest.disjunction != 0 && (branch_.stalls % 2 == 0 || !input);
    // While an integer input can vary, cutting it makes progress even in a stalled node. Exact
    // arithmetic is over the reals, so it is then worth trying only where rounding is in the way.
    const auto integer = stalled && has_integers ? choose_input(skeleton, true) : std::nullopt;
    if (integer) {
      input = integer;
      if (is_tight && close_exactly(skeleton, Fallback::cut_integer)) return false;
    } else if (stalled && weakest.disjunction == 0) {
      if (close_exactly(skeleton, input ? Fallback::halve : Fallback::none)) return false;
    }

    const auto sides = branch_.steps.choose(skeleton, weakest.coefficients);
    branch_.share /= 2;
    branch_.priority = promise(distance, weakest.bound, branch_.share);
    level.sibling = branch_;
    level.has_sibling = true;
    if (sides) {
      branch_.step_cut = sides->front();
      level.sibling.step_cut = sides->back();
    } else if (by_cases &&
               problem_.goal.share_cases(weakest.disjunction, branch_.open, level.sibling.open)) {
      deductions_.split_cases(weakest.disjunction, branch_.open);
    } else if (!input) {  // The disjunction has just lost its other cases: bound the node again.
      level.has_sibling = false;
      branch_.share *= 2;
    } else {
      const Cut cut = cut_of(*input);
      const bool lower_first = weakest.point[*input] <= branch_.box[*input].middle();
      (lower_first ? branch_ : level.sibling).box[*input].upper = cut.last_below;
      (lower_first ? level.sibling : branch_).box[*input].lower = cut.first_above;
      deductions_.split_input(*input, cut.last_below, !lower_first);
      if (integers_.is_in_group(*input)) share_by_rows(*input, level.sibling);
    }
    Problem::expect_kept(!had_planted || problem_.has_planted(branch_.box, branch_.open) ||
                             problem_.has_planted(level.sibling.box, level.sibling.open),
                         "the split of a box");
    branch_.record = deductions_.postpone();
    if (level.has_sibling) level.sibling.record = deductions_.postpone();
    return true;
  }

  // One side of a cut in a one-hot group has a single row, which is far less than half.
  void share_by_rows(Variable input, Branch& sibling) {
    const double own = integers_.count_rows(input, branch_.box);
    const double other = integers_.count_rows(input, sibling.box);
    branch_.share *= 2 * own / (own + other);
    sibling.share *= 2 * other / (own + other);
  }

  // Makes the branch's skeleton, and clips its box to where the goal may hold. Returns true if it
  // holds nowhere. A box of few integer points is cheaper to evaluate than to bound.
  bool refute(const Skeleton& parent, Skeleton& skeleton) {
    Box& box = branch_.box;
    problem_.goal.list_atoms(branch_.open, atoms_);
    const auto refutes_integers = [&](const Skeleton& around) {
      return (problem_.shape != nullptr && !problem_.shape->narrow(box)) ||
             !integers_.round_inwards(box) ||
             integers_.refute_each_point(around, branch_.open, atoms_, box, work_);
    };
    if (refutes_integers(parent)) return true;
    const bool consistent = incremental_.narrow(parent, box, atoms_, skeleton, problem_.context);
    work_ +=
        skeleton.pass_work() * static_cast<double>(parent.units().size() + atoms_.size() + 8) + 1e4;
    return !consistent || refuter_.refute(skeleton, atoms_, branch_.open, box) ||
           refutes_integers(skeleton);
  }

  Cut cut_of(Variable input) const {
    const Interval range = branch_.box[input];
    if (!integers_.contains(input)) return {range.middle(), range.middle()};
    const auto gap = integers_.gap(input, branch_.box, range.middle());
    return gap ? Cut{gap->lower, gap->upper} : Cut{range.upper, range.lower};
  }

  // Along a kink the gap shrinks only as fast as the box does. Splitting the last few ReLUs instead
  // closes it, or shows that the bound is met exactly. Along a jump the gap does not shrink at all,
  // so those are split even among smooth units, which the LP leaves relaxed.
  bool finish_by_phases(const Skeleton& skeleton) {
    const std::size_t jumps =
        std::ranges::count_if(skeleton.units(), is_staircase, &Unit::function);
    const bool is_exact = TriangleLp::suits(skeleton);
    const std::size_t kinks = std::ranges::count(skeleton.units(), nullptr, &Unit::function);
    if (jumps + kinks > parameters_.input_split_phase_units || (!is_exact && jumps == 0))
      return false;
    phases_.reset(skeleton, branch_.open);
    const auto& outcome =
        phase_search_.search(skeleton, branch_.box, phases_, parameters_.input_split_phase_work);
    work_ += outcome.work;
    nodes_ += outcome.nodes;
    // Exact arithmetic only approaches a ball, so there a smaller box may still help.
    const Fallback fallback = problem_.query.balls.empty() ? Fallback::none : Fallback::halve;
    if (outcome.stalled)
      return is_exact && !problem_.in_float32() && close_exactly(skeleton, fallback);
    if (!outcome.closed()) return false;
    deductions_.append(phase_search_.deductions());
    proved_ += branch_.share;
    return true;
  }

  // An input that is much wider than the others, relative to the root, is split whatever its
  // blame, so that every box shrinks to a point in the end. A cut between integers also removes
  // the fractions, so an integer input is blamed for its own term of the bound as well.
  std::optional<Variable> choose_input(const Skeleton& skeleton, bool only_integers = false) const {
    double most = 0;
    std::optional<Variable> guiltiest;
    std::optional<Variable> widest;
    const auto width = [&](Variable j) {
      return branch_.box[j].width() / problem_.root.skeleton->range(j).width();
    };
    for (Variable j = 0; j < skeleton.inputs(); ++j) {
      const Interval range = branch_.box[j];
      const Cut cut = cut_of(j);
      if (cut.first_above <= range.lower || cut.last_below >= range.upper) continue;
      double blame = blame_[j] * (range.width() / skeleton.range(j).width());
      if (integers_.is_in_group(j)) blame *= parameters_.input_split_group_blame;
      if (integers_.contains(j)) {
        const double term = std::abs(refuter_.weakest().coefficients[j]) * range.width();
        blame += parameters_.input_split_integer_term * term;
      } else if (only_integers) {
        continue;
      }
      if (blame > most) guiltiest = j;
      most = std::max(most, blame);
      if (!widest || width(j) > width(*widest)) widest = j;
    }
    if (!guiltiest || !widest) return widest;
    return width(*guiltiest) > parameters_.input_split_thinness * width(*widest) ? guiltiest
                                                                                 : widest;
  }

  // The longer a node has been stalled, the more unstable units the exact decision takes on.
  // Returns true if the branch needs no more work, which it also does after giving up on it.
  bool close_exactly(const Skeleton& skeleton, Fallback fallback) {
    const bool can_split = fallback != Fallback::none;
    if (problem_.in_float32())
      return fallback != Fallback::cut_integer && give_up_to_noise(can_split);
    if (can_split && 2 * relevant_units(skeleton, atoms_) > branch_.stalls + 8) return false;
    if (problem_.findings.has_witness()) return true;
    const LeafOutcome outcome = decide_exactly(problem_, branch_.box, branch_.open, deductions_);
    work_ += 1000 * problem_.root.skeleton->pass_work();
    Problem::expect_kept(
        outcome != LeafOutcome::safe || !problem_.has_planted(branch_.box, branch_.open),
        "an exact leaf");
    if (outcome == LeafOutcome::safe) proved_ += branch_.share;
    if (outcome != LeafOutcome::undecided) return true;
    if (fallback == Fallback::cut_integer) return false;
    if (can_split && branch_.stalls < parameters_.input_split_most_stalls) return false;
    problem_.findings.add_undecided(
        "a bound is met to within rounding, and exact arithmetic cannot follow a smooth function "
        "or "
        "a round ball there");
    return true;
  }

  bool give_up_to_noise(bool can_split) {
    const std::vector<double>& point = refuter_.weakest().point;
    if (can_split && branch_.share >= 1e-100) {
      if (branch_.stalls % 4 != 1) return false;
      work_ += 100 * problem_.root.skeleton->pass_work();
      if (!is_within_noise(problem_, point, branch_.open)) return false;
    }
    if (!problem_.try_point(point, "input-split")) {
      problem_.findings.add_undecided(
          "the rounding of float32 inference may be enough to violate it");
    }
    return true;
  }

  InputSplit& search_;
  const Problem& problem_;
  const Parameters& parameters_;
  Deductions deductions_;
  IncrementalBounds incremental_;
  Refuter refuter_;
  Falsifier falsifier_;
  PhaseSearch phase_search_;
  IntegerInputs integers_;
  PhaseCase phases_;
  std::deque<Level> levels_;
  std::optional<Condensed> fresh_;
  Skeleton cut_parent_;
  Branch branch_;
  std::vector<std::uint32_t> atoms_;
  std::vector<double> blame_;
  std::uint64_t all_nodes_ = 0;

  // What has been done since the last report.
  double proved_ = 0;
  double work_ = 0;
  std::uint64_t nodes_ = 0;
};

std::unique_ptr<Search::Worker> InputSplit::make_worker(std::uint64_t seed) {
  return std::make_unique<Diver>(*this, seed);
}

}  // namespace

std::unique_ptr<Search> input_split(const Problem& problem, const Case& start) {
  return std::make_unique<InputSplit>(problem, start);
}

Decision decide_by_input_split(const Query& query, const Region& region, Context& context,
                               const Effort& effort) {
  assert(effort.proof == nullptr && query.balls.empty());
  Findings findings(effort);
  Problem problem(query, region, findings, context);
  std::optional<Condensed> condensed = problem.condense_on(problem.box, true);
  if (!condensed) return {.undecided = "a value of the network has no bound on the input region"};
  problem.root = {std::make_shared<const Skeleton>(std::move(condensed->skeleton)),
                  problem.goal.open_within(condensed->ranges)};
  if (problem.root.open[0] != 0)
    InputSplit(problem, problem.root).run(infinity, effort.threads_in(context));
  return findings.decision();
}

}  // namespace provenn
