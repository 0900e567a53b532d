#include "policy/transition/selection_test.hpp"

#include <algorithm>

#include "base/parameters.hpp"
#include "policy/network/scorer.hpp"
#include "search/input_split.hpp"

namespace provenn::policy {
namespace {

Limits limits_of(Range range) {
  Limits limits;
  if (range.lower != -jani::unbounded) limits.lower = {range.lower};
  if (range.upper != jani::unbounded) limits.upper = {range.upper};
  return limits;
}

// A constraint on the network's inputs that a linear condition implies. Each summand that the
// network does not see may be anything in its range.
Formula project(const SafetyTask& task, const Expression& constraint, const Ranges& box) {
  const std::vector<Slot>& inputs = task.policy->inputs;
  std::vector<Term> seen;
  std::vector<jani::Summand> unseen;
  for (const jani::Summand& summand : constraint->sum) {
    if (task.is_input[summand.slot]) {
      const auto input = std::ranges::find(inputs, summand.slot) - inputs.begin();
      seen.push_back({task.policy->network->inputs()[input], summand.factor});
    } else {
      unseen.push_back(summand);
    }
  }
  const auto [lower, upper] = constraint->range;
  const Range rest = range_on(unseen, box);
  std::vector<Formula> ends;
  if (upper != jani::unbounded) ends.push_back(Formula::of({seen, rest.lower - upper}));
  if (lower != -jani::unbounded) {
    ends.push_back(Formula::of(negation(Atom{seen, rest.upper - lower, true})));
  }
  return Formula::all(std::move(ends));
}

// The part of the question that is linear in the network's inputs and outputs.
Region linear_part(const SafetyTask& task, const StateSet& set, Output output,
                   const Rivals& rivals) {
  const Values& outputs = task.policy->network->outputs;
  Region region;
  for (const Slot slot : task.policy->inputs) region.limits.push_back(limits_of(set.box()[slot]));
  std::vector<Formula> parts;
  for (const Expression& condition : set.conditions()) {
    if (condition->kind != jani::Kind::constraint) continue;
    parts.push_back(project(task, condition, set.box()));
  }
  for (const auto [rival, always_allowed] : rivals) {
    if (!always_allowed) continue;
    parts.push_back(Formula::of({{{outputs[rival], 1}, {outputs[output], -1}}, 0, rival < output}));
  }
  region.rest = Formula::all(std::move(parts));
  return region;
}

// A state of the box with the nearest inputs to the witness's.
State nearest_state(const SafetyTask& task, const Ranges& box, const Witness& witness) {
  State state = jani::lowest_corner(box);
  for (std::size_t j = 0; j < witness.inputs.size(); ++j) {
    const Rational nearest = jani::floor(witness.inputs[j] + Rational(1, 2));
    state[task.policy->inputs[j]] = static_cast<std::int32_t>(nearest.get_num().get_si());
  }
  return state;
}

}  // namespace

bool SelectionTest::has_few_inputs(const Ranges& box, const Context& context) const {
  return task_.count_inputs(box) <= context.parameters().transition_listed_inputs;
}

bool SelectionTest::may_choose(StateSet& set, Output output, Budget& budget) {
  return has_few_inputs(set.box(), budget.context()) || bounds_.tighten(set, output, budget);
}

SatResult SelectionTest::over_integers(const StateSet& set, Output output, double most_bounds,
                                       Budget& budget) {
  if (task_.count_inputs(set.box()) == 1) {
    return try_input(set, jani::lowest_corner(set.box()), output, budget);
  }
  const Skeleton& whole = task_.scorer->skeleton();
  const double bound_work =
      3e5 + whole.pass_work() * static_cast<double>(whole.units().size() + 16);
  double work_left = most_bounds * bound_work;
  Truth exists = Truth::no;
  for (std::vector<StateSet> open{set}; !open.empty();) {
    const StateSet part = std::move(open.back());
    open.pop_back();
    const Rivals rivals = rivals_on(task_, part.box(), output);
    if (has_few_inputs(part.box(), budget.context())) {
      SatResult found = try_each_input(part, output, rivals, budget);
      if (found.exists == Truth::yes) return found;
      if (found.exists == Truth::open) exists = Truth::open;
      continue;
    }

    if (work_left <= 0) return {Truth::open};
    budget.spend(bound_work);
    const Region region = linear_part(task_, part, output, rivals);
    const Query query{.graph = task_.policy->network,
                      .violation = region.rest,
                      .is_integer = std::vector(region.limits.size(), true)};
    const double work = std::min(work_left, std::max(budget.left(), bound_work));
    const Decision decision = decide_by_input_split(
        query, region, budget.context(), {.work = work, .threads = 1, .any_witness = true});
    work_left -= bound_work + decision.work;
    budget.spend(decision.work);
    // If the turn's work has run out first, the test starts over in a longer turn.
    if (decision.out_of_work && work_left > 0) throw OutOfWork();
    if (decision.holds()) continue;
    if (!decision.witness) return {Truth::open};

    const State inputs = nearest_state(task_, part.box(), *decision.witness);
    SatResult found = try_input(part, inputs, output, budget);
    if (found.exists == Truth::yes) return found;
    const Expression split = split_against(inputs, part, output, rivals);
    for (const Expression& side : {split, !split}) {
      auto half = part.where(side);
      if (half && may_choose(*half, output, budget)) open.push_back(std::move(*half));
    }
  }
  return {exists};
}

SatResult SelectionTest::over_reals(const StateSet& set, Output output, Budget& budget) {
  const Region region = linear_part(task_, set, output, rivals_on(task_, set.box(), output));
  std::vector<Formula> parts{region.rest};
  for (std::size_t j = 0; j < region.limits.size(); ++j) {
    parts.push_back(within(task_.policy->network->inputs()[j], region.limits[j]));
  }
  const double work = budget.context().parameters().transition_relaxed_work;
  const Decision decision =
      decide({task_.policy->network, Formula::all(std::move(parts))}, budget.context(),
             {.work = work, .threads = 1, .any_witness = true});
  budget.spend(1e6 + decision.work);
  if (decision.holds()) return {Truth::no};
  if (!decision.witness) return {Truth::open};
  SatResult found =
      try_input(set, nearest_state(task_, set.box(), *decision.witness), output, budget);
  return found.exists == Truth::yes ? found : SatResult{Truth::open};
}

// The inputs are a counterexample to the set's linear part, and no witness. If a rival that is not
// always allowed wins there, the split is on where it is allowed. Otherwise it halves an input.
Expression SelectionTest::split_against(StateView inputs, const StateSet& set, Output output,
                                        const Rivals& rivals) {
  std::vector<std::uint8_t> allowed(task_.outputs());
  allowed[output] = 1;
  for (const Rival& rival : rivals) allowed[rival.output] = 1;
  const Output winner = chooser_.choose(inputs, allowed).front();
  Expressions atoms;
  if (winner != output && task_.semantics.applicability_filter) {
    list_atoms(simplify(task_.applicable[winner], set.box()), atoms);
  }
  if (atoms.empty()) return halve_widest(task_.is_input, set.box());
  if (!atoms.front().is_bound()) return halve(*free_slot(atoms.front(), set.box()), set.box());
  const Slot slot = atoms.front()->sum.front().slot;
  const auto [lower, upper] = atoms.front()->range;
  return up_to(slot, lower > set.box()[slot].lower ? lower - 1 : upper);
}

SatResult SelectionTest::try_each_input(const StateSet& set, Output output, const Rivals& rivals,
                                        Budget& budget) {
  std::vector<std::uint8_t> contenders(task_.outputs());
  contenders[output] = 1;
  for (const auto [rival, always_allowed] : rivals) {
    contenders[rival] = static_cast<std::uint8_t>(always_allowed);
  }
  const std::vector<std::int32_t> points = task_.list_inputs(set.box());
  const std::size_t count = points.size() / task_.width();
  budget.spend(1e4 + static_cast<double>(count + 8) * task_.scorer->work());
  Truth exists = Truth::no;
  for (const std::size_t i : chooser_.list_wins(points, output, contenders)) {
    SatResult found = try_input(set, task_.state_at(points, i), output, budget);
    if (found.exists == Truth::yes) return found;
    if (found.exists == Truth::open) exists = Truth::open;
  }
  return {exists};
}

// The tests of one series mostly try the same few states.
Output SelectionTest::choice_in(const State& state, Budget& budget) {
  constexpr std::size_t most_kept = 16;
  const auto known = std::ranges::find(choices_, state, &std::pair<State, Output>::first);
  if (known != choices_.end()) return known->second;
  budget.spend(1e4 + 8 * task_.scorer->work());
  if (choices_.size() == most_kept) choices_.clear();
  return choices_.emplace_back(state, chooser_.choose(state).front()).second;
}

// With the inputs fixed, so is the order of the outputs. Any that wins instead must not be allowed.
SatResult SelectionTest::try_input(StateSet set, StateView inputs, Output output, Budget& budget) {
  if (!set.restrict(task_.fix_inputs(inputs))) return {};
  while (true) {
    budget.spend(1e4);
    SatResult found = arithmetic_(set, budget);
    if (found.exists != Truth::yes) return found;
    const Output winner = choice_in(found.witness, budget);
    if (winner == output) return found;
    if (!task_.semantics.applicability_filter || !set.restrict(task_.inapplicable[winner]))
      return {};
  }
}

}  // namespace provenn::policy
