// Joint edges that are composed on demand, against the product that is multiplied out, and the
// listing of start states against a filter over the whole box.
#include <gtest/gtest.h>

#include <algorithm>

#include "model/jani/transitions.hpp"
#include "policy/states/start_states.hpp"
#include "policy/states/successors.hpp"
#include "states_of.hpp"

namespace provenn::policy::composition {
namespace {

using jani::number;
using jani::variable;

// No guard reads slot 0, which changes fastest, so neighbours often enable the same edges.
constexpr Slot transient_slot = 4;

// Draws three automata. Some models have levels, some have probabilities that depend on the state,
// and most have modelling errors of several kinds.
class ModelDrawer {
 public:
  explicit ModelDrawer(std::uint64_t seed)
      : random_(seed), has_levels_(one_in(2)), has_varying_odds_(one_in(2)) {}

  jani::Model draw() {
    model_.actions = {"a", "b"};
    for (const Range range : Ranges{{0, 2}, {0, 2}, {-1, 1}, {0, 2}}) {
      model_.variables.push_back({.range = range});
    }
    model_.transients = {{0, 1}};
    if (has_levels_) model_.resets = {{transient_slot, number(1)}};
    std::vector<std::vector<std::uint32_t>> groups(6);  // Each automaton has two.
    for (std::vector<std::uint32_t>& group : groups) {
      for (std::uint64_t i = 0, count = 1 + random_.below(3); i < count; ++i) {
        group.push_back(add_edge());
      }
    }
    for (int i = 0; i < 3; ++i) {
      jani::Sync sync{.action = random_.below(2)};
      for (std::size_t automaton = 0; automaton < 3; ++automaton) {
        if (!one_in(3)) sync.edges.push_back(groups[2 * automaton + random_.below(2)]);
      }
      if (!sync.edges.empty()) model_.syncs.push_back(std::move(sync));
    }
    return model_;
  }

 private:
  bool one_in(std::uint64_t count) { return random_.below(count) == 0; }
  Expression guarded_variable() { return variable(1 + random_.below(3)); }

  Expression comparison() {
    const Expression left = guarded_variable();
    if (one_in(20)) return less(number(2) / left, number(2));
    const Expression right = one_in(3) ? guarded_variable() : number(random_.between(0, 2));
    return one_in(3)   ? !equal(left, right)
           : one_in(2) ? at_most(left, right)
                       : at_most(right, left);
  }

  Expression probability() {
    if (!has_varying_odds_ || one_in(2)) return number(Rational(1, 2));
    const Expression value = variable(random_.below(4));
    return one_in(12) ? number(1) / value : value / number(2);
  }

  jani::Stage stage(Integer level) {
    const std::uint64_t slots = has_levels_ ? 5 : 4;
    jani::Stage drawn{.level = level};
    if (one_in(2)) return drawn;
    Expression value = variable(random_.below(slots));
    if (!one_in(6)) value = minimum(value * value, number(1));
    if (one_in(20)) drawn.undefined = equal(variable(random_.below(slots)), number(0));
    const auto slot = static_cast<Slot>(random_.below(slots));
    drawn.writes.push_back(
        {slot, one_in(3) ? less(variable(0), number(1)) : jani::truth(true), value});
    return drawn;
  }

  std::uint32_t add_edge() {
    const auto index = static_cast<std::uint32_t>(model_.edges.size());
    Expression guard = jani::truth(false);
    while (guard.is_false()) guard = jani::all({comparison(), comparison()});
    jani::Edge edge{.guard = guard,
                    .undefined = simplify(undefined(guard), model_.domain()),
                    .enabled = simplify(jani::all({!undefined(guard), guard}), model_.domain()),
                    .first = static_cast<std::uint32_t>(model_.destinations.size())};
    edge.end = edge.first + 1 + static_cast<std::uint32_t>(random_.below(2));
    while (model_.destinations.size() < edge.end) {
      jani::Stages stages;
      stages.reserve(2);
      stages.push_back(stage(has_levels_ ? random_.between(-1, 0) : 0));
      if (has_levels_) stages.push_back(stage(random_.between(1, 2)));
      model_.destinations.push_back({index, probability(), std::move(stages)});
    }
    model_.edges.push_back(std::move(edge));
    return index;
  }

  Random random_;
  bool has_levels_;
  bool has_varying_odds_;
  jani::Model model_;
};

// A state's choices, each with its action and outcomes. A state with a modelling error has none.
struct Steps {
  using Outcomes = std::vector<std::pair<Rational, State>>;
  std::vector<std::pair<std::optional<std::size_t>, Outcomes>> choices{};
  bool has_fault = false;

