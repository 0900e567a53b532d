#include "model/jani/encoding.hpp"

#include <algorithm>
#include <cassert>
#include <map>
#include <random>
#include <stdexcept>
#include <unordered_map>

#include "model/cone.hpp"
#include "model/evaluate.hpp"
#include "model/jani/circuit.hpp"
#include "model/jani/rewrite.hpp"
#include "model/staircases.hpp"

namespace provenn::jani {
namespace {

// The slot of a feature that is a variable as it stands, or a Boolean one as 0 or 1.
std::optional<Slot> plain_slot(const Expression& feature, const Ranges& domain) {
  const Expression& reader = feature->kind == Kind::if_then_else ? feature[0] : feature;
  if (reader->sum.size() != 1) return std::nullopt;
  const Slot slot = reader->sum.front().slot;
  const bool is_bit =
      domain[slot] == Range{0, 1} && feature == as_number(within(variable(slot), {.lower = 1}));
  return is_bit || feature == variable(slot) ? std::optional(slot) : std::nullopt;
}

// Gives each expression its quantity in a circuit, where a condition is 0 or 1.
class FeatureCompiler {
 public:
  // The circuit's inputs are the slots, which are sorted.
  FeatureCompiler(Circuit& circuit, std::span<const Slot> slots)
      : circuit_(circuit), slots_(slots) {}

  const Quantity& operator()(const Expression& expression) {
    if (const auto found = known_.find(expression); found != known_.end()) return found->second;
    return known_.emplace(expression, compile(expression)).first->second;
  }

 private:
  Quantity sum_of(const Expression& expression) const {
    Quantity sum = Quantity::constant(expression->offset);
    for (const auto& [slot, factor] : expression->sum) {
      sum = sum + factor * circuit_.input(std::ranges::lower_bound(slots_, slot) - slots_.begin());
    }
    return sum;
  }

  // The order of the operands decides the numbers of the graph's values, which proofs name.
  std::vector<Quantity> operands_of(const Expression& expression) {
    std::vector<Quantity> operands;
    for (const Expression& operand : expression->operands) operands.push_back((*this)(operand));
    return operands;
  }

  Quantity compile(const Expression& expression) {
    const bool rounds_quotient =
        expression->kind == Kind::floor && expression[0]->kind == Kind::divide;
    const std::vector<Quantity> x = operands_of(rounds_quotient ? expression[0] : expression);
    const auto end = [](Integer limit) {
      return std::abs(limit) == unbounded ? std::nullopt : std::optional<Rational>(limit);
    };
    switch (expression->kind) {
      case Kind::linear:
        return sum_of(expression);
      case Kind::fraction:
        return Quantity::constant(*expression->fraction);
      case Kind::add:
        return x[0] + x[1];
      case Kind::multiply:
        return circuit_.multiply(x[0], x[1]);
      case Kind::divide:
        return circuit_.divide(x[0], x[1]);
      case Kind::floor:
        return rounds_quotient ? circuit_.floor_of_quotient(x[0], x[1]) : circuit_.floor(x[0]);
      case Kind::minimum:
        return circuit_.minimum(x[0], x[1]);
      case Kind::if_then_else:
        return circuit_.if_then_else(x[0], x[1], x[2]);
      case Kind::select:
        return circuit_.select(x[0], std::span(x).subspan(1));
      case Kind::constraint:
        return circuit_.is_within(sum_of(expression), end(expression->range.lower),
                                  end(expression->range.upper));
      case Kind::negative:
        return circuit_.is_positive(-1 * x[0]);
      case Kind::not_positive:
        return circuit_.is_within(x[0], std::nullopt, 0);
      case Kind::zero:
        return circuit_.is_zero(x[0]);
      case Kind::all:
      case Kind::any:
        break;
    }
    Quantity count;
    for (const Quantity& each : x) count = count + each;
    return circuit_.is_within(count, expression->kind == Kind::all ? x.size() : 1, std::nullopt);
  }

