#include <gtest/gtest.h>
#include <mpfr.h>

#include <random>

#include "exact/elementary.hpp"
#include "exact/interval.hpp"
#include "exact/rational.hpp"

namespace provenn {
namespace {

bool encloses(Interval range, const Rational& value) {
  return (range.lower == -infinity || range.lower <= value) &&
         (range.upper == infinity || value <= range.upper);
}

double any_scale(std::mt19937_64& random, int most_exponent) {
  return std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random),
                    std::uniform_int_distribution(-most_exponent, most_exponent)(random));
}

TEST(Decimal, IsReadExactly) {
  EXPECT_EQ(parse_decimal("0.1"), Rational(1, 10));
  EXPECT_EQ(parse_decimal("-75e-2"), Rational(-3, 4));
  EXPECT_EQ(parse_decimal("+.06E+1"), Rational(3, 5));
  EXPECT_EQ(parse_decimal("010."), Rational(10));
  for (const char* text : {"", ".", "-", "1e", "0,5", "1.2.3", "nan", "0x1", "1e99999", "1e--1"}) {
    EXPECT_FALSE(parse_decimal(text)) << text;
  }
}

TEST(Decimal, IsWrittenExactly) {
  EXPECT_EQ(to_decimal(Rational(-1, 80)), "-0.0125");
  EXPECT_EQ(to_decimal(Rational(3)), "3.0");
  EXPECT_EQ(to_decimal(Rational(1, 3)), std::nullopt);
}

TEST(Rounding, FindsTheNeighbours) {
  const Rational tenth(1, 10);
  EXPECT_EQ(round_nearest(tenth), 0.1);
  EXPECT_EQ(round_up(tenth), 0.1);
  EXPECT_EQ(round_down(tenth), std::nextafter(0.1, 0));
  const Rational huge = parse_decimal("1e400").value_or(0);
  EXPECT_EQ(Interval::around(huge), (Interval{std::numeric_limits<double>::max(), infinity}));
  EXPECT_EQ(Interval::around(-1 / huge), (Interval{-std::numeric_limits<double>::denorm_min(), 0}));
}

TEST(Interval, EnclosesExactArithmeticThroughOverflowAndUnderflow) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20000; ++round) {
    const int scale = round % 2 == 0 ? 4 : 1023;
    const double a = any_scale(random, scale);
    const double b = any_scale(random, scale);
    const Interval x = Interval::point(a);
    const Interval y = hull(Interval::point(b), Interval::point(round % 3 == 0 ? a : b));
    ASSERT_TRUE(encloses(x + y, Rational(a) + Rational(b)));
    ASSERT_TRUE(encloses(x - y, Rational(a) - Rational(b)));
    ASSERT_TRUE(encloses(x * y, Rational(a) * Rational(b)));
    ASSERT_TRUE(encloses(x / y, Rational(a) / Rational(b)));
    ASSERT_TRUE(encloses(square(y), Rational(b) * Rational(b)));
  }
}

TEST(Elementary, EnclosesMpfrTightly) {
  struct Pair {
    Interval (*ours)(Interval);
    int (*oracle)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  };
  std::mt19937_64 random(2);
  mpfr_t value;
  mpfr_init2(value, 200);
  for (const Pair pair : {Pair{exp, mpfr_exp}, Pair{sin, mpfr_sin}, Pair{cos, mpfr_cos}}) {
    for (int round = 0; round < 20000; ++round) {
      const double x = any_scale(random, pair.ours == exp ? 9 : 16);
      mpfr_set_d(value, x, MPFR_RNDN);
      pair.oracle(value, value, MPFR_RNDN);
      Rational truth;
      mpfr_get_q(truth.get_mpq_t(), value);
      const Interval at = pair.ours(Interval::point(x));
      ASSERT_TRUE(encloses(at, truth)) << x;
      ASSERT_LT(at.width(), 1e-13 * std::max(1.0, at.magnitude())) << x;
      const Interval near{x - std::abs(any_scale(random, 2)), x + std::abs(any_scale(random, 2))};
      ASSERT_TRUE(encloses(pair.ours(near), truth)) << x;
    }
  }
  mpfr_clear(value);
}

}  // namespace
}  // namespace provenn
