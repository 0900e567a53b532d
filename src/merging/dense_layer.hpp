#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bounds/skeleton.hpp"

namespace provenn {

/// A layer in doubles, row-major.
struct DenseLayer {
  std::size_t width = 0;
  std::vector<double> weights{};
  std::vector<double> biases{};

  std::span<const double> row(std::size_t neuron) const {
    return std::span(weights).subspan(neuron * width, width);
  }
};

using Point = std::vector<double>;

/// A perceptron with one output, laid out for a `ForwardPass`. The units are its hidden neurons,
/// layer by layer, and the only atom is its output. The ranges and errors are placeholders, so no
/// bound may be taken from it.
Skeleton skeleton_for_evaluation(std::span<const DenseLayer> layers);

}  // namespace provenn
