#pragma once

#include <utility>

#include "formats/onnx/builder.hpp"
#include "model/staircases.hpp"

// Comparisons, choices and rounding, written in the staircase functions. All work
// element by element, with broadcasting, and fold constants exactly. A truth value is 0 or 1.
namespace provenn::onnx {

/// The same numbers under another type, with no conversion.
Tensor with_type(Tensor x, Type type);
/// Arithmetic on this neither truncates nor wraps around.
inline Tensor as_real(Tensor x) { return with_type(std::move(x), Type::float64); }

/// States that every element lies in `limits` wherever it is defined, for a reason that the nodes
/// do not show.
Tensor limited(Builder& builder, Tensor x, Interval limits);

/// `x` where a whole number is positive, as a true truth value is, and undefined elsewhere.
Tensor defined_where(Builder& builder, const Tensor& x, const Tensor& whole);

/// One of `sign`, `floor`, `round` and `trunc`. The result has the type of `x`.
Tensor apply_staircase(Builder& builder, const Function& staircase, const Tensor& x);

/// Whether a comparison is true where its left operand is below, equal to and above its right one.
struct Relation {
  bool below = false;
  bool equal = false;
  bool above = false;

  bool operator==(const Relation&) const = default;
};

namespace relations {
inline constexpr Relation less{.below = true};
inline constexpr Relation less_or_equal{.below = true, .equal = true};
inline constexpr Relation equal{.equal = true};
inline constexpr Relation unequal{.below = true, .above = true};
inline constexpr Relation greater_or_equal{.equal = true, .above = true};
inline constexpr Relation greater{.above = true};
}  // namespace relations

/// A constant operand may hold infinities and NaN.
Tensor compare(Builder& builder, const Tensor& left, Relation relation, const Tensor& right);

/// And and Or are `Builder::minimum` and `Builder::maximum`.
Tensor logical_not(Builder& builder, const Tensor& truth);

/// With a computed condition, the result is defined only where both branches are.
Tensor select(Builder& builder, const Tensor& condition, const Tensor& if_true,
              const Tensor& if_false);

}  // namespace provenn::onnx
