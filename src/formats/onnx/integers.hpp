#pragma once

#include "formats/onnx/builder.hpp"

// Computed integers are whole real numbers. Where a runtime would wrap around or stop, the model is
// undefined, as it is where it divides by zero.
namespace provenn::onnx {

/// Only so far does a double hold the halves at which guards jump.
inline constexpr Interval guardable_integers{-0x1p51, 0x1p51};

/// Whole numbers as they are where they lie in `limits`, and undefined elsewhere.
Tensor guarded(Builder& builder, const Tensor& x, Interval limits);

/// The result of an operator whose own values start at `first_new`. Integer types wrap around,
/// which the reals do not, so it is left undefined where it does not fit in its type.
Tensor kept_in_type(Builder& builder, Tensor x, Value first_new);

/// Truncates to an integer type, or compares with zero for a truth value. Between types of real
/// numbers nothing changes.
Tensor cast(Builder& builder, const Tensor& x, Type type);

/// The quotient, made whole by `floor` or `trunc`.
Tensor whole_quotient(Builder& builder, const Function& staircase, const Tensor& dividend,
                      const Tensor& divisor);

}  // namespace provenn::onnx
