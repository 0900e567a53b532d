#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "formats/onnx/builder.hpp"

namespace provenn::onnx {

/// A tensor whose very shape may depend on computed integers, as a table with a cell for each
/// combination of their values.
struct Cases {
  /// One axis of the table. Its two ends also stand for all the values beyond them.
  struct Root {
    Value value = 0;
    std::int64_t lowest = 0;
    std::int64_t highest = 0;

    std::int64_t extent() const { return highest - lowest + 1; }
  };
  using Roots = std::vector<Root>;

  /// Stands in `cells` where the model fails.
  static constexpr std::int64_t undefined = -1;

  Roots roots{};
  Integers cells{};  ///< Row-major, each with its place in `variants`.
  Tensors variants{};

  /// The variant where the roots of a larger table have these values.
  std::int64_t at(const Roots& all, const Integers& values) const;
  bool has_one_shape() const;
};

/// Adds an axis to a table, or widens the one that it has for this root.
void include_root(Cases::Roots& roots, const Cases::Root& root);

/// Refuses a table that is too large.
std::int64_t count_cells(const Cases::Roots& roots);

/// The values of the roots in a cell.
Integers values_in_cell(const Cases::Roots& roots, std::int64_t cell);

/// Turns computed numbers into constants, case by case. The caller must treat all numbers beyond an
/// end of `limits` as it does that end. Gives nothing unless each number follows from an integer.
std::optional<Cases> split_into_cases(Builder& builder, const Tensor& x, Interval limits);

/// One computed tensor for all the cases. If their shapes differ it has the commonest, and is
/// undefined in the other cases.
Tensor merge_cases(Builder& builder, Cases cases);

}  // namespace provenn::onnx
