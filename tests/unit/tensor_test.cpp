// The tensor engine against the scalar graph, which is evaluated by code that it does not share.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "attack/tensor_objective.hpp"
#include "base/parameters.hpp"
#include "bounds/tensor/methods.hpp"
#include "certified_bound.hpp"
#include "image_setting.hpp"
#include "model/evaluate.hpp"
#include "model/expansion.hpp"
#include "random_problem.hpp"
#include "tensor/pass.hpp"

namespace provenn {
namespace {

constexpr std::uint64_t rounds = 150;

bool meet(Interval a, Interval b) { return !intersect(a, b).empty(); }

std::vector<double> nearest(const std::vector<Rational>& numbers) {
  std::vector<double> doubles(numbers.size());
  std::ranges::transform(numbers, doubles.begin(), round_nearest);
  return doubles;
}

TEST(TensorGraph, LowersToTheFunctionThatItWasMadeFrom) {
  std::size_t layers = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    ImageSetting setting(seed, true);
    const tensor::TensorGraph tensors(setting.graph, setting.graph.outputs, setting.context);
    const Graph lowered = tensors.scalarise();
    const std::vector<double> point = nearest(setting.problem.point());
    const auto expected = evaluate(setting.graph, std::span(point));
    const auto found = evaluate(lowered, std::span(point));
    for (std::size_t i = 0; i < lowered.outputs.size(); ++i) {
      const double value = expected[setting.graph.outputs[i]];
      EXPECT_NEAR(found[lowered.outputs[i]], value, 1e-9 * (1 + std::abs(value)))
          << "seed " << seed;
    }
    layers += setting.graph.layers().size();
  }
  EXPECT_GT(layers, rounds);
}

template <typename Number>
void fill_randomly(tensor::Batch<Number>& batch, std::mt19937_64& random) {
  for (std::size_t element = 0; element < batch.layout().size(); ++element) {
    if (random() % 3 == 0) continue;
    Number* lanes = batch.touch_element(element);
    for (std::size_t lane = 0; lane < batch.lanes(); ++lane)
      lanes[lane] = std::uniform_real_distribution<Number>(-1, 1)(random);
  }
}

std::vector<double> lane_of(const tensor::Batch<double>& batch, std::size_t lane) {
  std::vector<double> numbers(batch.layout().size());
  batch.for_elements(
      [&](std::size_t element, const double* lanes) { numbers[element] = lanes[lane]; });
  return numbers;
}

double dot_of(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Each linear operator against its own lowering in rationals, with few lanes and with many.
TEST(TensorOperators, KeepWithinTheirRoundingAndNormAndTranspose) {
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    SCOPED_TRACE(seed);
    ImageSetting setting(seed, true);
    const tensor::TensorGraph& graph = setting.query->graph;
    std::mt19937_64 random(seed);
    const std::size_t lanes = std::array{1, 2, 3, 8, 16, 24}[seed % 6];
    const std::size_t lane = random() % lanes;
    for (std::size_t node = 1; node <= graph.last(); ++node) {
      const tensor::TensorNode& what = graph[node];
      if (!what.linear) continue;
      tensor::Pass<double> forward(graph);
      tensor::Pass<double> sizes(graph);
      tensor::Pass<double> backward(graph);
      for (auto* pass : {&forward, &sizes, &backward}) pass->start(lanes);
      for (const std::size_t operand : what.operands) fill_randomly(forward[operand], random);

      Graph lowered;
      std::vector<Values> names;
      std::vector<Rational> inputs;
      std::vector<double> norms;
      for (const std::size_t operand : what.operands) {
        const std::vector<double> x = lane_of(forward[operand], lane);
        names.push_back(lowered.add_inputs(x.size()));
        inputs.insert(inputs.end(), x.begin(), x.end());
        norms.push_back(std::sqrt(dot_of(x, x)));
        for (std::size_t i = 0; i < x.size(); ++i)
          sizes[operand].touch_element(i)[lane] = std::abs(x[i]);
      }
      const Values results = what.linear->lower(lowered, names);
      const auto at_point = evaluate(lowered, inputs, setting.context);
      const auto at_zero = evaluate(lowered, std::vector<Rational>(inputs.size()), setting.context);
      forward.apply(node, *what.linear);
      sizes.apply_magnitudes(node, *what.linear);
      const std::vector<double> y = lane_of(forward[node], lane);
      const std::vector<double> size = lane_of(sizes[node], lane);
      for (std::size_t i = 0; i < y.size(); ++i) {
        const Rational exact = *at_point[results[i]] - *at_zero[results[i]];
        ASSERT_LE(abs(exact - y[i]), what.linear->rounding() * size[i]) << "node " << node;
        ASSERT_LE(std::abs(y[i]), size[i] * (1 + 1e-12));
      }
      EXPECT_LE(std::sqrt(dot_of(y, y)),
                what.linear->norm(norms, true, setting.context) * (1 + 1e-9));

      fill_randomly(backward[node], random);
      const double one_way = dot_of(lane_of(backward[node], lane), y);
      backward.transpose(node, *what.linear, [](std::size_t /*operand*/) { return nullptr; });
      double other_way = 0;
      std::vector<std::uint32_t> operands = what.operands;
      operands.erase(std::unique(operands.begin(), operands.end()), operands.end());
      for (const std::size_t operand : operands)
        other_way += dot_of(lane_of(backward[operand], lane), lane_of(forward[operand], lane));
      EXPECT_NEAR(one_way, other_way, 1e-10 * (1 + std::abs(one_way))) << "node " << node;
    }
  }
}

// Power iteration finds the worst direction, which random operands do not.
TEST(TensorOperators, SpectralNormIsTrueAndTight) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    const int side = 14;
    const std::size_t channels = 1 + seed % 4;
    tensor::Windows windows{side * side, {3, 3}};
    for (int pixel = 0; pixel < side * side; ++pixel) {
      for (int tap = 0; tap < 9; ++tap) {
        const int row = pixel / side + tap / 3 - 1;
        const int column = pixel % side + tap % 3 - 1;
        windows.pixels.push_back(
            std::min(row, column) < 0 || std::max(row, column) >= side ? -1 : row * side + column);
      }
    }
    std::vector<double> weights(3 * channels * 9);
    for (double& weight : weights) weight = std::normal_distribution()(random);
    const auto linear =
        tensor::convolution({std::make_shared<Coefficients>(weights)}, channels, windows);
    tensor::Batch<double> x;
    tensor::Batch<double> y;
    x.reset(linear->operand_layout(), 1);
    fill_randomly(x, random);
    double gain = 0;
    for (int step = 0; step < 200; ++step) {
      const double length = std::sqrt(dot_of(lane_of(x, 0), lane_of(x, 0)));
      for (double& number : x.numbers()) number /= length;
      y.reset(linear->result_layout(), 1);
      linear->apply(std::array{&std::as_const(x)}, y);
      gain = std::sqrt(dot_of(lane_of(y, 0), lane_of(y, 0)));
      x.reset(linear->operand_layout(), 1);
      linear->transpose(y, std::array{tensor::Target<double>{&x}});
    }
    Context context;
    const double bound = linear->norm(std::array{1.0}, true, context);
    EXPECT_LE(gain, bound) << "seed " << seed;
    EXPECT_LE(bound, 1.15 * gain) << "seed " << seed;
  }
}

