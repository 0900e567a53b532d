#include <algorithm>

#include "tensor/operators/operators.hpp"

namespace provenn::tensor {
namespace {

class Relu final : public NonlinearOperator {
 public:
  Values lower(Graph& graph, std::span<const Values> operands) const override {
    return graph.add_relu(operands[0]);
  }

  void evaluate(const float* left, const float* /*right*/, std::span<float> result) const override {
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = std::max(left[i], 0.0F);
  }
  void differentiate(const float* left, const float* /*right*/, std::span<const float> gradient,
                     float* by_left, float* /*by_right*/) const override {
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      const float slope = gradient[i];
      by_left[i] = left[i] > 0 ? slope : 0;
    }
  }
  device::Elementwise elementwise() const override { return device::Elementwise::relu; }

  std::optional<Neuron> neuron() const override { return Neuron{}; }

  // The centre lies in the box, so a ReLU that is on all over the box is on there too.
  Linearisation linearise(Operand /*left*/, Operand /*right*/, Operand argument) const override {
    const Interval range = argument.range();
    if (range.upper <= 0) return {};
    if (range.lower >= 0) return {.change = argument.change, .slopes = {1, 0}};
    const Interval change = max(range, Interval{}) - max(argument.centre, Interval{});
    return {.change = intersect(change, hull(argument.change, Interval{})), .has_unit = true};
  }

  double norm(std::array<double, 2> norms, std::array<Interval, 2> /*ranges*/) const override {
    return norms[0];
  }
};

class Smooth final : public NonlinearOperator {
 public:
  explicit Smooth(const Function& function) : function_(function) {}

  Values lower(Graph& graph, std::span<const Values> operands) const override {
    return graph.add_function(function_, operands[0]);
  }

  void evaluate(const float* left, const float* /*right*/, std::span<float> result) const override {
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] = static_cast<float>(function_.value(left[i]));
  }
  void differentiate(const float* left, const float* /*right*/, std::span<const float> gradient,
                     float* by_left, float* /*by_right*/) const override {
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      by_left[i] =
          gradient[i] == 0 ? 0 : gradient[i] * static_cast<float>(function_.slope(left[i]));
    }
  }
  device::Elementwise elementwise() const override { return device::elementwise_of(&function_); }

  std::optional<Neuron> neuron() const override { return Neuron{.function = &function_}; }

  // The mean value theorem keeps the change small on a small box, where the difference of two
  // enclosures is all rounding. It needs the function to be defined on the whole range. Across a
  // jump the slope has no bound, and only the difference counts.
  Linearisation linearise(Operand /*left*/, Operand /*right*/, Operand argument) const override {
    const Interval range = argument.range();
    const Interval values = range.finite() ? function_.enclose(range) : Interval::whole();
    if (!values.finite()) return {.change = Interval::whole()};
    return {.change = intersect(values - function_.enclose(argument.centre),
                                function_.enclose_slope(range) * argument.change),
            .has_unit = true};
  }

  double norm(std::array<double, 2> norms, std::array<Interval, 2> ranges) const override {
    if (!function_.enclose(ranges[0]).finite()) return infinity;
    return norms[0] == 0 ? 0 : function_.enclose_slope(ranges[0]).magnitude() * norms[0];
  }

 private:
  const Function& function_;
};

}  // namespace

NonlinearPointer activation(const Function* function) {
  if (function == nullptr) return std::make_shared<Relu>();
  return std::make_shared<Smooth>(*function);
}

}  // namespace provenn::tensor
