#include "policy/probability/formula_checker.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "model/jani/errors.hpp"
#include "policy/probability/arithmetic.hpp"

namespace provenn::policy {
namespace {

using FormulaKind = jani::StateFormula::Kind;
using Fold = jani::StateFormula::Fold;

Truth known_to_be(bool value) { return value ? Truth::yes : Truth::no; }

// `decisive` is `no` for a conjunction, and `yes` for a disjunction.
Truth junction_of(Truth left, Truth right, Truth decisive) {
  if (left == decisive || right == decisive) return decisive;
  return left == Truth::open ? left : right;
}

// Whether the signs that a difference may have are all wanted, or none is.
Truth among(jani::StateFormula::Signs possible, jani::StateFormula::Signs wanted) {
  const auto overlap = [&](bool is_wanted) {
    return (possible.below && wanted.below == is_wanted) ||
           (possible.equal && wanted.equal == is_wanted) ||
           (possible.above && wanted.above == is_wanted);
  };
  return overlap(true) && overlap(false) ? Truth::open : known_to_be(overlap(true));
}

}  // namespace

Interval FormulaChecker::range_of(const Formula& number, const ExplicitMdp& space) {
  if (number.is_probability()) return {0, 1};
  if (number.kind == FormulaKind::filter) {
    return number.fold == Fold::count || range_of(number[0], space).lower >= 0
               ? Interval{0, infinity}
               : Interval::whole();
  }
  const bool only_gains =
      number.kind == FormulaKind::expectation && !space.reward(number.reward).may_be_negative;
  return only_gains ? Interval{0, infinity} : Interval::whole();
}

// A sum that has passed its bound could return by a loss that is not known yet.
bool FormulaChecker::must_wait(const Formula& formula) const {
  return !is_complete() && std::ranges::any_of(formula.bounds, [&](const jani::RewardBound& each) {
    return space_.reward(each.reward).may_be_negative;
  });
}

Flags FormulaChecker::where(const Formula& condition, bool open_counts) {
  if (!everywhere_.contains(&condition)) {
    Indices all(space_.mdp().states());
    std::iota(all.begin(), all.end(), 0);
    everywhere_.emplace(&condition, truths(condition, all));
  }
  const std::vector<Truth>& known = everywhere_.at(&condition);
  Flags flags(known.size());
  for (std::size_t i = 0; i < flags.size(); ++i) {
    flags[i] = (open_counts ? known[i] != Truth::no : known[i] == Truth::yes) ? 1 : 0;
  }
  return flags;
}

// What follows a state that is not expanded may meet the formula, or may not.
Until FormulaChecker::runs_of(const Formula& path, bool open_counts) {
  Until runs{where(path[0], open_counts), where(path[1], open_counts)};
  for (std::size_t state = space_.expanded(); state < runs.stay.size(); ++state) {
    runs.stay[state] = 0;
    runs.target[state] = open_counts ? 1 : 0;
  }
  if (open_counts) runs.granted_from = space_.expanded();
  return runs;
}

const FormulaChecker::Members& FormulaChecker::members_of(const Formula& filter) {
  if (members_.contains(&filter)) return members_.at(&filter);
  Members members{space_.starts(), has_all_starts_};
  // Only its expansion shows whether the formula has a meaning in a state.
  if (std::erase_if(members.states, [&](auto state) { return state >= space_.expanded(); }) > 0) {
    members.are_all = false;
  }
  if (!filter.is_over_starts()) {
    members = {{}, is_complete()};
    const Flags meets = where(filter[1], false);
    for (std::uint32_t state = 0; state < space_.expanded(); ++state) {
      if (meets[state] != 0) members.states.push_back(state);
    }
  }
  return members_[&filter] = std::move(members);
}

Truth FormulaChecker::truth_of(const Formula& filter) {
  const auto& [states, are_all] = members_of(filter);
  const Truth decisive = known_to_be(filter.fold == Fold::any);
  Truth whole = are_all ? known_to_be(filter.fold != Fold::any) : Truth::open;
  for (const Truth each : in_members_[&filter] = truths(filter[0], states)) {
    whole = junction_of(whole, each, decisive);
  }
  return whole;
}

std::vector<Truth> FormulaChecker::truths(const Formula& condition, const Indices& states) {
  std::vector<Truth> result(states.size());
  const auto fill = [&](const auto& truth_at) {
    for (std::size_t i = 0; i < states.size(); ++i) result[i] = truth_at(i);
    return std::move(result);
  };
  switch (condition.kind) {
    case FormulaKind::plain: {
      const Expression& plain = condition.expression;
      jani::Poller poller(context_);
      return fill([&](std::size_t i) {
        poller.count(plain->cost);
        return known_to_be(plain.is_true() || holds(plain, space_.state(states[i])));
      });
    }
    case FormulaKind::deadlock:
    case FormulaKind::unsafe:
      return fill([&](std::size_t i) {
        if (states[i] >= space_.expanded()) return Truth::open;
        return known_to_be(condition.kind == FormulaKind::deadlock ? space_.is_deadlock(states[i])
                                                                   : space_.is_unsafe(states[i]));
      });
    case FormulaKind::negation: {
      const std::vector<Truth> inner = truths(condition[0], states);
      return fill([&](std::size_t i) {
        return inner[i] == Truth::open ? inner[i] : known_to_be(inner[i] == Truth::no);
      });
    }
    case FormulaKind::conjunction:
    case FormulaKind::disjunction: {
      const std::vector<Truth> left = truths(condition[0], states);
      const std::vector<Truth> right = truths(condition[1], states);
      const Truth decisive = known_to_be(condition.kind == FormulaKind::disjunction);
      return fill([&](std::size_t i) { return junction_of(left[i], right[i], decisive); });
    }
    case FormulaKind::comparison:
      return compare(condition, states);
    case FormulaKind::exists: {
      const auto search = [&](bool open_counts) {
        const Until runs = runs_of(condition, open_counts);
        const PathSearch paths(space_, condition, runs, states, context_);
        for (std::size_t i = 0; i < states.size(); ++i) {
          const Truth found = known_to_be(paths.exists(i));
          result[i] = !open_counts || result[i] == found ? found : Truth::open;
        }
      };
      if (must_wait(condition)) return fill([](std::size_t) { return Truth::open; });
      search(false);
      if (!is_complete()) search(true);
      return result;
    }
    case FormulaKind::filter:
      std::ranges::fill(result, truth_of(condition));
      return result;
    default:
      throw std::logic_error("a number stands for a condition");
  }
}

std::vector<Truth> FormulaChecker::compare(const Formula& comparison, const Indices& states) {
  std::vector<Interval> left = values<Interval>(comparison[0], states);
  const std::vector<Interval> right = values<Interval>(comparison[1], states);
  const bool has_exact_ends = is_complete() && comparison[0].kind == FormulaKind::probability;
  std::vector<Truth> result;
  Indices doubtful;
  for (std::size_t i = 0; i < states.size(); ++i) {
    const auto [a, b] = std::pair(left[i], right[i]);
    bool may_be_equal = a.lower <= b.upper && b.lower <= a.upper;
    // Graph analysis has found every probability of 0 or 1, and given it bounds that are equal.
    if (has_exact_ends && a.lower < a.upper &&
        (b == Interval::point(0) || b == Interval::point(1))) {
      may_be_equal = false;
    }
    result.push_back(among({a.lower<b.upper, may_be_equal, a.upper> b.lower}, comparison.signs));
    if (result.back() == Truth::open) doubtful.push_back(states[i]);
  }
  if (is_complete() && !doubtful.empty()) {
    const std::vector<Extended> a = values<Extended>(comparison[0], doubtful);
    const std::vector<Extended> b = values<Extended>(comparison[1], doubtful);
    for (std::size_t i = 0, next = 0; i < states.size(); ++i) {
      if (result[i] != Truth::open) continue;
      const int sign = sign_of_difference(a[next], b[next]);
      result[i] = among({sign < 0, sign == 0, sign > 0}, comparison.signs);
      left[i] = enclosure_of(a[next++]);
    }
  }
  compared_[&comparison] = std::move(left);
  return result;
}

template <typename Value>
std::vector<Value> FormulaChecker::values(const Formula& number, const Indices& states) {
  if (number.kind == FormulaKind::filter) {
    return std::vector<Value>(states.size(), number_of<Value>(number));
  }
  if (number.is_on_runs()) return measure<Value>(number, states);
  if (number.kind != FormulaKind::plain) return calculate<Value>(number, states);
  NumberTable& numbers = *space_.mdp().numbers;
  jani::Poller poller(context_);
  std::vector<Value> result;
  result.reserve(states.size());
  for (const std::uint32_t state : states) {
    poller.count(number.expression->cost);
    result.push_back(
        value_of<Value>(numbers, numbers.evaluate(number.expression, space_.state(state))));
  }
  return result;
}

// Intervals cannot tell a division by zero, or one of infinite values, from a large result.
template <typename Value>
std::vector<Value> FormulaChecker::calculate(const Formula& operation, const Indices& states) {
  std::vector<Value> result = values<Value>(operation[0], states);
  const std::vector<Value> right = values<Value>(operation[1], states);
  for (std::size_t i = 0; i < states.size(); ++i) {
    poll(context_, i);
    result[i] = combine(operation.kind, result[i], right[i], place_);
  }
  if constexpr (std::is_same_v<Value, Interval>) {
    if (is_complete() && std::ranges::count(result, Interval::whole()) > 0) {
      std::ranges::transform(calculate<Extended>(operation, states), result.begin(), enclosure_of);
    }
  }
  return result;
}

template <typename Value>
std::vector<Value> FormulaChecker::measure(const Formula& number, const Indices& states) {
  const auto solve = [&](bool open_counts) {
    if (number.kind == FormulaKind::probability) {
      return probabilities<Value>(space_, number, runs_of(number, open_counts), states, context_);
    }
    Flags target;
    if (!number.operands.empty()) {
      target = where(number[0], open_counts);
      std::fill(target.begin() + space_.expanded(), target.end(), 1);
    }
    return expectations<Value>(space_, number, target, states, context_);
  };
  if constexpr (std::is_same_v<Value, Interval>) {
    if (!is_complete()) {
      // A probability moves one way as more runs count, so the two extremes enclose it. A run that
      // ends early can only gain less, unless a reward is negative.
      const Interval range = range_of(number, space_);
      std::vector<Interval> result(states.size(), range);
      if (number.is_instant || range.lower < 0 || must_wait(number)) return result;
      result = solve(true);
      if (number.kind == FormulaKind::probability) {
        std::ranges::transform(result, solve(false), result.begin(), hull);
      } else {
        for (Interval& each : result) each.upper = infinity;
      }
      return result;
    }
  }
  return solve(false);
}

template <typename Value>
Value FormulaChecker::fold(Fold how, const Formula& number, std::vector<Value> values,
                           bool are_all) {
  const bool adds = how == Fold::sum || how == Fold::average;
  if constexpr (std::is_same_v<Value, Interval>) {
    if (!are_all && adds) return Interval::whole();
    if (!are_all) values.push_back(range_of(number, space_));
    if (how == Fold::values && !values.empty()) {
      return std::accumulate(values.begin(), values.end(), values[0], hull);
    }
  }
  if (values.empty() && how == Fold::sum) return {};
  if (values.empty()) {
    throw jani::UnanswerableProperty(place_ + ": no reachable state meets the filter's `states`");
  }
  const FormulaKind kind = adds                 ? FormulaKind::sum
                           : how == Fold::least ? FormulaKind::minimum
                                                : FormulaKind::maximum;
  Value whole = values[0];
  for (std::size_t i = 1; i < values.size(); ++i) {
    poll(context_, i);
    whole = combine(kind, whole, values[i], place_);
  }
  if (how != Fold::average) return whole;
  NumberTable& numbers = *space_.mdp().numbers;
  const Value count = value_of<Value>(numbers, numbers.id_of(std::ssize(values)));
  return combine(FormulaKind::quotient, whole, count, place_);
}

template <typename Value>
Value FormulaChecker::number_of(const Formula& filter) {
  const auto& [states, are_all] = members_of(filter);
  Value whole;
  if (filter.fold == Fold::count) {
    NumberTable& numbers = *space_.mdp().numbers;
    const Integer count = std::ranges::count(truths(filter[0], states), Truth::yes);
    whole = value_of<Value>(numbers, numbers.id_of(count));
  } else {
    whole = fold(filter.fold, filter[0], values<Value>(filter[0], states), are_all);
  }
  if constexpr (std::is_same_v<Value, Interval>) {
    if (filter.fold == Fold::count && !is_complete()) whole.upper = infinity;
    if (is_complete() && whole == Interval::whole() && filter.fold != Fold::values) {
      whole = enclosure_of(number_of<Extended>(filter));
    }
    whole = intersect(whole, range_of(filter, space_));
  }
  return whole;
}

template Interval FormulaChecker::number_of(const Formula&);

Interval FormulaChecker::deciding_value(const Formula& filter) {
  const Formula& comparison = filter[0];
  const auto& [states, are_all] = members_of(filter);
  if (states.empty()) return range_of(comparison[0], space_);
  Fold how = comparison.signs.above == (filter.fold == Fold::any) ? Fold::greatest : Fold::least;
  if (comparison.signs.above == comparison.signs.below) how = Fold::values;
  return fold(how, comparison[0], compared_.at(&comparison), are_all);
}

// One state shows that `any` holds, or that `all` does not. If there is only one, it shows all.
std::optional<PathWitness> FormulaChecker::witness_of(const Formula& filter, Truth truth) {
  const Indices& states = members_of(filter).states;
  const bool one_decides = truth == known_to_be(filter.fold == Fold::any);
  if (!one_decides && (states.size() != 1 || !filter.is_over_starts())) return std::nullopt;
  const std::vector<Truth>& each = in_members_.at(&filter);
  const std::uint32_t state = states[std::ranges::find(each, truth) - each.begin()];
  std::optional<PathWitness> found = explain(filter[0], state, truth);
  if (filter.is_over_starts()) return found;

  PathWitness whole{space_.run_to(state)};
  if (!found) return whole;
  if (found->loops_to) whole.loops_to = *found->loops_to + whole.states.size() - 1;
  whole.states.insert(whole.states.end(), found->states.begin() + 1, found->states.end());
  return whole;
}

std::optional<PathWitness> FormulaChecker::explain(const Formula& condition, std::uint32_t state,
                                                   Truth truth) {
  if (condition.kind == FormulaKind::negation) {
    return explain(condition[0], state, known_to_be(truth == Truth::no));
  }
  const Indices root{state};
  if (condition.kind == FormulaKind::exists && truth == Truth::yes) {
    const Until runs = runs_of(condition, condition.is_negated && !is_complete());
    return PathSearch(space_, condition, runs, root, context_).witness(0);
  }
  // One operand is enough to make a conjunction false, or a disjunction true.
  if (condition.kind !=
      (truth == Truth::no ? FormulaKind::conjunction : FormulaKind::disjunction)) {
    return std::nullopt;
  }
  return explain(condition[truths(condition[0], root)[0] == truth ? 0 : 1], state, truth);
}

}  // namespace provenn::policy
