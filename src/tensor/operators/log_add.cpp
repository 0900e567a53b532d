#include "model/log_add.hpp"

#include <cmath>

#include "tensor/operators/operators.hpp"

namespace provenn::tensor {
namespace {

// log_add(a, b) = b + softplus(a - b). The denominator of a softmax is a tree of these.
class LogAdd final : public NonlinearOperator {
 public:
  Values lower(Graph& graph, std::span<const Values> operands) const override {
    return graph.add_binary(Operation::log_add, operands[0], operands[1]);
  }

  void evaluate(const float* left, const float* right, std::span<float> result) const override {
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = log_add(left[i], right[i]);
  }
  void differentiate(const float* left, const float* right, std::span<const float> gradient,
                     float* by_left, float* by_right) const override {
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      by_left[i] = gradient[i] / (1 + std::exp(right[i] - left[i]));
      by_right[i] = gradient[i] - by_left[i];
    }
  }
  device::Elementwise elementwise() const override { return device::Elementwise::log_add; }

  std::optional<Neuron> neuron() const override {
    return Neuron{.function = &functions::softplus, .right_sign = -1};
  }

  // Its two slopes are positive and sum to one, so its change lies between those of the operands.
  Linearisation linearise(Operand left, Operand right, Operand argument) const override {
    const Interval change =
        intersect(hull(left.change, right.change),
                  log_add(left.range(), right.range()) - log_add(left.centre, right.centre));
    const Interval lead = argument.range();
    if (lead.upper < -decisive_lead)
      return {
          .change = change, .slopes = {0, 1}, .remainder = functions::softplus.enclose(lead).upper};
    if (lead.lower > decisive_lead)
      return {.change = change,
              .slopes = {1, 0},
              .remainder = functions::softplus.enclose(-lead).upper};
    // The difference of two masked logits is all rounding.
    if (!(argument.centre.width() < 1)) return {.change = change, .remainder = change.magnitude()};
    return {.change = change, .slopes = {0, 1}, .has_unit = true};
  }

  double norm(std::array<double, 2> norms, std::array<Interval, 2> /*ranges*/) const override {
    return std::sqrt(norms[0] * norms[0] + norms[1] * norms[1]);
  }
};

}  // namespace

NonlinearPointer smooth_maximum() { return std::make_shared<LogAdd>(); }

}  // namespace provenn::tensor