TEST(TensorObjective, HasTheDistanceAndTheGradientOfTheScalarGraph) {
  std::size_t right_slopes = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    ImageSetting setting(seed, true);
    const auto distance_at = [&](const std::vector<double>& inputs) {
      const auto values = evaluate(setting.graph, std::span(inputs));
      const Atom& atom = setting.goal->atoms().front();
      double sum = round_nearest(atom.constant);
      for (const Term& term : atom.terms)
        sum += round_nearest(term.coefficient) * values[term.value];
      return sum;
    };
    Goal::Open open(setting.open.size());
    open[0] = open[1] = 1;
    const std::array<std::uint32_t, 1> atoms{0};
    TensorObjective objective(*setting.goal, *setting.query, setting.context);
    objective.aim(open, atoms);
    const std::size_t lanes = seed % 2 == 0 ? 1 : 8;
    std::mt19937_64 random(seed);
    std::vector<double> inputs = nearest(setting.problem.lower);
    std::vector<double> points(setting.free.size() * lanes);
    for (std::size_t j = 0; j < setting.free.size(); ++j) {
      inputs[setting.free[j]] = points[j * lanes + lanes - 1] =
          std::uniform_real_distribution<float>(-1, 1)(random);
    }
    const double distance = distance_at(inputs);
    EXPECT_NEAR(objective.evaluate(points, lanes).back(), distance, 2e-3 * (1 + std::abs(distance)))
        << "seed " << seed;
    const double slope = objective.differentiate(std::vector<std::uint64_t>(lanes))[lanes - 1];
    inputs[setting.free[0]] += 1e-7;
    right_slopes +=
        std::abs((distance_at(inputs) - distance) / 1e-7 - slope) <= 1e-2 * (0.1 + std::abs(slope))
            ? 1
            : 0;
  }
  EXPECT_GE(right_slopes, rounds - 3);  // A step may cross a kink.
}

