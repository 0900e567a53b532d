#include "systems/step/tape.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>

#include "model/evaluate.hpp"
#include "systems/step/derivatives.hpp"

namespace provenn::systems {
namespace {

// A float32 in the range, if one is near.
double tidy_within(double value, double lower, double upper) {
  constexpr float far = std::numeric_limits<float>::infinity();
  auto near = static_cast<float>(value);
  if (near < lower) near = std::nextafter(near, far);
  if (near > upper) near = std::nextafter(near, -far);
  return lower <= near && near <= upper ? near : value;
}

}  // namespace

void Tape::reset(bool recording, bool rounded, bool tidy) {
  recording_ = recording;
  rounded_ = rounded;
  tidy_ = tidy;
  nodes_ = 1;
  links_.clear();
  calls_.clear();
}

Tape::Number Tape::derive(double value) {
  work_ += 300;
  return {value, recording_ ? nodes_++ : 0};
}

void Tape::link(Number result, Number operand, double slope) {
  if (operand.node != 0) links_.push_back({result.node, operand.node, slope});
}

Tape::Number Tape::combine(Op op, Number left, Number right) {
  if (op == Op::maximum || op == Op::minimum) {
    return (left.value > right.value) == (op == Op::maximum) ? left : right;
  }
  assert(op == Op::multiply || op == Op::divide);
  const bool times = op == Op::multiply;
  const Number result = derive(times ? left.value * right.value : left.value / right.value);
  link(result, left, times ? right.value : 1 / right.value);
  link(result, right, times ? left.value : -left.value / (right.value * right.value));
  return result;
}

Tape::Number Tape::apply(const Function& function, Number operand) {
  const Number result = derive(function.value(operand.value));
  if (recording_) link(result, operand, function.slope(operand.value));
  return result;
}

Tape::Number Tape::negate(Number operand) {
  const Number result = derive(-operand.value);
  link(result, operand, -1);
  return result;
}

Tape::Number Tape::weighted_sum(std::span<const double> weights, std::span<const Number> terms) {
  double total = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) total += weights[i] * terms[i].value;
  const Number result = derive(total);
  for (std::size_t i = 0; i < weights.size(); ++i) link(result, terms[i], weights[i]);
  return result;
}

Tape::Number Tape::pick(const Expression& choice, Number lower, Number upper) {
  Pick& picked = picks[choice.index];
  Number result;
  if (choice.op == Op::integer_choice) {
    const double least = std::ceil(lower.value);
    const double most = std::floor(upper.value);
    result = derive(std::min(least + std::floor(picked.share * (most - least + 1)), most));
  } else {
    const double value = std::lerp(lower.value, upper.value, picked.share);
    result = derive(tidy_ ? tidy_within(value, lower.value, upper.value) : value);
    link(result, lower, 1 - picked.share);
    link(result, upper, picked.share);
  }
  picked.value = result.value;
  picked.node = result.node;
  return result;
}

std::optional<std::size_t> Tape::index(Number number, std::size_t count) {
  const double whole = std::round(number.value);
  if (std::abs(number.value - whole) < 1e-9 && whole >= 0 && whole < static_cast<double>(count)) {
    return static_cast<std::size_t>(whole);
  }
  return std::nullopt;
}

std::vector<Tape::Number> Tape::call(const Graph& network, const std::vector<Number>& inputs) {
  std::vector<double> values(inputs.size());
  std::ranges::transform(inputs, values.begin(), &Number::value);
  if (rounded_ && !network.float64) {
    const std::vector<float> singles(values.begin(), values.end());
    const std::vector<float> results = evaluate(network, std::span<const float>(singles));
    values.assign(results.begin(), results.end());
  } else {
    values = evaluate(network, std::span<const double>(values));
  }
  for (const Node& node : network.nodes()) {
    const std::size_t width = node.operation == Operation::linear ? node.left.size() : 0;
    work_ += (recording_ ? 2 : 1) * (300 + node.size * (40.0 + 8.0 * static_cast<double>(width)));
  }
  const std::uint32_t first_output = nodes_;
  std::vector<Number> outputs;
  outputs.reserve(network.outputs.size());
  for (const Value output : network.outputs) outputs.push_back(derive(values[output]));
  if (recording_)
    calls_.push_back({&network, std::move(values), inputs, first_output, links_.size()});
  return outputs;
}

void Tape::differentiate_call(const Call& call, std::vector<double>& slopes) {
  const Graph& network = *call.network;
  std::vector<double> inner(call.values.size());
  for (std::size_t i = 0; i < network.outputs.size(); ++i) {
    inner[network.outputs[i]] += slopes[call.first_output + i];
  }
  differentiate_backwards(network, call.values, inner);
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    slopes[call.inputs[i].node] += inner[network.inputs()[i]];
  }
}

std::vector<double> Tape::gradient(Number number) {
  assert(recording_);
  std::vector<double> slopes(nodes_);
  slopes[number.node] = 1;
  auto call = calls_.rbegin();
  for (std::size_t done = links_.size();; --done) {
    for (; call != calls_.rend() && call->links_before == done; ++call)
      differentiate_call(*call, slopes);
    if (done == 0) break;
    const Link& last = links_[done - 1];
    if (slopes[last.result] != 0) slopes[last.operand] += slopes[last.result] * last.slope;
  }
  slopes[0] = 0;
  return slopes;
}

}  // namespace provenn::systems
