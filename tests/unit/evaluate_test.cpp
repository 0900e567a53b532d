#include "model/evaluate.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <random>

namespace provenn {
namespace {

// A counterexample "as run" rests on these very bits.
template <typename Float>
void expect_sums_from_left_to_right(std::size_t rows, std::size_t width, bool fuses) {
  std::mt19937 random(rows);
  std::normal_distribution<Float> normal;
  std::vector<double> weights(rows * width);
  std::vector<Float> inputs(width);
  for (double& weight : weights) weight = normal(random);
  for (Float& input : inputs) input = normal(random);

  Graph graph;
  const Values sums =
      graph.add_linear(std::make_shared<Coefficients>(weights), graph.add_inputs(width));
  const std::vector<Float> values =
      evaluate(graph, std::span<const Float>(inputs), {.fuses = fuses});
  for (std::size_t row = 0; row < rows; ++row) {
    Float sum = 0;
    for (std::size_t k = 0; k < width; ++k) {
      const auto weight = static_cast<Float>(weights[row * width + k]);
      sum = fuses ? std::fma(weight, inputs[k], sum) : sum + weight * inputs[k];
    }
    EXPECT_EQ(values[sums[row]], sum) << "row " << row << " of " << rows;
  }
}

TEST(Evaluate, EachNeuronIsSummedFromLeftToRight) {
  for (std::size_t rows = 1; rows < 20; ++rows) {
    for (const bool fuses : {false, true}) {
      expect_sums_from_left_to_right<float>(rows, 37, fuses);
      expect_sums_from_left_to_right<double>(rows, 37, fuses);
    }
  }
}

}  // namespace
}  // namespace provenn
