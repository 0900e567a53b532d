#include "model/system/symbolic_run.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <memory>
#include <ranges>
#include <utility>

namespace provenn::systems {

SymbolicRun::SymbolicRun(const System& system, const Property& property,
                         std::span<const std::size_t> slots, const NamedSet* origin,
                         Context& context)
    : system_(&system),
      property_(&property),
      slots_(slots),
      translation_(system, context),
      is_at_start_(origin == nullptr),
      has_origin_(origin != nullptr) {
  if (is_at_start_) {
    resume();
    return;
  }
  step_ = origin->step;
  assumed_ = origin->assumed;
  translation_.enter(states_of(*origin));
  const auto free = std::ranges::count(origin->fixed, std::optional<Rational>());
  for (const Slab& slab : origin->slabs | std::views::drop(free)) add_guard(within(slab));
}

// Each of the first slabs gets an input for its normal · state. Gauss and Jordan's elimination
// solves those equations for the state, so the inputs' box is exactly the slabs' parallelotope.
Translation::State SymbolicRun::states_of(const NamedSet& set) {
  Translation::State state;
  std::vector<std::size_t> free;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (const std::optional<Rational>& number = set.fixed[i]) {
      state[slots_[i]] = {{}, *number};
    } else {
      free.push_back(i);
    }
  }
  if (set.slabs.size() < free.size()) throw Rejection("a set has too few slabs");

  struct Equation {
    LinearSum unknowns;  // Over the positions of the slots.
    LinearSum value;
  };
  std::vector<Equation> equations;
  for (const auto& [normal, range] : set.slabs | std::views::take(free.size())) {
    if (!range.finite() || range.empty()) throw Rejection("a set's first slabs must be bounded");
    Equation equation{.unknowns = {}, .value = translation_.add_input(range.lower, range.upper)};
    for (Value i = 0; i < slots_.size(); ++i) {
      translation_.context().check();
      equation.value.constant -= normal[i] * set.fixed[i].value_or(0);
      if (!set.fixed[i] && normal[i] != 0) equation.unknowns.terms.push_back({i, normal[i]});
    }
    equations.push_back(std::move(equation));
  }
  for (Equation& pivot : equations) {
    if (pivot.unknowns.is_constant()) throw Rejection("a set's first slabs are not independent");
    const auto [position, weight] = pivot.unknowns.terms.front();
    pivot = {plus({}, 1 / weight, pivot.unknowns), plus({}, 1 / weight, pivot.value)};
    for (Equation& other : equations) {
      translation_.context().check();
      const auto term = std::ranges::find(other.unknowns.terms, position, &Term::value);
      if (&other == &pivot || term == other.unknowns.terms.end()) continue;
      const Rational factor = -term->coefficient;
      other.unknowns = plus(std::move(other.unknowns), factor, pivot.unknowns);
      other.value = plus(std::move(other.value), factor, pivot.value);
    }
  }
  for (const auto& [unknowns, value] : equations) {
    state[slots_[unknowns.terms.front().value]] = translation_.shorten(value);
  }
  return state;
}

Formula SymbolicRun::within(const Slab& slab) const {
  translation_.context().check();
  assert(slab.normal.size() == slots_.size());
  LinearSum sum;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    translation_.context().check();
    sum = plus(std::move(sum), slab.normal[i], translation_.state().at(slots_[i]));
  }
  std::vector<Formula> ends;
  if (std::isfinite(slab.range.lower)) ends.push_back(at_most({{}, slab.range.lower}, sum));
  if (std::isfinite(slab.range.upper)) ends.push_back(at_most(sum, {{}, slab.range.upper}));
  return Formula::all(std::move(ends));
}

