#pragma once

#include <cstddef>
#include <vector>

#include "bounds/block_products.hpp"
#include "bounds/skeleton.hpp"

namespace provenn {

/// The lines that may bound a unit on one side, as α goes from 0 to 1. At α the slope is
/// slope + α · slope_change, and the offset is offset + α · (offset_change + α · bend).
struct LineFamily {
  float slope = 0;
  float slope_change = 0;
  float offset = 0;
  float offset_change = 0;
  float bend = 0;
};

struct Shape {
  LineFamily lower;
  LineFamily upper;
  float start = 0;  ///< The α that CROWN would take.

  static Shape of(const Function* function, Interval bounds);
};

/// A skeleton in float32, for heuristics: nothing computed from it is a bound. Its inputs are
/// measured from the middle of the box, so that narrow boxes keep their precision.
struct Sketch {
  explicit Sketch(const Skeleton& original);

  /// The rows of a block's units from `first` to before `last`.
  Matrix<float> matrix(const Block& block, std::size_t first, std::size_t last) const {
    const std::size_t skipped = (first - block.first_unit) * block.width;
    return {skeleton.columns(block), weights.data() + block.weights_at + skipped, last - first};
  }
  Matrix<float> matrix(const Matrix<double>& own) const {
    return {own.columns, weights.data() + (own.weights - skeleton.all_weights().data()), own.rows};
  }
  /// A row's value with every input at its middle and every unit at zero.
  float centre(const Row& row) const;

  const Skeleton& skeleton;
  std::vector<float> weights;
  std::vector<float> radii;    ///< Of the inputs.
  std::vector<float> centres;  ///< Of the units' rows.
  std::vector<Shape> shapes;
  bool is_smooth = false;  ///< Some unit is no ReLU.
};

}  // namespace provenn
