#include "exact/elementary.hpp"

#include <mpfr.h>

#include <array>
#include <numbers>
#include <utility>

namespace provenn {
namespace {

using MpfrFunction = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

double rounded(MpfrFunction function, double x, mpfr_rnd_t direction) {
  mpfr_t value;
  mpfr_init2(value, std::numeric_limits<double>::digits);
  mpfr_set_d(value, x, direction);
  function(value, value, direction);
  const double result = mpfr_get_d(value, direction);
  mpfr_clear(value);
  return result;
}

Interval increasing(MpfrFunction function, Interval x) {
  return {rounded(function, x.lower, MPFR_RNDD), rounded(function, x.upper, MPFR_RNDU)};
}

// The search needs exp and sin at every node, where MPFR's microseconds would dominate. So they are
// Taylor sums on a reduced argument |r| < 0.8. The 20 terms leave a remainder under 1e-20. Horner's
// rule rounds term k at most 3k + 2 times, coefficient included, for an error under
// Σ (3k + 2) 0.8^k / k! < 10 roundoffs, and the reduction adds 2. All is well within this:
constexpr double taylor_error = 32 * unit_roundoff;
constexpr int taylor_terms = 20;

constexpr auto inverse_factorials = [] {
  std::array<double, taylor_terms> table{1};
  for (int k = 1; k < taylor_terms; ++k) table[k] = table[k - 1] / k;
  return table;
}();

// Σ inverse_factorials[first + j·stride] · x^j
double taylor_sum(double x, int first, int stride) {
  double sum = 0;
  for (int k = taylor_terms - stride + first; k >= 0; k -= stride) {
    sum = sum * x + inverse_factorials[k];
  }
  return sum;
}

// Each constant is split into a head of 33 bits or fewer, whose multiples are exact, and the rest.
constexpr double ln2_head = 0x1.62e42feep-1;
constexpr double ln2_tail = 0x1.a39ef35793c76p-33;
constexpr double half_pi_head = 0x1.921fb544p+0;
constexpr double half_pi_tail = 0x1.0b4611a626331p-34;

Interval exp_at(double x) {
  if (x == 0) return Interval::point(1);
  if (std::abs(x) > 700) return increasing(mpfr_exp, Interval::point(x));
  const double doublings = std::round(x * std::numbers::log2e);
  const double sum = taylor_sum(x - doublings * ln2_head - doublings * ln2_tail, 0, 1);
  const int exponent = static_cast<int>(doublings);
  return {std::ldexp(sum - taylor_error, exponent), std::ldexp(sum + taylor_error, exponent)};
}

// sin(x + quarter_turns · π/2), for |x| <= 1e5
Interval sine_at(double x, int quarter_turns) {
  const double turns = std::round(x * 2 * std::numbers::inv_pi);
  const double r = x - turns * half_pi_head - turns * half_pi_tail;
  const auto quadrant = static_cast<unsigned>(static_cast<int>(turns) + quarter_turns) % 4;
  const double sum = quadrant % 2 == 0 ? r * taylor_sum(-r * r, 1, 2) : taylor_sum(-r * r, 0, 2);
  return Interval::ball(quadrant < 2 ? sum : -sum, taylor_error);
}

Interval sine(Interval x, int quarter_turns) {
  constexpr Interval unit{-1, 1};
  if (!(x.magnitude() <= 1e5) || x.width() > 7) return unit;
  Interval range = sine_at(x.lower, quarter_turns);
  if (x.lower == x.upper) return intersect(range, unit);
  range = hull(range, sine_at(x.upper, quarter_turns));
  // The extremes lie at odd quarter turns. Taking in one just outside x loses nothing.
  const auto turn = [&](double at) { return at * 2 * std::numbers::inv_pi + quarter_turns; };
  for (auto k = static_cast<int>(std::ceil(turn(x.lower) - 1e-9)); k <= turn(x.upper) + 1e-9; ++k) {
    if (static_cast<unsigned>(k) % 4 == 1) range.upper = 1;
    if (static_cast<unsigned>(k) % 4 == 3) range.lower = -1;
  }
  return intersect(range, unit);
}

// erf(a + d) = erf(a) + erf'(a) · ∫ exp(-2at - t²) dt from 0 to d, with a from a table and
// |d| <= 1/32. The integrand's Taylor terms follow Hermite's recurrence, and their magnitudes sum
// to under 1.5. By Cramér's bound on Hermite polynomials, ten of them leave under 1e-17 |d|. The
// integral's share is below 0.06 and off by under 2e-14 of itself, and the entry and the last sum
// add 4e-16. Beyond the table, erf is within 3e-17 of 1.
Interval erf_at(double x) {
  constexpr int per_unit = 16;
  constexpr int last = 6;
  constexpr int terms = 10;
  struct Entry {
    double value;
    double slope;
  };
  static const auto table = [] {
    std::array<Entry, per_unit * last + 1> entries{};
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const double a = static_cast<double>(i) / per_unit;
      entries[i] = {rounded(mpfr_erf, a, MPFR_RNDN),
                    2 * std::numbers::inv_sqrtpi * exp_at(-a * a).middle()};
    }
    return entries;
  }();
  if (x == 0) return {};
  if (x < 0) return -erf_at(-x);
  if (!(x < last)) return {1 - unit_roundoff, 1};
  const int entry = (static_cast<int>(2 * per_unit * x) + 1) / 2;
  const double a = static_cast<double>(entry) / per_unit;
  const double d = x - a;
  double before = 0;
  double term = 1;
  double sum = 0;
  for (int n = 1; n <= terms; ++n) {
    const double inverse = 1.0 / n;
    sum += term * inverse;
    before = std::exchange(term, -2 * d * (a * term + d * before) * inverse);
  }
  const double error = std::clamp(1e-13 * x, std::numeric_limits<double>::min(), 2e-15);
  return intersect(Interval::ball(table[entry].value + table[entry].slope * d * sum, error),
                   {0, 1});
}

// softplus(x) = max(x, 0) + log(1 + y) for y = exp(-|x|), and log(1 + y) = 2 atanh(s) for
// s = y / (2 + y) <= 1/3. The terms of that series are positive and fall by 9 each, so 18 of them
// leave under 1e-18 of the sum, which is rounded by under 10 roundoffs of itself. The logarithm
// does not magnify the relative error of y, which is under 48 roundoffs.
Interval softplus_at(double x) {
  constexpr double farthest = 700;
  constexpr int terms = 18;
  constexpr double error = 64 * unit_roundoff;
  const double y = exp_at(-std::min(std::abs(x), farthest)).middle();
  const double s = y / (2 + y);
  double sum = 0;
  for (int k = 2 * terms - 1; k > 0; k -= 2) sum = sum * s * s + 1.0 / k;
  const double tail = 2 * s * sum;
  return Interval::point(std::max(x, 0.0)) +
         Interval{std::abs(x) > farthest ? 0 : tail * (1 - error), tail * (1 + error)};
}

}  // namespace