  Steps in_order() && {
    if (has_fault) choices.clear();
    std::sort(choices.begin(), choices.end());  // NOLINT(modernize-use-ranges): GMP has no `<=>`.
    return std::move(*this);
  }
  bool operator==(const Steps&) const = default;
};

Steps by_product(const jani::Model& model, const State& state, Context& context) {
  Steps steps;
  for (const jani::Operator& each : model.operators(context)) {
    if (!holds(each.guard, state)) continue;
    steps.choices.emplace_back(each.action, Steps::Outcomes{});
    for (const jani::Outcome& outcome : each.outcomes) {
      if (!holds(outcome.possible, state)) continue;
      State next = state;
      steps.has_fault |= !model.apply(outcome, state, next);
      steps.choices.back().second.emplace_back(exact_value(outcome.probability, state), next);
    }
  }
  return std::move(steps).in_order();
}

Steps by_transitions(const jani::Model& model, const State& state, Context& context) {
  Steps steps;
  for (const jani::Transition& each : transitions(model, state, context)) {
    steps.choices.emplace_back(each.action, Steps::Outcomes{});
    for (const auto& [probability, next, error] : each.successors) {
      steps.has_fault |= !error.empty();
      steps.choices.back().second.emplace_back(probability, next);
    }
  }
  return std::move(steps).in_order();
}

Steps by_expander(const jani::Model& model, const Expander& expander, std::size_t source,
                  const State& state) {
  Steps steps{.has_fault = expander.ending(source) == Ending::fault};
  for (std::size_t i = 0; i < expander.branches().size() && !steps.has_fault; ++i) {
    const auto [from, sync, outcome] = expander.branches()[i];
    if (from != source) continue;
    if (outcome == 0) steps.choices.emplace_back(model.syncs[sync].action, Steps::Outcomes{});
    const StateView next = expander.successor(i);
    steps.choices.back().second.emplace_back(model.probability(expander.destinations(i), state),
                                             State(next.begin(), next.end()));
  }
  return std::move(steps).in_order();
}

TEST(Composition, OnDemandAgreesWithTheProduct) {
  Context context;
  int faults = 0;
  int moves = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const jani::Model model = ModelDrawer(seed).draw();
    const SafetyTask task(model, nullptr, {}, jani::truth(false), {}, context);
    const GuardIndex guards(task, context);
    Expander expander(task, guards, context);
    const std::vector<State> states = states_of(task.domain);
    std::vector<std::int32_t> batch;
    for (const State& state : states) batch.insert(batch.end(), state.begin(), state.end());
    ASSERT_EQ(expander.expand(batch), states.size());
    for (std::size_t i = 0; i < states.size(); ++i) {
      const Steps expected = by_product(model, states[i], context);
      ASSERT_TRUE(by_transitions(model, states[i], context) == expected) << i;
      ASSERT_TRUE(by_expander(model, expander, i, states[i]) == expected) << i;
      faults += expected.has_fault ? 1 : 0;
      moves += expected.choices.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(std::min(faults, moves), 2000);
}

TEST(StateLister, ListsEachStateOfASetOnce) {
  Context context;
  Random random(1);
  jani::Model model;
  for (const Range range : Ranges{{0, 3}, {-2, 2}, {1, 1}, {0, 4}, {-3, 0}}) {
    model.variables.push_back({.range = range});
  }
  int listed_at_once = 0;
  for (int round = 0; round < 400; ++round) {
    Expressions sums;
    for (int i = 0; i < round % 4; ++i) {
      Expression sum = number(0);
      for (Slot slot = 0; slot < 5; ++slot) {
        const Integer factor = random.between(-1, 1) * (random.below(8) == 0 ? 2 : 1);
        if (random.below(round % 4) == 0) sum = sum + number(factor) * variable(slot);
      }
      const Integer lower = random.between(-3, 2);
      const Integer upper = random.below(4) == 0 ? jani::unbounded : lower + random.between(0, 2);
      sums.push_back(within(sum, {lower, upper}));
    }
    const Expression start = round % 5 == 0 ? jani::any(sums) : jani::all(sums);
    const SafetyTask task(model, nullptr, {start}, jani::truth(false), {}, context);
    const std::vector<StateSet> sets = start_sets(task, context);
    if (!sets.empty() && !sets[0].conditions().empty() && SumEnumerator::suits(sets[0])) {
      ++listed_at_once;
    }
    std::vector<std::int32_t> numbers;
    for (StateLister lister(task, sets); !lister.finished();) lister.list(7, numbers, context);
    std::vector<State> listed;
    listed.reserve(numbers.size() / task.width());
    for (std::size_t i = 0; i < numbers.size() / task.width(); ++i) {
      listed.emplace_back(task.state_at(numbers, i).begin(), task.state_at(numbers, i).end());
    }
    std::vector<State> expected = states_of(task.domain);
    std::erase_if(expected, [&](const State& state) { return !holds(start, state); });
    std::ranges::sort(listed);
    std::ranges::sort(expected);
    ASSERT_EQ(listed, expected) << round;
    if (!sets.empty() && SumEnumerator::suits(sets[0])) {
      ASSERT_NEAR(SumEnumerator::count(sets[0]), expected.size(), 1e-6) << round;
    }
  }
  EXPECT_GT(listed_at_once, 40);
}

}  // namespace
}  // namespace provenn::policy::composition
