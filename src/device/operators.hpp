#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "device/elementwise.hpp"
#include "model/function.hpp"

// How operators describe themselves to a device.
namespace provenn::device {

/// An element of the result gains a multiple of an element of the operand.
struct Entry {
  Index result;
  Index operand;
  float weight;
};
using Sparse = std::vector<Entry>;

/// A convolution on tensors whose elements go by position and then by channel. It refers to its
/// operator's weights and windows.
struct Filter {
  /// For each group a matrix, with a row for each output and a column for each channel and tap.
  std::vector<std::span<const double>> groups;
  std::size_t channels;  ///< These two are of one group.
  std::size_t outputs;
  std::size_t taps;
  std::size_t operand_positions;
  /// For each position of the result and each tap, the position under it. Padding is negative.
  std::span<const std::int32_t> pixels;
};

using LinearMap = std::variant<Sparse, Filter>;

/// The map that multiplies each of so many elements by `factor_of(element)`.
Sparse diagonal(std::size_t size, const auto& factor_of) {
  Sparse entries;
  for (Index i = 0; i < size; ++i) {
    if (const auto factor = static_cast<float>(factor_of(i)); factor != 0)
      entries.push_back({i, i, factor});
  }
  return entries;
}

/// A smooth function, or a ReLU for none. Throws `Failure` if devices do not know it.
Elementwise elementwise_of(const Function* function);

}  // namespace provenn::device
