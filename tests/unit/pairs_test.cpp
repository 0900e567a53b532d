// Two runs, two networks and derivatives: each transformation and bound against its meaning.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "bounds/condense.hpp"
#include "bounds/incremental_bounds.hpp"
#include "dice.hpp"
#include "model/derivative.hpp"
#include "model/evaluate.hpp"
#include "model/mean_value.hpp"
#include "model/pairing.hpp"
#include "model/special_functions.hpp"
#include "model/staircases.hpp"
#include "provenn/error.hpp"
#include "random_problem.hpp"
#include "search/decide.hpp"
#include "search/planted_witness.hpp"

namespace provenn {
namespace {

using systems::Dice;
using systems::seeds;
using Point = std::vector<double>;

Point values_at(const Graph& graph, const Point& point) {
  return evaluate(graph, std::span<const double>(point));
}

Point draw_in(const Box& box, Dice& dice) {
  Point point;
  for (const Interval range : box) point.push_back(range.lower + dice.share() * range.width());
  return point;
}

// The two modes agree with central differences, unless a kink lies between those.
void expect_derivatives(Graph graph, const Point& point, double& compared) {
  const Values inputs = graph.inputs();
  const Value output = graph.outputs.back();
  const Values gradient = add_gradient(graph, output, inputs);
  const Value one = graph.add_constants(Coefficients(std::vector{1.0}))[0];
  for (std::size_t i = 0; i < std::min<std::size_t>(inputs.size(), 3); ++i) {
    const Value tangent = add_tangents(graph, {output}, {{inputs[i], one}})[0];
    const auto moved = [&](double step) {
      Point there = point;
      there[i] += step;
      return values_at(graph, there)[output];
    };
    const double ahead = (moved(1e-6) - moved(0)) / 1e-6;
    const double behind = (moved(0) - moved(-1e-6)) / 1e-6;
    const double tolerance = 1e-4 * (1 + std::abs(ahead) + std::abs(moved(0)));
    if (!(std::abs(ahead - behind) < tolerance)) continue;
    const Point values = values_at(graph, point);
    EXPECT_NEAR(values[gradient[i]], (ahead + behind) / 2, tolerance);
    EXPECT_NEAR(values[tangent], (ahead + behind) / 2, tolerance);
    ++compared;
  }
}

TEST(Derivatives, OfEachFunctionAreItsSlope) {
  namespace f = functions;
  for (const Function* function : {&f::acos,       &f::acosh,
                                   &f::asin,       &f::asinh,
                                   &f::atan,       &f::atanh,
                                   &f::cos,        &f::cosh,
                                   &f::erf,        &f::erf_unit,
                                   &f::exp,        &f::gelu,
                                   &f::gelu_tanh,  &f::gelu_tanh_float32,
                                   &f::log,        &f::mish,
                                   &f::reciprocal, &f::sigmoid,
                                   &f::silu,       &f::sin,
                                   &f::sinh,       &f::softplus,
                                   &f::sqrt,       &f::square,
                                   &f::tan,        &f::tanh}) {
    Graph graph;
    const Values input = graph.add_inputs(1);
    const Value slope = add_gradient(graph, graph.add_function(*function, input)[0], input)[0];
    for (const double x : {-2.3, -0.4, 0.7, 1.9}) {
      if (std::isnan(function->value(x))) continue;
      EXPECT_NEAR(values_at(graph, {x})[slope], function->slope(x), 1e-12) << function->name;
    }
  }
}

TEST(Derivatives, OfRandomNetworksMatchDifferences) {
  double compared = 0;
  for (const std::uint64_t seed : seeds(200)) {
    SCOPED_TRACE(seed);
    const RandomProblem problem(seed, {.smooth = seed % 2 == 0,
                                       .floats_only = true,
                                       .most_side = seed % 5 == 0 ? 3 : 0,
                                       .attention = RandomProblem::Attention(seed % 7 % 4)});
    Dice dice(seed);
    Point point;
    for (const Rational& lower : problem.lower) point.push_back(lower.get_d() + dice.real(0, 0.1));
    if (!has_staircase(*problem.graph)) expect_derivatives(*problem.graph, point, compared);
  }
  EXPECT_GT(compared, 0);
}

TEST(Derivatives, AreRefusedOnlyByInputsThatJump) {
  Graph graph;
  const Values inputs = graph.add_inputs(2);
  const Value sum = graph.add_binary(Operation::add, {inputs[0]},
                                     graph.add_function(functions::floor, {inputs[1]}))[0];
  EXPECT_THROW(add_gradient(graph, sum, inputs), InputError);
  const Value slope = add_gradient(graph, sum, {inputs[0]})[0];
  EXPECT_EQ(values_at(graph, {0.5, 0.5})[slope], 1);
}

TEST(Twins, PlanesHoldTheDifferenceAllOverTheirRange) {
  for (const std::uint64_t seed : seeds(600)) {
    Dice dice(seed);
    const Function* function =
        std::array{(const Function*){}, &functions::tanh, &functions::gelu}[seed % 3];
    const auto f = [&](double z) { return function ? function->value(z) : std::max(z, 0.0); };
    const double scale = std::pow(10, dice.real(-6, 0.5));
    const double least = scale * dice.real(-1, 1);
    const TwinRange range = TwinRange{{-dice.real(0, 2), dice.real(0, 2)},
                                      {-dice.real(0, 2), dice.real(0, 2)},
                                      {least, least + scale * dice.share()}}
                                .narrowed();
    if (range.empty()) continue;
    const auto [lower, upper] = relax_twins(function, range, range.centre());
    for (int sample = 0; sample < 100; ++sample) {
      const Point drawn = draw_in({range.first, range.difference}, dice);
      const double z = sample % 3 == 0 ? scale * dice.real(-2, 2) : drawn[0];
      const double other = z + drawn[1];
      if (!range.first.contains(z) || !range.second.contains(other)) continue;
      ASSERT_LE(lower.at(z, other), f(other) - f(z) + 1e-14) << seed;
      ASSERT_GE(upper.at(z, other), f(other) - f(z) - 1e-14) << seed;
    }
  }
}

// A dense network, which can be run twice or beside a copy with slightly other weights.
struct TwoRuns {
  TwoRuns(std::uint64_t seed, const Function* function, std::size_t most_width)
      : dice(seed), inputs(dice.whole(1, 3)), moved(dice.whole(0, inputs)) {
    const Values all = graph->add_inputs(inputs + moved);
    Values first(all.begin(), all.end() - static_cast<std::ptrdiff_t>(moved));
    Values second = first;
    std::iota(second.begin(), second.begin() + static_cast<std::ptrdiff_t>(moved), inputs);
    std::vector<std::size_t> widths(dice.whole(1, 3));
    for (std::size_t& width : widths) width = dice.whole(2, most_width);
    widths.push_back(1);
    const auto run = [&](Values layer, double noise) {
      Dice weights(seed + 1);
      for (const std::size_t width : widths) {
        Point matrix(width * layer.size());
        Point biases(width);
        for (double& weight : matrix) weight = weights.real(-1, 1) + noise * dice.real(-1, 1);
        for (double& bias : biases) bias = weights.real(-0.5, 0.5);
        const Values sums = graph->add_linear(std::make_shared<Coefficients>(matrix), layer);
        layer = graph->add_binary(Operation::add, sums, graph->add_constants(Coefficients(biases)));
        if (width > 1)
          layer = function ? graph->add_function(*function, layer) : graph->add_relu(layer);
      }
      return layer[0];
    };
    before = run(first, 0);
    after = run(second, moved == 0 ? 0.02 : 0);
    box.assign(all.size(), {-1, 1});
  }

