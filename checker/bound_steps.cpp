#include "bound_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>

#include "model/evaluate.hpp"

namespace provenn::checker {
namespace {

constexpr double largest_range = 1e101;

// The rules by which a bound may follow, the likelier one first.
constexpr std::array rules_for_arguments{Slopes::crown, Slopes::flat};
constexpr std::array rules_for_values{Slopes::flat, Slopes::crown};
constexpr std::array rules_beside_multipliers{Slopes::flat};

Objective negated(Objective objective) {
  for (auto& [value, factor] : objective) factor = -factor;
  return objective;
}

// Σ weights · operands. A weight may be one rounding from the exact one, or have underflowed.
Interval enclose_row(const double* weights, const Values& operands, const Ranges& ranges) {
  LowerSum least;
  LowerSum negated_most;
  bool all_zero = true;
  long double underflow = 0;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const Interval range = ranges.of[operands[k]];
    all_zero &= range == Interval{};
    if (std::abs(weights[k]) < std::numeric_limits<double>::min()) underflow += range.magnitude();
    least.add(std::min(weights[k] * range.lower, weights[k] * range.upper));
    negated_most.add(-std::max(weights[k] * range.lower, weights[k] * range.upper));
  }
  for (LowerSum* sum : {&least, &negated_most}) {
    sum->subtract_error(static_cast<double>((underflow + 1) * std::numeric_limits<double>::min()));
  }
  return all_zero ? Interval{} : Interval{least.value(), -negated_most.value()};
}

}  // namespace

const Ranges& ranges_of(const Knowledge& knowledge) {
  if (!knowledge.ranges) throw Rejection("no step has given the values' ranges yet");
  return *knowledge.ranges;
}

std::uint32_t BoundSteps::read_neuron(ProofCursor& cursor) const {
  const std::size_t value = cursor.index(circuit_.graph.value_count(), "value");
  if (circuit_.neuron_index[value] != Circuit::no_neuron) return circuit_.neuron_index[value];
  throw Rejection(fmt::format("value {} is no neuron", value));
}

Multipliers BoundSteps::read_multipliers(ProofCursor& cursor) const {
  Multipliers multipliers;
  for (std::uint64_t count = cursor.count(); count > 0; --count) {
    if (count % 1024 == 0) context_.check();
    const std::uint32_t neuron = read_neuron(cursor);
    multipliers.emplace_back(neuron, cursor.finite());
  }
  return multipliers;
}

Objective BoundSteps::argument_of(std::uint32_t neuron) const {
  const Value value = circuit_.neurons[neuron];
  const Node& node = circuit_.node_of(value);
  const Value left = node.left[value - node.first];
  const Value right = node.right[value - node.first];
  if (left == right) return {};
  return {{left, Interval::point(1)}, {right, Interval::point(-1)}};
}

bool BoundSteps::shows(const Objective& objective, double least, std::span<const Slopes> rules,
                       const Knowledge& knowledge, const Ranges& ranges, const Multipliers& given) {
  return passes_.either([&](auto& pass) {
    return std::ranges::any_of(rules, [&](Slopes rule) {
      pass.run(objective, {}, ranges, knowledge.neurons, rule, given);
      return pass.least(knowledge.box) >= least;
    });
  });
}

// Each end must follow from `plain`, an enclosure that is at hand, or else from a pass.
void BoundSteps::require(const Objective& objective, Interval plain, Interval stated, Value value,
                         std::span<const Slopes> rules, const Knowledge& knowledge,
                         const Ranges& ranges) {
  const auto follows = [&](const Objective& sum, double least) {
    return shows(sum, least, rules, knowledge, ranges);
  };
  if (plain.lower < stated.lower && !follows(objective, stated.lower)) {
    throw Rejection(
        fmt::format("the lower bound {} at value {} does not follow", stated.lower, value));
  }
  if (plain.upper > stated.upper && !follows(negated(objective), -stated.upper)) {
    throw Rejection(
        fmt::format("the upper bound {} at value {} does not follow", stated.upper, value));
  }
}

// By interval arithmetic on the operands.
Interval BoundSteps::enclose(Value value, const Knowledge& knowledge, const Ranges& ranges) const {
  const Node& node = circuit_.node_of(value);
  const std::size_t i = value - node.first;
  if (node.operation == Operation::input) return knowledge.box[circuit_.input_index(value)];
  if (node.operation == Operation::constant) return node.coefficients->enclosure(i);
  if (node.operation == Operation::linear) {
    return enclose_row(&node.coefficients->nearest()[i * node.left.size()], node.left, ranges);
  }
  const Interval left = ranges.of[node.left[i]];
  if (node.operation == Operation::function) return node.function->enclose(left);
  const Interval right = ranges.of[node.right[i]];
  if (node.operation == Operation::divide) return left * (Interval::point(1) / right);
  if (!is_extremum(node.operation)) return apply(node.operation, left, right);
  const Interval argument = knowledge.neurons[circuit_.neuron_index[value]].known;
  const Interval excess = max(argument, Interval{});
  const bool maximum = node.operation == Operation::maximum;
  Interval range =
      apply(node.operation, intersect(left, right + argument), intersect(right, left - argument));
  if (argument.lower >= 0) range = intersect(range, maximum ? left : right);
  return intersect(range, maximum ? right + excess : left - excess);
}

