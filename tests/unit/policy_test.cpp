#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "base/parameters.hpp"
#include "model/evaluate.hpp"
#include "model/linearity.hpp"
#include "policy/answer_question.hpp"
#include "policy/network/scorer.hpp"
#include "policy/states/state_table.hpp"
#include "policy/transition/transition_test.hpp"
#include "states_of.hpp"

namespace provenn::policy {
namespace {

using jani::number;

jani::Model model_over(const Ranges& box) {
  jani::Model model;
  for (const Range range : box) model.variables.push_back({.range = range});
  return model;
}

Expression random_condition(Random& random, int depth);

Expression random_number(Random& random, int depth) {
  const auto operand = [&] { return random_number(random, depth - 1); };
  if (depth == 0) {
    if (random.below(8) == 0) return number(Rational(random.between(-5, 5)) / 3);
    const Expression factor = number(random.between(-3, 3));
    return random.below(3) == 0 ? factor : factor * jani::variable(random.below(3));
  }
  const Expression first = operand();
  switch (random.below(10)) {
    case 0:
      return first * operand();
    case 1:
      return floor(first / operand());
    case 2:
      return minimum(first, operand());
    case 3:
      return if_then_else(random_condition(random, 0), first, number(2));
    case 4:
      return select(jani::variable(0), {first, operand(), number(7)});
    default:
      return first + operand();
  }
}

Expression random_condition(Random& random, int depth) {
  if (depth > 0) {
    const Expressions parts{random_condition(random, depth - 1),
                            !random_condition(random, depth - 1)};
    return random.below(2) == 0 ? jani::all(parts) : jani::any(parts);
  }
  const Expression left = random_number(random, 1);
  const Expression right = random_number(random, static_cast<int>(random.below(2)));
  return random.below(4) == 0 ? equal(left, right) : less(left, right);
}

// Its weights are tenths, which no float holds.
jani::Policy random_policy(Random& random, std::size_t hidden) {
  const auto tenths = [&](std::size_t count) {
    std::vector<Rational> values;
    while (values.size() < count) values.emplace_back(Rational(random.between(-20, 20)) / 10);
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

// The network passes its one input on, so the graph must give the feature itself.
void expect_exact_encoding(const Expression& feature, const Ranges& domain,
                           const std::vector<State>& states, bool is_piecewise_linear) {
  Context context;
  const auto identity = std::make_shared<Graph>();
  identity->outputs = identity->add_inputs(1);
  const auto [graph, slots] = jani::encode({identity, {feature}}, domain, context);
  EXPECT_TRUE(!is_piecewise_linear || find_curve(*graph).empty());
  for (const State& state : states) {
    std::vector<Rational> inputs(slots.size());
    std::ranges::transform(slots, inputs.begin(), [&](Slot slot) { return state[slot]; });
    const auto values = evaluate(*graph, std::span<const Rational>(inputs), context);
    ASSERT_EQ(values[graph->outputs[0]], exact_value(feature, state));
  }
}

TEST(Encoding, IsExactInEveryState) {
  const Ranges narrow{{-2, 3}, {-1, 2}, {0, 2}};
  const Ranges wide{{-(1 << 30), 1 << 30}, {-3000, 3000}, {-2, 2000}};
  std::vector<State> far = jani::sample_states(wide, 12);
  std::ranges::copy(states_of({{-1, 1}, {-1, 1}, {0, 1}}), std::back_inserter(far));
  Random random(7);
  for (int round = 0; round < 150; ++round) {
    SCOPED_TRACE(round);
    const Expression first = random_number(random, 2);
    const Expression feature = round % 3 == 0   ? as_number(random_condition(random, 1))
                               : round % 3 == 1 ? first / random_number(random, 1)
                                                : first;
    expect_exact_encoding(feature, narrow, states_of(narrow), true);
    if (round % 4 == 0) expect_exact_encoding(feature, wide, far, false);
  }
}

TEST(Expressions, RewritingKeepsTheMeaning) {
  const Ranges box{{-2, 3}, {-1, 2}, {0, 2}};
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const Expression condition = random_condition(random, round % 3);
    const std::vector<jani::Assignment> assignments{{1, floor(random_number(random, 1))}};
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
  const SafetyTask task(model, nullptr, {}, jani::truth(false), {}, context);
  const SmtState encoding(task, 0, context);
  const std::vector<State> states = states_of(task.domain);
  SmtSolver solver(context);
  Random random(2);
  for (int round = 0; round < 200; ++round) {
    const Expression condition = random_condition(random, round % 2);
    const State& state = states[random.below(states.size())];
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
    packing.pack(state, packed);
    packing.unpack_all(packed, unpacked);
    State twice = state;
    twice.insert(twice.end(), state.begin(), state.end());
    EXPECT_EQ(unpacked, twice);
  }
}

TEST(Scorer, ErrorsEncloseTheExactOutputs) {
  Context context;
  Random random(3);
  const jani::Policy policy = random_policy(random, 24);
  const Scorer scorer(policy, Ranges(3, {-100'000, 100'000}), context);
  ASSERT_TRUE(scorer.suits_floats());
  std::vector<std::uint32_t> which(101);
  std::iota(which.begin(), which.end(), 0);
  std::vector<std::int32_t> states(3 * which.size());
  for (std::int32_t& value : states) {
    value = static_cast<std::int32_t>(random.between(-100'000, 100'000) >> random.below(16));
  }
  const auto check = [&](auto pass, double share) {
    std::vector<double> outputs(4 * which.size());
    std::vector<double> errors(which.size());
    scorer.score(states, which, outputs.data(), errors.data(), pass);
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
  check(SparsePass(), 1e-4);
  check(ForwardPass<double>(), 1e-11);
}

// The sets are large enough for bounds and branching, and the outputs that few states choose are
// the ones that an unsound bound would lose.
TEST(TransitionTest, AgreesWithEnumeration) {
  Random random(4);
  std::array<int, 2> answers{};
  for (int round = 0; round < 48; ++round) {
    Parameters parameters = round < 24 ? Parameters() : Parameters::drawn(round);
    parameters.transition_endless_bounds = Parameters().transition_endless_bounds;  // Z3 is slow.
    Context context({}, parameters);
    Budget budget(context);
    jani::Model model = model_over({{-6, 9}, {0, 11}, {-9, 4}, {0, 1}});
    model.actions = {"a", "b", "c", "d"};
    const auto half_space = [&] {
      Expression sum = number(random.between(-9, 9));
      for (Slot slot = 0; slot < 4; ++slot)
        sum = sum + number(random.between(-2, 2)) * jani::variable(slot);
      return at_most(sum, number(0));
    };
    for (std::size_t action = 0; action < 4; ++action) {
      model.add({.action = action, .guard = half_space(), .outcomes = {{}}});
    }
    const jani::Policy policy = random_policy(random, 8);
    const SafetyTask task(model, &policy, {}, jani::truth(false), {round % 2 == 0}, context);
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
      const SatResult found = tester.test(*set, output % 4, budget);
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

// Each action moves along one slot, with a second outcome now and then.
jani::Question random_question(Random& random) {
  jani::Question question{.model = model_over({{-4, 5}, {0, 7}, {-6, 3}, {0, 1}}),
                          .policy = random_policy(random, 6)};
  question.policy->applicability_filter = random.below(2) == 0;
  question.model.actions = {"a", "b", "c", "d"};
  const Ranges domain = question.model.domain();
  for (std::size_t action = 0; action < 8; ++action) {
    const auto slot = static_cast<Slot>(random.below(4));
    const Expression moved = jani::variable(slot) + number(random.below(2) == 0 ? 1 : -1);
    jani::Operator each{
        .action = action % 4,
        .guard = jani::all({within(moved, domain[slot]), random_condition(random, 0)}),
        .outcomes = {{.assignments = {{slot, moved}}}}};
    if (random.below(3) == 0) each.outcomes.push_back({.assignments = {{3, number(1)}}});
    question.model.add(each);
  }
  const Expression sum = jani::variable(0) + jani::variable(1) + jani::variable(2);
  const Integer last_start = random.between(-2, 6);
  question.property =
      jani::Safety{.starts = {within(sum, {.upper = last_start})},
                   .unsafe = within(sum, {.lower = last_start + random.between(1, 4)})};
  return question;
}

// The oracle is a plain search, with the network as it was read.
bool reaches_unsafe(const jani::Question& question) {
  Context context;
  const auto& property = std::get<jani::Safety>(question.property);
  const SafetyTask task(question.model, &*question.policy, property.starts, property.unsafe,
                        {question.policy->applicability_filter}, context);
  std::vector<State> open = states_of(task.domain);
  std::erase_if(open, [&](const State& state) { return !holds(property.starts.front(), state); });
  for (std::set<State> seen(open.begin(), open.end()); !open.empty();) {
    const State state = open.back();
    open.pop_back();
    if (holds(property.unsafe, state)) return true;
    std::vector<std::uint8_t> allowed;
    append_allowed(task, state, allowed);
    const Output choice = choose_as_read(task, state, allowed, context);
    for (const jani::Operator& each : question.model.operators(context)) {
      if (std::cmp_not_equal(*each.action, choice) || !holds(each.guard, state)) continue;
      for (const jani::Outcome& outcome : each.outcomes) {
        State next = state;
        question.model.apply(outcome, state, next);
        if (seen.insert(next).second) open.push_back(next);
      }
    }
  }
  return false;
}

TEST(Methods, AgreeWithEnumerationUnderAnyParameters) {
  std::array<int, 2> answers{};
  int left_by_boxes = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const jani::Question question = random_question(random);
    const bool is_violated = reaches_unsafe(question);
    ++answers[is_violated ? 1 : 0];
    const Parameters parameters = Parameters::drawn(seed);
    for (const char* method : {"auto", "boxes", "cegar", "explicit"}) {
      Options options;
      options.method = method;
      options.threads = 1;
      options.seed = seed;
      Context context(options, parameters);
      Result result;
      ASSERT_NO_THROW(answer_question(question, {}, context, result)) << method;
      if (options.method == "boxes" && result.verdict == Verdict::unknown) {
        ++left_by_boxes;
        continue;
      }
      ASSERT_EQ(result.verdict, is_violated ? Verdict::violated : Verdict::holds) << method;
    }
  }
  EXPECT_GT(std::min(answers[0], answers[1]), 10);
  EXPECT_LT(left_by_boxes, 20);  // It may give up, but must decide most.
}

}  // namespace
}  // namespace provenn::policy
