// Staircases against their meaning: the relaxations against exact values, and whole queries against
// Z3 and against planted counterexamples that lie exactly on jumps.
#include "model/staircases.hpp"

#include <gtest/gtest.h>
#include <mpfr.h>

#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "base/parameters.hpp"
#include "bounds/relaxation.hpp"
#include "dice.hpp"
#include "model/evaluate.hpp"
#include "model/expansion.hpp"
#include "model/lattice.hpp"
#include "search/decide.hpp"
#include "search/planted_witness.hpp"
#include "z3_oracle.hpp"

namespace provenn {
namespace {

using systems::Dice;
using systems::seeds;

constexpr std::uint64_t stair_rounds = 200;

const Function& any_staircase(Dice& dice) {
  return *dice.among({&functions::step, &functions::sign, &functions::floor, &functions::round,
                      &functions::trunc});
}

Rational eighths(Dice& dice, int most) {
  return Rational(static_cast<int>(dice.whole(0, 2 * static_cast<std::size_t>(most))) - most) / 8;
}

// A network of staircases, ReLUs and choices, with a point of its box at which about half of the
// staircases are exactly on a jump. Tenths are no doubles, so floating point misses those ties.
class RandomStairs {
 public:
  RandomStairs(std::uint64_t seed, std::size_t most_inputs, std::size_t most_width) : dice(seed) {
    const std::size_t inputs = dice.whole(1, most_inputs);
    Values layer = graph->add_inputs(inputs);
    std::vector<Formula> ends;
    for (const Value input : layer) {
      point.push_back(number());
      ends.push_back(Formula::of({{{input, -1}}, point.back() - abs(eighths(dice, 6))}));
      ends.push_back(Formula::of({{{input, 1}}, -point.back() - abs(eighths(dice, 6))}));
    }
    box = Formula::all(std::move(ends));
    if (dice.one_in(6)) layer = graph->add_function(any_staircase(dice), layer);
    for (std::size_t depth = dice.whole(1, 2); depth > 0; --depth) {
      const Values before = layer;
      layer = activate(layer, dice.whole(1, most_width));
      if (dice.one_in(2)) layer.push_back(before.front());
    }
    graph->outputs = affine(layer, 1);
  }

  Rational at_point(Value value) const {
    Context context;
    return evaluate(*graph, point, context)[value].value();
  }
  /// The output is at most its value at the point plus a margin, or less than that.
  Formula below(const Rational& margin, bool strict) const {
    const Value output = graph->outputs[0];
    return Formula::all({box, Formula::of({{{output, 1}}, -at_point(output) - margin, strict})});
  }

  Dice dice;
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  std::vector<Rational> point;
  Formula box;

 private:
  Rational number() { return eighths(dice, 12) * (dice.one_in(3) ? Rational(4, 5) : 1); }

  Values affine(const Values& operands, std::size_t rows) {
    std::vector<Rational> weights(rows * operands.size());
    std::ranges::generate(weights, [&] { return number(); });
    return graph->add_linear(std::make_shared<Coefficients>(std::move(weights)), operands);
  }

  Values stairs(const Function& staircase, const Values& sums) {
    std::vector<Rational> offsets;
    for (const Value sum : sums) {
      const Rational on_jump = staircase.staircase->next_jump(-1) - at_point(sum);
      offsets.push_back(dice.one_in(2) ? on_jump : number());
    }
    const Values shifts = graph->add_constants(Coefficients(std::move(offsets)));
    return graph->add_function(staircase, graph->add_binary(Operation::add, sums, shifts));
  }

