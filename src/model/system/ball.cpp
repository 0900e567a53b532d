#include "model/system/ball.hpp"

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <string_view>

#include "model/evaluation_loop.hpp"
#include "model/special_functions.hpp"
#include "model/system/ball_compositions.hpp"
#include "model/system/evaluator.hpp"

namespace provenn::systems {
namespace {

// Above every real that a few operations on radii can have rounded to this. Zero stays exact, so
// callers say whether anything inexact went in.
long double widen(long double radius, bool inexact) {
  return inexact ? radius * (1 + 0x1p-40L) + std::numeric_limits<long double>::min() : 0;
}

long double size_of(const Rational& number) { return round_up(abs(number)); }

class BigFloat {
 public:
  BigFloat(const Rational& number, std::size_t bits) {
    mpfr_init2(value_, static_cast<mpfr_prec_t>(bits));
    exact_ = mpfr_set_q(value_, number.get_mpq_t(), MPFR_RNDN) == 0;
  }
  ~BigFloat() { mpfr_clear(value_); }
  BigFloat(const BigFloat&) = delete;
  BigFloat& operator=(const BigFloat&) = delete;

  using Operation = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  void apply(Operation operation) { exact_ = operation(value_, value_, MPFR_RNDN) == 0; }

  bool is_undefined() const { return mpfr_nan_p(value_) != 0 || is_pole(); }

  // With the error of the last rounding. What is nearly nothing becomes 0, to stay short.
  Ball ball() const {
    constexpr long most_exponent = 8000;
    if (mpfr_zero_p(value_) != 0) return {0, widen(0, !exact_)};
    if (mpfr_number_p(value_) == 0 || mpfr_get_exp(value_) > most_exponent) throw Undecidable();
    const long exponent = mpfr_get_exp(value_);
    if (exponent < -most_exponent) return {0, widen(std::ldexp(1.0L, -most_exponent), true)};
    Ball result;
    mpfr_get_q(result.centre.get_mpq_t(), value_);
    const auto last_place = static_cast<int>(exponent - mpfr_get_prec(value_));
    result.radius = widen(std::ldexp(1.0L, last_place), !exact_);
    return result;
  }

 private:
  // An infinity that comes from overflow is not exact.
  bool is_pole() const { return mpfr_inf_p(value_) != 0 && exact_; }

