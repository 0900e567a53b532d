#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "attack/forward_pass.hpp"
#include "attack/pgd.hpp"
#include "bounds/condense.hpp"
#include "model/evaluate.hpp"

namespace provenn {
namespace {

// Σ (x - minimum)² + 1, which keeps every point that it is given.
class Bowl final : public Objective {
 public:
  explicit Bowl(std::vector<double> minimum) : minimum_(std::move(minimum)) {}

  std::span<const double> evaluate(std::span<double> points, std::size_t lanes) override {
    seen.emplace_back(points.begin(), points.end());
    distances_.assign(lanes, 1);
    slopes_.resize(points.size());
    for (std::size_t at = 0; at < points.size(); ++at) {
      const double offset = points[at] - minimum_[at / lanes];
      distances_[at % lanes] += offset * offset;
      slopes_[at] = 2 * offset;
    }
    return distances_;
  }
  std::span<const double> differentiate(std::span<const std::uint64_t> /*targets*/) override {
    return gradients_ = slopes_;
  }

  std::vector<std::vector<double>> seen;

 private:
  std::vector<double> minimum_, distances_, slopes_, gradients_;
};

TEST(Descent, GoesFromTheCentreToACornerInOneStep) {
  Context context;
  const Box box{{0, 2}, {-1, 1}, {3, 3}};
  Bowl bowl({5, -9, 0});
  Descent descent;
  descent.start(box, nullptr, 1);
  EXPECT_EQ(descent.run(bowl, {.steps = 1}, context).distance, 9 + 64 + 9 + 1);
  EXPECT_EQ(bowl.seen, (std::vector<std::vector<double>>{{1, 0, 3}, {2, -1, 3}}));
}

TEST(Descent, FindsTheNearestPointOfABall) {
  Context context;
  const Box box(2, {-1, 1});
  RegionShape shape;
  shape.balls.push_back(
      RegionShape::Ball::enclosing(NormBall::around(std::vector{0.0, 0.0}, 1, 2)));
  Bowl bowl({3, 4});
  std::mt19937_64 random(1);
  Descent descent;
  descent.start(box, &shape, 5);
  descent.randomise(random, 60, context);
  const Candidate& best = descent.run(bowl, Descent::Schedule::usual(60, context), context);
  EXPECT_NEAR(best.point[0], 0.6, 1e-3);
  EXPECT_NEAR(best.point[1], 0.8, 1e-3);
}

TEST(Descent, BacktracksToAMinimumThatItsStrideOversteps) {
  Context context;
  const Box box{{0, 1}};
  const auto miss_with = [&](double backtracking) {
    Bowl bowl({0.3141});
    Descent descent;
    descent.start(box, nullptr, 1);
    const auto& best = descent.run(bowl, {.steps = 30, .backtracking = backtracking}, context);
    return std::abs(best.point[0] - 0.3141);
  };
  EXPECT_GT(miss_with(0), 0.1);
  EXPECT_LT(miss_with(0.4), 1e-4);
}

// The oracle is the plain evaluation of the graph, and its central differences.
template <typename Number>
void compare_with_graph(std::uint64_t seed, double tolerance) {
  constexpr std::size_t width = 4;
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Graph graph;
  Values layer = graph.add_inputs(width);
  for (int depth = 0; depth < 4; ++depth) {
    std::vector<double> weights(width * width);
    for (double& weight : weights) weight = uniform(random);
    layer = graph.add_linear(std::make_shared<Coefficients>(weights), layer);
    layer = random() % 2 == 0 ? graph.add_relu(layer) : graph.add_function(functions::tanh, layer);
  }
  std::vector<std::size_t> free(width);
  std::iota(free.begin(), free.end(), 0);
  const std::vector<Atom> atoms{{{{layer[0], 1}, {layer[1], -2}}, 3}};
  Context context;
  const Skeleton skeleton = condense(graph, Box(width, {-1, 1}), free, atoms, context)->skeleton;
  const auto atom_at = [&](const std::vector<double>& point) {
    const std::vector<double> values = evaluate(graph, std::span(point));
    return values[layer[0]] - 2 * values[layer[1]] + 3;
  };

  const std::size_t lanes = 1 + seed % 19;
  const std::vector<Number> weights(skeleton.all_weights().begin(), skeleton.all_weights().end());
  const std::vector<std::uint32_t> listed{0};
  ForwardPass<Number> pass;
  pass.start(skeleton, weights, lanes);
  for (Number& input : pass.inputs()) input = static_cast<Number>(uniform(random));
  pass.run();
  const auto sums = pass.sum_atoms(listed);
  const auto gradients = pass.differentiate(listed, std::vector<Number>(lanes, 1));
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    std::vector<double> point(width);
    for (std::size_t j = 0; j < width; ++j) point[j] = pass.inputs()[j * lanes + lane];
    EXPECT_NEAR(sums[lane], atom_at(point), tolerance) << "seed " << seed;
    for (std::size_t j = 0; j < width; ++j) {
      std::vector<double> above = point;
      std::vector<double> below = point;
      above[j] += 1e-7;
      below[j] -= 1e-7;
      EXPECT_NEAR(gradients[j * lanes + lane], (atom_at(above) - atom_at(below)) / 2e-7, 1e-4)
          << "seed " << seed;
    }
  }
}

TEST(ForwardPass, HasTheValuesAndGradientsOfTheGraph) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    compare_with_graph<double>(seed, 1e-12);
    compare_with_graph<float>(seed, 1e-5);
  }
}

}  // namespace
}  // namespace provenn
