#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "model/evaluate.hpp"
#include "random_problem.hpp"
#include "systems/domains/convex_hull.hpp"

namespace provenn::systems::polytopes {
namespace {

constexpr std::size_t all_cuts = 1000;

class Polytopes : public testing::Test {
 protected:
  std::vector<StarSet> stars(const Graph& graph, const Box& box, const Formula& guard = {},
                             std::size_t most_cuts = all_cuts) {
    return split_into_stars(graph, {box}, guard, graph.outputs, most_cuts, meter)
        .value_or(std::vector<StarSet>{});
  }

  Polytope hull_of(Image& image) {
    Polytope hull{image.box(), convex_hull(image, context)};
    std::ranges::copy(image.frame(), std::back_inserter(hull.slabs));
    return hull;
  }

  Vector gaussians(std::size_t count) {
    Vector numbers(count);
    for (double& number : numbers) number = std::normal_distribution()(random);
    return numbers;
  }

  Context context;
  WorkMeter meter{context};
  std::mt19937_64 random{1};
};

// In exact arithmetic.
bool has_point(const Polytope& polytope, const std::vector<Rational>& point) {
  const auto within = [](const Rational& value, Interval range) {
    return (range.lower == -infinity || value >= range.lower) &&
           (range.upper == infinity || value <= range.upper);
  };
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (!within(point[i], polytope.box[i])) return false;
  }
  return std::ranges::all_of(polytope.slabs, [&](const Slab& slab) {
    Rational sum;
    for (std::size_t i = 0; i < slab.normal.size(); ++i) sum += slab.normal[i] * point[i];
    return within(sum, slab.range);
  });
}

// Zhang et al. 2020: three of the four activation patterns are feasible, and two of their images
// are flat. The ends of the images come from enumerating the vertices in rationals.
TEST_F(Polytopes, FollowExample61OfThePaper) {
  Graph layer;
  const Values sums = layer.add_linear(
      std::make_shared<Coefficients>(Vector{0.1, 0.2, 0.2, 0.3, -0.4, -0.1}), layer.add_inputs(3));
  layer.outputs = layer.add_relu(
      layer.add_binary(Operation::add, sums, layer.add_constants(Coefficients(Vector{-0.2, 0.5}))));

  std::vector<std::pair<Box, std::size_t>> found;
  for (StarSet& star : stars(layer, {{0.1, 0.2}, {1.0, 1.2}, {-1, 1}})) {
    Image image({std::move(star)}, meter);
    found.emplace_back(image.box(), convex_hull(image, context).size());
  }
  const std::vector<std::pair<Box, std::size_t>> expected{
      {{{0, 0.25}, {0, 0.17}}, 5}, {{{0.15, 0.26}, {0, 0}}, 0}, {{{0, 0}, {0.075, 0.26}}, 0}};
  ASSERT_EQ(found.size(), 3);
  for (std::size_t star = 0; star < 3; ++star) {
    EXPECT_EQ(found[star].second, expected[star].second);
    for (std::size_t i = 0; i < 2; ++i) {
      EXPECT_NEAR(found[star].first[i].lower, expected[star].first[i].lower, 1e-9);
      EXPECT_NEAR(found[star].first[i].upper, expected[star].first[i].upper, 1e-9);
    }
  }
}

// The image of an m-cube in d dimensions has 2 · C(m, d - 1) facets, and a closed form for its
// support. It keeps both when it lies flat and tilted in a larger space.
TEST_F(Polytopes, HaveTheFacetsOfAZonotope) {
  struct Case {
    std::size_t cube, span, space, facets;
  };
  for (const auto [cube, span, space, facets] :
       {Case{5, 2, 2, 10}, {6, 3, 3, 30}, {6, 3, 5, 30}, {7, 5, 6, 70}, {8, 6, 6, 112}}) {
    Graph graph;
    const Values inner_values = graph.add_linear(
        std::make_shared<Coefficients>(gaussians(span * cube)), graph.add_inputs(cube));
    graph.outputs =
        graph.add_linear(std::make_shared<Coefficients>(gaussians(space * span)), inner_values);
    Image image(stars(graph, Box(cube, {-1, 1})), meter);
    const Polytope hull = hull_of(image);
    EXPECT_EQ(hull.slabs.size() - image.frame().size(), facets);

    for (int trial = 0; trial < 20; ++trial) {
      const Vector direction = gaussians(space);
      double reach = 0;
      for (std::size_t j = 0; j < cube; ++j) {
        const Vector values = evaluate(graph, unit_vector(cube, j));
        reach += std::abs(inner(direction, std::span(values).last(space)));
      }
      EXPECT_NEAR(Maximiser(hull, meter).maximise(direction).bound, reach, 1e-6 * reach);
    }
  }
}

// A QR decomposition is known by what it promises: the parts are orthogonal, and ever shorter.
TEST_F(Polytopes, HaveOrthogonalPivots) {
  std::vector<Vector> vectors(5);
  for (Vector& vector : vectors) vector = gaussians(7);
  std::vector<Vector> earlier;
  double last = infinity;
  for (const auto& [index, distance, weights] : pivoted_qr(vectors)) {
    Vector part(7);
    for (std::size_t i = 0; i < vectors.size(); ++i) add_scaled(part, weights[i], vectors[i]);
    Vector projected = vectors[index];
    project_out(earlier, {&projected, 1});
    for (std::size_t i = 0; i < part.size(); ++i) EXPECT_NEAR(part[i], projected[i], 1e-12);
    for (const Vector& other : earlier) EXPECT_NEAR(inner(part, other), 0, 1e-12);
    EXPECT_NEAR(normalise(part), distance, 1e-12);
    EXPECT_LE(distance, std::exchange(last, distance));
    earlier.push_back(vectors[index]);
  }
  EXPECT_EQ(earlier.size(), vectors.size());
}

TEST_F(Polytopes, AreEmptyOnlyIfTheyHaveNoPoint) {
  const auto corner = [&](double least) {
    return Maximiser({{{0, 1}, {0, 1}}, {{{1, 3}, {least, infinity}}}}, meter)
        .maximise(Vector{-1, 0});
  };
  EXPECT_TRUE(corner(4.000001).is_empty());
  EXPECT_GE(corner(4).bound, -1);
  EXPECT_LT(corner(4).bound, -0.999);
}

// Most star sets are only shown to reach no further than another, which must cost no precision.
TEST_F(Polytopes, EncloseAUnionAsTightlyAsItsParts) {
  constexpr std::size_t dimension = 5;
  std::vector<StarSet> parts;
  for (int part = 0; part < 6; ++part) {
    Polytope domain{Box(dimension, {-1, 1})};
    for (int i = 0; i < 40; ++i) domain.slabs.push_back({gaussians(dimension), {-1, 1.5}});
    parts.push_back(StarSet::identity(domain));
    for (AffineForm& output : parts.back().outputs) output.constant = gaussians(1)[0] / 2;
    parts.back().ranges.assign(dimension, {-10, 10});
  }
  std::vector<Vector> normals(100);
  for (Vector& normal : normals) normal = gaussians(dimension);
  Image image(parts, meter);
  for (const auto& [normal, range] : image.enclose(normals)) {
    const Interval exact = Image(parts, meter).range(normal);
    EXPECT_NEAR(range.lower, exact.lower, 1e-9);
    EXPECT_NEAR(range.upper, exact.upper, 1e-9);
  }
}

TEST_F(Polytopes, LeaveWhatWrongEdgesMissToTheResidual) {
  const std::vector<Slab> sides{{gaussians(3), {}}, {gaussians(3), {}}};
  const std::vector<Vector> edges{gaussians(3), gaussians(3)};
  const Box rest = residual(sides, edges, Box(3, {-1, 2}));
  for (int corner = 0; corner < 8; ++corner) {
    Vector point(3);
    for (int i = 0; i < 3; ++i) point[i] = (corner >> i) % 2 == 0 ? -0.999 : 1.999;
    Vector missed = point;
    for (int k = 0; k < 2; ++k) add_scaled(missed, -inner(sides[k].normal, point), edges[k]);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(rest[i].clamp(missed[i]), missed[i]);
  }
}

// Random graphs have ties, flat images, and scales that differ by 2^54.
TEST_F(Polytopes, ContainEveryPlantedOutput) {
  std::size_t planted = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    RandomProblem problem(seed, {});
    const Graph& graph = *problem.graph;
    Box box;
    for (std::size_t i = 0; i < problem.lower.size(); ++i) {
      box.push_back({round_down(problem.lower[i]), round_up(problem.upper[i])});
    }
    const Atom first{problem.terms(graph.outputs), problem.decimal()};
    const Atom second{problem.terms(graph.outputs), problem.decimal()};
    const Formula guard = Formula::any({Formula::of(first), Formula::of(second)});
    std::vector<Polytope> images;
    for (StarSet& star : stars(graph, box, guard, seed % 3 == 0 ? 1 : all_cuts)) {
      Image image({std::move(star)}, meter);
      if (!image.is_empty()) images.push_back(hull_of(image));
    }

    for (int sample = 0; sample < 20; ++sample) {
      const auto values = evaluate(graph, problem.point(), context);
      const auto holds = [&](const Atom& atom) {
        Rational sum = atom.constant;
        for (const auto& [value, factor] : atom.terms) sum += factor * values[value].value_or(0);
        return sum <= 0;
      };
      if (!holds(first) && !holds(second)) continue;
      std::vector<Rational> outputs;
      for (const Value output : graph.outputs) outputs.push_back(values[output].value_or(0));
      ++planted;
      ASSERT_TRUE(std::ranges::any_of(
          images, [&](const Polytope& image) { return has_point(image, outputs); }))
          << "seed " << seed;
    }
  }
  EXPECT_GT(planted, 3000);
}

}  // namespace
}  // namespace provenn::systems::polytopes