  Values activate(const Values& layer, std::size_t width) {
    const Values sums = affine(layer, width);
    switch (dice.whole(0, 5)) {
      case 0:
        return graph->add_relu(sums);
      case 1:
        return graph->add_function(functions::step, graph->add_relu(sums));
      case 2: {
        const Values conditions = stairs(functions::step, sums);
        return graph->add_binary(Operation::multiply, conditions, affine(layer, width));
      }
      default:
        return stairs(any_staircase(dice), sums);
    }
  }
};

Options options_of_round(std::uint64_t seed) {
  Options options;
  options.timeout = 60;
  options.threads = 1;
  options.seed = seed;
  options.method = std::array{"auto", "neuron-split", "input-split"}[seed % 3];
  return options;
}

// Every second round is on tensors, and every fourth stays there.
Parameters parameters_of_round(std::uint64_t seed) {
  Parameters parameters = seed % 5 < 2 ? Parameters() : Parameters::drawn(seed);
  parameters.tensor_least_operator = seed % 2 == 0 ? 1e5 : 0;
  parameters.tensor_attack_from = parameters.tensor_bounds_from = 0;
  parameters.tensor_skeleton_weights = seed % 4 == 3 ? 0 : 1e8;
  return parameters;
}

TEST(Staircases, LinesHoldOnEveryStairAndInTheGapsOfACut) {
  const Rational hair(1, mpz_class(1) << 1200);  // Less than any double.
  for (const std::uint64_t seed : seeds(2000)) {
    Dice dice(seed);
    const Function& staircase = any_staircase(dice);
    const double start = eighths(dice, 40).get_d();
    Interval bounds{start, start + std::abs(eighths(dice, dice.among({2, 12, 80})).get_d())};
    const Interval whole = bounds;
    if (const auto cut = cut_at_jump(staircase, bounds, dice.real(-5, 5))) {
      ASSERT_LT(staircase.enclose(cut->below).upper, staircase.enclose(cut->above).lower);
      ASSERT_EQ(double_above(cut->below.upper), cut->above.lower);
      bounds = dice.among({whole, cut->below, cut->above});
    } else {
      ASSERT_TRUE(level_on(staircase, bounds)) << "seed " << seed;
    }
    const auto [lower, upper] = relax(staircase, bounds, dice.share());
    const double slope = dice.real(-3, 3);
    const double factor = dice.real(-3, 3);
    const double least = least_difference(staircase, factor, slope, bounds);
    Rational seen = 1000;
    for (Rational grid = whole.lower; grid <= whole.upper; grid += Rational(1, 8)) {
      for (const Rational& z : std::array<Rational, 3>{grid - hair, grid, grid + hair}) {
        const Rational y = staircase.staircase->exact(z).value();
        if (z < whole.lower || z > whole.upper || !staircase.enclose(bounds).contains(y.get_d()))
          continue;
        ASSERT_LE(lower.slope * z + lower.offset, y) << "seed " << seed;
        ASSERT_GE(upper.slope * z + upper.offset, y) << "seed " << seed;
        seen = std::min<Rational>(seen, factor * y - slope * z);
      }
    }
    ASSERT_LE(least, seen) << "seed " << seed;
    ASSERT_GT(least, seen - 1e-9) << "seed " << seed;
  }
}

// Each float32 number, and the midpoints to its neighbours with a hair to either side.
std::vector<Rational> around_float32s(float first, std::size_t count) {
  const Rational hair(1, mpz_class(1) << 1200);
  std::vector<Rational> points;
  for (float level = first; count > 0; --count) {
    const float next = std::nextafter(level, std::numeric_limits<float>::max());
    const Rational jump = (Rational(level) + next) / 2;
    points.insert(points.end(), {level, jump - hair, jump, jump + hair});
    level = next;
  }
  return points;
}

TEST(Staircases, Float32HasTheLevelsOfMpfrAndLiesBetweenItsLines) {
  const Function& nearest = functions::nearest_float32;
  for (const std::uint64_t seed : seeds(500)) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    // The spacing changes at a power of two, and the subnormal numbers lie about zero.
    float first = dice.among({0.0F, 0x1p-126F, 0.0196F, 1.0F, -1.0F, 0x1p100F, -0x1p127F});
    for (std::size_t back = dice.whole(0, 6); back > 0; --back)
      first = std::nextafter(first, std::numeric_limits<float>::lowest());
    const std::vector<Rational> points = around_float32s(first, dice.whole(1, 12));
    const Interval whole{round_down(points[dice.whole(0, 2)]), round_up(points.back())};
    Interval bounds = whole;
    if (const auto cut = cut_at_jump(nearest, whole, whole.middle()))
      bounds = dice.among({whole, cut->below, cut->above});
    const auto [lower, upper] = relax(nearest, bounds, dice.share());
    const double slope = dice.real(-3, 3);
    const double factor = slope * dice.among({1.0, 0.9, -2.0});
    const double least = least_difference(nearest, factor, slope, bounds);
    std::set<Rational> levels;
    for (const Rational& z : points) {
      const Rational y = nearest.staircase->exact(z).value();
      mpfr_t wide;
      mpfr_init2(wide, 2000);
      mpfr_set_q(wide, z.get_mpq_t(), MPFR_RNDN);
      const float expected = mpfr_get_flt(wide, MPFR_RNDN);
      mpfr_clear(wide);
      ASSERT_EQ(y, expected);
      if (z < whole.lower || !nearest.enclose(bounds).contains(expected)) continue;
      levels.insert(y);
      ASSERT_LE(lower.slope * z + lower.offset, y);
      ASSERT_GE(upper.slope * z + upper.offset, y);
      ASSERT_LE(least, factor * y - slope * z);
    }
    ASSERT_EQ(levels_climbed(nearest, bounds) + 1, levels.size());
    const double z = bounds.middle();
    const auto [below, above] = relax(nearest, bounds, 0.5);
    ASSERT_LE((above.slope - below.slope) * z + above.offset - below.offset,
              0x1p-21 * std::abs(z) + 0x1p-147);
  }
  EXPECT_EQ(nearest.enclose({1, 0x1p128}), Interval::whole());
  EXPECT_FALSE(nearest.staircase->exact(0x1p128 - 0x1p103));
}

TEST(Staircases, RoundingViaFloat32LiesBetweenItsLines) {
  const Function& rounding = functions::round_via_float32;
  for (const std::uint64_t seed : seeds(stair_rounds)) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    const double start = dice.among({-5.0, 124.0, -260.0, 0x1p22 - 5, -0x1p22 - 5});
    const Interval bounds{start + dice.real(0, 4), start + dice.real(4, 12)};
    const auto [lower, upper] = relax(rounding, bounds, dice.share());
    for (double half = start + 0.5; half < bounds.upper; ++half) {
      const float before = std::nextafter(static_cast<float>(half), -0x1p30F);
      for (const Rational& z : around_float32s(before, 2)) {
        if (z < bounds.lower || z > bounds.upper) continue;
        const Rational y = rounding.staircase->exact(z).value();
        const double jump = rounding.staircase->next_jump(round_down(z));
        ASSERT_LT(rounding.value(double_below(jump)), rounding.value(double_above(jump)));
        ASSERT_LE(rounding.value(double_below(jump)), y);
        ASSERT_TRUE(rounding.enclose(Interval::around(z)).contains(y.get_d()));
        ASSERT_LE(lower.slope * z + lower.offset, y);
        ASSERT_GE(upper.slope * z + upper.offset, y);
      }
    }
  }
}

