// Each of these operators is an ordinary one, between dequantizing its operands and quantizing its
// result. Those of `com.microsoft` are the ones that onnxruntime's quantization tools write.
#include <algorithm>
#include <numeric>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/quantization.hpp"

namespace provenn::onnx {
namespace {

/// Lowers an ordinary operator with the attributes of the call.
Tensor lower_ordinary(Call call, std::string_view name, const Tensors& operands) {
  call.inputs.clear();
  for (const Tensor& operand : operands) call.inputs.push_back(&operand);
  const Operators operators = all_operators();
  return std::ranges::find(operators, name, &Operator::name)->lower(call).front();
}

/// An operand whose scale and zero point are the next two inputs.
Tensor real_operand(const Call& call, std::size_t first, std::int64_t axis = -1) {
  const Tensor& codes = call.input(first);
  const Grid grid = grid_at(call, first + 1, first + 2, codes.type);
  return dequantize(call.builder, codes, along_axis(grid, codes, axis));
}

/// The grid of the result, whose codes by default have the type of the first operand.
Grid result_grid(const Call& call, std::size_t scale) {
  return grid_at(call, scale, scale + 1, call.input(0).type);
}

Tensor shifted(const Call& call, std::size_t operand, std::int64_t axis) {
  const Tensor& codes = call.input(operand);
  Grid grid{scalar(1), call.has_input(operand + 2) ? call.input(operand + 2) : scalar(0)};
  if (grid.zero.size() == 1) grid.zero.shape.clear();
  return dequantize(call.builder, codes, along_axis(grid, codes, axis));
}

// Sums are kept in 32 bits, and two codes of 8 bits are less than 256 apart.
void require_short_sums(std::int64_t terms) {
  constexpr std::int64_t most_terms = (std::int64_t{1} << 31) / (std::int64_t{255} * 255);
  if (terms <= most_terms) return;
  fail<Unsupported>("a sum of more than {} products of codes may overflow", most_terms);
}

Tensor product_of_codes(const Call& call, const Tensor& rows, const Tensor& matrix) {
  Tensor product = lower_ordinary(call, "MatMul", {rows, matrix});
  require_short_sums(rows.shape.back());
  return product;
}

Tensor convolution_of_codes(const Call& call, const Tensors& operands) {
  Tensor sums = lower_ordinary(call, "Conv", operands);
  require_short_sums(extent_of(operands[1].shape, 1, operands[1].rank()));
  return sums;
}

template <Tensor (*layer)(const Call&)>
Tensors lower_integer_layer(const Call& call) {
  Tensor sums = layer(call);
  sums.type = Type::int32;
  return {sums};
}

/// A bias is stored on the grid of the sums that it is added to.
Tensor real_bias(const Call& call, std::size_t index) {
  Builder& builder = call.builder;
  const Tensor scale = builder.multiply(grid_at(call, 1, 2).scale, grid_at(call, 4, 5).scale);
  return builder.multiply(dequantize(builder, call.input(index), {scalar(1), scalar(0)}), scale);
}

Tensors lower_quantized_conv(const Call& call) {
  Tensors operands{real_operand(call, 0, 1), real_operand(call, 3, 0)};
  if (call.has_input(8)) operands.push_back(real_bias(call, 8));
  const Tensor sums = convolution_of_codes(call, operands);
  return {quantize(call.builder, sums, along_axis(result_grid(call, 6), sums, 1))};
}

Tensors lower_quantized_matmul(const Call& call) {
  const Tensor sums = product_of_codes(call, real_operand(call, 0, -2), real_operand(call, 3));
  return {quantize(call.builder, sums, along_axis(result_grid(call, 6), sums, -2))};
}

Tensors lower_quantized_gemm(const Call& call) {
  if (call.input(1).size() != 1) fail("its first operand must have a single scale");
  Tensors operands{real_operand(call, 0), real_operand(call, 3, call.flag("transB") ? 0 : 1)};
  if (call.has_input(6))
    operands.push_back(call.builder.multiply(real_bias(call, 6), scalar(call.real("alpha", 1))));
  const Tensor sums = lower_ordinary(call, "Gemm", operands);
  require_short_sums(operands[1].shape[call.flag("transB") ? 1 : 0]);
  return {call.has_input(7) ? quantize(call.builder, sums, result_grid(call, 7)) : sums};
}

template <Operation operation>
Tensors lower_quantized_binary(const Call& call) {
  const Tensor left = real_operand(call, 0);
  const Tensor result = call.builder.combine(operation, left, real_operand(call, 3));
  return {quantize(call.builder, result, result_grid(call, 6))};
}

/// Lowers `com.microsoft.QLinearX` by the operator `X`.
Tensors lower_quantized_unary(const Call& call) {
  constexpr std::string_view prefix = "com.microsoft.QLinear";
  Tensor x = real_operand(call, 0);
  std::vector<std::size_t> channels_first(x.rank());
  std::iota(channels_first.begin(), channels_first.end(), 0);
  std::vector<std::size_t> channels_back = channels_first;
  if (call.flag("channels_last") && x.rank() > 2) {
    std::rotate(channels_first.begin() + 1, channels_first.end() - 1, channels_first.end());
    std::rotate(channels_back.begin() + 1, channels_back.begin() + 2, channels_back.end());
  }
  const Tensor result = lower_ordinary(call, call.node.operator_name.substr(prefix.size()),
                                       {transpose(x, channels_first)});
  return {quantize(call.builder, transpose(result, channels_back), result_grid(call, 3))};
}

Tensors lower_quantized_softmax(const Call& call) {
  constexpr int first_with_one_axis = 13;
  const bool has_one_axis = call.attribute<std::int64_t>("opset") >= first_with_one_axis;
  if (!has_one_axis && !call.has("axis") && call.input(0).rank() > 2)
    fail<Unsupported>("before opset {} its `axis` must be given", first_with_one_axis);
  Call versioned = call;
  versioned.opset = has_one_axis ? first_with_one_axis : first_with_one_axis - 1;
  return lower_quantized_unary(versioned);
}

/// The codes of an operand on another grid. If the two are the same, nothing is rounded.
Tensor requantized(const Call& call, std::size_t first, const Grid& wanted) {
  const Grid own = grid_at(call, first + 1, first + 2, call.input(first).type);
  const auto is_same = [](const Tensor& a, const Tensor& b) {
    return a.type == b.type && a.is_constant() && a.size() == 1 && a.numbers->all_doubles() &&
           b.is_all(a.numbers->nearest()[0]);
  };
  if (is_same(own.scale, wanted.scale) && is_same(own.zero, wanted.zero)) return call.input(first);
  return quantize(call.builder, real_operand(call, first), wanted);
}

Tensors lower_quantized_concat(const Call& call) {
  const Grid grid = grid_at(call, 0, 1, call.input(2).type);
  Tensors parts;
  for (std::size_t i = 2; i < call.inputs.size(); i += 3)
    parts.push_back(requantized(call, i, grid));
  return {lower_ordinary(call, "Concat", parts)};
}

Tensors lower_quantized_where(const Call& call) {
  const Grid grid = grid_at(call, 7, 8, call.input(1).type);
  return {lower_ordinary(call, "Where",
                         {call.input(0), requantized(call, 1, grid), requantized(call, 4, grid)})};
}

Tensors lower_dynamic_matmul(const Call& call) {
  const Tensor rows = round_dynamically(call.builder, call.input(0));
  return {times_quantized_matrix(call, rows, {.scale = 2, .zero = 3, .bias = 4})};
}

Tensors lower_matmul_to_float(const Call& call) {
  const Tensor& codes = call.input(0);
  // With a scale for each of its columns, onnxruntime scales the columns of the product instead.
  const Grid grid = grid_at(call, 2, 4, codes.type);
  if (grid.scale.rank() > 0 || grid.zero.rank() > 0)
    fail<Unsupported>("its first operand must have a single scale and zero point");
  const Tensor rows = dequantize(call.builder, codes, grid);
  return {times_quantized_matrix(call, rows, {.scale = 3, .zero = 5, .bias = 6})};
}

/// The first `count` fields of each row of bytes, where the lowest bits come first.
Tensor unpacked(const Tensor& bytes, std::int64_t rows, std::int64_t count, std::int64_t bits) {
  const Integers packed = integers_of(bytes);
  const std::int64_t width = std::ssize(packed) / rows;
  if (bytes.type != Type::uint8 || std::ssize(packed) % rows != 0 || width * 8 < count * bits)
    fail("a tensor of shape {} does not pack {} rows of {}", describe(bytes.shape), rows, count);
  std::vector<double> fields(element_count(Shape{rows, count}));
  for (std::int64_t i = 0; i < std::ssize(fields); ++i) {
    const std::int64_t bit = i % count * bits;
    const auto byte = static_cast<unsigned>(packed[i / count * width + bit / 8]);
    fields[i] = (byte >> static_cast<unsigned>(bit % 8)) % (1U << static_cast<unsigned>(bits));
  }
  return constant({rows, count}, std::move(fields), Type::uint8);
}

Tensors lower_matmul_of_few_bits(const Call& call) {
  constexpr std::int64_t computes_in_int8 = 4;
  const std::int64_t bits = call.integer("bits", 4);
  const std::int64_t rows = call.attribute<std::int64_t>("N");
  const std::int64_t columns = call.attribute<std::int64_t>("K");
  const std::int64_t block = call.attribute<std::int64_t>("block_size");
  if (element_count(Shape{rows, columns}) == 0 || block < 1) fail("it has an empty axis or block");
  if (bits != 2 && bits != 4 && bits != 8) fail<Unsupported>("`bits` must be 2, 4 or 8");
  if (call.has_input(4)) fail<Unsupported>("its input `g_idx` is not supported");
  if (call.integer("accuracy_level", 0) == computes_in_int8) {
    fail<Unsupported>("at `accuracy_level` 4, a runtime quantizes the input as it sees fit");
  }
  call.builder.make_room({rows, columns});
  const std::int64_t blocks = (columns - 1) / block + 1;
  Tensor zeros = broadcast(scalar(std::exp2(bits - 1)), {rows, blocks});
  if (call.has_input(3)) {
    zeros = is_integer(call.input(3).type) ? unpacked(call.input(3), rows, blocks, bits)
                                           : reshape(call.input(3), {rows, blocks});
  }
  Integers places(columns);
  for (std::int64_t i = 0; i < columns; ++i) places[i] = i / block;
  const Grid grid{take(reshape(call.input(2), {rows, blocks}), 1, places), take(zeros, 1, places)};
  const Tensor matrix =
      dequantize(call.builder, unpacked(call.input(1), rows, columns, bits), grid);
  if (call.input(0).rank() == 0) fail("its first operand has no axis");
  const Tensor product = call.builder.project(call.input(0), matrix);
  return {call.has_input(5) ? call.builder.add(product, call.input(5)) : product};
}

}  // namespace

Tensor shifted_product(const Call& call) {
  const Tensor rows = shifted(call, 0, -2);
  return product_of_codes(call, rows, shifted(call, 1, -1));
}

Tensor shifted_convolution(const Call& call) {
  return convolution_of_codes(call, {shifted(call, 0, 1), shifted(call, 1, 0)});
}

Tensor times_quantized_matrix(const Call& call, const Tensor& rows, MatrixInputs inputs) {
  const Tensor& codes = call.input(1);
  const Tensor matrix =
      dequantize(call.builder, codes, grid_at(call, inputs.scale, inputs.zero, codes.type));
  const Tensor product = product_of_codes(call, rows, matrix);
  return call.has_input(inputs.bias) ? call.builder.add(product, call.input(inputs.bias)) : product;
}

Operators quantized_layer_operators() {
  constexpr std::string_view of_convolutions = "auto_pad dilations group kernel_shape pads strides";
  return {
      {"ConvInteger", lower_integer_layer<shifted_convolution>, 4, of_convolutions},
      {"MatMulInteger", lower_integer_layer<shifted_product>, 4},
      {"QLinearConv", lower_quantized_conv, 9, of_convolutions},
      {"QLinearMatMul", lower_quantized_matmul, 8},
      {"com.microsoft.DynamicQuantizeMatMul", lower_dynamic_matmul, 5},
      {"com.microsoft.MatMulIntegerToFloat", lower_matmul_to_float, 7},
      {"com.microsoft.MatMulNBits", lower_matmul_of_few_bits, 6,
       "K N accuracy_level bits block_size"},
      {"com.microsoft.QGemm", lower_quantized_gemm, 9, "alpha transA transB"},
      {"com.microsoft.QLinearAdd", lower_quantized_binary<Operation::add>, 8},
      {"com.microsoft.QLinearAveragePool", lower_quantized_unary, 5,
       "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
      {"com.microsoft.QLinearConcat", lower_quantized_concat, any_number, "axis"},
      {"com.microsoft.QLinearGlobalAveragePool", lower_quantized_unary, 5, "channels_last"},
      {"com.microsoft.QLinearLeakyRelu", lower_quantized_unary, 5, "alpha"},
      {"com.microsoft.QLinearMul", lower_quantized_binary<Operation::multiply>, 8},
      {"com.microsoft.QLinearSigmoid", lower_quantized_unary, 5},
      {"com.microsoft.QLinearSoftmax", lower_quantized_softmax, 5, "axis opset"},
      {"com.microsoft.QLinearWhere", lower_quantized_where, 9},
  };
}

}  // namespace provenn::onnx