  mpfr_t value_;
  bool exact_;
};

std::optional<Rational> exact_root(const Rational& number) {
  if (number < 0 || mpz_perfect_square_p(number.get_num_mpz_t()) == 0 ||
      mpz_perfect_square_p(number.get_den_mpz_t()) == 0) {
    return std::nullopt;
  }
  return Rational(sqrt(number.get_num()), sqrt(number.get_den()));
}

// A staircase never falls, so its values at the two ends of a ball enclose all others.
Ball climb(const Staircase& staircase, const Ball& operand) {
  const double reach = Ball{0, operand.radius}.enclosure().upper;
  if (!std::isfinite(reach)) throw Undecidable();
  const auto least = staircase.exact(operand.centre - reach);
  const auto most = staircase.exact(operand.centre + reach);
  if (!least || !most) throw Undecidable();
  return {(*least + *most) / 2, round_up((*most - *least) / 2)};
}

}  // namespace

Interval Ball::enclosure() const {
  const double reach = radius == 0 ? 0 : std::nextafter(static_cast<double>(radius), infinity);
  return Interval::around(centre) + Interval{-reach, reach};
}

Ball constant_value(const System& system, Id id, Context& context) {
  if (system.expressions[id].op == Op::constant) return {system.expressions[id].numbers[0]};
  BallArithmetic arithmetic(256, true, {}, context);
  return Evaluator(system, arithmetic).number(id);
}

std::optional<std::vector<Rational>> exactly(
    Context& context, const std::function<std::vector<Ball>(const BallArithmetic&)>& compute) {
  std::vector<Rational> results;
  try {
    for (Ball& ball : compute(BallArithmetic(256, true, {}, context))) {
      if (ball.radius != 0) return std::nullopt;
      results.push_back(std::move(ball.centre));
    }
  } catch (const Undecidable&) {
    return std::nullopt;
  }
  return results;
}

Rational floor_of(const Rational& number) {
  mpz_class whole;
  mpz_fdiv_q(whole.get_mpz_t(), number.get_num_mpz_t(), number.get_den_mpz_t());
  return whole;
}

std::size_t bits_of(const Rational& number) {
  return mpz_sizeinbase(number.get_num_mpz_t(), 2) + mpz_sizeinbase(number.get_den_mpz_t(), 2);
}

void BallArithmetic::accumulate(Ball& total, const Rational& weight, const Ball& term) {
  if (weight == 0) return;
  total.centre += weight * term.centre;
  if (term.radius != 0) total.radius = widen(total.radius + size_of(weight) * term.radius, true);
}

Ball BallArithmetic::shorten(Ball ball) const {
  if (bits_of(ball.centre) > 2 * bits_) {
    const Ball rounded = BigFloat(ball.centre, bits_).ball();
    ball = {rounded.centre,
            widen(ball.radius + rounded.radius, ball.radius != 0 || rounded.radius != 0)};
  }
  if (!rigorous_ && ball.radius != 0) ball.radius = widen(0, true);
  if (!std::isfinite(ball.radius)) throw Undecidable();
  return ball;
}

int BallArithmetic::sign(const Ball& number) const {
  if (rigorous_ && number.radius != 0 && !(round_down(abs(number.centre)) > number.radius)) {
    throw Undecidable();
  }
  return sgn(number.centre);
}

int BallArithmetic::compare(const Ball& left, const Ball& right) const {
  const long double radius = left.radius + right.radius;
  return sign({left.centre - right.centre, widen(radius, radius != 0)});
}

Rational BallArithmetic::whole_part(const Ball& number) const {
  Rational whole = floor_of(number.centre);
  // These throw if a whole number lies inside the ball.
  compare(number, {whole});
  compare(number, {whole + 1});
  return whole;
}

std::optional<std::size_t> BallArithmetic::index(const Ball& number, std::size_t count) const {
  const Rational whole = whole_part(number);
  if (whole != number.centre || whole < 0 || whole >= count) return std::nullopt;
  return whole.get_num().get_ui();
}

// A maximum moves no more than the operand that moves most, and a clear winner is passed on whole.
Ball BallArithmetic::extreme(bool greatest, const Ball& left, const Ball& right) const {
  Ball winner = (left.centre > right.centre) == greatest ? left : right;
  const long double radius = left.radius + right.radius;
  if (radius != 0 && !(round_down(abs(left.centre - right.centre)) > widen(radius, true))) {
    winner.radius = std::max(left.radius, right.radius);
  }
  return winner;
}

Ball BallArithmetic::combine(Op op, const Ball& left, const Ball& right) const {
  if (op == Op::maximum || op == Op::minimum) return extreme(op == Op::maximum, left, right);
  if (op == Op::divide) return combine(Op::multiply, left, apply(functions::reciprocal, right));
  const auto is_zero = [](const Ball& ball) { return ball.radius == 0 && ball.centre == 0; };
  if (is_zero(left) || is_zero(right)) return {};
  long double radius = 0;
  if (left.radius != 0 || right.radius != 0) {
    radius = widen(size_of(left.centre) * right.radius + size_of(right.centre) * left.radius +
                       left.radius * right.radius,
                   true);
  }
  return shorten({left.centre * right.centre, radius});
}

// The function is taken at a nearby point, and its steepest slope pays for the distance.
Ball BallArithmetic::apply(const Function& function, const Ball& operand) const {
  if (function.staircase != nullptr)
    return climb(*function.staircase, rigorous_ ? operand : Ball{operand.centre});
  if (&function == &functions::square) return combine(Op::multiply, operand, operand);
  if (auto composed = apply_composition(*this, function, operand))
    return shorten(std::move(*composed));
  if (&function == &functions::sigmoid) {
    Ball half{0.5};
    accumulate(half, 0.5, apply(functions::tanh, combine(Op::multiply, {0.5}, operand)));
    return half;
  }
  if (&function == &functions::sqrt && operand.radius == 0) {
    if (auto root = exact_root(operand.centre)) return {std::move(*root)};
  }

  const bool needs_positive = &function == &functions::log || &function == &functions::sqrt;
  if (!rigorous_ && (needs_positive ? operand.centre <= 0
                                    : &function == &functions::reciprocal && operand.centre == 0)) {
    return {};
  }

  Ball result;
  long double distance = operand.radius;
  if (&function == &functions::reciprocal) {
    if (operand.centre == 0) throw Undecidable();
    result.centre = 1 / operand.centre;
  } else {
    static const std::map<std::string_view, BigFloat::Operation> operations{
        {"acos", mpfr_acos}, {"acosh", mpfr_acosh}, {"asin", mpfr_asin}, {"asinh", mpfr_asinh},
        {"atan", mpfr_atan}, {"atanh", mpfr_atanh}, {"cos", mpfr_cos},   {"cosh", mpfr_cosh},
        {"erf", mpfr_erf},   {"exp", mpfr_exp},     {"log", mpfr_log},   {"sin", mpfr_sin},
        {"sinh", mpfr_sinh}, {"sqrt", mpfr_sqrt},   {"tan", mpfr_tan},   {"tanh", mpfr_tanh}};
    const auto operation = operations.find(function.name);
    if (operation == operations.end()) throw Undecidable();
    BigFloat value(operand.centre, std::min<std::size_t>(bits_, 8192));
    distance += value.ball().radius;
    value.apply(operation->second);
    if (!rigorous_ && value.is_undefined()) return {};
    result = value.ball();
  }
  if (distance == 0) return result;
  const Interval around = Ball{operand.centre, distance}.enclosure();
  result.radius =
      widen(result.radius + function.enclose_slope(around).magnitude() * distance, true);
  return shorten(std::move(result));
}

Ball BallArithmetic::pick(const Expression& choice, const Ball& lower, const Ball& upper) const {
  if (choice.op == Op::real_choice) {
    const Ball picked{picker_(choice, lower.centre, upper.centre)};
    return extreme(false, extreme(true, picked, lower), upper);
  }
  const Rational least = -whole_part({-lower.centre, lower.radius});
  const Rational most = whole_part(upper);
  const Rational picked = floor_of(picker_(choice, least, most) + Rational(1, 2));
  return {std::min(std::max(picked, least), most)};
}

// The arithmetic that `evaluate_in` asks for.
struct BallArithmetic::OnGraphs {
  using Number = Ball;
  const BallArithmetic& balls;

