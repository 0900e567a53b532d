#include <cmath>

#include "tensor/operators/operators.hpp"

namespace provenn::tensor {
namespace {

// max(a, b) = b + relu(a - b), and min(a, b) = a - relu(a - b). A max pool is a tree of maxima.
class Extremum final : public NonlinearOperator {
 public:
  explicit Extremum(bool is_maximum) : is_maximum_(is_maximum) {}

  Values lower(Graph& graph, std::span<const Values> operands) const override {
    return graph.add_binary(is_maximum_ ? Operation::maximum : Operation::minimum, operands[0],
                            operands[1]);
  }

  void evaluate(const float* left, const float* right, std::span<float> result) const override {
    for (std::size_t i = 0; i < result.size(); ++i) {
      const float a = left[i];
      const float b = right[i];
      result[i] = (a > b) == is_maximum_ ? a : b;
    }
  }
  void differentiate(const float* left, const float* right, std::span<const float> gradient,
                     float* by_left, float* by_right) const override {
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      const float slope = gradient[i];
      by_left[i] = (left[i] > right[i]) == is_maximum_ ? slope : 0;
      by_right[i] = slope - by_left[i];
    }
  }
  device::Elementwise elementwise() const override {
    return is_maximum_ ? device::Elementwise::maximum : device::Elementwise::minimum;
  }

  std::optional<Neuron> neuron() const override {
    return Neuron{.right_sign = -1, .sign = is_maximum_ ? 1.0F : -1.0F};
  }

  // Whichever operand wins, the result changes by no more than one and no less than the other.
  Linearisation linearise(Operand left, Operand right, Operand argument) const override {
    const Interval lead = argument.range();
    const bool has_unit = lead.straddles_zero();
    const bool follows_left = (has_unit || lead.upper <= 0) != is_maximum_;
    Linearisation result{.change = follows_left ? left.change : right.change, .has_unit = has_unit};
    result.slopes[follows_left ? 0 : 1] = 1;
    if (has_unit) {
      const auto pick = [&](Interval a, Interval b) { return is_maximum_ ? max(a, b) : min(a, b); };
      result.change =
          intersect(hull(left.change, right.change),
                    pick(left.range(), right.range()) - pick(left.centre, right.centre));
    }
    return result;
  }

  double norm(std::array<double, 2> norms, std::array<Interval, 2> /*ranges*/) const override {
    return std::sqrt(norms[0] * norms[0] + norms[1] * norms[1]);
  }

 private:
  bool is_maximum_;
};

}  // namespace

NonlinearPointer maximum() { return std::make_shared<Extremum>(true); }
NonlinearPointer minimum() { return std::make_shared<Extremum>(false); }

}  // namespace provenn::tensor
