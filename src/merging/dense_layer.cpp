#include "merging/dense_layer.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>

namespace provenn {

Skeleton skeleton_for_evaluation(std::span<const DenseLayer> layers) {
  assert(!layers.empty() && layers.back().biases.size() == 1);
  constexpr Interval placeholder{-1, 1};
  std::size_t variables = 0;
  for (const DenseLayer& layer : layers) variables += layer.width;
  Skeleton skeleton;
  skeleton.reset(Box(layers.front().width, placeholder), variables + 1);
  for (const DenseLayer& layer : layers.first(layers.size() - 1)) {
    std::vector<Variable> columns(layer.width);
    std::iota(columns.begin(), columns.end(), skeleton.variables() - layer.width);
    skeleton.open_block(columns);
    for (std::size_t i = 0; i < layer.biases.size(); ++i) {
      skeleton.add_unit({.bounds = placeholder, .constant = layer.biases[i]}, layer.row(i).data());
    }
  }
  std::vector<double> output(variables);
  std::ranges::copy_backward(layers.back().weights, output.end());
  skeleton.open_atoms(1);
  skeleton.set_atom(0, output.data(), layers.back().biases[0], 0);
  return skeleton;
}

}  // namespace provenn
