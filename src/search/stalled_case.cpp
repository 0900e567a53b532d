#include "search/stalled_case.hpp"

#include <algorithm>
#include <utility>

#include "base/parameters.hpp"
#include "model/staircases.hpp"
#include "search/exact_leaf.hpp"
#include "search/integer_inputs.hpp"

namespace provenn {
namespace {

// An LP's value is a tie if it is within so many errors of its atoms of zero.
constexpr double stalled_tie_errors = 1e3;

std::vector<Phase> assumed_phases(const Skeleton& skeleton, const PhaseCase& part) {
  std::vector<Phase> phases;
  for (std::size_t unit = 0; unit < part.bounds.size(); ++unit) {
    const Interval bounds = part.bounds[unit];
    const Unit& whole = skeleton.units()[unit];
    if (is_staircase(whole.function)) {
      if (bounds != whole.bounds)
        phases.push_back({.value = whole.origin, .levels = whole.function->enclose(bounds)});
    } else if (!bounds.straddles_zero() && whole.bounds.straddles_zero()) {
      phases.push_back({whole.origin, bounds.lower >= 0});
    }
  }
  return phases;
}

LeafOutcome decide_part_exactly(Search& search, std::span<const Interval> box,
                                const PhaseCase& part) {
  const Problem& problem = search.problem();
  Deductions deductions = problem.deductions();
  const LeafOutcome outcome = decide_exactly(problem, box, part.open, deductions,
                                             assumed_phases(*search.start().skeleton, part));
  deductions.write(part.record);
  search.report(
      0, 0, problem.context.parameters().exact_leaf_passes * problem.root.skeleton->pass_work());
  return outcome;
}

// A problem with a shape writes no proof, so nothing here is recorded.
class ShapeBranching {
 public:
  explicit ShapeBranching(Search& search)
      : search_(search),
        problem_(search.problem()),
        skeleton_(*search.start().skeleton),
        discrete_(problem_),
        falsifier_(problem_, problem_.new_seed()),
        phase_search_(problem_, falsifier_) {}

  // The other searches wait meanwhile, so this may take only as long as its own search has had.
  LeafOutcome run(const PhaseCase& stalled) {
    const double most_work =
        std::max(problem_.context.parameters().stalled_least_work, search_.work_done());
    LeafOutcome outcome = resolve(Box(skeleton_.box().begin(), skeleton_.box().end()), stalled);
    for (double work = 0; outcome == LeafOutcome::safe && !open_.empty();) {
      if (problem_.findings.has_witness()) return LeafOutcome::violated;
      if (work > most_work || problem_.findings.settled()) return LeafOutcome::undecided;
      const auto [box, part] = std::move(open_.back());
      open_.pop_back();
      const auto& found = phase_search_.search(skeleton_, box, part, most_work - work);
      work += 2 * found.work;
      search_.report(0, found.nodes, found.work);
      for (const PhaseCase& rest : found.unfinished) open_.emplace_back(box, rest);
      if (found.stalled) outcome = resolve(box, *found.stalled);
    }
    return outcome;
  }

 private:
  // It is `safe` also if it has put the part's halves among the open ones.
  LeafOutcome resolve(const Box& box, const PhaseCase& part) {
    if (refute_by_lp(box, part)) return LeafOutcome::safe;
    if (problem_.findings.has_witness()) return LeafOutcome::violated;
    const auto cut = choose_cut(box);
    if (!cut || is_tie_) {
      const LeafOutcome outcome = decide_part_exactly(search_, box, part);
      if (!cut || outcome != LeafOutcome::undecided) return outcome;
    }
    const auto [input, gap] = *cut;
    const bool lower_first = point_[input] < gap.middle();
    for (const bool is_lower : {!lower_first, lower_first}) {
      Box half = box;
      (is_lower ? half[input].upper : half[input].lower) = is_lower ? gap.lower : gap.upper;
      if (problem_.shape->narrow(half)) open_.emplace_back(std::move(half), part);
    }
    return LeafOutcome::safe;
  }

  // Each round adds planes around the balls, and an attack goes on from the solution.
  bool refute_by_lp(const Box& box, const PhaseCase& part) {
    std::vector<std::uint32_t> atoms;
    std::vector<std::uint32_t> disjunctions;
    problem_.goal.gather(0, part.open, atoms, disjunctions);
    lp_.start(skeleton_, box, part.bounds, atoms);
    double error = 0;
    for (const std::uint32_t atom : atoms) {
      lp_.assume(atom, problem_.goal.on_inputs(atom));
      error = std::max(error, skeleton_.atom(atom).error);
    }
    const Parameters& parameters = problem_.context.parameters();
    point_.resize(box.size());
    for (int round = 0; round < parameters.stalled_ball_rounds && !problem_.findings.has_witness();
         ++round) {
      const bool is_refuted = lp_.refute(check_, problem_.context);
      search_.report(0, 0, lp_.take_work());
      if (is_refuted) {
        Problem::expect_kept(!problem_.has_planted(box, part.open, skeleton_.units(), part.bounds),
                             "the LP of a stalled case");
        return true;
      }
      for (Variable j = 0; j < box.size(); ++j) point_[j] = box[j].clamp(lp_.value(j));
      is_tie_ = lp_.value(skeleton_.variables()) > -stalled_tie_errors * error;
      if (problem_.shape->balls.empty() || !lp_.is_solved()) break;
      falsifier_.attack(problem_.root,
                        {parameters.attack_polish_starts, parameters.attack_polish_steps}, point_);
    }
    return false;
  }

  // The discrete input that is deepest in a gap between its values.
  std::optional<std::pair<Variable, Interval>> choose_cut(const Box& box) const {
    std::optional<std::pair<Variable, Interval>> best;
    double most = -infinity;
    for (Variable j = 0; j < box.size(); ++j) {
      const auto gap = discrete_.contains(j) ? discrete_.gap(j, box, point_[j]) : std::nullopt;
      if (!gap || !(gap->width() > 0)) continue;
      const double depth = std::min(point_[j] - gap->lower, gap->upper - point_[j]) / gap->width();
      if (depth > most) best = {j, *gap};
      most = std::max(most, depth);
    }
    return best;
  }

  Search& search_;
  const Problem& problem_;
  const Skeleton& skeleton_;
  IntegerInputs discrete_;
  Falsifier falsifier_;
  PhaseSearch phase_search_;
  TriangleLp lp_;
  Lagrangian check_;
  std::vector<std::pair<Box, PhaseCase>> open_;
  std::vector<double> point_;  // The last LP's solution.
  bool is_tie_ = false;
};

}  // namespace

bool decide_stalled_case(Search& search, const PhaseCase& part) {
  if (search.problem().findings.has_witness()) return false;
  const LeafOutcome outcome =
      search.problem().shape != nullptr
          ? ShapeBranching(search).run(part)
          : decide_part_exactly(search, search.start().skeleton->box(), part);
  if (outcome == LeafOutcome::undecided) search.give_up();
  return outcome == LeafOutcome::safe;
}

}  // namespace provenn
