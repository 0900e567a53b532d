#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/onnx/builder.hpp"

namespace provenn::onnx {

/// One term of a weighted sum along an axis.
struct Tap {
  std::int64_t position = 0;
  Rational weight = 1;
};
using Taps = std::vector<Tap>;

/// The same sum with one tap for each position, and none of weight zero.
Taps merged(Taps taps);

/// Makes position i of the axis the weighted sum `sums[i]`, which is zero if it has no taps. The
/// graph gains a scaling and a sum for each tap of the longest sum, however large the tensor is.
Tensor weighted_sums(Builder& builder, const Tensor& x, std::size_t axis,
                     const std::vector<Taps>& sums);

}  // namespace provenn::onnx
