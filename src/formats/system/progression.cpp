#include "formats/system/progression.hpp"

#include <algorithm>

namespace provenn::systems {

bool TemporalFinder::operator()(Id id) {
  while (found_.size() <= id) {
    const Expression& expression = composer_.at(static_cast<Id>(found_.size()));
    found_.push_back(expression.op == Op::temporal ||
                     std::ranges::any_of(expression.operands,
                                         [&](Id operand) -> bool { return found_[operand]; }));
  }
  return found_[id];
}

bool TemporalFinder::operator()(const Condition& condition) {
  return (*this)(condition.truth) || std::ranges::any_of(condition.checks, [&](const Check& check) {
           return (*this)(check.condition);
         });
}

bool Progression::is_universal(const Literal& literal) const {
  return (draft_.temporals[literal.temporal].kind == Temporal::Kind::always) == literal.positive;
}

Id Progression::expansion(std::size_t temporal) {
  if (const auto known = expansions_.find(temporal); known != expansions_.end())
    return known->second;
  const Temporal during = draft_.temporals[temporal];  // Expanding it adds to the list.
  return expansions_[temporal] = expand_(during);
}

std::size_t Progression::horizon_of_operands(std::size_t temporal) {
  const std::size_t after = horizon(draft_.temporals[temporal].operand.truth);
  if (draft_.temporals[temporal].kind != Temporal::Kind::until) return after;
  return std::max(after, horizon(draft_.temporals[temporal].before.truth));
}

std::size_t Progression::horizon(Id truth) {
  if (!has_temporal_(truth)) return 0;
  if (const auto known = horizons_.find(truth); known != horizons_.end()) return known->second;
  const Expression expression = composer_.at(truth);
  std::size_t steps = 0;
  for (const Id operand : expression.operands) steps = std::max(steps, horizon(operand));
  if (expression.op == Op::temporal) {
    const Temporal temporal = draft_.temporals[expression.index];
    if (!temporal.last && !temporal.times) {
      temporal.word.fail("only the outermost operator may be unbounded; give this one a window");
    }
    steps = temporal.times ? horizon(expansion(expression.index))
                           : *temporal.last + horizon_of_operands(expression.index);
  }
  return horizons_[truth] = steps;
}

std::size_t Progression::horizon(const Clause& clause) {
  std::size_t steps = 0;
  for (const Literal& literal : clause)
    steps = std::max(steps, literal.last + horizon_of_operands(literal.temporal));
  return steps;
}

void Progression::add(Debts& debts, Clause clause, Id guard) {
  constexpr std::size_t most_clauses = 10'000;
  if (composer_.is(guard, false)) return;
  const auto [entry, is_new] = debts.guards.try_emplace(std::move(clause), guard);
  if (!is_new) entry->second = composer_.any({entry->second, guard});
  if (debts.guards.size() > most_clauses)
    throw Unplaced("this property has too many alternatives to keep track of");
}

void Progression::add_faults(Debts& debts, const Checks& faults, Id guard) {
  for (Check fault : faults) {
    fault.condition = composer_.all({guard, fault.condition});
    if (composer_.is(fault.condition, false) ||
        std::ranges::count(debts.faults, fault.condition, &Check::condition) > 0) {
      continue;
    }
    debts.faults.push_back(std::move(fault));
  }
}

Debts Progression::owing(Clause clause) {
  return {.guards = {{std::move(clause), composer_.constant_truth(true)}}};
}

Id Progression::is_broken(const Debts& debts) {
  const auto found = debts.guards.find({});
  return found == debts.guards.end() ? composer_.constant_truth(false) : found->second;
}

// As in a plain condition, the right side is read only where the left has not decided.
Debts Progression::both(Debts left, const Debts& right) {
  const Id is_open = composer_.negation(is_broken(left));
  add_faults(left, right.faults, is_open);
  for (const auto& [clause, guard] : right.guards)
    add(left, clause, composer_.all({is_open, guard}));
  return left;
}

Debts Progression::either(const Debts& left, const Debts& right) {
  Debts result{.faults = left.faults};
  Ids open;
  for (const auto& [first, first_guard] : left.guards) {
    open.push_back(first_guard);
    for (const auto& [second, second_guard] : right.guards)
      add(result, joined(first, second), composer_.all({first_guard, second_guard}));
  }
  add_faults(result, right.faults, composer_.any(open));
  return result;
}

// Of two literals that differ only in where their windows end, the weaker stands for both.
Clause Progression::joined(const Clause& left, const Clause& right) const {
  Clause all;
  std::ranges::merge(left, right, std::back_inserter(all));
  Clause kept;
  for (const Literal& literal : all) {
    Literal longer = kept.empty() ? literal : kept.back();
    longer.last = literal.last;
    if (kept.empty() || longer != literal) {
      kept.push_back(literal);
    } else if (!is_universal(literal)) {
      kept.back() = literal;
    }
  }
  return kept;
}

Debts Progression::of(const Literal& literal) {
  const auto [index, positive, first, last] = literal;
  if (first > 0) return owing({{index, positive, first - 1, last - 1}});
  const Temporal temporal = draft_.temporals[index];
  Debts now = of(temporal.operand, positive);
  if (last == 0) return now;
  Debts later = owing({{index, positive, 0, last - 1}});
  if (temporal.kind == Temporal::Kind::until) {
    Debts before = of(temporal.before, positive);
    later = positive ? both(std::move(before), later) : either(before, later);
  }
  return is_universal(literal) ? both(std::move(now), later) : either(now, later);
}

Debts Progression::of(const Clause& clause) {
  Debts debts = owing({});
  for (const Literal& literal : clause) debts = either(debts, of(literal));
  return debts;
}

// A fault behind a temporal operator, as in `(at[1] a) and 1/x > 0`, counts unless it is already
// ruled out.
Debts Progression::of(const Condition& condition, bool positive) {
  Checks faults = condition.checks;
  for (Check& fault : faults) {
    if (!has_temporal_(fault.condition)) continue;
    horizon(fault.condition);
    fault.condition = composer_.negation(is_broken(of(fault.condition, true)));
  }
  return both({.faults = std::move(faults)}, of(condition.truth, positive));
}

const Debts& Progression::of(Id truth, bool positive) {
  if (const auto known = known_.find({truth, positive}); known != known_.end())
    return known->second;
  Debts debts = compute(truth, positive);
  return known_[{truth, positive}] = std::move(debts);
}

Debts Progression::compute(Id truth, bool positive) {
  Debts debts;
  if (!has_temporal_(truth)) {
    add(debts, {}, positive ? composer_.negation(truth) : truth);
    return debts;
  }
  const Expression expression = composer_.at(truth);
  if (expression.op == Op::negation) return of(expression.operands[0], !positive);
  if (expression.op == Op::temporal) {
    const Temporal& temporal = draft_.temporals[expression.index];
    if (temporal.times) return of(expansion(expression.index), positive);
    return of(Literal{expression.index, positive, temporal.first, temporal.last.value()});
  }
  if (expression.op != Op::all && expression.op != Op::any) {
    throw Unplaced(
        "a number cannot depend on a temporal operator; put the `if` round the whole comparison");
  }
  const bool needs_all = (expression.op == Op::all) == positive;
  if (!needs_all) debts = owing({});
  for (const Id operand : expression.operands) {
    const Debts& part = of(operand, positive);
    debts = needs_all ? both(std::move(debts), part) : either(debts, part);
  }
  return debts;
}

}  // namespace provenn::systems
