#include <cmath>

#include "tensor/operators/operators.hpp"

namespace provenn::tensor {
namespace {

// The product or the quotient of two variables. With a₀ and b₀ at the centre,
//
//     a·b - a₀·b₀ = b₀·(a - a₀) + a·(b - b₀)        a/b - a₀/b₀ = (a - a₀)/b - a₀/(b₀·b)·(b - b₀)
//
// so each change has a factor that lies in a known interval. Its middle is the slope, and its width
// makes the remainder, which is of second order. That is the plane midway between McCormick's.
class ProductOfTwo final : public NonlinearOperator {
 public:
  explicit ProductOfTwo(bool divides) : divides_(divides) {}

  Values lower(Graph& graph, std::span<const Values> operands) const override {
    return graph.add_binary(divides_ ? Operation::divide : Operation::multiply, operands[0],
                            operands[1]);
  }

  void evaluate(const float* left, const float* right, std::span<float> result) const override {
    for (std::size_t i = 0; i < result.size(); ++i) {
      result[i] = divides_ ? left[i] / right[i] : left[i] * right[i];
    }
  }
  void differentiate(const float* left, const float* right, std::span<const float> gradient,
                     float* by_left, float* by_right) const override {
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      by_left[i] = divides_ ? gradient[i] / right[i] : gradient[i] * right[i];
      by_right[i] = divides_ ? -by_left[i] * left[i] / right[i] : gradient[i] * left[i];
    }
  }
  device::Elementwise elementwise() const override {
    return divides_ ? device::Elementwise::quotient : device::Elementwise::product;
  }

  std::optional<Neuron> neuron() const override { return std::nullopt; }

  Linearisation linearise(Operand left, Operand right, Operand /*argument*/) const override {
    const auto factors = factors_of(left.centre, right.centre, left.range(), right.range());
    const std::array changes{left.change, right.change};
    Linearisation result;
    Interval remainder;
    for (std::size_t k = 0; k < 2; ++k) {
      result.slopes[k] = static_cast<float>(factors[k].middle());
      if (!factors[k].finite() || !std::isfinite(result.slopes[k]))
        return {.change = Interval::whole()};
      result.change = result.change + factors[k] * changes[k];
      remainder = remainder + (factors[k] - Interval::point(result.slopes[k])) * changes[k];
    }
    result.remainder = remainder.magnitude();
    const Interval direct = divides_ ? left.range() / right.range() - left.centre / right.centre
                                     : left.range() * right.range() - left.centre * right.centre;
    result.change = intersect(result.change, direct);
    return result;
  }

  double norm(std::array<double, 2> norms, std::array<Interval, 2> ranges) const override {
    const auto factors = factors_of(ranges[0], ranges[1], ranges[0], ranges[1]);
    return factors[0].magnitude() * norms[0] + factors[1].magnitude() * norms[1];
  }

 private:
  std::array<Interval, 2> factors_of(Interval a0, Interval b0, Interval a, Interval b) const {
    if (!divides_) return {b0, a};
    return {Interval::point(1) / b, -(a0 / b0 / b)};
  }

  bool divides_;
};

}  // namespace

NonlinearPointer product() { return std::make_shared<ProductOfTwo>(false); }
NonlinearPointer quotient() { return std::make_shared<ProductOfTwo>(true); }

}  // namespace provenn::tensor