void expect_enclosed(ImageSetting& setting, const TensorBounds& bounds, const char* method) {
  const tensor::TensorGraph& graph = bounds.graph();
  const std::vector<Interval> centre = setting.values_at(setting.centre());
  const std::vector<double> least = bound_atoms(bounds, setting.all_atoms);
  for (int sample = 0; sample < 6; ++sample) {
    const std::vector<Interval> values = setting.values_at(setting.problem.point());
    for (std::size_t node = 1; node <= graph.last(); ++node) {
      for (std::size_t i = 0; i < graph[node].names.size(); ++i) {
        const Value name = graph[node].names[i];
        const Value left = graph[node].left[i];
        ASSERT_TRUE(meet(values[name] - centre[name], bounds[node].changes[i]))
            << method << ", node " << node;
        ASSERT_TRUE(meet(values[left], bounds.operand(node, 0, i).range()))
            << method << ", node " << node;
        if (graph[node].right.empty() || !graph[node].nonlinear->neuron()) continue;
        ASSERT_TRUE(
            meet(values[left] - values[graph[node].right[i]], bounds.argument(node, i).range()))
            << method;
      }
    }
    for (const std::uint32_t atom : setting.all_atoms) {
      ASSERT_TRUE(meet(setting.atom_at(atom, values), bounds.atom_range(atom))) << method;
      ASSERT_LE(least[atom], setting.atom_at(atom, values).upper) << method;
    }
  }
}

TEST(TensorBounds, EveryMethodEnclosesTheNetworkAndGains) {
  std::array<std::size_t, 3> gains{};
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    SCOPED_TRACE(seed);
    for (std::size_t method = 0; method < 3; ++method) {
      ImageSetting setting(seed);
      setting.parameters.tensor_forward_advantage = seed % 4 == 0 ? 1 : 1e9;
      setting.parameters.tensor_zonotope_bytes = 1e9;
      setting.parameters.spectral_norm_work = 1e9;
      TensorBounds bounds(*setting.query, setting.centre(), setting.context, 1 + seed % 2);
      if (!bounds.is_defined_at_centre()) continue;
      const auto width = [&] {
        double sum = 0;
        for (const Interval change : bounds[bounds.graph().last()].changes) sum += change.width();
        return sum;
      };
      bounds.propagate({});
      const double before = width();
      if (method == 0) {
        expect_enclosed(setting, bounds, "intervals");
        tighten_by_norms(bounds);
      } else {
        mark_what_matters(bounds,
                          std::span(setting.all_atoms).first(1 + seed % setting.all_atoms.size()));
        if (method == 1) tighten_forwards(bounds, measure_reach(bounds));
        if (method == 2) tighten_backwards(bounds);
      }
      expect_enclosed(setting, bounds,
                      std::array{"norms", "zonotope", "back-substitution"}[method]);
      gains[method] += width() < 0.99 * before ? 1 : 0;
    }
  }
  EXPECT_GT(std::min(gains[1], gains[2]), rounds / 8);  // Norms gain only at depth.
}

TEST(TensorBounds, BackSubstitutionEnclosesAttentionAndNarrowsItsFactors) {
  std::size_t gains = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    SCOPED_TRACE(seed);
    ImageSetting setting(seed, seed % 2 == 0, RandomProblem::Attention::by_elements);
    TensorBounds bounds(*setting.query, setting.centre(), setting.context, 1 + seed % 2);
    if (!bounds.is_defined_at_centre()) continue;
    const auto nodes = bounds.graph().nodes();
    const auto product = std::ranges::find_if(nodes, [](const tensor::TensorNode& node) {
      return node.nonlinear && !node.nonlinear->neuron();
    });
    const auto width = [&] { return bounds.operand(product - nodes.begin(), 0, 0).change.width(); };
    // With no atom marked, no neuron gets tighter bounds, so a gain is that of the factors' own.
    bounds.propagate({});
    const double before = width();
    tighten_backwards(bounds);
    gains += width() < 0.99 * before ? 1 : 0;
    expect_enclosed(setting, bounds, "factors alone");
    mark_what_matters(bounds, setting.all_atoms);
    tighten_backwards(bounds);
    expect_enclosed(setting, bounds, "factors and neurons");
  }
  EXPECT_GT(gains, rounds / 8);
}

