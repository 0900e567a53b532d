// The validated integrator, against closed forms and against Runge-Kutta in long doubles.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "base/parameters.hpp"
#include "dice.hpp"
#include "formats/system/system_reader.hpp"
#include "systems/flow/validated_flow.hpp"

namespace provenn::systems {
namespace {

using Point = std::vector<long double>;
/// The state at a time, from a start. Both have the held value last.
using Solution = std::function<Point(const Point&, long double)>;

struct Plant {
  std::string rates{};  // The `der` lines, of the states x0, x1 and so on, and the held state u.
  std::size_t size = 0;
  double period = 0;
  Solution solution{};
  long double accuracy = 1e-15;  // Of the solution.

  System read(Context& context) const {
    std::string text = fmt::format("version 2\nperiod {}\n", period);
    for (std::size_t i = 0; i < size; ++i) text += fmt::format("state x{} = 0\n", i);
    return read_system(text + "state u = 0\n" + rates, "plant.system", {}, context);
  }
};

// An expression, as text and as a function that shares nothing with the reader.
struct Term {
  std::string text;
  std::function<long double(const Point&)> value;
};

Term draw_term(Dice& dice, std::size_t size, int depth, bool has_kinks) {
  if (depth == 0) {
    const std::size_t i = dice.whole(0, size - 1);
    const double weight = static_cast<double>(dice.whole(1, 12)) / (dice.one_in(2) ? 8 : -8);
    return {fmt::format("({}*x{})", weight, i), [=](const Point& x) { return weight * x[i]; }};
  }
  using Real = long double;
  struct Shape {
    const char* text;
    Real (*value)(Real, Real);
  };
  static constexpr auto shapes = std::to_array<Shape>({
      {"({0} + {1})", [](Real a, Real b) { return a + b; }},
      {"({0}*{1})", [](Real a, Real b) { return a * b; }},
      {"({0}^2 - {1})", [](Real a, Real b) { return a * a - b; }},
      {"({0}/(2 + cos({1})))", [](Real a, Real b) { return a / (2 + std::cos(b)); }},
      {"(sin(2*{0})*{1})", [](Real a, Real b) { return std::sin(2 * a) * b; }},
      {"tanh({0} - {1})", [](Real a, Real b) { return std::tanh(a - b); }},
      {"sigmoid(3*{0}*{1})", [](Real a, Real b) { return 1 / (1 + std::exp(-3 * a * b)); }},
      {"(exp(-{0}^2) - {1})", [](Real a, Real b) { return std::exp(-a * a) - b; }},
      {"log(1 + {0}^2 + {1}^2)", [](Real a, Real b) { return std::log(1 + a * a + b * b); }},
      {"(sqrt(0.25 + {0}^2) + {1})", [](Real a, Real b) { return std::sqrt(0.25L + a * a) + b; }},
      {"atan(2*{0} + {1})", [](Real a, Real b) { return std::atan(2 * a + b); }},
      {"max({0}, {1})", [](Real a, Real b) { return std::max(a, b); }},
      {"({0}*abs({1}))", [](Real a, Real b) { return a * std::abs(b); }},
      {"(if {0} > 0 then {0}*{1} else -{0})", [](Real a, Real b) { return a > 0 ? a * b : -a; }},
  });
  const Shape shape = shapes[dice.whole(0, shapes.size() - (has_kinks ? 1 : 4))];
  const Term left = draw_term(dice, size, depth - 1, has_kinks);
  const Term right = draw_term(dice, size, dice.one_in(2) ? 0 : depth - 1, has_kinks);
  return {fmt::format(fmt::runtime(shape.text), left.text, right.text),
          [=](const Point& x) { return shape.value(left.value(x), right.value(x)); }};
}

Point runge_kutta(const std::vector<Term>& rates, Point x, long double time) {
  const int steps = 1 + static_cast<int>(1000 * time);
  const long double h = time / steps;
  const auto slope = [&](const Point& base, const Point& direction, long double reach) {
    Point at = base;
    for (std::size_t i = 0; i < rates.size(); ++i) at[i] += reach * direction[i];
    Point found;
    for (const Term& rate : rates) found.push_back(rate.value(at));
    return found;
  };
  for (int step = 0; step < steps; ++step) {
    const Point a = slope(x, x, 0);
    const Point b = slope(x, a, h / 2);
    const Point c = slope(x, b, h / 2);
    const Point d = slope(x, c, h);
    for (std::size_t i = 0; i < rates.size(); ++i)
      x[i] += h * (a[i] + 2 * (b[i] + c[i]) + d[i]) / 6;
  }
  return x;
}

Plant draw_plant(Dice& dice) {
  const bool has_kinks = dice.one_in(3);
  Plant plant{.size = dice.whole(1, 3),
              .period = dice.among({0.0625, 0.25, 0.5}),
              .accuracy = has_kinks ? 1e-5L : 1e-10L};
  std::vector<Term> rates;
  for (std::size_t i = 0; i < plant.size; ++i) {
    const Term term = draw_term(dice, plant.size, static_cast<int>(dice.whole(1, 2)), has_kinks);
    plant.rates += fmt::format("der x{0} = {1} + u*(1 - x{0})\n", i, term.text);
    rates.push_back({"", [=](const Point& x) { return term.value(x) + x.back() * (1 - x[i]); }});
  }
  plant.solution = [=](const Point& x, long double time) { return runge_kutta(rates, x, time); };
  return plant;
}

std::vector<Plant> closed_forms() {
  const auto sign = [](long double x) { return x < 0 ? -1 : 1; };
  return {
      {"der x0 = u - 3*x0", 1, 1,
       [](const Point& x, long double t) {
         return Point{x[1] / 3 + (x[0] - x[1] / 3) * std::exp(-3 * t)};
       }},
      {"der x0 = 300*(u - x0)", 1, 0.25,
       [](const Point& x, long double t) {
         return Point{x[1] + (x[0] - x[1]) * std::exp(-300 * t)};
       }},
      {"der x0 = x1\nder x1 = u - 4*x0", 2, 8,
       [](const Point& x, long double t) {
         const long double offset = x[0] - x[2] / 4;
         return Point{x[2] / 4 + offset * std::cos(2 * t) + x[1] / 2 * std::sin(2 * t),
                      x[1] * std::cos(2 * t) - 2 * offset * std::sin(2 * t)};
       }},
      {"der x0 = u*x0^2", 1, 0.5,
       [](const Point& x, long double t) { return Point{x[0] / (1 - x[1] * x[0] * t)}; }},
      // Friction stops a block, which then slides along the jump.
      {"der x0 = -sign(x0)\nder x1 = x0 + u", 2, 1,
       [=](const Point& x, long double t) {
         const long double moving = std::min(t, std::abs(x[0]));
         return Point{x[0] - sign(x[0]) * moving,
                      x[1] + x[2] * t + x[0] * moving - sign(x[0]) * moving * moving / 2};
       }},
      {"der x0 = u^2 + (if x0 < 0 then 1 else 3)", 1, 1,
       [](const Point& x, long double t) {
         const long double below = std::clamp(-x[0] / (1 + x[1] * x[1]), 0.0L, t);
         return Point{x[0] + x[1] * x[1] * t + below + 3 * (t - below)};
       }},
  };
}

// The moving slots and the held value, as forms in a few symbols that they share.
std::vector<AffineForm> draw_start(Dice& dice, std::size_t size) {
  const double width = dice.among({0.0, 1e-6, 0.01, 0.1});
  std::vector<AffineForm> rows(size + 1);
  for (AffineForm& row : rows) {
    row.constant = dice.decimal(-0.8, 0.8);
    double spread = 0;
    for (std::size_t j = 0; j <= size; ++j)
      spread += std::abs(row.weights.emplace_back(dice.one_in(3) ? 0 : dice.real(-width, width)));
    row.range = Interval::ball(row.constant, spread * (1 + 1e-12));
  }
  return rows;
}

// A start, with the values of the symbols that give it.
struct Member {
  Member(Dice& dice, const std::vector<AffineForm>& rows) {
    for (std::size_t j = 0; j < rows.size(); ++j) symbols.push_back(2 * dice.share() - 1);
    for (const AffineForm& row : rows) start.push_back(at(row).first);
  }

