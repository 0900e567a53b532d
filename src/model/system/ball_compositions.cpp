#include "model/system/ball_compositions.hpp"

#include "model/special_functions.hpp"

namespace provenn::systems {
namespace {

class Composition {
 public:
  explicit Composition(const BallArithmetic& balls) : balls_(balls) {}

  /// What the activation multiplies its argument by.
  std::optional<Ball> gate(const Function& function, const Ball& x) const {
    if (&function == &functions::silu) return balls_.apply(functions::sigmoid, x);
    if (&function == &functions::mish) return balls_.apply(functions::tanh, softplus(x));
    if (&function == &functions::erf_unit) return share(functions::erf, x);
    if (&function == &functions::gelu) return share(functions::erf, times(x, root({0.5})));
    if (&function == &functions::gelu_tanh_float32)
      return cubic_gate({functions::float32_gelu_scale}, functions::float32_gelu_cubic, x);
    if (&function != &functions::gelu_tanh) return std::nullopt;
    const Ball quarter_of_pi = balls_.apply(functions::atan, {1});
    return cubic_gate(root(balls_.combine(Op::divide, {0.5}, quarter_of_pi)),
                      Rational(44'715) / 1'000'000, x);
  }

  /// max(x, 0) + log(1 + exp(-|x|))
  Ball softplus(const Ball& x) const {
    const Ball power = balls_.apply(functions::exp, balls_.combine(Op::minimum, x, times({-1}, x)));
    const Ball parts[] = {balls_.combine(Op::maximum, x, {0}),
                          balls_.apply(functions::log, plus_one(power))};
    static const Expression addition{.op = Op::sum, .operands = {0, 1}, .numbers = {1, 1, 0}};
    return balls_.sum(addition, [&](std::size_t i) { return parts[i]; });
  }

  Ball times(const Ball& a, const Ball& b) const { return balls_.combine(Op::multiply, a, b); }

 private:
  static Ball plus_one(const Ball& x) { return {x.centre + 1, x.radius}; }
  Ball root(const Ball& x) const { return balls_.apply(functions::sqrt, x); }

  /// (1 + f(x)) / 2
  Ball share(const Function& function, const Ball& x) const {
    return times({0.5}, plus_one(balls_.apply(function, x)));
  }

  Ball cubic_gate(const Ball& scale, const Rational& cubic, const Ball& x) const {
    return share(functions::tanh, times(times(scale, x), plus_one(times({cubic}, times(x, x)))));
  }

  const BallArithmetic& balls_;
};

}  // namespace

std::optional<Ball> apply_composition(const BallArithmetic& balls, const Function& function,
                                      const Ball& x) {
  const Composition composition(balls);
  if (&function == &functions::softplus) return composition.softplus(x);
  const std::optional<Ball> gate = composition.gate(function, x);
  return gate ? std::optional(composition.times(x, *gate)) : std::nullopt;
}

}  // namespace provenn::systems