TEST(TensorBounds, AZonotopeThatOutgrowsItsMemoryLeavesTrueBounds) {
  std::size_t cut_short = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    SCOPED_TRACE(seed);
    const auto width_within = [&](double bytes) {
      ImageSetting setting(seed);
      setting.parameters.tensor_forward_advantage = 1e9;
      setting.parameters.tensor_zonotope_bytes = bytes;
      TensorBounds bounds(*setting.query, setting.centre(), setting.context, 1 + seed % 2);
      if (!bounds.is_defined_at_centre()) return 0.0;
      bounds.propagate({});
      mark_what_matters(bounds, setting.all_atoms);
      if (tighten_forwards(bounds, measure_reach(bounds)) == 0) return 0.0;
      expect_enclosed(setting, bounds, "zonotope");
      double sum = 0;
      for (const Interval change : bounds[bounds.graph().last()].changes) sum += change.width();
      return sum;
    };
    cut_short +=
        width_within(std::ldexp(1e3, static_cast<int>(seed % 6))) > width_within(1e9) ? 1 : 0;
  }
  EXPECT_GT(cut_short, rounds / 20);
}

// The rows of the skeleton hold at sampled points. Optimising slopes gives the same certified bound
// on it as on the tensors, and no point is below that bound.
TEST(TensorBounds, AgreeWithTheirSkeleton) {
  std::size_t compared = 0;
  std::size_t equal = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    SCOPED_TRACE(seed);
    ImageSetting setting(seed);
    TensorBounds bounds(*setting.query, setting.centre(), setting.context, 1 + seed % 2);
    if (!bounds.is_defined_at_centre()) continue;
    mark_what_matters(bounds, setting.all_atoms);
    tighten_backwards(bounds);
    if (!bounds.is_bounded()) continue;
    const std::optional<Skeleton> skeleton = make_skeleton(bounds, setting.all_atoms);
    if (!skeleton) continue;

    std::vector<double> certified;
    for (const auto& network : {relax_tensors(bounds), relax_skeleton(*skeleton)}) {
      certified.push_back(certified_bound(*network, setting.all_atoms, 10, 0.3F, setting.context));
    }
    ++compared;
    equal +=
        std::abs(certified[0] - certified[1]) <= 1e-2 * (1e-3 + std::abs(certified[1])) ? 1 : 0;

    for (int sample = 0; sample < 6; ++sample) {
      const std::vector<Interval> values = setting.values_at(setting.problem.point());
      ASSERT_LE(std::ranges::max(certified), setting.atom_at(0, values).upper);
      Box variables;
      for (const std::size_t input : setting.free)
        variables.push_back(values[setting.graph.inputs()[input]]);
      const auto value_of = [&](const Row& row) {
        Interval sum = Interval::ball(row.constant, row.error);
        for (std::size_t j = 0; j < row.columns.size(); ++j)
          sum = sum + Interval::point(row.weights[j]) * variables[row.columns[j]];
        return sum;
      };
      for (std::size_t unit = 0; unit < skeleton->units().size(); ++unit) {
        const tensor::TensorNode& node = bounds.graph()[bounds.sites()[unit].node];
        const std::size_t i = bounds.sites()[unit].element;
        const Interval argument =
            values[node.left[i]] - (node.right.empty() ? Interval{} : values[node.right[i]]);
        ASSERT_TRUE(meet(argument, value_of(skeleton->row(unit))));
        const Function* function = skeleton->units()[unit].function;
        variables.push_back(function == nullptr ? max(argument, Interval{})
                                                : function->enclose(argument));
      }
      for (const std::uint32_t atom : setting.all_atoms)
        ASSERT_TRUE(meet(setting.atom_at(atom, values), value_of(skeleton->atom(atom))));
    }
  }
  EXPECT_GT(compared, rounds * 3 / 4);
  EXPECT_GT(equal, compared * 9 / 10);
}