  // The form's value at those symbols, and what the other symbols and the error may add.
  std::pair<long double, long double> at(const AffineForm& form) const {
    std::pair<long double, long double> found{form.constant, form.error};
    for (std::size_t j = 0; j < form.weights.size(); ++j) {
      if (j < symbols.size()) {
        found.first += form.weights[j] * symbols[j];
      } else {
        found.second += std::abs(form.weights[j]);
      }
    }
    return found;
  }

  bool allows(const AffineForm& form, long double value, long double accuracy) const {
    const auto [centre, radius] = at(form);
    return std::abs(value - centre) <= radius + accuracy && form.range.lower - accuracy <= value &&
           value <= form.range.upper + accuracy;
  }

  Point symbols;
  Point start;
};

// Counts the slots of a true solution that are outside the model, at an instant and in a piece of
// time around it. The symbols are the member's own, so a wrong dependence shows too.
int count_escapes(TaylorModel& model, double share, const Point& state, const Member& member,
                  long double accuracy) {
  AffineArithmetic& arithmetic = model.algebra.arithmetic;
  const AffineArithmetic::Mark before = arithmetic.mark();
  int escapes = 0;
  for (const Interval shares : {Interval::point(share), Interval{model.shares().lower, share},
                                Interval{share, model.shares().upper}, model.shares()}) {
    const TaylorModel::Numbers moving = model.at(shares);
    for (std::size_t i = 0; i < moving.size(); ++i)
      escapes += member.allows(arithmetic.form_of(moving[i]), state[i], accuracy) ? 0 : 1;
  }
  arithmetic.roll_back(before);
  return escapes;
}

// Returns why the solutions are lost, if they are.
std::string_view check_flowpipe(const Plant& plant, Dice& dice, Context& context) {
  SCOPED_TRACE(plant.rates);
  const System system = plant.read(context);
  const std::vector<AffineForm> rows = draw_start(dice, plant.size);
  // The held values are expressions of u.
  std::vector<AffineForm> inputs(rows.begin(), rows.end() - 1);
  AffineArithmetic held;
  held.reset({rows, rows.size()});
  for (const Id id :
       std::span(system.expressions[system.flow.solution].operands).subspan(plant.size)) {
    const auto u = static_cast<AffineArithmetic::Number>(plant.size);
    inputs.push_back(
        held.shared_form(system.expressions[id].op == Op::state ? u : held.product(u, u)));
  }

  std::vector<Member> members;
  std::vector<Point> states;
  while (members.size() < 4) states.push_back(members.emplace_back(dice, rows).start);
  double reached = 0;
  ValidatedFlow flow(system, context);
  flow.observe = [&](TaylorModel& model) {
    const double share = std::lerp(model.shares().lower, model.shares().upper, dice.share());
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Point moved =
          plant.solution(states[i], (share - static_cast<long double>(reached)) * plant.period);
      std::copy_n(moved.begin(), plant.size, states[i].begin());
      EXPECT_EQ(count_escapes(model, share, states[i], members[i], plant.accuracy), 0)
          << "a solution escapes at the share " << share;
    }
    reached = share;
  };
  flow.depart(inputs);
  const Zonotope& arrival = flow.arrival();
  if (!flow.loss().empty()) return flow.loss();
  for (const Member& member : members) {
    const Point end = plant.solution(member.start, plant.period);
    for (std::size_t i = 0; i < plant.size; ++i)
      EXPECT_TRUE(member.allows(arrival.rows[i], end[i], plant.accuracy)) << "a solution escapes";
  }
  return "";
}

TEST(Flow, EnclosesClosedFormsAtAllTimes) {
  for (const std::uint64_t seed : seeds(20)) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Parameters parameters = Parameters::drawn(seed);
    Context context({}, parameters);
    for (const Plant& plant : closed_forms())
      EXPECT_EQ(check_flowpipe(plant, dice, context), "") << plant.rates;
    if (HasFailure()) return;
  }
}

