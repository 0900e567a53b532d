#pragma once

#include <cstdint>

#include "formats/onnx/taps.hpp"

// The kernels that Resize and GridSample weigh pixels with. All arithmetic is exact.
namespace provenn::onnx {

/// The greatest whole number that is not above a coordinate.
std::int64_t pixel_below(const Rational& coordinate);

struct Interpolation {
  bool is_cubic = false;
  Rational cubic_coefficient{-3, 4};  ///< The parameter of Keys's cubic convolution.
  Rational shrink = 1;  ///< Below 1, the kernel is wider by this divisor, against aliasing.

  /// The pixels around a coordinate, on an axis without ends. Only if `shrink` is 1 do their
  /// weights sum to 1.
  Taps around(const Rational& coordinate) const;
};

}  // namespace provenn::onnx
