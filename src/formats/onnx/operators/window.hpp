#pragma once

#include <cstdint>

#include "formats/onnx/call.hpp"

namespace provenn::onnx {

/// Where a kernel lies on an image of any rank, at each of its positions.
struct Windows {
  /// These stand in `pixels` for padding, and for what `ceil_mode` lets a window reach beyond that.
  static constexpr std::int64_t padding = -1;
  static constexpr std::int64_t overhang = -2;

  Shape positions;
  Shape kernel{};
  std::int64_t kernel_size = 1;
  /// For each position and each place in the kernel, the row-major number of the pixel under it.
  Integers pixels;

  /// The windows of several images of `area` pixels each, one image after another.
  tensor::Windows over(std::int64_t images, std::int64_t area) const;
};

/// The axes of an image, or of its weights, after the first two.
Shape spatial_shape(const Tensor& tensor);

/// Both read the node's `auto_pad`, `pads`, `strides` and `dilations`.
Windows sliding_windows(const Call& call, const Shape& image, const Shape& kernel);
/// For each pixel of a transposed convolution's output, the input pixels that reach it.
Windows transposed_windows(const Call& call, const Shape& image, const Shape& kernel);

}  // namespace provenn::onnx