// A value is fixed if it is zero, an input that is a point, or made of fixed values alone. Of a
// stable neuron's operands, only the one that it equals counts.
bool BoundSteps::is_fixed(Value value, const Knowledge& knowledge, const Ranges& ranges) const {
  const Interval range = ranges.of[value];
  if (range.lower == range.upper || circuit_.is_constant[value]) return true;
  const Node& node = circuit_.node_of(value);
  const auto fixed = [&](Value operand) -> bool { return ranges.is_fixed[operand]; };
  if (node.operation == Operation::input)
    return (*knowledge.limits)[circuit_.input_index(value)].is_point();
  if (node.operation == Operation::linear) return std::ranges::all_of(node.left, fixed);
  const Value left = node.left[value - node.first];
  const Value right = node.right[value - node.first];
  if (is_extremum(node.operation)) {
    const Interval argument = knowledge.neurons[circuit_.neuron_index[value]].stated;
    const bool right_wins = (argument.upper <= 0) == (node.operation == Operation::maximum);
    if (!argument.straddles_zero()) return fixed(right_wins ? right : left);
  }
  return fixed(left) && fixed(right);
}

void BoundSteps::ranges(ProofCursor& cursor, Knowledge& knowledge) {
  const std::size_t size = circuit_.graph.value_count();
  context_.check_room(size * (sizeof(Interval) + 3 * sizeof(double)));
  const auto ranges = std::make_shared<Ranges>(size);
  for (Value value = 0; value < size; ++value) {
    if (value % 64 == 0) context_.check();
    const Node& node = circuit_.node_of(value);
    if (const std::uint32_t neuron = circuit_.neuron_index[value]; neuron != Circuit::no_neuron) {
      const Interval stated = cursor.interval();
      if (!knowledge.is_absurd()) {
        const Interval plain =
            ranges->of[node.left[value - node.first]] - ranges->of[node.right[value - node.first]];
        require(argument_of(neuron), plain, stated, value, rules_for_arguments, knowledge, *ranges);
      }
      knowledge.neurons[neuron].stated = stated;
      knowledge.narrow(knowledge.neurons[neuron].known, stated);
    }
    const Interval stated = cursor.interval();
    if (knowledge.is_absurd()) continue;
    if (stated.magnitude() > largest_range) throw Rejection("a range passes 1e101");
    // A pass starts from the value's operands, so it must not lean on the value's own range.
    const Interval plain = enclose(value, knowledge, *ranges);
    ranges->set(value, plain, circuit_);
    require({{value, Interval::point(1)}}, plain, stated, value, rules_for_values, knowledge,
            *ranges);
    ranges->set(value, stated, circuit_);
    ranges->is_fixed[value] = is_fixed(value, knowledge, *ranges);
    knowledge.contradictory |= stated.empty();
  }
  knowledge.ranges = ranges;
}

void BoundSteps::bounds(ProofCursor& cursor, Knowledge& knowledge) {
  const std::uint32_t neuron = read_neuron(cursor);
  NeuronBounds& bounds = knowledge.neurons[neuron];
  const Interval stated = cursor.interval();
  if (knowledge.is_absurd()) return;
  require(argument_of(neuron), bounds.known, stated, circuit_.neurons[neuron], rules_for_arguments,
          knowledge, ranges_of(knowledge));
  bounds.stated = stated;
  knowledge.narrow(bounds.known, stated);
}

void BoundSteps::tighten(ProofCursor& cursor, Knowledge& knowledge) {
  const std::uint32_t neuron = read_neuron(cursor);
  const bool upper = cursor.index(2, "side") == 1;
  const double least = cursor.finite();
  const Multipliers given = read_multipliers(cursor);
  if (knowledge.is_absurd()) return;
  const Objective objective = upper ? negated(argument_of(neuron)) : argument_of(neuron);
  if (!shows(objective, least, rules_beside_multipliers, knowledge, ranges_of(knowledge), given)) {
    throw Rejection(
        fmt::format("the multipliers do not give the bound at value {}", circuit_.neurons[neuron]));
  }
  knowledge.narrow(knowledge.neurons[neuron].known,
                   upper ? Interval{-infinity, -least} : Interval{least, infinity});
}

}  // namespace provenn::checker