// Each layer multiplies an enclosure's width by about five, and leaves the values as they are.
Graph deep_network(std::size_t depth, std::uint64_t seed, bool normalises) {
  constexpr std::size_t width = 9;
  std::mt19937_64 random(seed);
  const auto numbers = [&](std::size_t count, double low, double high) {
    std::vector<double> drawn(count);
    for (double& number : drawn)
      number = std::round(std::uniform_real_distribution(low, high)(random) * 1024) / 1024;
    return Coefficients(drawn);
  };
  Graph graph;
  Values layer = graph.add_inputs(width);
  for (std::size_t i = 0; i < depth; ++i) {
    layer =
        graph.add_linear(std::make_shared<Coefficients>(numbers(width * width, -0.6, 0.6)), layer);
    layer = graph.add_binary(Operation::add, layer, graph.add_constants(numbers(width, -1, 1)));
    if (normalises) {
      layer = graph.add_binary(
          Operation::divide, layer,
          graph.add_function(functions::sqrt, graph.add_constants(numbers(width, 0.9, 1.1))));
    }
    layer = graph.add_binary(Operation::maximum, layer,
                             graph.add_binary(Operation::multiply, layer,
                                              graph.add_constants(numbers(width, -1, -0.8))));
  }
  graph.outputs = layer;
  return graph;
}

TEST(TensorBounds, NormsEncloseWhatIntervalsLoseAtDepth) {
  constexpr std::size_t width = 64;
  std::mt19937_64 random(1);
  Graph graph;
  Values layer = graph.add_inputs(width);
  for (int depth = 0; depth < 12; ++depth) {
    std::vector<double> weights(width * width);
    for (double& weight : weights) weight = std::normal_distribution(0.0, 0.18)(random);
    layer = graph.add_relu(graph.add_linear(std::make_shared<Coefficients>(weights), layer));
  }
  const std::vector<Atom> atoms{{{{layer[0] - static_cast<Value>(width), 1}}, 0}};
  const Box box(width, {1 - 0x1p-40, 1 + 0x1p-40});
  std::vector<std::size_t> free(width);
  std::iota(free.begin(), free.end(), 0);
  Context context;
  const TensorQuery query(graph, atoms, box, free, nullptr, context);
  TensorBounds bounds(query, std::vector<Rational>(width, 1), context, 1);
  bounds.propagate({});
  const double by_intervals = bounds.atom_range(0).width();
  tighten_by_norms(bounds);
  EXPECT_LT(bounds.atom_range(0).width(), by_intervals / 4);
  for (int sample = 0; sample < 20; ++sample) {
    std::vector<Rational> corner;
    for (const Interval range : box)
      corner.emplace_back(random() % 2 == 0 ? range.lower : range.upper);
    EXPECT_TRUE(bounds.atom_range(0).contains(
        round_nearest(*evaluate(graph, corner, context)[atoms[0].terms[0].value])));
  }
}

TEST(Expansions, EncloseDeepNetworksTightly) {
  Context context;
  const std::vector<Rational> point(9, Rational(1, 3));
  for (const std::size_t depth : {20, 60, 130, 300}) {
    for (const bool normalises : {false, true}) {
      const Graph graph = deep_network(depth, depth, normalises);
      const auto ranges =
          enclose_at(graph, point, context, [](std::span<const Interval>) { return false; });
      const auto exact = evaluate(graph, point, context);
      const auto plain = evaluate(graph, std::span<const double>(nearest(point)));
      for (const Value output : graph.outputs) {
        EXPECT_TRUE(is_narrow(ranges[output], 1e-13)) << depth;
        EXPECT_NEAR(ranges[output].middle(), plain[output], 1e-6 * std::abs(plain[output]));
        if (!normalises) {
          EXPECT_TRUE(ranges[output].lower <= *exact[output] &&
                      *exact[output] <= ranges[output].upper)
              << depth;
        }
      }
    }
  }
}

TEST(Expansions, ContainTheExactValuesAtEveryPrecision) {
  Context context;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    RandomProblem problem(
        seed, {.most_inputs = 9, .most_layers = 8, .most_width = 9, .smooth = seed % 2 == 0});
    const std::vector<Rational> point = problem.point();
    const auto exact = evaluate(*problem.graph, point, context);
    enclose_at(*problem.graph, point, context, [&](std::span<const Interval> ranges) {
      for (std::size_t i = 0; i < ranges.size(); ++i) {
        EXPECT_FALSE(ranges[i].empty()) << "seed " << seed;
        if (!exact[i] || !ranges[i].finite()) continue;
        EXPECT_TRUE(ranges[i].lower <= *exact[i] && *exact[i] <= ranges[i].upper)
            << "seed " << seed;
      }
      return false;
    });
  }
}

}  // namespace
}  // namespace provenn