Interval exp(Interval x) {
  if (x.lower == x.upper) return exp_at(x.lower);
  return {exp_at(x.lower).lower, exp_at(x.upper).upper};
}

Interval log(Interval x) { return x.lower > 0 ? increasing(mpfr_log, x) : Interval::whole(); }
Interval sqrt(Interval x) { return x.lower >= 0 ? increasing(mpfr_sqrt, x) : Interval::whole(); }
Interval sin(Interval x) { return sine(x, 0); }
Interval cos(Interval x) { return sine(x, 1); }
Interval atan(Interval x) { return increasing(mpfr_atan, x); }
Interval sinh(Interval x) { return increasing(mpfr_sinh, x); }
Interval asinh(Interval x) { return increasing(mpfr_asinh, x); }
Interval acosh(Interval x) { return x.lower >= 1 ? increasing(mpfr_acosh, x) : Interval::whole(); }

// Poles are π apart, and between two of them tan rises. Over less than π with a pole inside, it
// ends below where it began, and by far more than rounding if the range is no wider than 3. A
// wider range is cut in two.
Interval tan(Interval x) {
  constexpr double widest = 3;
  if (!x.finite() || x.width() > 4) return Interval::whole();
  if (x.width() > widest) {
    const double middle = x.middle();
    if (middle == x.lower || middle == x.upper) return Interval::whole();
    return hull(tan({x.lower, middle}), tan({middle, x.upper}));
  }
  const Interval ends = increasing(mpfr_tan, x);
  return ends.empty() ? Interval::whole() : ends;
}

Interval asin(Interval x) {
  return x.magnitude() <= 1 ? increasing(mpfr_asin, x) : Interval::whole();
}

Interval acos(Interval x) {
  if (!(x.magnitude() <= 1)) return Interval::whole();
  return {rounded(mpfr_acos, x.upper, MPFR_RNDD), rounded(mpfr_acos, x.lower, MPFR_RNDU)};
}

Interval cosh(Interval x) {
  return increasing(mpfr_cosh, {std::max({x.lower, -x.upper, 0.0}), x.magnitude()});
}

Interval atanh(Interval x) {
  return x.magnitude() < 1 ? increasing(mpfr_atanh, x) : Interval::whole();
}

Interval erf(Interval x) {
  if (x.lower == x.upper) return erf_at(x.lower);
  return {erf_at(x.lower).lower, erf_at(x.upper).upper};
}

Interval softplus(Interval x) {
  if (x.lower == x.upper) return softplus_at(x.lower);
  return {softplus_at(x.lower).lower, softplus_at(x.upper).upper};
}

// tanh(a + d) = (tanh a + tanh d) / (1 + tanh a · tanh d), with a from a table and |d| <= 1/32.
// An entry is off by under 2e-14, the series for tanh d by under 1e-18, and the formula magnifies
// neither by more than 1.1. Beyond the table, tanh is within 1e-17 of 1.
double tanh_near(double x) {
  constexpr int per_unit = 16;
  constexpr int last = 20;
  static const auto table = [] {
    std::array<double, per_unit * last + 1> values{};
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double power = exp_at(-2.0 * static_cast<double>(i) / per_unit).middle();
      values[i] = (1 - power) / (1 + power);
    }
    return values;
  }();
  const double size = std::abs(x) < last ? std::abs(x) : last;
  const int entry = (static_cast<int>(2 * per_unit * size) + 1) / 2;
  const double d = size - static_cast<double>(entry) / per_unit;
  const double s = d * d;
  const double rest =
      d + d * s * ((-1.0 / 3 + s * (2.0 / 15)) + s * s * (-17.0 / 315 + s * (62.0 / 2835)));
  return std::copysign((table[entry] + rest) / (1 + table[entry] * rest), x);
}

}  // namespace provenn