  Circuit& circuit_;
  std::span<const Slot> slots_;
  std::unordered_map<Expression, Quantity, Expression::Hash> known_;
};

// Follows the features into a network as far as the values stay on a coarse grid, which trained
// weights end. So it finds the jumps of `F.one_hot`, `nn.Embedding` and casts to integers.
class JumpFinder {
 public:
  JumpFinder(const Graph& network, std::span<const Quantity> features, Circuit& circuit,
             Context& context)
      : circuit_(circuit), known_(network.value_count()) {
    Values arguments;
    for (const Node& node : network.nodes()) {
      for (Value i = 0; is_staircase(node.function) && i < node.size; ++i) {
        arguments.push_back(node.first + i);
      }
    }
    for (std::size_t i = 0; i < features.size(); ++i) known_[network.inputs()[i]] = features[i];
    const std::vector<bool> is_needed = read_by(network, arguments);
    const auto is_known = [&](Value value) { return known_[value].has_value(); };
    for (const Node& node : network.nodes()) {
      for (Value i = 0; node.operation != Operation::input && i < node.size; ++i) {
        if (!is_needed[node.first + i]) continue;
        context.check();
        bool has_operands = true;
        for_operands(node, i, [&](Value operand) { has_operands &= is_known(operand); });
        std::optional<Quantity> found = has_operands ? result(node, i) : std::nullopt;
        if (found && found->has_few_values(most_levels)) known_[node.first + i] = std::move(found);
      }
    }
  }

  // The results of a staircase, if they are all known.
  std::vector<Quantity> results_of(const Node& node) const {
    std::vector<Quantity> results;
    for (Value i = 0; is_staircase(node.function) && i < node.size; ++i) {
      if (!known_[node.first + i]) return {};
      results.push_back(*known_[node.first + i]);
    }
    return results;
  }

 private:
  static constexpr double most_levels = 1 << 20;

  std::optional<Quantity> result(const Node& node, std::size_t i) {
    const auto left = [&] { return *known_[node.left[i]]; };
    const auto right = [&] { return *known_[node.right[i]]; };
    switch (node.operation) {
      case Operation::constant:
        return Quantity::constant(node.coefficients->exact(i));
      case Operation::linear: {
        Quantity sum;
        for (std::size_t k = 0; k < node.left.size() && sum.has_few_values(most_levels); ++k) {
          const Rational weight = node.coefficients->exact(i * node.left.size() + k);
          if (weight != 0) sum = sum + weight * *known_[node.left[k]];
        }
        return sum;  // A sum that was cut short has too many values to be kept.
      }
      case Operation::function:
        return jump(node.function, left());
      case Operation::add:
        return left() + right();
      case Operation::subtract:
        return left() - right();
      case Operation::multiply:
        return circuit_.multiply(left(), right());
      case Operation::divide:
        if (right().lower <= 0 && right().upper >= 0) break;
        return circuit_.divide(left(), right());
      case Operation::maximum:
        return -1 * circuit_.minimum(-1 * left(), -1 * right());
      case Operation::minimum:
        return circuit_.minimum(left(), right());
      case Operation::input:
      case Operation::matrix_product:
      case Operation::log_add:
        break;
    }
    return std::nullopt;
  }

  // A guard that may fail is left in the network, which then has no value somewhere.
  std::optional<Quantity> jump(const Function* function, const Quantity& x) {
    if (function == &functions::step) return circuit_.is_positive(x);
    if (function == &functions::floor) return circuit_.floor(x);
    if (function == &functions::guard && x.lower >= 0) return Quantity{};
    if (!is_staircase(function) || function == &functions::guard) return std::nullopt;
    if (function == &functions::trunc && x.is_whole()) return x;
    if (function == &functions::nearest_float32 || !x.has_few_values(Circuit::most_cases))
      return std::nullopt;
    return circuit_.by_cases(
        x, [&](const Rational& at) { return Quantity::constant(*function->staircase->exact(at)); });
  }

