// The enclosures of the networks' smooth functions, against their definitions in MPFR.
#include "model/special_functions.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <mpfr.h>

#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "dice.hpp"
#include "model/system/ball.hpp"

namespace provenn::systems {
namespace {

using Exact = std::optional<Rational>;  // Nothing outside the domain.

constexpr mpfr_prec_t oracle_bits = 400;

// Tiny results become 0, as a rational would need millions of digits.
Exact precisely(int (*operation)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t), const Exact& x) {
  if (!x) return x;
  mpfr_t value;
  mpfr_init2(value, oracle_bits);
  mpfr_set_q(value, x->get_mpq_t(), MPFR_RNDN);
  operation(value, value, MPFR_RNDN);
  Exact result = mpfr_number_p(value) != 0 ? Exact(0) : std::nullopt;
  if (mpfr_regular_p(value) != 0 && mpfr_get_exp(value) > -2000)
    mpfr_get_q(result.value().get_mpq_t(), value);
  mpfr_clear(value);
  return result;
}

Rational total(int (*operation)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t), const Rational& x) {
  return precisely(operation, x).value_or(0);
}

Rational tanh_gelu(const Rational& x, const Rational& scale, const Rational& cubic) {
  return x * (1 + total(mpfr_tanh, scale * (x + cubic * x * x * x))) / 2;
}

Exact definition(const Function& function, const Rational& x) {
  namespace f = functions;
  static const Rational root_of_two = total(mpfr_sqrt, 2);
  static const Rational scale = total(mpfr_sqrt, 2 / total(mpfr_acos, -1));
  const auto softplus = [&] { return total(mpfr_log1p, total(mpfr_exp, x)); };
  if (&function == &f::softplus) return softplus();
  if (&function == &f::mish) return x * total(mpfr_tanh, softplus());
  if (&function == &f::silu) return x / (1 + total(mpfr_exp, -x));
  if (&function == &f::gelu) return x * (1 + total(mpfr_erf, x / root_of_two)) / 2;
  if (&function == &f::erf_unit) return x * (1 + total(mpfr_erf, x)) / 2;
  if (&function == &f::gelu_tanh) return tanh_gelu(x, scale, Rational(44715) / 1000000);
  if (&function == &f::gelu_tanh_float32)
    return tanh_gelu(x, static_cast<float>(scale.get_d()), 0.044715F);
  const std::pair<const Function*, decltype(&mpfr_erf)> direct[] = {
      {&f::acos, mpfr_acos},   {&f::acosh, mpfr_acosh}, {&f::asin, mpfr_asin},
      {&f::asinh, mpfr_asinh}, {&f::atanh, mpfr_atanh}, {&f::cosh, mpfr_cosh},
      {&f::erf, mpfr_erf},     {&f::sinh, mpfr_sinh},   {&f::tan, mpfr_tan}};
  for (const auto& [each, operation] : direct) {
    if (each == &function) return precisely(operation, x);
  }
  return std::nullopt;
}

const std::vector<const Function*> activations{
    &functions::erf_unit, &functions::gelu, &functions::gelu_tanh, &functions::gelu_tanh_float32,
    &functions::mish,     &functions::silu, &functions::softplus};

std::vector<const Function*> all_special_functions() {
  std::vector<const Function*> all{&functions::acos,  &functions::acosh, &functions::asin,
                                   &functions::asinh, &functions::atanh, &functions::cosh,
                                   &functions::erf,   &functions::sinh,  &functions::tan};
  all.insert(all.end(), activations.begin(), activations.end());
  return all;
}

/// The value, and two derivatives by differences whose error is far below `oracle_slack`.
std::optional<std::array<Rational, 3>> derivatives(const Function& function, double x) {
  const Rational step(0x1p-110);
  const Exact below = definition(function, x - step);
  const Exact here = definition(function, x);
  const Exact above = definition(function, x + step);
  if (!below || !here || !above) return std::nullopt;
  return std::array<Rational, 3>{*here, (*above - *below) / (2 * step),
                                 (*above - 2 * *here + *below) / (step * step)};
}

constexpr double oracle_slack = 1e-40;

std::array<Interval, 3> enclosures(const Function& function, Interval x) {
  return {function.enclose(x), function.enclose_slope(x), function.enclose_curvature(x)};
}

bool encloses(Interval range, const Rational& number) {
  return round_up(number + oracle_slack) >= range.lower &&
         round_down(number - oracle_slack) <= range.upper &&
         (!std::isfinite(range.lower) || number + oracle_slack >= range.lower) &&
         (!std::isfinite(range.upper) || number - oracle_slack <= range.upper);
}

double draw_argument(Dice& dice, const Function& function) {
  const double landmark = std::min(function.next_inflection(dice.real(-3, 1)), 1.0);
  return dice.among({dice.real(-1, 1), dice.real(-3, 3), dice.real(-7, 7), dice.real(-150, 150),
                     landmark, std::pow(10.0, dice.real(-30, 0))});
}

