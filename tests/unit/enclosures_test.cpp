// The lines, planes and containers that reachability rests on, against what they must enclose.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "dice.hpp"
#include "exact/elementary.hpp"
#include "membership.hpp"
#include "systems/domains/container.hpp"
#include "systems/domains/linearisation.hpp"

namespace provenn::systems {
namespace {

// A function's value, with enough bits to tell it from its value at 0 however small the argument
// is.
class Precise {
 public:
  Precise(const Function& function, double x) : x_(x) {
    mpfr_init2(value_, 192 + (x == 0 ? 0 : std::max(-std::ilogb(x), 0)));
    mpfr_set_d(value_, x, MPFR_RNDN);
    const auto apply = [&](const Function& wanted, auto operation) {
      if (&function == &wanted) operation(value_, value_, MPFR_RNDN);
    };
    apply(functions::cos, mpfr_cos);
    apply(functions::exp, mpfr_exp);
    apply(functions::log, mpfr_log);
    apply(functions::sin, mpfr_sin);
    apply(functions::sqrt, mpfr_sqrt);
    apply(functions::square, mpfr_sqr);
    apply(functions::tanh, mpfr_tanh);
    if (&function == &functions::sigmoid) {
      mpfr_neg(value_, value_, MPFR_RNDN);
      mpfr_exp(value_, value_, MPFR_RNDN);
      mpfr_add_ui(value_, value_, 1, MPFR_RNDN);
    }
    if (&function == &functions::sigmoid || &function == &functions::reciprocal) {
      mpfr_ui_div(value_, 1, value_, MPFR_RNDN);
    }
  }
  Precise(const Precise&) = delete;
  Precise& operator=(const Precise&) = delete;
  ~Precise() { mpfr_clear(value_); }

  void subtract_line(double slope, double offset = 0) {
    const Rational line = Rational(slope) * x_ + offset;
    mpfr_sub_q(value_, value_, line.get_mpq_t(), MPFR_RNDN);
  }
  // Only the whole line holds what is undefined.
  bool lies_in(Interval range) const {
    if (mpfr_nan_p(value_) != 0) return range == Interval::whole();
    return !std::isnan(range.lower) && !std::isnan(range.upper) &&
           mpfr_cmp_d(value_, range.lower) >= 0 && mpfr_cmp_d(value_, range.upper) <= 0;
  }

