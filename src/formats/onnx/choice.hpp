#pragma once

#include <cstdint>

#include "formats/onnx/builder.hpp"

// Computed indices. An index stands for its indicators: one truth value for each place, of which
// only its own is 1. They lie along a last axis.
namespace provenn::onnx {

/// The indicators of whole numbers, for the places from `lowest` to `highest`, where the first and
/// the last also stand for all beyond them.
Tensor clamped_indicators(Builder& builder, const Tensor& index, std::int64_t lowest,
                          std::int64_t highest);

/// The indicators of whole numbers, for `count` places from `first` on. A number outside those has
/// none that is 1.
Tensor one_hot(Builder& builder, const Tensor& index, std::int64_t first, std::int64_t count);

/// Indices into an axis, where negative ones count from the end. They are undefined outside it.
Tensor place_in_axis(Builder& builder, const Tensor& index, std::int64_t extent);
Tensor indicators_in_axis(Builder& builder, const Tensor& index, std::int64_t extent);

/// The index that indicators stand for.
Tensor index_of(Builder& builder, const Tensor& indicators);

/// The entries of a table, along its first axis, that indicators stand for.
Tensor look_up(Builder& builder, const Tensor& indicators, const Tensor& table);

/// The same where each index has candidates of its own, which lie as its indicators do.
Tensor look_up_each(Builder& builder, const Tensor& indicators, const Tensor& candidates);

enum class Ties : std::uint8_t { to_first, to_last };

/// Scores along the last axis, or earlier values that are in the same order.
Tensor scores_to_rank(Builder& builder, const Tensor& scores);

/// For each score along the last axis, whether it beats each of the others, along a new last axis.
Tensor duels(Builder& builder, const Tensor& scores, Ties ties);

/// The indicators of the greatest score along the last axis.
Tensor winners(Builder& builder, const Tensor& scores, Ties ties);

}  // namespace provenn::onnx
