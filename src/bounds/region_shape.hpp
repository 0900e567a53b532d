#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exact/interval.hpp"
#include "model/ball.hpp"

namespace provenn {

/// What is known of a region's free inputs beyond their box, in the kinds of constraint over which
/// a linear function is cheap to minimise. All of it holds at every point of the region, so bounds
/// may assume it, and attacks keep to it. `ShapeInBox` does both.
struct RegionShape {
  using Input = std::uint32_t;

  /// `to` less `from` is in the range. No input is in two bands.
  struct Band {
    Input from = 0;
    Input to = 0;
    Interval range;
  };

  /// Some inputs take the values of one row of a table: a one-hot group, or the levels of a single
  /// input. Each value is enclosed by the doubles next to it. No input is in two choices.
  struct Choice {
    struct Entry {
      std::uint32_t place = 0;  ///< In `inputs`.
      Interval value;
    };
    std::vector<Input> inputs;
    /// A row lists only the values that are not the usual ones.
    std::vector<Interval> usual;
    std::vector<std::vector<Entry>> rows;

    /// Sets `found` to the rows that may lie in a box.
    void list_rows(std::span<const Interval> box, std::vector<std::uint32_t>& found) const;
    /// Narrows a box to some rows that may lie in it, of which there must be one.
    void narrow(std::span<const std::uint32_t> some, std::span<Interval> box) const;
    /// The one of some rows that is nearest to a point.
    std::uint32_t nearest(std::span<const std::uint32_t> some, std::span<const double> point) const;
    void place(std::uint32_t row, std::span<double> point) const;
    /// The gap between two values of one input that is nearest to a number, among
    /// the rows in a box. Nothing if they have only one value.
    std::optional<Interval> gap(std::uint32_t place, std::span<const Interval> box,
                                double at) const;
  };

  /// The norm of (input - from - centre) / length over all the axes is at most 1.
  struct Ball {
    struct Axis {
      Input input = 0;
      std::optional<Input> from{};
      double centre = 0;
      double length = 0;  ///< It is positive.

      /// Encloses input - from - centre.
      Interval offset(std::span<const Interval> box) const;
    };
    std::vector<Axis> axes;
    int power = 2;

    /// One that contains an exact ball.
    static Ball enclosing(const NormBall& exact);
  };

  std::vector<Band> bands;
  std::vector<Choice> choices;
  std::vector<Ball> balls;
  std::vector<Input> integers;

  /// Whether its convex hull is just a box, so that it helps no bound.
  bool fills_box() const;
  bool is_discrete() const { return !choices.empty() || !integers.empty(); }
  /// For each of so many inputs, whether the shape ties it to another.
  std::vector<std::uint8_t> mark_coupled(std::size_t inputs) const;
  /// Shrinks a box around the part of the shape that it has. Returns false if it surely has none.
  bool narrow(std::span<Interval> box) const;
};

}  // namespace provenn