TEST(SpecialFunctions, EnclosuresHoldTheValueAndBothDerivatives) {
  for (const Function* function : all_special_functions()) {
    Dice dice(1);
    for (int round = 0; round < 250; ++round) {
      const double x = draw_argument(dice, *function);
      const auto reach = [&] { return dice.one_in(3) ? 0 : std::pow(10.0, dice.real(-16, 1.5)); };
      const Interval range{x - reach(), x + reach()};
      SCOPED_TRACE(
          fmt::format("{} at {} in [{}, {}]", function->name, x, range.lower, range.upper));
      if (!definition(*function, x)) {
        for (const Interval each : enclosures(*function, range)) ASSERT_EQ(each, Interval::whole());
      }
      const auto exact = derivatives(*function, x);
      if (!exact) continue;
      const auto wide = enclosures(*function, range);
      const auto narrow = enclosures(*function, Interval::point(x));
      for (std::size_t order = 0; order < 3; ++order) {
        ASSERT_TRUE(encloses(wide[order], (*exact)[order])) << order;
        ASSERT_TRUE(encloses(narrow[order], (*exact)[order])) << order;
        if (order == 2 && std::abs(x) > 20) continue;
        ASSERT_LT(narrow[order].width(), 1e-11 * (1 + narrow[order].magnitude())) << order;
      }
      ASSERT_NEAR(function->value(x), narrow[0].middle(), 1e-11 * (1 + narrow[0].magnitude()));
      ASSERT_NEAR(function->slope(x), narrow[1].middle(), 1e-9 * (1 + narrow[1].magnitude()));
    }
  }
}

TEST(SpecialFunctions, GatedOnesTurnWhereTheySay) {
  constexpr double error = 1e-15;
  for (const Function* function : activations) {
    if (function == &functions::softplus) continue;
    SCOPED_TRACE(function->name);
    const auto sign_at = [&](double x, std::size_t order) {
      return sgn(derivatives(*function, x).value_or(std::array<Rational, 3>{})[order]);
    };
    const double first = function->next_inflection(-infinity);
    const double second = function->next_inflection(first);
    EXPECT_EQ(function->next_inflection(second), infinity);
    for (const double x : {-6.0, first - error, second + error, 6.0}) EXPECT_EQ(sign_at(x, 2), -1);
    for (const double x : {first + error, 0.0, second - error}) EXPECT_EQ(sign_at(x, 2), 1);

    Interval minimum{first, 0};
    while (minimum.width() > error) {
      const double middle = minimum.middle();
      (sign_at(middle, 1) < 0 ? minimum.lower : minimum.upper) = middle;
    }
    const Rational least = definition(*function, minimum.lower).value_or(0);
    EXPECT_TRUE(encloses(function->enclose(Interval::whole()), least));
    EXPECT_NEAR(function->enclose(Interval::whole()).lower, least.get_d(), 1e-13);
  }
}

TEST(SpecialFunctions, ActivationsStayFiniteFarOut) {
  for (const Function* function : activations) {
    for (const double far : {1e3, 1e30, 1e300}) {
      SCOPED_TRACE(fmt::format("{} at {}", function->name, far));
      const Interval right = function->enclose(Interval::point(far));
      EXPECT_TRUE(right.contains(far) && right.width() < 1e-13 * far);
      EXPECT_LT(function->enclose({-infinity, -far}).magnitude(), 1e-13);
      EXPECT_LT(function->enclose_slope({-far, far}).magnitude(), 1.2);
      EXPECT_LT(function->enclose_curvature({-far, far}).magnitude(), 2);
      EXPECT_EQ(function->value(far), far);
      EXPECT_EQ(function->slope(far), 1);
      EXPECT_NEAR(function->value(-far), 0, 1e-40);
    }
  }
}

TEST(SpecialFunctions, TheTangentHasNoBoundAcrossAPole) {
  const double below_pole = std::acos(0.0);
  EXPECT_TRUE(functions::tan.enclose({-below_pole, below_pole}).finite());
  for (const double end : {std::nextafter(below_pole, 2), 2.0, 3.1, 3.3, 4.0, 7.0, 1e17}) {
    for (const double start : {-1.5, 0.0, 0.1, below_pole})
      EXPECT_EQ(functions::tan.enclose({start, end}), Interval::whole()) << start << ' ' << end;
  }
}

TEST(SpecialFunctions, BallsAreNarrowAndHoldTheValue) {
  Context context;
  const BallArithmetic balls(200, true, {}, context);
  for (const Function* function : all_special_functions()) {
    for (const double x : {-1000.0, -7.25, -0.3, 0.0, 0.7, 2.5, 1000.0}) {
      SCOPED_TRACE(fmt::format("{} at {}", function->name, x));
      const Rational argument = Rational(x) / 3;
      const Exact exact = definition(*function, argument);
      if (!exact) {
        EXPECT_THROW(balls.apply(*function, {argument}), Undecidable);
        continue;
      }
      const Ball ball = balls.apply(*function, {argument});
      const auto radius = static_cast<double>(ball.radius);
      EXPECT_LE(Rational(abs(ball.centre - *exact)).get_d(), radius + 1e-100);
      EXPECT_LT(radius, 1e-50 * (1 + std::abs(exact->get_d())));
    }
  }
}

}  // namespace
}  // namespace provenn::systems
