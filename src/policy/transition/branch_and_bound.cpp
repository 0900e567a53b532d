#include "policy/transition/branch_and_bound.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bounds/clip.hpp"
#include "policy/network/scorer.hpp"

namespace provenn::policy {

std::vector<Rival> rivals_on(const Task& task, const Ranges& box, Output chosen) {
  std::vector<Rival> rivals;
  for (Output output = 0; output < std::ssize(task.applicable); ++output) {
    if (output == chosen) continue;
    const Truth allowed =
        task.semantics.applicability_filter ? truth_on(task.applicable[output], box) : Truth::yes;
    if (allowed != Truth::no) rivals.push_back({output, allowed == Truth::yes});
  }
  return rivals;
}

BranchAndBound::BranchAndBound(const Task& task, Chooser& chooser, Arithmetic arithmetic)
    : task_(task), chooser_(chooser), arithmetic_(std::move(arithmetic)), atoms_(task.outputs()) {
  std::iota(atoms_.begin(), atoms_.end(), 0);
  for (Slot slot = 0; slot < task.width(); ++slot) {
    if (task.is_input[slot]) input_slots_.push_back(slot);
  }
}

void BranchAndBound::focus(const Ranges& box) {
  focus_ = input_box(task_.policy->inputs, box);
  focus_is_stale_ = true;
}

// Bounding a node costs about as much as running the network this often.
bool BranchAndBound::is_leaf(const Ranges& box) const {
  double points = 1;
  for (const Slot slot : input_slots_) {
    points *= static_cast<double>(box[slot].upper - box[slot].lower + 1);
  }
  return points <= 64;
}

Solution BranchAndBound::search(const StateSet& set, Output output, std::size_t most_nodes,
                                Budget& budget) {
  output_ = output;
  nodes_left_ = most_nodes;
  if (is_leaf(set.box())) return try_inputs(set, budget);
  const Skeleton& whole = task_.scorer->skeleton();
  if (focus_is_stale_) {
    budget.spend(100 * task_.scorer->work());
    if (!narrower_.narrow(whole, focus_, atoms_, focused_, budget.context())) focus_.clear();
    focus_is_stale_ = false;
  }
  return visit(set, focus_.empty() ? whole : focused_, 0, budget);
}

Solution BranchAndBound::visit(StateSet set, const Skeleton& parent, std::size_t depth,
                               Budget& budget) {
  if (is_leaf(set.box())) return try_inputs(set, budget);
  if (nodes_left_ == 0) return {Truth::open};
  --nodes_left_;
  budget.spend(3000 + 2 * set.work() +
               parent.pass_work() * static_cast<double>(parent.units().size() + 16) / 16);

  if (levels_.size() == depth) levels_.emplace_back();
  Skeleton& skeleton = levels_[depth];
  const Box box = input_box(task_.policy->inputs, set.box());
  if (!narrower_.narrow(parent, box, atoms_, skeleton, budget.context())) return {};
  if (!bound(set, skeleton)) return {};
  if (rivals_.empty()) return arithmetic_(set, budget);
  if (is_leaf(set.box())) return try_inputs(set, budget);

  const Cut cut = choose_cut(set, skeleton);
  Truth exists = Truth::no;
  for (const bool lower : {cut.lower_first, !cut.lower_first}) {
    StateSet half = set;
    const Range range = lower ? Range{.upper = cut.last_below} : Range{.lower = cut.last_below + 1};
    if (!half.restrict(cut.slot, range)) continue;
    Solution found = visit(std::move(half), skeleton, depth + 1, budget);
    if (found.exists == Truth::yes) return found;
    if (found.exists == Truth::open) exists = Truth::open;
  }
  return {exists};
}

// The output is chosen only where each allowed rival's score less its own is at most zero. Linear
// lower bounds on those differences therefore refute the set, or shrink it.
bool BranchAndBound::bound(StateSet& set, const Skeleton& skeleton) {
  rivals_ = rivals_on(task_, set.box(), output_);
  if (rivals_.empty()) return true;
  crown_.start(skeleton, rivals_.size(), skeleton.variables());
  for (std::size_t lane = 0; lane < rivals_.size(); ++lane) {
    crown_.add(lane, 1, skeleton.atom(rivals_[lane].output));
    crown_.add(lane, -1, skeleton.atom(output_));
  }
  crown_.run();

  Box box(skeleton.box().begin(), skeleton.box().end());
  std::vector<double> slopes(box.size());
  for (std::size_t lane = 0; lane < rivals_.size(); ++lane) {
    const auto [rival, always_allowed] = rivals_[lane];
    if (crown_.bound(lane) > 0 && (always_allowed || !set.restrict(!task_.applicable[rival]))) {
      return false;
    }
    if (!always_allowed || crown_.bound(lane) == -infinity) continue;
    for (Variable j = 0; j < box.size(); ++j) slopes[j] = crown_.coefficient(j, lane);
    if (!clip(box, slopes, crown_.offset(lane))) return false;
  }
  for (std::size_t j = 0; j < box.size(); ++j) {
    box[j] = {std::ceil(box[j].lower), std::floor(box[j].upper)};
    const Range range{static_cast<Integer>(box[j].lower), static_cast<Integer>(box[j].upper)};
    if (range.empty() || !set.restrict(task_.policy->inputs[j], range)) return false;
  }
  return !combination_refutes(set, box);
}

// An LP over those linear bounds and the set's own constraints on the inputs proposes multipliers.
// Their sum is then formed in intervals.
bool BranchAndBound::combination_refutes(const StateSet& set, const Box& box) {
  std::vector<std::vector<double>> rows;
  std::vector<Interval> limits;
  for (std::size_t lane = 0; lane < rivals_.size(); ++lane) {
    if (!rivals_[lane].always_allowed || crown_.bound(lane) == -infinity) continue;
    rows.emplace_back(box.size());
    for (Variable j = 0; j < box.size(); ++j) rows.back()[j] = crown_.coefficient(j, lane);
    limits.push_back({-infinity, -crown_.offset(lane)});
  }
  const std::vector<Slot>& inputs = task_.policy->inputs;
  for (const Expression& condition : set.conditions()) {
    if (condition->kind != jani::Kind::constraint) continue;
    rows.emplace_back(box.size());
    std::vector<jani::Summand> unseen;
    for (const jani::Summand& summand : condition->sum) {
      const auto input = std::ranges::find(inputs, summand.slot);
      if (input == inputs.end()) unseen.push_back(summand);
      if (input != inputs.end())
        rows.back()[input - inputs.begin()] = static_cast<double>(summand.factor);
    }
    const Range rest = range_on(unseen, set.box());
    limits.push_back({round_down(condition->range.lower - rest.upper),
                      round_up(condition->range.upper - rest.lower)});
  }
  if (rows.size() < 2) return false;

  simplex_.reset(box, std::vector<double>(box.size()));
  for (std::size_t i = 0; i < rows.size(); ++i) simplex_.add_row(rows[i], limits[i]);
  if (simplex_.solve(10 + 4 * rows.size()) != DualSimplex::Status::infeasible) return false;

  Interval excess;
  std::vector<Interval> slopes(box.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (simplex_.multiplier(i) == 0) continue;
    if (!std::isfinite(simplex_.multiplier(i))) return false;
    const Interval multiplier = Interval::point(simplex_.multiplier(i));
    excess = excess - multiplier * limits[i];
    for (std::size_t j = 0; j < box.size(); ++j) {
      if (box[j].magnitude() > 0) slopes[j] = slopes[j] + multiplier * Interval::point(rows[i][j]);
    }
  }
  for (std::size_t j = 0; j < box.size(); ++j) excess = excess + slopes[j] * box[j];
  return !excess.contains(0);
}

// The rival that is nearest to winning everywhere guides the cut. If it is not always allowed, the
// cut is on that; else it halves the input that costs its bound most.
BranchAndBound::Cut BranchAndBound::choose_cut(const StateSet& set,
                                               const Skeleton& skeleton) const {
  const Ranges& box = set.box();
  const auto middle = [&](Slot slot) { return std::midpoint(box[slot].lower, box[slot].upper); };
  std::size_t lane = 0;
  for (std::size_t other = 1; other < rivals_.size(); ++other) {
    if (crown_.bound(other) > crown_.bound(lane)) lane = other;
  }
  if (!rivals_[lane].always_allowed) {
    Expressions atoms;
    list_atoms(simplify(task_.applicable[rivals_[lane].output], box), atoms);
    if (!atoms.empty()) {
      const Slot slot = *free_slot(atoms.front(), box);
      if (!atoms.front().is_bound()) return {slot, middle(slot)};
      const auto [lower, upper] = atoms.front()->range;
      return lower > box[slot].lower ? Cut{slot, lower - 1, true} : Cut{slot, upper, false};
    }
  }

  std::vector<double> coefficients;
  std::vector<double> blame;
  crown_.copy_coefficients(lane, coefficients);
  narrower_.blame_inputs(skeleton, coefficients, blame);
  Cut best;
  double most = -1;
  for (Variable j = 0; j < skeleton.inputs(); ++j) {
    const Slot slot = task_.policy->inputs[j];
    const auto width = static_cast<double>(box[slot].upper - box[slot].lower);
    const double slope = coefficients[j];
    const double score = blame[j] + (0.1 * std::abs(slope) + 1e-12) * width;
    if (width == 0 || (most >= 0 && !(score > most))) continue;
    best = {slot, middle(slot), slope > 0};
    most = std::max(0.0, score);
  }
  return best;
}

Solution BranchAndBound::try_inputs(const StateSet& set, Budget& budget) {
  std::vector<std::uint8_t> contenders(task_.outputs());
  contenders[output_] = 1;
  bool rivals_known = true;
  for (const auto [rival, always_allowed] : rivals_on(task_, set.box(), output_)) {
    contenders[rival] = static_cast<std::uint8_t>(always_allowed);
    rivals_known &= always_allowed;
  }
  std::vector<std::int32_t> points;
  std::vector<std::uint8_t> allowed;
  State point = jani::lowest_corner(set.box());
  do {
    points.insert(points.end(), point.begin(), point.end());
    allowed.insert(allowed.end(), contenders.begin(), contenders.end());
  } while (next_in_box(point, set.box(), input_slots_));

  const std::size_t count = points.size() / task_.width();
  budget.spend(1000 + static_cast<double>(count + 8) * task_.scorer->work());
  const auto chosen = chooser_.choose(points, allowed);
  const std::vector<Output> choices(chosen.begin(), chosen.end());
  Truth exists = Truth::no;
  for (std::size_t i = 0; i < count; ++i) {
    if (choices[i] != output_) continue;
    Solution found = complete(set, task_.state_at(points, i), rivals_known, budget);
    if (found.exists == Truth::yes) return found;
    if (found.exists == Truth::open) exists = Truth::open;
  }
  return {exists};
}

// With the inputs fixed, so is the order of the outputs. Any that wins instead must not be allowed.
Solution BranchAndBound::complete(StateSet set, StateView inputs, bool rivals_known,
                                  Budget& budget) {
  Ranges fixed(task_.width());
  for (const Slot slot : input_slots_) fixed[slot] = {inputs[slot], inputs[slot]};
  if (!set.restrict(fixed)) return {};
  while (true) {
    Solution found = arithmetic_(set, budget);
    if (found.exists != Truth::yes || rivals_known) return found;
    budget.spend(1000 + 8 * task_.scorer->work());
    const Output winner = chooser_.choose(found.witness).front();
    if (winner == output_) return found;
    if (!set.restrict(!task_.applicable[winner])) return {};
  }
}

}  // namespace provenn::policy
