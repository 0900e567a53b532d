#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/fail.hpp"
#include "formats/network.hpp"
#include "model/graph.hpp"

namespace provenn::onnx {

/// The file is valid ONNX, but cannot be verified. This and every other error of this folder states
/// only its cause: whoever knows the file and the node adds them as the error unwinds.
class Unsupported : public InputError {
 public:
  using InputError::InputError;
};

enum class Type : std::uint8_t {
  float32,
  float64,
  half,
  int2,
  int4,
  int8,
  int16,
  int32,
  int64,
  uint2,
  uint4,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,
  other
};

bool is_integer(Type type);
/// Whether it holds integers or truth values.
bool is_discrete(Type type);
/// The numbers that a type holds: the whole line for one of real numbers.
Interval range_of(Type type);
std::string_view name_of(Type type);

/// The type that ONNX's `TensorProto.DataType` code belongs to, and the code's usual name.
Type type_of(std::int64_t code);
std::string type_name(std::int64_t code);

using Integers = std::vector<std::int64_t>;

/// Either a constant, whose numbers are known exactly, or values of the graph; both row-major.
/// A constant stays out of the graph until it is needed as values, for it may yet turn out to be a
/// shape or a weight matrix. Among the values may be the marks of masks.hpp.
struct Tensor {
  Shape shape{};
  Type type = Type::float32;
  std::shared_ptr<const Coefficients> numbers{};
  Values values{};
  /// If some of the numbers may be NaN or infinite, this names the stored tensor that they are
  /// from.
  std::string suspect{};
  /// A sequence has the type `other`, and nothing but these.
  std::shared_ptr<const std::vector<Tensor>> items{};

  bool is_sequence() const { return items != nullptr; }
  bool is_constant() const { return numbers != nullptr; }
  std::size_t rank() const { return shape.size(); }
  std::size_t size() const { return is_constant() ? numbers->size() : values.size(); }
  /// Whether this is a constant whose every number is exactly `number`.
  bool is_all(double number) const;
};

using Tensors = std::vector<Tensor>;

/// No tensor is larger, so the product of two sizes or offsets cannot overflow.
inline constexpr std::int64_t largest_size = std::int64_t{1} << 27;
inline constexpr std::size_t most_axes = 64;
/// The most iterations of a loop, or steps of a recurrent layer.
inline constexpr std::int64_t longest_horizon = 100'000;

void check_rank(std::size_t rank);
/// Refuses negative and oversized shapes.
std::int64_t element_count(std::span<const std::int64_t> shape);
std::string describe(const Shape& shape);

Tensor constant(Shape shape, std::vector<double> numbers, Type type);
Tensor constant(Shape shape, std::vector<Rational> numbers, Type type);
Tensor scalar(double number, Type type = Type::float32);
/// A vector of `count` integers from `first` on.
Tensor counting(std::int64_t first, std::int64_t count);

/// Refuses NaN and infinities. An infinity may be a limit, as of Clip, but no operand of
/// arithmetic.
void require_finite(const Tensor& tensor);

/// Integer types truncate and wrap around, which the reals do not. This throws `Unsupported` for a
/// tensor of such a type, unless it is a constant of whole numbers in the type's range.
void require_own_type(const Tensor& tensor);

/// Integers are stored as doubles, so one from 2^53 on may have been rounded.
inline constexpr double first_inexact_integer = 0x1p53;

/// The numbers of a constant of whole numbers. Beyond ±2^53 they saturate, which is harmless:
/// exporters use such numbers only to mean "to the end".
Integers integers_of(const Tensor& tensor);

}  // namespace provenn::onnx