 private:
  double x_;
  mpfr_t value_;
};

// Ordinary, saturated, tiny or huge.
double draw_size(Dice& dice) {
  const double exponent = dice.among({dice.real(-3, 1), dice.real(-1, 1), dice.real(1, 3),
                                      dice.real(-17, -3), dice.real(-324, 120)});
  return std::pow(10.0, exponent);
}

Interval draw_range(Dice& dice) {
  const double end = dice.one_in(10) ? 0 : draw_size(dice);
  const double width = dice.one_in(3) ? end * std::pow(10.0, dice.real(-17, 0.5)) : draw_size(dice);
  const Interval range = dice.one_in(2) ? Interval{end, end + width} : Interval{-end, width - end};
  return dice.one_in(2) ? range : -range;
}

void check_line(const Function& function, Interval bounds, const std::vector<double>& points) {
  const auto [slope, gap, range] = linearise(function, bounds);
  for (const double x : points) {
    const auto place = [&] {
      return fmt::format("{}({}) on {} .. {}", function.name, x, bounds.lower, bounds.upper);
    };
    Precise value(function, x);
    ASSERT_TRUE(value.lies_in(range)) << place();
    value.subtract_line(slope);
    ASSERT_TRUE(value.lies_in(gap)) << place();
  }
}

// What a line leaves over is extreme at an end, or where the function has the line's slope.
std::vector<double> critical_points(const Function& function, Interval bounds) {
  constexpr int pieces = 6;
  const double slope = linearise(function, bounds).slope;
  const auto is_steeper = [&](double x) { return function.slope(x) > slope; };
  std::vector<double> points{bounds.lower, bounds.upper, bounds.clamp(0), bounds.middle()};
  const auto knot = [&](int i) { return bounds.clamp(bounds.lower + bounds.width() * i / pieces); };
  for (int i = 0; i < pieces; ++i) {
    Interval piece{knot(i), knot(i + 1)};
    if (is_steeper(piece.lower) == is_steeper(piece.upper)) continue;
    for (int round = 0; round < 40; ++round) {
      const double middle = piece.middle();
      (is_steeper(middle) == is_steeper(piece.lower) ? piece.lower : piece.upper) = middle;
    }
    points.push_back(piece.lower);
  }
  return points;
}

TEST(Linearisation, EnclosesItsFunction) {
  for (const std::uint64_t seed : seeds(1500)) {
    Dice dice(seed);
    for (const Function* function :
         {&functions::tanh, &functions::sigmoid, &functions::sin, &functions::cos, &functions::exp,
          &functions::log, &functions::sqrt, &functions::square, &functions::reciprocal}) {
      const Interval bounds = draw_range(dice);
      ASSERT_NO_FATAL_FAILURE(check_line(*function, bounds, critical_points(*function, bounds)))
          << "seed " << seed;
    }
  }
}

TEST(Linearisation, KeepsTheSignOfTheLeastNumbers) {
  constexpr double least = std::numeric_limits<double>::denorm_min();
  for (const Function* function : {&functions::tanh, &functions::sigmoid}) {
    check_line(*function, {-least, 1}, {-least});
    check_line(*function, {-1, least}, {least});
  }
  EXPECT_EQ(linearise(functions::tanh, {0, 1}).range.lower, 0);
  EXPECT_EQ(linearise(functions::sigmoid, {0, 1}).range.lower, 0.5);
}

long double value_of(const Gate::Factor& factor, long double x) {
  if (factor.function == nullptr) return x;
  return factor.function == &functions::tanh ? std::tanh(x) : 1 / (1 + std::exp(-x));
}

TEST(Linearisation, AParabolaEnclosesItsFunction) {
  for (const std::uint64_t seed : seeds(3000)) {
    Dice dice(seed);
    const Function* function = dice.among({&functions::tanh, &functions::sigmoid});
    const Interval bounds = Interval::ball(dice.real(-1, 1) * dice.among({0.1, 2.0, 30.0}),
                                           std::pow(10, dice.real(-6, 1)));
    const auto [middle, slope, bend, gap] = fit_parabola(*function, bounds);
    ASSERT_LT(gap.width(), 0.17 * std::pow(bounds.radius(), 3) + 1e-12) << "seed " << seed;
    for (int i = 0; i <= 24; ++i) {
      const long double x = bounds.clamp(bounds.lower + i * bounds.width() / 24);
      const long double rest =
          value_of({function}, x) - (slope + bend * (x - middle)) * (x - middle);
      ASSERT_TRUE(gap.lower <= rest && rest <= gap.upper) << "seed " << seed;
    }
  }
}

// The octagon is the least that holds a few points, so that its corners are tried.
TEST(Linearisation, EnclosesAGateOnItsOctagon) {
  for (const std::uint64_t seed : seeds(3000)) {
    Dice dice(seed);
    const auto draw_factor = [&] {
      Gate::Factor factor{
          dice.among<const Function*>({nullptr, &functions::tanh, &functions::sigmoid})};
      while (factor.bounds.width() <= 1e-9 * factor.bounds.magnitude() + 1e-50 ||
             factor.bounds.magnitude() >= 1e50) {
        factor.bounds = draw_range(dice);
      }
      return factor;
    };
    Gate gate{draw_factor(), draw_factor(), no_numbers, no_numbers};
    std::vector<std::pair<double, double>> points(dice.among<std::size_t>({1, 3, 200}));
    const double slant = dice.among({-1.0, 0.0, 0.9, 1.0});
    for (auto& [s, t] : points) {
      s = dice.one_in(4) ? 2 * dice.share() - 1 : dice.real(-1, 1);
      t = slant * s + (1 - std::abs(slant)) * (2 * dice.share() - 1);
      gate.sum = hull(gate.sum, Interval::point(s + t));
      gate.difference = hull(gate.difference, Interval::point(s - t));
    }
    const auto [plane, squares] = dice.one_in(2) ? fit_quadric(gate) : Quadric{linearise(gate)};
    ASSERT_TRUE(plane.gap.finite()) << "seed " << seed;
    const auto place = [](Interval bounds, double scaled) -> long double {
      return bounds.clamp(bounds.middle() + scaled * bounds.width() / 2);
    };
    for (const auto& [s, t] : points) {
      const long double u = place(gate.left.bounds, s);
      const long double v = place(gate.right.bounds, t);
      long double rest = value_of(gate.left, u) * value_of(gate.right, v) - plane.left_slope * u -
                         plane.right_slope * v;
      for (const auto& [factor, left, right, offset] : squares) {
        rest -= factor * std::pow(left * u + right * v + offset, 2);
      }
      ASSERT_TRUE(plane.gap.lower <= rest && rest <= plane.gap.upper) << "seed " << seed;
    }
  }
}

TEST(TanhNear, IsWithinItsError) {
  std::vector<double> points{0, std::numeric_limits<double>::max()};
  for (int i = 1; i <= 21 * 32; ++i) {
    points.insert(points.end(), {i / 32.0, std::nextafter(i / 32.0, 0.0)});
  }
  for (const std::uint64_t seed : seeds(5000)) {
    Dice dice(seed);
    points.insert(points.end(), {draw_size(dice), dice.real(0, 21)});
  }
  for (const double x : points) {
    Precise value(functions::tanh, x);
    value.subtract_line(0, tanh_near(x));
    ASSERT_TRUE(value.lies_in({-tanh_error, tanh_error})) << x;
    ASSERT_EQ(tanh_near(-x), -tanh_near(x));
  }
  EXPECT_NEAR(tanh_near(infinity), 1, tanh_error);
}

AbstractState draw_state(Dice& dice) {
  const std::size_t size = dice.whole(1, 5);
  AbstractState state{AbstractState::Pattern(size), {.symbols = dice.whole(1, 14)}};
  for (std::size_t i = 0; i < size; ++i) {
    const double scale = dice.among({1e-4, 1.0, 1.0, 300.0});
    AffineForm& row = state.bounds.rows.emplace_back(AffineForm{.constant = dice.real(-2, 2)});
    for (std::size_t j = 0; j < state.bounds.symbols; ++j) {
      row.weights.push_back(dice.one_in(4) ? 0 : dice.real(-scale, scale));
    }
  }
  state.bounds.tighten();
  return state;
}

// A set of about the same shape. Its ranges are cut to the container's, so that they decide
// nothing.
AbstractState disturbed(AbstractState state, const Container& container, Dice& dice) {
  const double factor = dice.real(0.3, 1.3);
  const double size = dice.among({0.0, 0.01, 0.1, 0.4});
  for (std::size_t i = 0; i < state.fixed.size(); ++i) {
    AffineForm& row = state.bounds.rows[i];
    const double most = size * row.range.width() / static_cast<double>(state.bounds.symbols + 2);
    for (double& weight : row.weights) weight = factor * weight + dice.real(-most, most);
    row.constant += dice.real(-most, most);
    row.error = dice.one_in(3) ? dice.real(0, most) : 0;
    row.range = container.state().bounds.rows[i].range;
  }
  return state;
}

std::vector<long double> draw_vertex(const Zonotope& set, Dice& dice) {
  Vector direction;
  direction.reserve(set.rows.size());
  for (const AffineForm& row : set.rows) direction.push_back(dice.real(-1, 1) / row.range.width());
  Vector signs = set.along(direction).weights;
  for (double& sign : signs) sign = std::copysign(1.0, sign);
  std::vector<long double> vertex(set.rows.size());
  for (std::size_t i = 0; i < set.rows.size(); ++i) {
    vertex[i] = set.rows[i].at(signs) + std::copysign(set.rows[i].error, direction[i]);
  }
  return vertex;
}

TEST(Container, HoldsTheVerticesOfWhatItCovers) {
  std::size_t covered = 0;
  std::size_t protruding = 0;
  const auto rounds = seeds(1500);
  for (const std::uint64_t seed : rounds) {
    Dice dice(seed);
    const AbstractState state = draw_state(dice);
    const std::optional<Container> container = Container::around(state, dice.real(1, 1.6));
    if (!container) FAIL() << "seed " << seed;
    const AbstractState other = disturbed(state, *container, dice);
    bool protrudes = false;
    for (int count = 0; count < 24 && !protrudes; ++count) {
      protrudes =
          membership(draw_vertex(other.bounds, dice), container->state()) == Membership::outside;
    }
    double work = 0;
    const bool covers = container->covers(other, work);
    ASSERT_FALSE(covers && protrudes) << "seed " << seed;
    covered += covers ? 1 : 0;
    protruding += protrudes ? 1 : 0;
  }
  EXPECT_GE(covered, rounds.size() / 50 * 10);
  EXPECT_GE(protruding, rounds.size() / 50 * 5);
}

TEST(Container, CoversOnlyItsOwnConstants) {
  const auto state_with = [](double mode) {
    const std::vector<Interval> box{{-1, 1}, Interval::point(mode)};
    return AbstractState{{std::nullopt, Rational(mode)}, Zonotope::of(box)};
  };
  const std::optional<Container> container = Container::around(state_with(1), 1.5);
  if (!container) FAIL();
  double work = 0;
  EXPECT_TRUE(container->covers(state_with(1), work));
  EXPECT_FALSE(container->covers(state_with(2), work));
}

}  // namespace
}  // namespace provenn::systems
