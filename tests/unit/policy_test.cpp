#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "model/evaluate.hpp"
#include "policy/network/scorer.hpp"
#include "policy/states/state_table.hpp"
#include "policy/transition/transition_test.hpp"

namespace provenn::policy {
namespace {

using jani::number;

jani::Model model_over(const Ranges& box) {
  jani::Model model;
  for (const Range range : box) model.variables.push_back({.range = range});
  return model;
}

std::vector<State> states_of(const Ranges& box) {
  std::vector<Slot> slots(box.size());
  std::iota(slots.begin(), slots.end(), 0);
  std::vector<State> states;
  State state = jani::lowest_corner(box);
  do states.push_back(state);
  while (next_in_box(state, box, slots));
  return states;
}

Expression random_condition(Dice& dice, int depth);

Expression random_number(Dice& dice, int depth) {
  const auto operand = [&] { return random_number(dice, depth - 1); };
  if (depth == 0) {
    if (dice.below(8) == 0) return number(Rational(dice.between(-5, 5)) / 3);
    const Expression factor = number(dice.between(-3, 3));
    return dice.below(3) == 0 ? factor : factor * jani::variable(dice.below(3));
  }
  const Expression first = operand();
  switch (dice.below(10)) {
    case 0:
      return first * operand();
    case 1:
      return floor(first / operand());
    case 2:
      return minimum(first, operand());
    case 3:
      return if_then_else(random_condition(dice, 0), first, number(2));
    case 4:
      return select(jani::variable(0), {first, operand(), number(7)});
    default:
      return first + operand();
  }
}

Expression random_condition(Dice& dice, int depth) {
  if (depth > 0) {
    const Expressions parts{random_condition(dice, depth - 1), !random_condition(dice, depth - 1)};
    return dice.below(2) == 0 ? jani::all(parts) : jani::any(parts);
  }
  const Expression left = random_number(dice, 1);
  const Expression right = random_number(dice, static_cast<int>(dice.below(2)));
  return dice.below(4) == 0 ? equal(left, right) : less(left, right);
}

// Its weights are tenths, which no float holds.
jani::Policy random_policy(Dice& dice, std::size_t hidden) {
  const auto tenths = [&](std::size_t count) {
    std::vector<Rational> values;
    while (values.size() < count) values.emplace_back(Rational(dice.between(-20, 20)) / 10);
    return Coefficients(std::move(values));
  };
  const auto graph = std::make_shared<Graph>();
  Values values = graph->add_inputs(3);
  for (const std::size_t size : {hidden, hidden, std::size_t{4}}) {
    if (graph->nodes().size() > 1) values = graph->add_relu(values);
    values = graph->add_linear(std::make_shared<const Coefficients>(tenths(size * values.size())),
                               values);
    values = graph->add_binary(Operation::add, values, graph->add_constants(tenths(size)));
  }
  graph->outputs = values;
  return {.network = graph, .inputs = {2, 0, 1}, .actions = {0, 1, 2, 3}};
}

TEST(Expressions, RewritingKeepsTheMeaning) {
  const Ranges box{{-2, 3}, {-1, 2}, {0, 2}};
  Dice dice(1);
  for (int round = 0; round < 300; ++round) {
    const Expression condition = random_condition(dice, round % 3);
    const std::vector<jani::Assignment> assignments{{1, floor(random_number(dice, 1))}};
    const Expression before = substitute(condition, assignments);
    const Expression negated = !condition;
    const Expression simpler = simplify(condition, box);
    const std::optional<StateSet> set = StateSet(box).where(condition);
    for (const State& state : states_of(box)) {
      const bool expected = holds(condition, state);
      ASSERT_NE(holds(negated, state), expected) << round;
      ASSERT_EQ(holds(simpler, state), expected) << round;
      ASSERT_EQ(set && set->contains(state), expected) << round;
      State after = state;
      after[1] = static_cast<std::int32_t>(integer_value(assignments[0].value, state));
      ASSERT_EQ(holds(before, state), holds(condition, after)) << round;
    }
  }
}

TEST(Expressions, ValuesBeyond64BitsAreExact) {
  const Expression x = jani::variable(0);
  const State state{2'000'000'000};
  const Expression cube = x * x * x;
  EXPECT_EQ(exact_value(cube, state), Rational("8000000000000000000000000000"));
  EXPECT_TRUE(holds(less(cube, cube + number(1)), state));
  EXPECT_EQ(integer_value(floor(cube / (x * x)), state), state[0]);
}

TEST(Expressions, Z3ReadsThemAlike) {
  Context context;
  const jani::Model model = model_over({{-2, 3}, {-1, 2}, {0, 2}});
  const Task task(model, nullptr, {}, jani::truth(false), {}, context);
  const SmtState encoding(task, 0, context);
  const std::vector<State> states = states_of(task.domain);
  SmtSolver solver(context);
  Dice dice(2);
  for (int round = 0; round < 200; ++round) {
    const Expression condition = random_condition(dice, round % 2);
    const State& state = states[dice.below(states.size())];
    std::string question = "(simplify (let (";
    for (Slot slot = 0; slot < state.size(); ++slot) {
      question += '(' + encoding.slot(slot) + ' ' + encoding.term(number(state[slot])) + ')';
    }
    question += ") " + encoding.term(condition) + "))";
    ASSERT_EQ(solver.run(question), holds(condition, state) ? "true\n" : "false\n") << question;
  }
}

TEST(Packing, KeepsExtremeValues) {
  const Ranges box{{INT32_MIN, INT32_MAX}, {5, 5}, {-3, 4}, {INT32_MIN, INT32_MAX}, {0, 1}};
  const Packing packing(box);
  for (const State& state : {State{INT32_MIN, 5, -3, INT32_MAX, 1}, State{INT32_MAX, 5, 4, 0, 0}}) {
    std::vector<Word> packed;
    packing.pack(state, packed);
    ASSERT_EQ(packed.size(), packing.words());
    State unpacked;
    packing.unpack(packed.data(), unpacked);
    EXPECT_EQ(unpacked, state);
  }
}

TEST(Scorer, ErrorsEncloseTheExactOutputs) {
  Context context;
  Dice dice(3);
  const jani::Policy policy = random_policy(dice, 24);
  const Scorer scorer(policy, Ranges(3, {-100'000, 100'000}), context);
  ASSERT_TRUE(scorer.suits_floats());
  std::vector<std::uint32_t> which(101);
  std::iota(which.begin(), which.end(), 0);
  std::vector<std::int32_t> states(3 * which.size());
  for (std::int32_t& value : states) {
    value = static_cast<std::int32_t>(dice.between(-100'000, 100'000) >> dice.below(16));
  }
  const auto check = [&](auto scratch, double share) {
    std::vector<double> outputs(4 * which.size());
    std::vector<double> errors(which.size());
    scorer.score(states, which, outputs.data(), errors.data(), scratch);
    for (std::size_t i = 0; i < which.size(); ++i) {
      std::vector<Rational> inputs;
      inputs.reserve(policy.inputs.size());
      for (const Slot slot : policy.inputs) inputs.emplace_back(states[3 * i + slot]);
      const auto exact = evaluate(*policy.network, std::span<const Rational>(inputs), context);
      for (std::size_t k = 0; k < 4; ++k) {
        ASSERT_LE(abs(*exact[policy.network->outputs[k]] - outputs[4 * i + k]), errors[i]);
      }
      ASSERT_LT(errors[i], share * 1e8);
    }
  };
  check(std::vector<float>(), 1e-4);
  check(std::vector<double>(), 1e-11);
}

// The sets are large enough for bounds and branching, and the outputs that few states choose are
// the ones that an unsound bound would lose.
TEST(TransitionTest, AgreesWithEnumeration) {
  Context context;
  Budget budget(context);
  Dice dice(4);
  std::array<int, 2> answers{};
  for (int round = 0; round < 24; ++round) {
    jani::Model model = model_over({{-6, 9}, {0, 11}, {-9, 4}, {0, 1}});
    const auto half_space = [&] {
      Expression sum = number(dice.between(-9, 9));
      for (Slot slot = 0; slot < 4; ++slot)
        sum = sum + number(dice.between(-2, 2)) * jani::variable(slot);
      return at_most(sum, number(0));
    };
    for (std::size_t action = 0; action < 4; ++action) {
      model.operators.push_back({.action = action, .guard = half_space()});
    }
    const jani::Policy policy = random_policy(dice, 8);
    const Task task(model, &policy, {}, jani::truth(false), {round % 2 == 0}, context);
    const std::vector<State> states = states_of(task.domain);
    Chooser chooser(task, context);
    std::vector<Output> choices;
    choices.reserve(states.size());
    for (const State& state : states) choices.push_back(chooser.choose(state).front());

    TransitionTest tester(task, {.attacks = round % 3 == 0, .incremental = round % 4 < 2}, context);
    for (Output output = 0; output < 24; ++output) {
      const auto set =
          StateSet(task.domain)
              .where(jani::all({half_space(), half_space(), task.applicable[output % 4]}));
      if (!set) continue;
      bool expected = false;
      for (std::size_t i = 0; i < states.size(); ++i) {
        expected = expected || (choices[i] == output % 4 && set->contains(states[i]));
      }
      tester.focus(set->box(), round, Patience::endless);
      const Solution found = tester.test(*set, output % 4, budget);
      ASSERT_EQ(found.exists, expected ? Truth::yes : Truth::no) << round;
      ++answers[expected ? 1 : 0];
      if (!expected) continue;
      std::vector<std::uint8_t> allowed;
      append_allowed(task, found.witness, allowed);
      ASSERT_TRUE(set->contains(found.witness));
      ASSERT_EQ(choose_as_read(task, found.witness, allowed, context), output % 4);
    }
  }
  EXPECT_GT(std::min(answers[0], answers[1]), 50);
}

}  // namespace
}  // namespace provenn::policy