TEST(Staircases, TiesAreSettledAtAPoint) {
  for (const std::uint64_t seed : seeds(stair_rounds)) {
    const RandomStairs net(seed, 4, 5);
    Context context;
    const auto ranges = enclose_at(*net.graph, net.point, context, [](auto) { return false; });
    const Interval output = ranges[net.graph->outputs[0]];
    const Rational exact = net.at_point(net.graph->outputs[0]);
    ASSERT_TRUE(output.lower <= exact && exact <= output.upper) << "seed " << seed;
    ASSERT_LT(output.width(), 1e-9) << "seed " << seed;
  }
}

TEST(Staircases, ASmoothMaximumEqualsItsOwnOperand) {
  Graph graph;
  const Values curves = graph.add_function(functions::tanh, graph.add_inputs(2));
  const Values greater = graph.add_binary(Operation::maximum, {curves[0]}, {curves[1]});
  const Values signs = graph.add_function(
      functions::sign, graph.add_binary(Operation::subtract, {greater[0], greater[0]}, curves));
  Context context;
  const std::array<Rational, 2> point{Rational(1, 3), Rational(1, 7)};
  const auto ranges = enclose_at(graph, point, context, [](auto) { return false; });
  EXPECT_EQ(ranges[signs[0]], Interval::point(0));
  EXPECT_EQ(ranges[signs[1]], Interval::point(1));
}

TEST(Staircases, ValuesLieOnTheirLattices) {
  std::size_t found = 0;
  for (const std::uint64_t seed : seeds(stair_rounds)) {
    const RandomStairs net(seed, 3, 3);
    Lattices lattices(*net.graph);
    for (Value value = 0; value < net.graph->value_count(); ++value) {
      const auto lattice = lattices.of(value);
      if (!lattice || lattice->spacing == 0) continue;
      const Rational steps = (net.at_point(value) - lattice->offset) / lattice->spacing;
      ASSERT_EQ(steps.get_den(), 1) << "seed " << seed;
      ++found;
    }
  }
  EXPECT_GT(found, seeds(stair_rounds).size() / 3);
}

TEST(Staircases, VerdictsAgreeWithZ3) {
  std::map<std::string, std::size_t> counts;
  for (const std::uint64_t seed : seeds(stair_rounds)) {
    RandomStairs net(seed, 3, 3);
    Oracle oracle(*net.graph);
    for (const Formula& formula :
         {net.below(0, true), net.below(-abs(eighths(net.dice, 16)), net.dice.one_in(2))}) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      const Parameters parameters = parameters_of_round(seed);
      Context context(options_of_round(seed), parameters);
      const Decision decision = decide({net.graph, formula}, context);
      ASSERT_EQ(decision.undecided, "");
      ASSERT_EQ(decision.witness.has_value(), oracle.satisfiable(formula)) << "wrong verdict";
      if (decision.witness) {
        ASSERT_TRUE(oracle.holds_at(formula, *net.graph, decision.witness->inputs));
      }
      ++counts[decision.holds() ? decision.method : "violated"];
    }
  }
  for (const char* outcome : {"violated", "bounds", "cells", "input-split", "neuron-split"})
    EXPECT_GE(counts[outcome], seeds(stair_rounds).size() / 100) << outcome;
}

// Asking for the very value at the point leaves attacks little to find, so the searches must keep
// the point.
TEST(Staircases, KeepAPlantedWitnessOnTheirJumps) {
  std::uint64_t nodes = 0;
  for (const std::uint64_t seed : seeds(stair_rounds)) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const RandomStairs net(seed, 6, 6);
    const Formula formula = Formula::all({net.below(0, false), negation(net.below(0, true))});
    const Parameters parameters = parameters_of_round(seed);
    Context context(options_of_round(seed), parameters);
    const PlantedWitness planted(*net.graph, net.point, context);
    try {
      ASSERT_FALSE(decide({net.graph, formula}, context,
                          {.work = 2e7, .any_witness = true, .planted = &planted})
                       .holds())
          << "wrong verdict";
    } catch (const LostWitness& lost) {
      FAIL() << "wrong verdict: " << lost.what();
    }
    nodes += context.progress().nodes;
  }
  EXPECT_GT(nodes, seeds(stair_rounds).size());
}

}  // namespace
}  // namespace provenn
