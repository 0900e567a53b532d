#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/context.hpp"
#include "model/query.hpp"

namespace provenn {

/// The inputs that differ from a point only along one or two sides.
struct Slice {
  struct Side {
    std::size_t input = 0;
    Rational lower{};
    Rational upper{};
  };

  std::vector<Rational> point{};
  std::vector<Side> sides{};
};

/// A closed part of a slice, and which of its inputs meet a formula. Each mark is rigorous.
struct SliceTile {
  enum class Mark : std::uint8_t { none, some, all, undecided };

  Mark mark = Mark::undecided;
  /// Along the first side and the second, to the nearest doubles. A missing side is from 0 to 1.
  Interval x{};
  Interval y{};
};

/// Covers the slice by a quadtree, which is refined evenly until about `work` multiplications are
/// spent, or the context stops it. The query's formula need not bound the inputs.
std::vector<SliceTile> tile_slice(const Query& query, const Slice& slice, double work,
                                  Context& context);

/// Keeps the two sides along which the formula's truth seems to change most. This is a heuristic.
void keep_telling_sides(const Query& query, Slice& slice, Context& context);

}  // namespace provenn
