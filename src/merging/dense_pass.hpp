#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "merging/dense_layer.hpp"

namespace provenn {

/// Runs a perceptron in plain floating point, at one point in each vector lane.
class DensePass {
 public:
  /// The layers must outlive the pass.
  DensePass(std::span<const DenseLayer> layers, std::span<const Point> points);

  double output(std::size_t point) const { return values_.back()[point]; }
  /// What `layer` reads: an input, or a neuron of the layer before.
  double operand(std::size_t layer, std::size_t index, std::size_t point) const {
    return values_[layer][index * lanes_ + point];
  }

  void differentiate();
  /// The output's derivative by an input, or by the argument of a neuron of the layer before.
  double gradient(std::size_t layer, std::size_t index, std::size_t point) const {
    return gradients_[layer][index * lanes_ + point];
  }

 private:
  std::span<const DenseLayer> layers_;
  std::size_t lanes_;
  std::vector<std::vector<double>> values_;
  std::vector<std::vector<double>> gradients_;
};

}  // namespace provenn
