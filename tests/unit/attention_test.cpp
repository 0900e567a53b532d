// Products of matrices, softmax and layer normalisation, in every bound and in the search.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "attack/tensor_objective.hpp"
#include "bounds/condense.hpp"
#include "bounds/tensor/ellipsoid.hpp"
#include "bounds/tensor/methods.hpp"
#include "bounds/tensor/regrouping.hpp"
#include "certified_bound.hpp"
#include "image_setting.hpp"
#include "model/evaluate.hpp"
#include "search/decide.hpp"
#include "search/planted_witness.hpp"

namespace provenn {
namespace {

constexpr std::uint64_t attention_rounds = 60;
using Attention = RandomProblem::Attention;

bool overlap(Interval a, Interval b) { return !intersect(a, b).empty(); }

// The greatest product of two zonotopes is at a pair of their corners, and few have few of those.
TEST(Ellipsoid, BoundsEveryProductOfCornersAndBeatsIntervals) {
  constexpr std::size_t count = 7;
  std::size_t gains = 0;
  for (std::uint64_t seed = 0; seed < attention_rounds; ++seed) {
    std::mt19937_64 random(seed);
    const std::size_t dimension = 1 + seed % 12;
    const double scale = std::pow(10.0, static_cast<double>(seed % 5) * 20 - 60);
    std::vector ellipsoids(2, Ellipsoid(dimension));
    std::array<std::vector<std::vector<double>>, 2> corners;
    for (std::size_t side = 0; side < 2; ++side) {
      std::vector<double> generators(dimension * count);
      for (double& number : generators) number = scale * std::normal_distribution()(random);
      ellipsoids[side].add(generators.data(), count);
      ellipsoids[side].add_axis(0, scale);
      for (std::size_t signs = 0; signs < 2U << count; ++signs) {
        std::vector<double>& corner = corners[side].emplace_back(dimension);
        corner[0] = (signs >> count) == 0 ? scale : -scale;
        for (std::size_t i = 0; i < generators.size(); ++i)
          corner[i / count] += (signs >> i % count & 1U) == 0 ? generators[i] : -generators[i];
      }
    }
    double greatest = 0;
    for (const auto& a : corners[0]) {
      for (const auto& b : corners[1])
        greatest = std::max(greatest, std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
    }
    double by_intervals = 0;
    for (std::size_t k = 0; k < dimension; ++k) {
      const auto coordinate = [&](const std::vector<double>& corner) { return corner[k]; };
      by_intervals += std::ranges::max(corners[0], {}, coordinate)[k] *
                      std::ranges::max(corners[1], {}, coordinate)[k];
    }
    const double bound = greatest_product(ellipsoids[0], ellipsoids[1], infinity);
    EXPECT_GE(bound, greatest) << "seed " << seed;
    EXPECT_LE(bound, (dimension == 1 ? 1.0001 : 3) * greatest) << "seed " << seed;
    gains += bound < 0.7 * by_intervals ? 1 : 0;
  }
  EXPECT_GT(gains, attention_rounds / 3);
}

// The tangent as a product, as its transpose, as a GPU's entries and as scalar nodes is one map.
TEST(Attention, EveryFormOfATangentAgrees) {
  std::mt19937_64 random(1);
  const auto draw = [&](std::size_t count) {
    std::vector<double> numbers(count);
    for (double& number : numbers) number = std::normal_distribution()(random);
    return numbers;
  };
  for (const bool is_mean : {false, true}) {
    const tensor::MatrixProduct product{3, 5, 4, is_mean};
    const auto tangent = product.tangent(draw(12), draw(20));
    std::array<tensor::Batch<double>, 2> x;
    std::array<tensor::Batch<double>, 2> back;
    Graph graph;
    std::vector<Values> names;
    const std::vector<double> inputs = draw(32);
    std::vector<double> by_entries(15);
    for (std::size_t side = 0; side < 2; ++side) {
      const tensor::Layout layout = side == 0 ? product.left_layout() : product.right_layout();
      x[side].reset(layout, 1);
      back[side].reset(layout, 1);
      names.push_back(graph.add_inputs(layout.size()));
      for (std::size_t i = layout.size(); i-- > 0;)
        *x[side].touch_element(i) = inputs[names[side][i]];
      const auto entries = std::get<device::Sparse>(tangent->map_of(side));
      for (const auto [result, operand, weight] : entries)
        by_entries[result] += weight * *x[side].find_element(operand);
    }
    const Values results = tangent->lower(graph, names);
    const std::vector<double> values = evaluate(graph, std::span(inputs));
    tensor::Batch<double> y;
    y.reset(product.result_layout(), 1);
    tangent->apply(std::array{&std::as_const(x[0]), &std::as_const(x[1])}, y);
    double difference = 0;
    y.for_elements([&](std::size_t i, const double* lane) {
      EXPECT_NEAR(*lane, values[results[i]], 1e-12);
      EXPECT_NEAR(*lane, by_entries[i], 1e-5);
      difference += *lane * *lane;
    });
    EXPECT_GT(difference, 1);
    tangent->transpose(
        y, std::array{tensor::Target<double>{&back[0]}, tensor::Target<double>{&back[1]}});
    for (std::size_t side = 0; side < 2; ++side) {
      back[side].for_elements([&](std::size_t i, const double* lane) {
        difference -= *lane * *x[side].find_element(i);
      });
    }
    EXPECT_NEAR(difference, 0, 1e-10);
  }
}

void expect_product_enclosed(const TensorBounds& bounds, std::size_t node,
                             std::span<const Interval> changes) {
  const tensor::TensorNode& what = bounds.graph()[node];
  const std::size_t depth = what.product->depth;
  for (std::size_t i = 0; i < what.names.size(); ++i) {
    Interval sum;
    for (std::size_t k = 0; k < depth; ++k) {
      sum = sum + changes[what.left[i / what.product->columns * depth + k]] *
                      changes[what.right[i % what.product->columns * depth + k]];
    }
    const double bound = bounds[node].second_order[i];
    ASSERT_TRUE(overlap(sum, {-bound, bound})) << "node " << node;
  }
}

void expect_attention_enclosed(ImageSetting& setting, const TensorBounds& bounds) {
  const std::vector<Interval> centre = setting.values_at(setting.centre());
  std::vector<double> least = bound_atoms(bounds, setting.all_atoms);
  if (bounds.is_bounded()) {
    least[0] = std::max(least[0], certified_bound(*relax_tensors(bounds), setting.all_atoms, 10,
                                                  0.3F, setting.context));
  }
  for (int sample = 0; sample < 4; ++sample) {
    std::vector<Interval> changes = setting.values_at(setting.problem.point());
    for (const std::uint32_t atom : setting.all_atoms)
      ASSERT_LE(least[atom], setting.atom_at(atom, changes).upper);
    std::ranges::transform(changes, centre, changes.begin(), std::minus());
    for (std::size_t node = 1; node <= bounds.graph().last(); ++node) {
      const tensor::TensorNode& what = bounds.graph()[node];
      for (std::size_t i = 0; i < what.names.size(); ++i)
        ASSERT_TRUE(overlap(changes[what.names[i]], bounds[node].changes[i])) << "node " << node;
      if (what.product) expect_product_enclosed(bounds, node, changes);
    }
  }
}

TEST(Attention, EveryBoundOnTensorsEnclosesIt) {
  std::size_t bounded = 0;
  std::size_t means = 0;
  for (std::uint64_t seed = 0; seed < attention_rounds; ++seed) {
    SCOPED_TRACE(seed);
    ImageSetting setting(seed, seed % 4 != 0, Attention::with_softmax);
    setting.parameters.tensor_attention_work = seed % 5 == 0 ? 0 : 1e11;
    setting.parameters.tensor_zonotope_bytes = 1e9;
    TensorBounds bounds(*setting.query, setting.centre(), setting.context, 1 + seed % 2);
    if (!bounds.is_defined_at_centre()) continue;
    bounds.propagate({});
    mark_what_matters(bounds, setting.all_atoms);
    const std::size_t carried = tighten_forwards(bounds, measure_reach(bounds));
    expect_attention_enclosed(setting, bounds);
    tighten_backwards(bounds, seed % 2 == 0 ? carried : 0);
    expect_attention_enclosed(setting, bounds);
    bounded += bounds.is_bounded() ? 1 : 0;
    means += std::ranges::count_if(bounds.graph().nodes(), [](const tensor::TensorNode& node) {
      return node.product && node.product->is_mean;
    });
  }
  EXPECT_GT(bounded, attention_rounds * 9 / 10);
  EXPECT_GE(means, bounded);
}

void tighten_fully(TensorBounds& bounds, std::span<const std::uint32_t> atoms) {
  bounds.propagate({});
  mark_what_matters(bounds, atoms);
  tighten_forwards(bounds, measure_reach(bounds));
  tighten_backwards(bounds);
}

void expect_same_atoms(ImageSetting& setting, const TensorQuery& query,
                       std::span<const double> least) {
  for (int sample = 0; sample < 3; ++sample) {
    const std::vector<Interval> values =
        enclose_at(query.scalars, setting.problem.point(), setting.context,
                   [](std::span<const Interval>) { return false; });
    for (const std::uint32_t atom : setting.all_atoms) {
      Interval sum = Interval::around(query.atoms[atom].constant);
      for (const Term& term : query.atoms[atom].terms)
        sum = sum + Interval::around(term.coefficient) * values[term.value];
      const Interval plain = setting.atom_at(atom, values);
      ASSERT_TRUE(overlap(sum, plain));
      ASSERT_LE(sum.width(), 1e-9 * (1 + plain.magnitude()) + 2 * plain.width());
      ASSERT_LE(least[atom], plain.upper);
    }
  }
}

TEST(Regrouping, KeepsTheValuesOfAtomsAndMostlyTightensThem) {
  std::size_t gains = 0;
  std::size_t losses = 0;
  for (std::uint64_t seed = 0; seed < attention_rounds; ++seed) {
    SCOPED_TRACE(seed);
    ImageSetting setting(seed, seed % 4 != 0, Attention::with_softmax);
    setting.parameters.tensor_attention_work = 1e11;
    setting.parameters.tensor_zonotope_bytes = 1e9;
    TensorBounds plain(*setting.query, setting.centre(), setting.context, 1);
    if (!plain.is_defined_at_centre()) continue;
    tighten_fully(plain, setting.all_atoms);
    if (!plain.is_bounded()) continue;
    const std::array<std::size_t, 5> squared{0, 0, 3, 20, 10000};
    const Regrouping regrouping(plain, setting.all_atoms, squared[seed % 5]);
    TensorBounds bounds(regrouping.query(), setting.centre(), setting.context, 1);
    ASSERT_TRUE(bounds.is_defined_at_centre());
    tighten_fully(bounds, setting.all_atoms);
    ASSERT_TRUE(bounds.is_bounded());
    std::vector<double> least = bound_atoms(bounds, setting.all_atoms);
    const double before = bound_atoms(plain, setting.all_atoms)[0];
    const double cost = cost_of_products(plain, 0);
    gains += least[0] > before + 0.1 * cost ? 1 : 0;
    losses += least[0] < before - 0.1 * cost ? 1 : 0;
    least[0] = std::max(least[0], certified_bound(*relax_tensors(bounds), setting.all_atoms, 10,
                                                  0.3F, setting.context));
    expect_same_atoms(setting, regrouping.query(), least);
  }
  EXPECT_GT(gains, attention_rounds / 3);
  EXPECT_LT(losses, gains / 2);
}

// With u and v the means of 64 inputs each, u · v + u + v is at least -1, and its tangent and
// remainder give only -3. No plane does better than -2, so the proof has to split the product.
TEST(Regrouping, LetsTheSearchSplitAProductOfManyInputs) {
  constexpr std::size_t width = 64;
  const auto graph = std::make_shared<Graph>();
  const auto mean = std::make_shared<Coefficients>(std::vector(width, 1.0 / width));
  const std::array inputs{graph->add_inputs(width), graph->add_inputs(width)};
  const Values u = graph->add_linear(mean, inputs[0]);
  const Values v = graph->add_linear(mean, inputs[1]);
  graph->outputs = graph->add_matrix_product(u, v, 1);
  for (const int percent : {-120, -98}) {
    std::vector parts{
        Formula::of({{{u[0], 1}, {v[0], 1}, {graph->outputs[0], 1}}, Rational(-percent) / 100})};
    for (const Value input : graph->inputs()) {
      for (const int sign : {1, -1}) parts.push_back(Formula::of({{{input, sign}}, -1}));
    }
    const Parameters parameters;
    Context context({}, parameters);
    const Decision decision = decide({graph, Formula::all(parts)}, context, {});
    EXPECT_EQ(decision.holds(), percent < -100) << decision.undecided;
    EXPECT_EQ(decision.witness.has_value(), percent > -100);
  }
}

TEST(Attention, ItsSkeletonAndItsIntervalsEncloseIt) {
  std::size_t bounded = 0;
  for (std::uint64_t seed = 0; seed < attention_rounds / 2; ++seed) {
    SCOPED_TRACE(seed);
    ImageSetting setting(seed, true, Attention::with_softmax);
    const auto condensed =
        condense(setting.graph, setting.box, setting.free, setting.goal->atoms(), setting.context);
    if (!condensed) continue;
    ++bounded;
    const std::vector<Interval> ranges = evaluate(setting.graph, setting.box);
    const double least = certified_bound(*relax_skeleton(condensed->skeleton), setting.all_atoms,
                                         10, 0.3F, setting.context);
    for (int sample = 0; sample < 4; ++sample) {
      const std::vector<Interval> values = setting.values_at(setting.problem.point());
      ASSERT_LE(least, setting.atom_at(0, values).upper);
      for (std::size_t value = 0; value < values.size(); ++value) {
        ASSERT_TRUE(overlap(values[value], condensed->ranges[value])) << "value " << value;
        ASSERT_TRUE(overlap(values[value], ranges[value])) << "value " << value;
      }
    }
  }
  EXPECT_GT(bounded, attention_rounds / 3);
}

TEST(Attention, HasTheValueAndTheGradientOfTheScalarGraph) {
  std::size_t right = 0;
  for (std::uint64_t seed = 0; seed < attention_rounds; ++seed) {
    ImageSetting setting(seed, true, Attention::with_softmax);
    std::vector<double> inputs;
    for (const Interval range : setting.box) inputs.push_back(range.middle());
    const auto atom = [&] {
      const std::vector<double> values = evaluate(setting.graph, std::span<const double>(inputs));
      std::vector<Interval> points(values.size());
      std::ranges::transform(values, points.begin(), Interval::point);
      return setting.atom_at(0, points).middle();
    };
    Goal::Open open(setting.open.size());
    open[0] = open[1] = 1;
    const std::array<std::uint32_t, 1> atoms{0};
    TensorObjective objective(*setting.goal, *setting.query, setting.context);
    objective.aim(open, atoms);
    std::vector<double> point;
    point.reserve(setting.free.size());
    for (const std::size_t input : setting.free) point.push_back(inputs[input]);
    const double value = atom();
    const bool is_near =
        std::abs(objective.evaluate(point, 1)[0] - value) <= 1e-2 * (1 + std::abs(value));
    const double slope = objective.differentiate(std::vector<std::uint64_t>(1))[0];
    inputs[setting.free[0]] += 1e-7;
    right += is_near && std::abs((atom() - value) / 1e-7 - slope) <= 2e-2 * (0.1 + std::abs(slope))
                 ? 1
                 : 0;
  }
  EXPECT_GE(right, attention_rounds - 3);  // A step may cross a kink.
}

// The atom is met exactly at the planted point, so no step of the search may lose it.
TEST(Attention, TheSearchKeepsAPlantedCounterexample) {
  for (std::uint64_t seed = 0; seed < attention_rounds; ++seed) {
    SCOPED_TRACE(seed);
    ImageSetting setting(seed, true, Attention::without_softmax);
    if (std::ranges::any_of(setting.graph.nodes(), &Node::function)) continue;  // Not rational.
    std::vector<Rational> point;
    std::optional<Rational> least;
    const Value output = setting.graph.outputs.front();
    for (int sample = 0; sample < 8; ++sample) {
      std::vector<Rational> next = setting.problem.point();
      const auto value = evaluate(setting.graph, next, setting.context)[output];
      if (least && *least <= value) continue;
      least = value;
      point = std::move(next);
    }
    const PlantedWitness planted(setting.graph, point, setting.context);
    const Formula goal =
        Formula::all({setting.problem.box(), Formula::of({{{output, 1}}, -least.value()})});
    EXPECT_FALSE(
        decide({setting.problem.graph, goal}, setting.context, {.work = 1e7, .planted = &planted})
            .holds());
  }
}

}  // namespace
}  // namespace provenn