  static Ball constant(const Coefficients& constants, std::size_t index) {
    return {constants.exact(index)};
  }
  Ball function(const Function& function, const Ball& x) const { return balls.apply(function, x); }
  void linear(const Coefficients& weights, std::size_t width, std::span<const Ball> x,
              std::span<Ball> results) const {
    const std::size_t rows = weights.size() / width;
    for (std::size_t i = 0; i < results.size(); ++i) {
      balls.context_.check();
      Ball total;
      for (std::size_t k = 0; k < width; ++k) {
        const Ball& term = x[i / rows * width + k];
        if (term.radius == 0 && term.centre == 0) continue;
        accumulate(total, weights.exact(i % rows * width + k), term);
      }
      results[i] = balls.shorten(std::move(total));
    }
  }
  Ball binary(Operation operation, Ball left, const Ball& right) const {
    switch (operation) {
      case Operation::add:
      case Operation::subtract:
        accumulate(left, operation == Operation::add ? 1 : -1, right);
        return balls.shorten(std::move(left));
      case Operation::multiply:
        return balls.combine(Op::multiply, left, right);
      case Operation::divide:
        return balls.combine(Op::divide, left, right);
      case Operation::maximum:
      case Operation::minimum:
        return balls.extreme(operation == Operation::maximum, left, right);
      case Operation::log_add: {
        accumulate(left, -1, right);
        Ball sum = balls.apply(functions::softplus, left);
        accumulate(sum, 1, right);
        return balls.shorten(std::move(sum));
      }
      case Operation::input:
      case Operation::constant:
      case Operation::linear:
      case Operation::function:
      case Operation::matrix_product:
        break;
    }
    std::abort();  // These do not combine two operands.
  }
};

std::vector<Ball> BallArithmetic::call(const Graph& network,
                                       const std::vector<Ball>& inputs) const {
  const std::vector<Ball> values =
      evaluate_in(OnGraphs{*this}, network, std::span(inputs), &context_);
  std::vector<Ball> outputs;
  outputs.reserve(network.outputs.size());
  for (const Value output : network.outputs) outputs.push_back(values[output]);
  return outputs;
}

}  // namespace provenn::systems
