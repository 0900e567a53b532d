#pragma once

#include <cstddef>
#include <limits>
#include <string>

#include "formats/onnx/operators.hpp"

// Attention masks and the padding of max pools put minus infinity into a tensor. That is no real
// number, so it never enters the graph: a tensor holds a *mark* in place of a value there. Marks
// move with their elements, and follow the rules of the extended reals until a softmax, a maximum
// or a choice does away with them. Any other use is refused.
namespace provenn::onnx {

/// No graph has this many values.
inline constexpr Value minus_infinity_mark = std::numeric_limits<Value>::max();
/// The softmax of a row that is masked throughout. Exporters test for it with IsNaN.
inline constexpr Value not_a_number_mark = minus_infinity_mark - 1;

bool holds_marks(const Tensor& tensor);
/// Whether the tensor holds marks, or is a constant with minus infinity among its numbers.
bool is_masked(const Tensor& tensor);
void require_no_marks(const Tensor& tensor);

/// The tensor's values, with marks where it is masked.
Values marked_values(Builder& builder, const Tensor& tensor);

/// `Builder::combine` for operands of which one is masked, and that have the same shape.
Tensor combine_masked(Builder& builder, Operation operation, const Tensor& left,
                      const Tensor& right);

using Normalizer = Tensor (*)(Builder&, const Tensor&, std::size_t axis);

/// Applies a softmax or its logarithm to the unmasked elements of each row along the last axis.
/// The others become `masked`, or `all_masked` in a row that has nothing else.
Tensor normalize_unmasked(Builder& builder, const Tensor& x, Normalizer normalize,
                          const Tensor& masked, const Tensor& all_masked);

/// The constant minus infinity, with the name that messages give it.
Tensor minus_infinity(Type type, std::string name);

/// Lowers a node of any operator, whose operands may be masked.
Tensors lower_with_masks(const Operator& definition, const Call& call);

}  // namespace provenn::onnx