// A proof of a set may rely on other sets, and on itself. That is no circular argument, since a run
// from a set must take a step before it enters one. Among all failing runs from all named sets,
// take a shortest. It cannot fail before it enters a set, for the obligations rule that out. So it
// enters one, and its rest is a shorter failing run from that set, which is absurd.
Formula SymbolicRun::outside(const NamedSet& set) const {
  expect(Halt::state);
  if (has_origin_ && taken_ == 0) throw Rejection("a set's runs must take a step first");
  if (property_->last && set.step != step_) throw Rejection("the set is of another step");
  std::vector<Formula> parts;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (const std::optional<Rational>& number = set.fixed[i]) {
      translation_.context().check();
      const LinearSum& slot = translation_.state().at(slots_[i]);
      parts.push_back(below(slot, {{}, *number}));
      parts.push_back(below({{}, *number}, slot));
    }
  }
  for (const Slab& slab : set.slabs) parts.push_back(negation(within(slab)));
  return Formula::any(std::move(parts));
}

void SymbolicRun::expect(Halt halt) const {
  if (halt_ == halt) return;
  throw Rejection(halt_ == Halt::end    ? "the runs have ended here"
                  : halt_ == Halt::fork ? "the runs are at a fork here"
                                        : "the runs are at no fork here");
}

void SymbolicRun::owe_one_of(std::span<const std::int64_t> followed) {
  expect(Halt::fork);
  const Fork& fork = translation_.fork();
  if (fork.kind == Fork::Kind::width) throw Rejection("a real choice has no cases");
  std::optional<std::int64_t> least;
  for (const std::int64_t taken : followed) {
    translation_.context().check();
    if (taken < least) throw Rejection("the cases must rise");
    add_obligation(fork.may_take(least, taken - 1));
    least = taken + 1;
  }
  add_obligation(fork.may_take(least, std::nullopt));
}

void SymbolicRun::follow(std::int64_t taken) {
  expect(Halt::fork);
  Formula condition = translation_.fork().may_take(taken, taken);
  if (condition.is_false()) throw Rejection("no run can take this case");
  add_guard(std::move(condition));
  translation_.answer(taken);
  resume();
}

void SymbolicRun::bound_width(double widest) {
  expect(Halt::fork);
  const Fork& fork = translation_.fork();
  if (fork.kind != Fork::Kind::width || widest < 0) throw Rejection("this is no width of a choice");
  add_obligation(below({{}, widest}, minus(fork.upper, fork.lower)));
  translation_.answer(widest);
  resume();
}

void SymbolicRun::take_step() {
  expect(Halt::state);
  resume();
}

void SymbolicRun::keep_within(const Slab& slab) {
  expect(Halt::state);
  add_guard(within(slab));
}

// The sets answer only for failures after the steps that they assume, so those are still followed.
void SymbolicRun::enter(Sets sets) {
  std::vector<Formula> outside_each;
  steps_owed_ = 0;
  for (const NamedSet* set : sets) {
    translation_.context().check();
    outside_each.push_back(outside(*set));
    steps_owed_ = std::max(steps_owed_, set->assumed);
  }
  add_obligation(Formula::all(std::move(outside_each)));
  if (steps_owed_ == 0) halt_ = Halt::end;
}

void SymbolicRun::leave_out(const NamedSet& set) {
  if (set.assumed > 0) throw Rejection("a set that assumes safe steps must be entered");
  add_guard(outside(set));
}

void SymbolicRun::abandon() {
  add_obligation(Formula::constant(true));
  halt_ = Halt::end;
}

// Follows `replay`.
void SymbolicRun::resume() {
  const Stage& stage = is_at_start_ ? system_->start : system_->step;
  conditions_met_ = 0;
  Translation::State next;
  try {
    if (!pass(stage.checks) || (!is_at_start_ && !judge()) || !pass(stage.late_checks)) {
      halt_ = Halt::end;
      return;
    }
    for (const std::size_t slot : slots_) next[slot] = translation_.number(stage.next[slot]);
  } catch (const Translation::Forked&) {
    halt_ = Halt::fork;
    return;
  }
  for (auto& [slot, number] : next) number = translation_.shorten(number);
  translation_.enter(std::move(next));
  conditions_noted_ = 0;
  halt_ = Halt::state;
  if (std::exchange(is_at_start_, false)) return;
  ++step_;
  ++taken_;
  if (steps_owed_ > 0 && --steps_owed_ == 0) halt_ = Halt::end;
}

