#pragma once

#include "formats/onnx/masks.hpp"

// Masks that depend on the input, as the padding of a sentence does. A *conditional mark* stands
// for a value where a truth value is 1, and for minus infinity elsewhere. It may be moved, added,
// scaled by a positive constant, and end in a softmax.
namespace provenn::onnx {

/// Conditional marks count from here, in the order of `Builder::conditional_marks`.
inline constexpr Value first_conditional_mark = Value{1} << 31U;

bool holds_conditional_marks(const Tensor& tensor);

/// `select` on a computed condition, between branches that may be masked.
Tensor select_masked(Builder& builder, const Tensor& condition, const Tensor& if_true,
                     const Tensor& if_false);

/// `Builder::combine` for operands of the same shape, of which one holds conditional marks.
Tensor combine_conditionally(Builder& builder, Operation operation, const Tensor& left,
                             const Tensor& right);

/// The softmax along the last axis. It is undefined in a row that is masked throughout.
Tensor conditional_softmax(Builder& builder, const Tensor& x);

}  // namespace provenn::onnx
