#include "search/phase_search.hpp"

#include <algorithm>

#include "model/staircases.hpp"

namespace provenn {

void PhaseCase::reset(const Skeleton& skeleton, const Goal::Open& open_parts) {
  bounds.clear();
  for (const Unit& unit : skeleton.units()) bounds.push_back(unit.bounds);
  open = open_parts;
  share = 1;
}

const PhaseSearch::Outcome& PhaseSearch::search(const Skeleton& skeleton,
                                                std::span<const Interval> box,
                                                const PhaseCase& start, double work) {
  skeleton_ = &skeleton;
  box_ = box;
  most_work_ = work;
  outcome_ = {};
  deductions_.clear();
  if (nodes_.empty()) nodes_.emplace_back();
  Node& root = nodes_.front();
  root.open = start.open;
  root.share = start.share;
  problem_.goal.list_atoms(start.open, atoms_);
  root.lp.start(skeleton, box, start.bounds, atoms_);
  explore(0);
  return outcome_;
}

// The first child goes one level down with a copy of the node, and the second takes its place.
void PhaseSearch::explore(std::size_t depth) {
  if (nodes_.size() == depth + 1) nodes_.emplace_back();
  Node& node = nodes_[depth];
  Node& first = nodes_[depth + 1];
  while (outcome_.work <= most_work_ && !outcome_.stalled && !problem_.findings.settled()) {
    if (++outcome_.nodes % 64 == 0) problem_.context.check();
    if (refute(node)) {
      Problem::expect_kept(
          !problem_.has_planted(box_, node.open, skeleton_->units(), node.lp.bounds()), "an LP");
      deductions_.contradict(check_, 0);
      outcome_.proved += node.share;
      return;
    }
    const auto disjunction = choose_disjunction(node);
    if (!disjunction || depth == 0) {
      point_.resize(box_.size());
      for (Variable j = 0; j < box_.size(); ++j) point_[j] = box_[j].clamp(node.lp.value(j));
      falsifier_.look_at(*skeleton_, node.open, atoms_, point_, "neuron-split");
    }
    const auto unit = choose_unit(node.lp);
    if (!disjunction && !unit) {
      outcome_.stalled = postpone(node);
      return;
    }
    node.share /= 2;
    first = node;
    outcome_.work += 4 * skeleton_->pass_work() + 2 * TriangleLp::size(*skeleton_);
    if (disjunction) {
      problem_.goal.share_cases(*disjunction, first.open, node.open);
      deductions_.split_cases(*disjunction, first.open);
    } else if (unit) {
      split_unit(*unit, first.lp, node.lp);
    }
    explore(depth + 1);
  }
  outcome_.unfinished.push_back(postpone(node));
}

// Both LPs start as the same. The first gets the side on which its solution lies.
void PhaseSearch::split_unit(std::size_t unit, TriangleLp& first, TriangleLp& second) {
  const double argument = first.argument(unit);
  const Function* staircase = skeleton_->units()[unit].function;
  if (staircase == nullptr) {
    deductions_.split_neuron(skeleton_->units()[unit].origin, argument > 0);
    first.set_phase(unit, argument > 0);
    second.set_phase(unit, !(argument > 0));
    return;
  }
  const JumpCut cut = cut_at_jump(*staircase, first.bounds()[unit], argument).value();
  first.narrow(unit, argument > cut.jump ? cut.above : cut.below);
  second.narrow(unit, argument > cut.jump ? cut.below : cut.above);
}

bool PhaseSearch::refute(Node& node) {
  forced_.clear();
  disjunctions_.clear();
  problem_.goal.gather(0, node.open, forced_, disjunctions_);
  const auto attempt = [&] {
    for (const std::uint32_t atom : forced_) node.lp.assume(atom, problem_.goal.on_inputs(atom));
    const bool refuted = node.lp.refute(check_, problem_.context);
    outcome_.work += node.lp.take_work();
    return refuted;
  };
  if (attempt()) return true;
  if (node.lp.is_solved()) return false;
  node.lp.restart(atoms_, problem_.context);
  return attempt();
}

// How far a part of the goal is from holding at the LP's solution.
double PhaseSearch::distance(const Node& node, std::size_t part) const {
  const Goal::Part& what = problem_.goal.parts()[part];
  if (what.kind == Formula::Kind::atom) return node.lp.value(skeleton_->atom(what.atom));
  const bool all = what.kind == Formula::Kind::all;
  double result = all ? -infinity : infinity;
  problem_.goal.for_open_children(part, node.open, [&](std::size_t child) {
    const double next = distance(node, child);
    result = all ? std::max(result, next) : std::min(result, next);
  });
  return result;
}

// A lone disjunction is taken apart at once, and one of several when the solution breaks it.
std::optional<std::size_t> PhaseSearch::choose_disjunction(const Node& node) const {
  for (const std::uint32_t disjunction : disjunctions_) {
    if (disjunctions_.size() == 1 || distance(node, disjunction) >= 0) return disjunction;
  }
  return std::nullopt;
}

// The unit that the solution breaks most, weighted by its chord's multiplier, which estimates what
// the split gains. A broken ReLU whose chord does not bind must still be a candidate.
std::optional<std::size_t> PhaseSearch::choose_unit(const TriangleLp& lp) {
  constexpr double least_weight = 1e-9;
  std::optional<std::size_t> best;
  double most = 0;
  for (std::size_t unit = 0; unit < lp.bounds().size(); ++unit) {
    const double excess = lp.excess(unit);
    if (excess == 0) continue;
    const double score = (lp.chord_multiplier(unit) + least_weight) * excess;
    if (score > most) best = unit;
    most = std::max(most, score);
  }
  return best;
}

}  // namespace provenn
