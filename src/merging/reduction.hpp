#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/context.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// Dense layers with exact weights. A ReLU follows each but the last, which has one output.
struct Perceptron {
  struct Layer {
    std::size_t width = 0;  ///< The size of the layer before.
    std::shared_ptr<const Coefficients> weights;
    Coefficients biases;

    std::size_t size() const { return biases.size(); }
  };
  std::vector<Layer> layers;
};

/// The perceptron, on the graph's inputs, whose output is at least 0 exactly where the formula
/// holds once its strict comparisons are made weak. Throws `InputError` if the graph is not
/// piecewise linear, or too large to lay out densely.
Perceptron reduce_to_one_output(const Graph& graph, const Formula& formula, Context& context);

}  // namespace provenn