  Circuit& circuit_;
  std::vector<std::optional<Quantity>> known_;
};

// Copies a network in, with given values for its inputs and for some of its nodes, in their order.
Values append_replacing(const Graph& network, const Values& given,
                        const std::vector<bool>& is_replaced, Graph& graph) {
  if (std::ranges::count(is_replaced, true) == 0) return graph.append(network, given);
  Values moved;
  auto input = given.begin();
  auto replacement = input + std::ssize(network.inputs());
  for (std::size_t index = 0; index < is_replaced.size(); ++index) {
    Node node = network.nodes()[index];
    if (node.operation == Operation::input || is_replaced[index]) {
      auto& next = is_replaced[index] ? replacement : input;
      moved.insert(moved.end(), next, next + node.size);
      next += node.size;
      continue;
    }
    for (Value& operand : node.left) operand = moved[operand];
    for (Value& operand : node.right) operand = moved[operand];
    std::ranges::copy(graph.add_copy(std::move(node)), std::back_inserter(moved));
  }
  return moved;
}

// The second route: in some states, the graph's features and outputs must agree with plain
// evaluation of the expressions, and of the network as it was read.
void compare_with_evaluation(const Encoding& encoding, const EncodedNetwork& encoded,
                             const Values& features, const Ranges& domain, Context& context) {
  constexpr std::size_t compared_states = 16;
  for (const State& state : sample_states(domain, compared_states)) {
    context.check();
    std::vector<Interval> slots;
    slots.reserve(encoded.inputs.size());
    for (const Slot slot : encoded.inputs) slots.push_back(Interval::point(state[slot]));
    std::vector<Interval> inputs;
    for (const Rational& each : encoding.features_in(state))
      inputs.push_back(Interval::around(each));
    const auto found = evaluate(*encoded.graph, std::span<const Interval>(slots));
    const auto expected = evaluate(*encoding.network, std::span<const Interval>(inputs));
    const auto compare = [&](const Values& own, const Values& others) {
      for (std::size_t i = 0; i < others.size(); ++i) {
        if ((found[own[i]] - expected[others[i]]).contains(0)) continue;
        throw std::logic_error("the graph of a policy's inputs differs from their expressions");
      }
    };
    compare(features, encoding.network->inputs());
    compare(encoded.graph->outputs, encoding.network->outputs);
  }
}

}  // namespace

std::vector<Rational> Encoding::features_in(StateView state) const {
  std::vector<Rational> values;
  values.reserve(features.size());
  for (const Expression& feature : features) values.push_back(exact_value(feature, state));
  return values;
}

EncodedNetwork encode(const Encoding& encoding, const Ranges& domain, Context& context) {
  const Graph& network = *encoding.network;
  assert(encoding.features.size() == network.inputs().size());
  EncodedNetwork encoded{encoding.network};
  std::vector<bool> is_read(domain.size());
  for (const Expression& feature : encoding.features) {
    context.check();
    mark_slots(feature, is_read);
    if (const auto slot = plain_slot(feature, domain)) encoded.inputs.push_back(*slot);
  }
  if (encoded.inputs.size() == network.inputs().size() && !has_staircase(network)) return encoded;

  encoded.inputs.clear();
  if (std::ranges::count(is_read, true) == 0) is_read.front() = true;  // A graph needs an input.
  Ranges ranges;
  for (Slot slot = 0; slot < domain.size(); ++slot) {
    if (!is_read[slot]) continue;
    encoded.inputs.push_back(slot);
    ranges.push_back(domain[slot]);
  }
  Circuit circuit(ranges, context);
  FeatureCompiler compile(circuit, encoded.inputs);
  std::vector<Quantity> computed;
  computed.reserve(encoding.features.size());
  for (const Expression& feature : encoding.features) computed.push_back(compile(feature));
  const JumpFinder jumps(network, computed, circuit, context);
  std::vector<bool> is_replaced;
  for (const Node& node : network.nodes()) {
    const std::vector<Quantity> results = jumps.results_of(node);
    computed.insert(computed.end(), results.begin(), results.end());
    is_replaced.push_back(!results.empty());
  }

  const auto graph = std::make_shared<Graph>();
  const Values given = circuit.write(computed, *graph);
  const Values moved = append_replacing(network, given, is_replaced, *graph);
  for (const Value output : network.outputs) graph->outputs.push_back(moved[output]);
  graph->has_steps = has_staircase(*graph);
  graph->float64 = true;  // No runtime rounds the state to float32 before it is encoded.
  encoded.graph = graph;
  compare_with_evaluation(encoding, encoded, given, domain, context);
  return encoded;
}

std::vector<State> sample_states(const Ranges& domain, std::size_t count) {
  constexpr Integer widest = 1 << 12;
  std::mt19937_64 random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): a file is always read alike.
  std::vector<State> states(count);
  for (const auto [lower, upper] : domain) {
    const Integer near = std::clamp<Integer>(0, lower, upper);
    const Range range{std::max(lower, near - widest), std::min(upper, near + widest)};
    const auto values = static_cast<std::uint64_t>(range.upper - range.lower + 1);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t offset = i < 2 ? i * (values - 1) : random() % values;
      states[i].push_back(static_cast<std::int32_t>(range.lower + static_cast<Integer>(offset)));
    }
  }
  return states;
}

}  // namespace provenn::jani
