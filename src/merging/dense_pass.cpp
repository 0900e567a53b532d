#include "merging/dense_pass.hpp"

#include <algorithm>

#include "kernels/kernels.hpp"

namespace provenn {

DensePass::DensePass(std::span<const DenseLayer> layers, std::span<const Point> points)
    : layers_(layers), lanes_(kernels::padded(points.size())) {
  values_.emplace_back(layers.front().width * lanes_);
  for (std::size_t lane = 0; lane < points.size(); ++lane) {
    for (std::size_t j = 0; j < points[lane].size(); ++j) {
      values_[0][j * lanes_ + lane] = points[lane][j];
    }
  }
  for (const DenseLayer& layer : layers) {
    std::vector<double> sums;
    for (const double bias : layer.biases) sums.insert(sums.end(), lanes_, bias);
    kernels::multiply_add(kernels::Product<double>{.rows = layer.biases.size(),
                                                   .columns = lanes_,
                                                   .depth = layer.width,
                                                   .left = layer.weights.data(),
                                                   .left_row_stride = layer.width,
                                                   .left_depth_stride = 1,
                                                   .right = {values_.back().data(), lanes_},
                                                   .result = {sums.data(), lanes_}});
    if (&layer != &layers.back()) {
      for (double& sum : sums) sum = std::max(sum, 0.0);
    }
    values_.push_back(std::move(sums));
  }
}

void DensePass::differentiate() {
  gradients_.resize(values_.size());
  gradients_.back().assign(lanes_, 1);
  for (std::size_t index = layers_.size(); index-- > 0;) {
    const DenseLayer& layer = layers_[index];
    std::vector<double>& below = gradients_[index];
    below.assign(values_[index].size(), 0);
    kernels::multiply_add(kernels::Product<double>{.rows = layer.width,
                                                   .columns = lanes_,
                                                   .depth = layer.biases.size(),
                                                   .left = layer.weights.data(),
                                                   .left_row_stride = 1,
                                                   .left_depth_stride = layer.width,
                                                   .right = {gradients_[index + 1].data(), lanes_},
                                                   .result = {below.data(), lanes_}});
    for (std::size_t j = 0; index > 0 && j < below.size(); ++j) {
      if (values_[index][j] <= 0) below[j] = 0;
    }
  }
}

}  // namespace provenn
