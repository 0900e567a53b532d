#pragma once

#include <cstddef>

#include "formats/onnx/call.hpp"

// Quantization as ONNX defines it, on the reals: a quotient is exact, halves are rounded to even,
// and the result saturates.
namespace provenn::onnx {

/// The code `q` stands for the number (q - zero) · scale. Both broadcast to the tensor of codes.
struct Grid {
  Tensor scale;
  Tensor zero;  ///< Its type is that of the codes.
};

/// The grid that two of a call's inputs give. A zero point that is left out is a 0 of `type`.
Grid grid_at(const Call& call, std::size_t scale, std::size_t zero, Type type = Type::uint8);
/// Lays a grid with an entry for each position of one axis along that axis of `x`. A single entry
/// serves all of `x`.
Grid along_axis(Grid grid, const Tensor& x, std::int64_t axis);

Tensor quantize(Builder& builder, const Tensor& x, const Grid& grid);
Tensor dequantize(Builder& builder, const Tensor& codes, const Grid& grid);
/// `quantize` for numbers that are known to have a code.
Tensor codes_on_grid(Builder& builder, const Tensor& x, const Grid& grid);
/// Quantizes as DynamicQuantizeLinear does, and dequantizes again.
Tensor round_dynamically(Builder& builder, const Tensor& x);

/// MatMulInteger and ConvInteger, with real results.
Tensor shifted_product(const Call& call);
Tensor shifted_convolution(const Call& call);

/// Which inputs of a call say more about the matrix that is its second one.
struct MatrixInputs {
  std::size_t scale;
  std::size_t zero;
  std::size_t bias;
};
Tensor times_quantized_matrix(const Call& call, const Tensor& rows, MatrixInputs inputs);

}  // namespace provenn::onnx