TEST(Flow, EnclosesRandomPlantsAtAllTimes) {
  std::size_t followed = 0;
  const auto rounds = seeds(200);
  for (const std::uint64_t seed : rounds) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Parameters parameters = Parameters::drawn(seed);
    Context context({}, parameters);
    followed += check_flowpipe(draw_plant(dice), dice, context).empty() ? 1 : 0;
    if (HasFailure()) return;
  }
  EXPECT_GT(10 * followed, 9 * rounds.size());
}

// This shows that the two tests above can fail.
TEST(Flow, SolutionsEscapeIfTheRemainderIsDropped) {
  Context context;
  const std::vector<Plant> plants = closed_forms();
  for (const Plant& plant : std::span(plants).first(4)) {
    SCOPED_TRACE(plant.rates);
    const System system = plant.read(context);
    Zonotope start{.symbols = plant.size + 1};
    for (std::size_t i = 0; i <= plant.size; ++i)
      start.rows.push_back({.constant = 0.75 - 0.125 * static_cast<double>(i)});
    for (AffineForm& row : start.rows) row.range = Interval::point(row.constant);
    Dice dice(0);
    const Member member(dice, start.rows);
    StepControl control(system, context);
    std::vector<Interval> box = start.box();
    for (Interval& range : box) range = range + Interval{-0.05, 0.05};
    Segment segment = *control.plan(box, 1);
    const Point end = plant.solution(member.start, segment.share * plant.period);
    TaylorModel model(system.flow);
    const auto escapes = [&] {
      model.reset(start);
      model.expand(segment, 0, control.branches());
      return count_escapes(model, segment.share, end, member, plant.accuracy);
    };
    EXPECT_EQ(escapes(), 0);
    for (Segment::Slot& slot : segment.slots) slot.remainder = {};
    EXPECT_GT(escapes(), 0);
  }
}

TEST(Flow, FollowsOneRunToTenDigits) {
  Context context;
  const Plant plant = closed_forms()[2];
  const System system = plant.read(context);
  ValidatedFlow flow(system, context);
  flow.depart(std::vector(3, AffineForm{.constant = 1, .range = {1, 1}}));
  for (const AffineForm& row : flow.arrival().rows) EXPECT_LT(row.range.width(), 1e-10);
}

// Rotation is what wraps a box worst: intervals would grow a millionfold here.
TEST(Flow, DoesNotWrap) {
  Context context;
  const Plant plant = closed_forms()[2];
  const System system = plant.read(context);
  ValidatedFlow flow(system, context);
  flow.depart({{.weights = {0.5}, .constant = 1, .range = {0.5, 1.5}},
               {.range = {0, 0}},
               {.range = {0, 0}}});
  EXPECT_LT(flow.arrival().rows[0].range.width(), 1.01 * std::abs(std::cos(16.0)));
}

}  // namespace
}  // namespace provenn::systems
