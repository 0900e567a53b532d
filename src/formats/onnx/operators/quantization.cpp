#include "formats/onnx/operators/quantization.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/activation.hpp"
#include "formats/onnx/steps.hpp"
#include "model/float32.hpp"

namespace provenn::onnx {
namespace {

Tensor as_float(const Tensor& tensor) {
  return is_integer(tensor.type) ? with_type(tensor, Type::float32) : tensor;
}

Interval range_of_codes(Type type) {
  if (!is_integer(type)) fail<Unsupported>("only quantization to integers is supported");
  return range_of(type);
}

/// Gives a type to numbers that are codes of it, for a reason that the nodes do not show.
Tensor as_codes(Builder& builder, const Tensor& x, Type type) {
  builder.facts().declare(x.values, {range_of_codes(type), true});
  return with_type(x, type);
}

void require_fit(const Tensor& x, const Grid& grid) {
  for (const Tensor* part : {&grid.scale, &grid.zero}) {
    if (common_shape(x.shape, part->shape) == x.shape) continue;
    fail("a scale or a zero point of shape {} does not fit a tensor of shape {}",
         describe(part->shape), describe(x.shape));
  }
}

/// Maps stored numbers in doubles, as rationals are too slow for weights. `map` takes a number, its
/// scale and its zero point, and gives nothing where doubles do not suffice; then so does this.
template <typename Map>
std::optional<Tensor> map_stored(Builder& builder, const Tensor& x, const Grid& grid, Type type,
                                 const Map& map) {
  for (const Tensor* part : {&x, &grid.scale, &grid.zero}) {
    if (!part->is_constant() || !part->numbers->all_doubles()) return std::nullopt;
    require_finite(*part);
  }
  builder.make_room(x.shape);
  const Tensor scales = broadcast(grid.scale, x.shape);
  const Tensor zeros = broadcast(grid.zero, x.shape);
  std::vector<double> results(x.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::optional<double> result =
        map(x.numbers->nearest()[i], scales.numbers->nearest()[i], zeros.numbers->nearest()[i]);
    if (!result) return std::nullopt;
    results[i] = *result;
  }
  return constant(x.shape, std::move(results), type);
}

/// A quotient is rounded monotonically, so it passes no jump that the exact one does not reach.
double nearest_multiple(const Function& rounding, double x, double scale) {
  if (scale == 0) fail("a scale is zero");
  const double quotient = x / scale;
  if (rounding.staircase->next_jump(quotient) != quotient || std::isinf(quotient))
    return rounding.value(quotient);
  return rounding.staircase->exact(Rational(x) / scale).value_or(0).get_d();
}

/// Whether a scale is stored, or might as well be.
bool is_stored_float32(const Tensor& scale) {
  return scale.is_constant() && scale.numbers->all_doubles() &&
         std::ranges::all_of(scale.numbers->nearest(),
                             [](double x) { return functions::nearest_float32.value(x) == x; });
}

/// The operators take a scale as a float32 number, also one that the model computes.
Tensor float32_scale(Builder& builder, const Tensor& scale) {
  if (!scale.is_constant()) return builder.apply(functions::nearest_float32, scale);
  require_finite(scale);
  std::vector<double> rounded(scale.size());
  for (std::size_t i = 0; i < rounded.size(); ++i)
    rounded[i] = round_to_float32(scale.numbers->exact(i));
  return constant(scale.shape, std::move(rounded), scale.type);
}

// Rounding a scale and two quotients by 2^-24 of themselves adds less than this to 255 steps.
constexpr double overshoot = 0x1p-14;

/// The 255 steps of a dynamic grid span 0 and all of x. The code of x is `rounded - excess + zero`.
struct DynamicGrid {
  Tensor span;
  Tensor scale;
  Tensor zero;
  Tensor ratio;  ///< x / scale
  Tensor rounded;
  Tensor excess;  ///< 1 where the code saturates, and 0 elsewhere.
};

/// 1 where a number that is not negative is 0, and 0 elsewhere.
Tensor is_nothing(Builder& builder, const Tensor& size) {
  return builder.subtract(scalar(1), builder.apply(functions::step, size));
}

// With m = -lowest / scale, the zero point is round(m), and a ratio lies in [-m, 255 - m], but for
// the rounding to float32. Rounding is symmetric, so no code is below 0. One passes 255 only if m
// is next to a half and is rounded up, and its ratio is within `overshoot` of the greatest; and it
// passes by 1. Saying that too spares all other elements a clip that no bounds could show to be
// idle.
DynamicGrid dynamic_grid(Builder& builder, const Tensor& operand) {
  constexpr double steps = 255;
  constexpr double most_steps = steps + overshoot;
  // ONNX leaves open what a span of 0 gives, and a runtime's scale underflows before that.
  constexpr double least_scale = least_normal_float32;
  const Tensor x = builder.as_variable(as_float(operand));
  const auto extreme = [&](Operation operation) {
    return reshape(builder.reduce(operation, reshape(x, {std::ssize(x.values)}), {0}), {});
  };

  const bool has_negatives = builder.facts().of(x).range.lower < 0;
  Tensor highest = extreme(Operation::maximum);
  if (has_negatives) highest = relu(builder, highest);
  const Tensor depth =
      has_negatives ? relu(builder, builder.negate(extreme(Operation::minimum))) : scalar(0);
  const Tensor span = builder.add(highest, depth);
  const Tensor spacing = builder.divide(span, scalar(steps));
  const Tensor scale =
      limited(builder, float32_scale(builder, builder.maximum(spacing, scalar(least_scale))),
              {least_scale, infinity});
  const Tensor ratio =
      limited(builder, builder.divide(x, scale), {has_negatives ? -most_steps : 0, most_steps});
  DynamicGrid grid{
      span, scale, scalar(0), ratio, builder.apply(functions::round_via_float32, ratio), scalar(0)};
  if (!has_negatives) return grid;

  grid.zero = builder.apply(functions::round_via_float32,
                            limited(builder, builder.divide(depth, scale), {0, most_steps}));
  const Tensor first_beyond = builder.subtract(scalar(steps + 1), grid.zero);
  const Tensor room =
      limited(builder, builder.subtract(first_beyond, grid.rounded), {0, steps + 1});
  const Tensor near_top = builder.subtract(highest, builder.multiply(scale, scalar(overshoot)));
  const Tensor shortfall = relu(builder, builder.subtract(near_top, x));
  grid.excess = is_nothing(builder, builder.add(shortfall, room));
  return grid;
}

/// The grid of QuantizeLinear or DequantizeLinear: for all of a tensor, along an axis, or in
/// blocks.
Grid grid_of_node(const Call& call, Type type) {
  const Tensor& x = call.input(0);
  Grid grid = grid_at(call, 1, 2, type);
  const std::int64_t block = call.integer("block_size", 0);
  if (block < 0) fail("`block_size` is negative");
  if (block == 0) return along_axis(std::move(grid), x, call.integer("axis", 1));

  const std::size_t axis = resolve_axis(call.integer("axis", 1), x.rank());
  Integers blocks(x.shape[axis]);
  for (std::int64_t i = 0; i < std::ssize(blocks); ++i) blocks[i] = i / block;
  Shape shape = x.shape;
  shape[axis] = blocks.empty() ? 0 : blocks.back() + 1;
  for (Tensor* part : {&grid.scale, &grid.zero}) {
    if (part->size() == 1 && element_count(shape) == 1) continue;
    if (part == &grid.zero && !call.has_input(2)) continue;
    if (part->shape != shape) {
      fail("blocks of {} need scales and zero points of shape {}", block, describe(shape));
    }
    *part = take(*part, axis, blocks);
  }
  return grid;
}

/// The type that an attribute asks for, where 0 stands for none.
Type type_or(const Call& call, std::string_view name, Type fallback) {
  const std::int64_t code = call.integer(name, 0);
  if (code != 0 && (type_of(code) == Type::other || type_of(code) == Type::half))
    fail<Unsupported>("`{}` is {}, which is not supported", name, type_name(code));
  return code == 0 ? fallback : type_of(code);
}

Tensors lower_quantize(const Call& call) {
  if (is_integer(type_or(call, "precision", Type::float32))) fail("`precision` is no float type");
  const Grid grid = grid_of_node(call, type_or(call, "output_dtype", Type::uint8));
  return {quantize(call.builder, call.input(0), grid)};
}

Tensors lower_dequantize(const Call& call) {
  const Tensor x = dequantize(call.builder, call.input(0), grid_of_node(call, call.input(0).type));
  return {with_type(x, type_or(call, "output_dtype", x.type))};
}

Tensors lower_dynamic_quantize(const Call& call) {
  Builder& builder = call.builder;
  const DynamicGrid grid = dynamic_grid(builder, call.input(0));
  const Tensor codes = builder.add(builder.subtract(grid.rounded, grid.excess), grid.zero);
  // Where every code stands for 0, onnxruntime gives the scale 1.
  const Tensor is_empty = with_type(is_nothing(builder, grid.span), Type::float32);
  const Tensor scale = builder.maximum(grid.scale, is_empty);
  return {as_codes(builder, codes, Type::uint8), scale, as_codes(builder, grid.zero, Type::uint8)};
}

}  // namespace

Grid grid_at(const Call& call, std::size_t scale, std::size_t zero, Type type) {
  Grid grid{call.input(scale), call.has_input(zero) ? call.input(zero) : scalar(0, type)};
  for (Tensor* part : {&grid.scale, &grid.zero}) {
    if (part->size() == 1) part->shape.clear();
  }
  return grid;
}

Grid along_axis(Grid grid, const Tensor& x, std::int64_t axis) {
  for (Tensor* part : {&grid.scale, &grid.zero}) {
    if (part->rank() == 1) part->shape.resize(x.rank() - resolve_axis(axis, x.rank()), 1);
  }
  return grid;
}

// The limits are whole, so saturation may come first, which leaves the rounding a shorter range.
Tensor quantize(Builder& builder, const Tensor& x, const Grid& grid) {
  require_fit(x, grid);
  const Interval codes = range_of_codes(grid.zero.type);
  const Function& rounding =
      is_stored_float32(grid.scale) ? functions::round : functions::round_via_float32;
  const auto code_of = [&](double number, double scale, double zero) {
    return std::optional(codes.clamp(nearest_multiple(rounding, number, scale) + zero));
  };
  const Tensor scale = float32_scale(builder, as_float(grid.scale));
  if (auto stored = map_stored(builder, x, {scale, grid.zero}, grid.zero.type, code_of))
    return *stored;
  const Tensor zero = as_float(grid.zero);
  const Tensor ratio = builder.divide(as_float(x), scale);
  const Tensor saturated = clip(builder, ratio, builder.subtract(scalar(codes.lower), zero),
                                builder.subtract(scalar(codes.upper), zero));
  return as_codes(builder, builder.add(apply_staircase(builder, rounding, saturated), zero),
                  grid.zero.type);
}

Tensor codes_on_grid(Builder& builder, const Tensor& x, const Grid& grid) {
  if (x.is_constant() || is_integer(x.type)) return quantize(builder, x, grid);
  return as_codes(builder, builder.add(builder.divide(x, grid.scale), as_float(grid.zero)),
                  grid.zero.type);
}

Tensor dequantize(Builder& builder, const Tensor& codes, const Grid& grid) {
  require_fit(codes, grid);
  const auto number_of = [](double code, double scale, double zero) -> std::optional<double> {
    // The last test catches any rounding of a product that is far from underflow.
    const double steps = code - zero;
    const double product = steps * scale;
    const bool is_exact = code == std::trunc(code) && zero == std::trunc(zero) &&
                          std::abs(steps) < first_inexact_integer &&
                          (scale == 0 || std::abs(scale) > 0x1p-500) &&
                          std::fma(steps, scale, -product) == 0;
    return is_exact ? std::optional(product) : std::nullopt;
  };
  const Type type = as_float(grid.scale).type;
  if (auto stored = map_stored(builder, codes, grid, type, number_of)) return *stored;
  const Tensor steps = builder.subtract(as_float(codes), as_float(grid.zero));
  return with_type(builder.multiply(steps, as_float(grid.scale)), type);
}

// scale · (code - zero) = x + scale · residue, where the residue is hardly more than a half in
// size: also that of a code which saturates, since it lay next to a half.
Tensor round_dynamically(Builder& builder, const Tensor& x) {
  const DynamicGrid grid = dynamic_grid(builder, x);
  const Tensor steps = builder.subtract(grid.rounded, grid.excess);
  const Tensor residue =
      limited(builder, builder.subtract(steps, grid.ratio), {-0.5 - overshoot, 0.5 + overshoot});
  return builder.add(as_float(x), builder.multiply(residue, grid.scale));
}

Operators quantization_operators() {
  return {
      {"DequantizeLinear", lower_dequantize, 3, "axis block_size output_dtype"},
      {"DynamicQuantizeLinear", lower_dynamic_quantize},
      {"QuantizeLinear", lower_quantize, 3, "axis block_size output_dtype precision saturate"},
      {"com.microsoft.DequantizeLinear", lower_dequantize, 3, "axis"},
      {"com.microsoft.QuantizeLinear", lower_quantize, 3, "axis"},
  };
}

}  // namespace provenn::onnx
