#include "model/staircases.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "model/float32.hpp"
#include "model/system/ball.hpp"

namespace provenn {
namespace {

using systems::floor_of;

// From here on doubles are too far apart to name the halves.
constexpr double dense_halves = 0x1p51;
// Below this, each half is a float32 number whose last bit is not set.
constexpr double even_float32_halves = 0x1p22;

std::optional<Rational> round_exactly(const Rational& x) {
  const Rational raised = x + Rational(1, 2);
  const Rational whole = floor_of(raised);
  const bool is_odd_tie = whole == raised && mpz_odd_p(whole.get_num_mpz_t()) != 0;
  return is_odd_tie ? whole - 1 : whole;
}

std::optional<Rational> round_exactly_via_float32(const Rational& x) {
  return round_exactly(abs(x) < even_float32_halves ? Rational(round_to_float32(x)) : x);
}

double value_of_step(double x) { return std::isnan(x) ? x : static_cast<double>(x > 0); }
double value_of_sign(double x) { return value_of_step(x) - value_of_step(-x); }
double value_of_floor(double x) { return std::floor(x); }
double value_of_round(double x) { return std::nearbyint(x); }
double value_of_trunc(double x) { return std::trunc(x); }
double value_of_guard(double x) { return x >= 0 ? 0 : std::numeric_limits<double>::quiet_NaN(); }
double value_of_float32(double x) {
  return std::abs(x) < float32_overflow ? static_cast<float>(x)
                                        : std::numeric_limits<double>::quiet_NaN();
}
double value_of_round_via_float32(double x) {
  return std::nearbyint(std::abs(x) < even_float32_halves ? value_of_float32(x) : x);
}

double jump_at_zero(double x) { return x <= 0 ? 0 : infinity; }
double next_half(double x) {
  if (std::abs(x) >= dense_halves) return x;
  const double half = std::floor(x) + 0.5;
  return half >= x ? half : half + 1;
}
double next_float32_midpoint(double x) {
  if (x <= -float32_overflow) return -float32_overflow;
  if (!(x < float32_overflow)) return x == float32_overflow ? x : infinity;
  const auto nearest = static_cast<float>(x);
  const auto midpoint_towards = [nearest](float far) {
    const double sum = static_cast<double>(nearest) + std::nextafter(nearest, far);
    return std::clamp(sum / 2, -float32_overflow, float32_overflow);
  };
  constexpr float far = std::numeric_limits<float>::infinity();
  return x == midpoint_towards(-far) ? x : midpoint_towards(far);
}

// All the numbers that round to a half go to its even neighbour.
double next_moved_half(double x) {
  if (std::abs(x) >= even_float32_halves) {
    const double half = next_half(x);
    if (std::abs(half) > even_float32_halves) return half;
  }
  const auto moved = [](double half) {
    if (half > even_float32_halves) return half;
    return std::nearbyint(half) < half ? next_float32_midpoint(half)
                                       : -next_float32_midpoint(-half);
  };
  const double half = std::max(std::floor(x), -even_float32_halves) + 0.5;
  return moved(half) >= x ? moved(half) : moved(half + 1);
}

// The place of a float32 among all of them, counted from zero.
double rank_of_float32(double level) {
  return std::copysign(std::bit_cast<std::uint32_t>(static_cast<float>(std::abs(level))), level);
}

template <double (*value)(double)>
Interval enclose_levels(Interval x) {
  const Interval levels{value(x.lower), value(x.upper)};
  return std::isnan(levels.lower) || std::isnan(levels.upper) ? Interval::whole() : levels;
}

template <double (*value)(double)>
Interval enclose_derivative(Interval x) {
  return value(x.lower) == value(x.upper) ? Interval{} : Interval::whole();
}

template <double (*value)(double)>
constexpr Function make_staircase(std::string_view name, double (*surrogate)(double),
                                  const Staircase& staircase) {
  return {.name = name,
          .value = value,
          .slope = surrogate,
          .next_inflection = [](double /*x*/) { return infinity; },
          .enclose = enclose_levels<value>,
          .enclose_slope = enclose_derivative<value>,
          .enclose_curvature = enclose_derivative<value>,
          .staircase = &staircase};
}

// Rounding passes a gradient straight through (Bengio et al. 2013). A single jump gets a bump with
// long tails, so that an argument far from it is still drawn there.
double straight_through(double /*x*/) { return 1; }
double bump(double x) { return 1 / (1 + x * x); }

constexpr Staircase stairs_of_step{
    [](const Rational& x) { return std::optional<Rational>(x > 0 ? 1 : 0); }, jump_at_zero};
constexpr Staircase stairs_of_sign{
    [](const Rational& x) { return std::optional<Rational>(sgn(x)); }, jump_at_zero};
constexpr Staircase stairs_of_floor{[](const Rational& x) { return std::optional(floor_of(x)); },
                                    [](double x) { return std::ceil(x); }};
constexpr Staircase stairs_of_round{round_exactly, next_half};
constexpr Staircase stairs_of_round_via_float32{round_exactly_via_float32, next_moved_half};
constexpr Staircase stairs_of_trunc{
    [](const Rational& x) { return std::optional<Rational>(sgn(x) * floor_of(abs(x))); },
    [](double x) { return std::ceil(x) == 0 ? 1 : std::ceil(x); }};
constexpr Staircase stairs_of_guard{
    [](const Rational& x) { return x >= 0 ? std::optional<Rational>(0) : std::nullopt; },
    jump_at_zero};
constexpr Staircase stairs_of_float32{[](const Rational& x) {
                                        const float level = round_to_float32(x);
                                        return std::isfinite(level) ? std::optional<Rational>(level)
                                                                    : std::nullopt;
                                      },
                                      next_float32_midpoint};

}  // namespace

namespace functions {
constinit const Function step = make_staircase<value_of_step>("step", bump, stairs_of_step);
constinit const Function sign = make_staircase<value_of_sign>("sign", bump, stairs_of_sign);
constinit const Function floor =
    make_staircase<value_of_floor>("floor", straight_through, stairs_of_floor);
constinit const Function round =
    make_staircase<value_of_round>("round", straight_through, stairs_of_round);
constinit const Function round_via_float32 = make_staircase<value_of_round_via_float32>(
    "round_via_float32", straight_through, stairs_of_round_via_float32);
constinit const Function trunc =
    make_staircase<value_of_trunc>("trunc", straight_through, stairs_of_trunc);
constinit const Function guard =
    make_staircase<value_of_guard>("guard", [](double /*x*/) { return 0.0; }, stairs_of_guard);
constinit const Function nearest_float32 =
    make_staircase<value_of_float32>("nearest_float32", straight_through, stairs_of_float32);
}  // namespace functions

std::optional<double> level_on(const Function& staircase, Interval range) {
  const Interval levels = staircase.enclose(range);
  if (!levels.finite() || levels.lower != levels.upper) return std::nullopt;
  return levels.lower;
}

double levels_climbed(const Function& staircase, Interval range) {
  const Interval levels = staircase.enclose(range);
  if (!levels.finite()) return infinity;
  return has_whole_levels(&staircase)
             ? levels.width()
             : rank_of_float32(levels.upper) - rank_of_float32(levels.lower);
}

bool has_staircase(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), is_staircase, &Node::function);
}

// A jump at an end of the range may separate nothing, so the next ones are candidates too.
std::optional<JumpCut> cut_at_jump(const Function& staircase, Interval range, double near) {
  const auto next_jump = staircase.staircase->next_jump;
  near = range.clamp(near);
  std::array jumps{next_jump(near), previous_jump(staircase, near), 0.0, 0.0};
  jumps[2] = next_jump(double_above(jumps[0]));
  jumps[3] = previous_jump(staircase, double_below(jumps[1]));
  if (near - jumps[1] < jumps[0] - near) std::swap(jumps[0], jumps[1]);
  for (const double jump : jumps) {
    if (!range.contains(jump) || std::abs(jump) >= farthest_jump) continue;
    for (const auto [last, first] :
         {Interval{double_below(jump), jump}, Interval{jump, double_above(jump)}}) {
      if (range.lower <= last && first <= range.upper &&
          staircase.value(last) < staircase.value(first))
        return JumpCut{jump, {range.lower, last}, {first, range.upper}};
    }
  }
  return std::nullopt;
}

double surrogate_slope(const Function& function, double x, double spread) {
  if (function.slope != bump || !(spread > 0)) return function.slope(x);
  return bump(x / spread) / spread;
}

}  // namespace provenn