  Formula in_box() const {
    std::vector<Formula> ends;
    for (const Value input : graph->inputs()) {
      for (const int side : {-1, 1}) ends.push_back(Formula::of({{{input, side}}, -1}));
    }
    return Formula::all(std::move(ends));
  }

  Dice dice;
  std::size_t inputs;
  std::size_t moved;  // The first so many inputs have others for the second run, after all of them.
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  Value before = 0;
  Value after = 0;
  Box box;
};

// Halves the box around a point again and again. Every bound on the way must hold at that point.
void expect_sound_dive(const Graph& graph, const Atom& atom, Box box, Dice& dice,
                       std::size_t& used) {
  Context context(Options{});
  std::vector<std::size_t> free(box.size());
  std::iota(free.begin(), free.end(), 0);
  Skeleton skeleton = condense(graph, box, free, {&atom, 1}, context).value().skeleton;
  Point point(box.size());
  for (double& x : point) x = dice.real(-1, 1);
  if (dice.one_in(2)) point.back() = std::clamp(point.front() + dice.real(-0.01, 0.01), -1.0, 1.0);
  const Point values = values_at(graph, point);
  double sum = 0;
  for (const auto& [value, coefficient] : atom.terms) sum += coefficient.get_d() * values[value];
  IncrementalBounds incremental;
  Crown crown;
  for (int level = 0; level < 30; ++level) {
    used += skeleton.twins().size() + skeleton.gated_units().size();
    const Row row = skeleton.atom(0);
    crown.enclose(skeleton, {&row, 1});
    ASSERT_TRUE((crown.enclosure(0) + Interval{-1e-12, 1e-12}).contains(sum)) << level;
    const std::size_t cut = dice.whole(0, box.size() - 1);
    (point[cut] < box[cut].middle() ? box[cut].upper : box[cut].lower) = box[cut].middle();
    Skeleton child;
    ASSERT_TRUE(incremental.narrow(skeleton, box, std::array{0U}, child, context));
    skeleton = child;
  }
}

TEST(Twins, BoundsOnADifferenceHoldOnEveryBox) {
  std::size_t twins = 0;
  for (const std::uint64_t seed : seeds(150)) {
    SCOPED_TRACE(seed);
    TwoRuns runs(seed, seed % 3 == 0 ? &functions::tanh : nullptr, 8);
    Context context(Options{});
    const PairedGraph paired = pair_runs(*runs.graph, 0, context).value();
    const Point point = draw_in(runs.box, runs.dice);
    const Point own = values_at(*runs.graph, point);
    const Point moved = values_at(*paired.graph, point);
    for (Value value = 0; value < own.size(); ++value)
      ASSERT_EQ(own[value], moved[paired.places[value]]);
    const Atom change{{{paired.places[runs.before], -1}, {paired.places[runs.after], 1}}, 0};
    expect_sound_dive(*paired.graph, change, runs.box, runs.dice, twins);
  }
  EXPECT_GT(twins, 0);
}

TEST(Derivatives, BoundsOnASlopeHoldOnEveryBox) {
  std::size_t gated = 0;
  for (const std::uint64_t seed : seeds(150)) {
    SCOPED_TRACE(seed);
    TwoRuns runs(seed, nullptr, 8);
    Graph& graph = *runs.graph;
    // A maximum of two moving values has both a step and 1 less that step for factors.
    const Value output = graph.add_binary(Operation::maximum, {runs.before}, {runs.after})[0];
    const Value one = graph.add_constants(Coefficients(std::vector{1.0}))[0];
    const Value slope = seed % 2 == 0 ? add_gradient(graph, output, {0})[0]
                                      : add_tangents(graph, {output}, {{0, one}})[0];
    expect_sound_dive(graph, {{{slope, 1}}, 0}, runs.box, runs.dice, gated);
  }
  EXPECT_GT(gated, 0);
}

// Each claim is just broken by a known pair, which every bound, split and reduction must keep.
TEST(Pairs, KeepAPlantedPair) {
  std::uint64_t slope_queries = 0;
  for (const std::uint64_t seed : seeds(150)) {
    SCOPED_TRACE(seed);
    TwoRuns runs(seed, nullptr, 6);
    Context context(
        {.threads = 1, .method = std::array{"auto", "neuron-split", "input-split"}[seed % 3]});
    Query query{.graph = runs.graph, .violation = {}, .must_be_defined = true};
    const bool is_whole = seed % 5 == 0;
    if (is_whole) query.is_integer.assign(runs.box.size(), true);
    const Rational slope = runs.moved > 0 ? runs.dice.whole(0, 1) * runs.dice.real(0, 0.5) : 0;
    LinearSum drop = minus(LinearSum::of(runs.after), LinearSum::of(runs.before));
    std::vector<Formula> parts{runs.in_box()};
    for (Value i = 0; i < runs.moved; ++i) {
      const LinearSum move = minus(LinearSum::of(runs.inputs + i), LinearSum::of(i));
      parts.push_back(Formula::at_most_zero(plus({}, -1, move)));
      drop.add(slope, move);
    }

    std::vector<Rational> worst;
    Rational least = 1e9;
    for (int sample = 0; sample < 30; ++sample) {
      Point point = draw_in(runs.box, runs.dice);
      for (double& x : point) x = is_whole ? std::round(x) : x;
      for (std::size_t i = 0; i < runs.moved; ++i) {
        if (point[i] > point[runs.inputs + i]) std::swap(point[i], point[runs.inputs + i]);
      }
      const std::vector<Rational> exact(point.begin(), point.end());
      const auto values = evaluate(*runs.graph, std::span(exact), context);
      Rational sum;
      for (const auto& [value, coefficient] : drop.terms)
        sum += coefficient * values[value].value();
      if (sum < least) worst = exact;
      least = std::min(least, sum);
    }
    drop.constant = seed % 4 == 0 && least < 0 ? Rational() : Rational(-least - 1e-6);
    parts.push_back(Formula::at_most_zero(drop, true));
    query.violation = Formula::all(std::move(parts));

    const PlantedWitness planted(*runs.graph, worst, context);
    EXPECT_FALSE(decide(query, context, {.work = 3e7, .planted = &planted}).holds());
    if (const auto slopes = reduce_to_slopes(query, context)) {
      ++slope_queries;
      EXPECT_FALSE(decide(slopes->query, context, {.work = 3e7, .any_witness = true}).holds());
    }
  }
  EXPECT_GT(slope_queries, 0);
}

}  // namespace
}  // namespace provenn
