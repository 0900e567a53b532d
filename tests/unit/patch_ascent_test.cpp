// The ascent in patches, with the hull of the first layer, against the values at corners and at
// other points of the box.
#include "bounds/tensor/patch_ascent.hpp"

#include <gtest/gtest.h>

#include "base/parameters.hpp"
#include "bounds/tensor/methods.hpp"
#include "dice.hpp"
#include "image_setting.hpp"
#include "model/evaluate.hpp"
#include "model/staircases.hpp"

namespace provenn {
namespace {

TEST(PatchAscent, EnclosesTheArgumentsOfImageNetworks) {
  std::size_t narrowed = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    ImageSetting setting(seed);
    TensorBounds bounds(*setting.query, setting.centre(), setting.context, 1);
    if (!bounds.is_defined_at_centre()) continue;
    bounds.propagate({});
    mark_what_matters(bounds, setting.all_atoms);
    tighten_backwards(bounds);
    std::vector<std::vector<Interval>> samples(8);
    std::ranges::generate(samples, [&] { return setting.values_at(setting.problem.point()); });
    bounds.propagate({.tighten = [&](std::size_t node) {
      const tensor::TensorNode& what = bounds.graph()[node];
      if (!what.nonlinear || what.operands.size() > 1 || !bounds.is_bounded()) return;
      std::vector<PatchAscent::Objective> ends;
      for (const std::uint32_t element : bounds.unstable_in(node)) {
        if (ends.size() <= seed % PatchAscent::most_lanes)
          ends.push_back({element, element % 2 == 0 ? 1.0 : -1.0});
      }
      if (ends.empty()) return;
      const FirstLayer first_layer(bounds);
      const auto least = PatchAscent(bounds, first_layer).run(node, ends, 6);
      for (std::size_t lane = 0; lane < ends.size(); ++lane) {
        const Interval sign = Interval::point(ends[lane].sign);
        const tensor::Operand z = bounds.argument(node, ends[lane].element);
        narrowed += least[lane] > 0.99 * (sign * z.change).lower ? 1 : 0;
        for (const std::vector<Interval>& values : samples)
          ASSERT_LE(least[lane], (sign * (values[what.left[ends[lane].element]] - z.centre)).upper);
      }
    }});
  }
  EXPECT_GT(narrowed, 3);
}

// Wide layers on few inputs, whose corners are many enough to come near each extreme.
TEST(PatchAscent, SettlesStepsThatBackSubstitutionLeavesOpen) {
  constexpr std::size_t inputs = 8;
  constexpr std::size_t width = 24;
  constexpr double reach = 0.1;
  std::size_t before = 0;
  std::size_t after = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    systems::Dice dice(seed);
    const auto numbers = [&](std::size_t count) {
      std::vector<double> drawn(count);
      std::ranges::generate(drawn, [&] { return dice.real(-1, 1); });
      return Coefficients(std::move(drawn));
    };
    Graph graph;
    const auto dense = [&](const Values& operands) {
      const Values sums = graph.add_linear(
          std::make_shared<Coefficients>(numbers(width * operands.size())), operands);
      return graph.add_binary(Operation::add, sums, graph.add_constants(numbers(width)));
    };
    const Values scores =
        dense(graph.add_relu(dense(graph.add_relu(dense(graph.add_inputs(inputs))))));
    std::vector<Atom> count(1);
    for (const Value step : graph.add_function(functions::step, scores))
      count[0].terms.push_back({step, 1});

    const Box box(inputs, {-reach, reach});
    const std::vector<std::size_t> free{0, 1, 2, 3, 4, 5, 6, 7};
    Context context;
    const TensorQuery query(graph, count, box, free, nullptr, context);
    TensorBounds bounds(query, std::vector<Rational>(inputs), context, 1 + seed % 2);
    bounds.propagate({});
    mark_what_matters(bounds, std::vector<std::uint32_t>{0});
    tighten_backwards(bounds);
    const auto open_steps = [&] {
      return std::ranges::count(bounds.units(), &functions::step, &Unit::function);
    };
    before += open_steps();
    settle_stairs(bounds, {10, 12, 8, seed % 3 * 4}, infinity);
    after += open_steps();

    for (std::size_t corner = 0; corner < 1U << inputs; ++corner) {
      std::vector<double> point;
      point.reserve(inputs);
      for (std::size_t j = 0; j < inputs; ++j)
        point.push_back((corner >> j & 1U) != 0 ? reach : -reach);
      const std::vector<double> values = evaluate(graph, std::span<const double>(point));
      for (std::size_t node = 1; node <= bounds.graph().last(); ++node) {
        const Values& arguments = bounds.graph()[node].left;
        for (std::size_t i = 0; i < arguments.size(); ++i) {
          const Interval range = bounds.argument(node, i).range() + Interval{-1e-12, 1e-12};
          ASSERT_TRUE(range.contains(values[arguments[i]])) << "node " << node;
        }
      }
    }
  }
  EXPECT_LT(after, before - before / 20);
}

}  // namespace
}  // namespace provenn
