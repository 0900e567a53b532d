#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/ball.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// Is there an input at which the graph's values meet `violation`? The formula may speak of any
/// value. It includes the input region.
struct Query {
  std::shared_ptr<const Graph> graph;
  Formula violation;

  /// For messages: where the question was stated, and its name for each of the graph's inputs.
  std::string source{};
  std::vector<std::string> input_names{};

  /// The input must also lie in each of these.
  std::vector<NormBall> balls{};
  /// The inputs are float32 variables, so a counterexample must consist of such numbers.
  bool float32_inputs = false;
  /// It holds only if the whole graph is defined on the input region, also where the formula does
  /// not read it. That is so of a user's network, and not of a system's steps, whose guards decide.
  bool must_be_defined = false;
  /// For each of the graph's inputs, whether it must be an integer. Empty means that none must.
  std::vector<bool> is_integer{};

  bool must_be_integer(std::size_t input) const { return !is_integer.empty() && is_integer[input]; }
  bool is_in_balls(std::span<const Rational> inputs) const {
    return std::ranges::all_of(balls, [&](const NormBall& each) { return each.contains(inputs); });
  }
};

}  // namespace provenn
