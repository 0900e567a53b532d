#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "model/system/system.hpp"

namespace provenn::html {

/// What a condition comes to on each cell of a grid over a rectangle in the plane of two numbers.
/// A cell is decided only if intervals prove it for all its points, and for any values of whatever
/// else the condition reads. Where the condition may have a fault, it is open, and so is what
/// the work or the context's limits leave undecided.
class ConditionMap {
 public:
  enum class Cell : std::uint8_t { open, holds, fails };
  using Boxes = std::vector<std::pair<Interval, Interval>>;
  static constexpr std::size_t side = 512;

  ConditionMap(const systems::System& system, const systems::Condition& condition,
               std::array<systems::Id, 2> axes, std::array<Interval, 2> frame, Context& context);

  Cell at(std::size_t cell) const { return cells_[cell]; }
  /// Whether the condition reads more than the two numbers.
  bool reads_others() const { return reads_others_; }
  /// Covers exactly the cells that are wanted, with few boxes.
  Boxes boxes(const std::function<bool(std::size_t)>& is_wanted) const;

 private:
  Interval span(std::size_t axis, std::size_t from, std::size_t to) const;

  std::array<Interval, 2> frame_;
  std::vector<Cell> cells_;  // Row by row.
  bool reads_others_ = false;
};

}  // namespace provenn::html
