#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "model/graph.hpp"

namespace provenn::tensor {

/// Which positions of an operand lie under a kernel, at each position of the result. That is all
/// that convolutions and pools need of ranks, strides, dilations and pads.
struct Windows {
  std::size_t operand_positions = 0;
  /// The kernel's extent on each axis. Its places are called *taps*, in row-major order.
  std::vector<std::size_t> kernel{};
  /// For each window and each tap, the position under it, or a negative number for padding. The
  /// windows must be shifts of each other on a grid, which may be cut off or have gaps.
  std::vector<std::int32_t> pixels{};

  /// Each position alone.
  static Windows of_single(std::size_t positions) {
    Windows windows{positions, {}, std::vector<std::int32_t>(positions)};
    std::iota(windows.pixels.begin(), windows.pixels.end(), 0);
    return windows;
  }
  /// One window over all positions.
  static Windows of_all(std::size_t positions) {
    Windows windows = of_single(positions);
    windows.kernel = {positions};
    return windows;
  }

  std::size_t taps() const {
    return std::accumulate(kernel.begin(), kernel.end(), std::size_t{1}, std::multiplies());
  }
  std::size_t count() const { return pixels.size() / taps(); }
  std::span<const std::int32_t> operator[](std::size_t window) const {
    return std::span(pixels).subspan(window * taps(), taps());
  }

  /// The most taps of all windows that lie on one position.
  std::size_t overlap() const {
    std::vector<std::size_t> uses(operand_positions + 1);
    for (const std::int32_t pixel : pixels) {
      if (pixel >= 0) ++uses[pixel];
    }
    return std::ranges::max(uses);
  }

  /// The values under a window in `count` channels from `first` on, channel by channel. Padding is
  /// the graph's zero.
  Values patch(Graph& graph, const Values& operand, std::size_t window, std::size_t first,
               std::size_t count) const {
    const std::size_t channels = operand.size() / operand_positions;
    const auto under = (*this)[window];
    Values values;
    values.reserve(count * under.size());
    for (std::size_t channel = first; channel < first + count; ++channel) {
      for (const std::int32_t pixel : under) {
        values.push_back(pixel < 0 ? graph.zero() : operand[pixel * channels + channel]);
      }
    }
    return values;
  }
  bool has_padding() const { return !pixels.empty() && std::ranges::min(pixels) < 0; }
};

}  // namespace provenn::tensor