// This and the next three return whether any run may go on.
bool SymbolicRun::pass(const Checks& checks) {
  return std::ranges::all_of(checks, [&](const Check& check) {
    const Formula& condition = translation_.truth(check.condition);
    return check.kind == Check::Kind::fault ? fail_if(condition) : go_on_if(condition);
  });
}

// Follows `Evaluator::judge`.
bool SymbolicRun::judge() {
  if (step_ < property_->first) return true;
  const bool is_last = step_ == property_->last;
  if (const auto& goal = property_->goal) {
    if (!pass(goal->checks) || !go_on_if(negation(translation_.truth(goal->truth)))) return false;
    if (is_last) return fail_if(Formula::constant(true));
  }
  if (const auto& keep = property_->keep) {
    if (!pass(keep->checks) || !fail_if(negation(translation_.truth(keep->truth)))) return false;
  }
  return !is_last;
}

bool SymbolicRun::fail_if(const Formula& condition) {
  if (taken_ < assumed_) return go_on_if(negation(condition));
  if (++conditions_met_ > conditions_noted_) {
    add_obligation(condition);
    ++conditions_noted_;
  }
  return !condition.is_true();
}

bool SymbolicRun::go_on_if(const Formula& condition) {
  if (condition.is_false()) return false;
  if (++conditions_met_ > conditions_noted_) {
    add_guard(condition);
    ++conditions_noted_;
  }
  return true;
}

void SymbolicRun::add_obligation(Formula condition) {
  const bool has_runs = std::ranges::none_of(guards_, &Formula::is_false);
  if (has_runs && !condition.is_false())
    obligations_.push_back({std::move(condition), guards_.size()});
}

void SymbolicRun::add_guard(Formula condition) {
  if (!condition.is_true()) guards_.push_back(std::move(condition));
}

// An obligation is about the runs that meet the guards before it.
Query SymbolicRun::obligations() const {
  std::vector<Formula> later;
  std::size_t depth = 0;
  std::size_t guards = obligations_.empty() ? 0 : obligations_.back().guards;
  const auto either = [&] {
    std::ranges::reverse(later);
    return Formula::any(std::exchange(later, {}));
  };
  for (const Obligation& obligation : obligations_ | std::views::reverse) {
    translation_.context().check();
    if (obligation.guards < guards) {
      if (++depth > most_obligations) throw Rejection("too many obligations wait at once");
      const auto between =
          std::span(guards_).subspan(obligation.guards, guards - obligation.guards);
      std::vector<Formula> parts(between.begin(), between.end());
      parts.push_back(either());
      later.push_back(Formula::all(std::move(parts)));
      guards = obligation.guards;
    }
    later.push_back(obligation.condition);
  }
  return query(either(), guards);
}

Query SymbolicRun::query(Formula condition) const {
  return query(std::move(condition), guards_.size());
}

Query SymbolicRun::query(Formula condition, std::size_t guards) const {
  std::vector<Formula> parts;
  for (std::size_t i = 0; i < translation_.limits().size(); ++i) {
    translation_.context().check();
    const auto& [lower, upper] = translation_.limits()[i];
    const LinearSum input = LinearSum::of(translation_.graph().inputs()[i]);
    parts.push_back(at_most({{}, lower}, input));
    parts.push_back(at_most(input, {{}, upper}));
  }
  for (std::size_t i = 0; i < guards; ++i) parts.push_back(guards_[i]);
  parts.push_back(std::move(condition));
  return {std::make_shared<const Graph>(translation_.graph()), Formula::all(std::move(parts))};
}

}  // namespace provenn::systems
