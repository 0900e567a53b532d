#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "bounds/region_shape.hpp"

namespace provenn {

/// The part of a region's shape that lies in one box. It keeps its buffers, so it is for one
/// thread.
///
/// A linear function is minimised by duality. Each band, choice and ball in turn takes some slopes
/// out of the function, whose least value over that piece alone is known, and the box bounds the
/// slopes that are left. Whichever slopes a piece takes, the sum is a lower bound. They are chosen
/// so that it is the minimum where no two pieces share an input.
class ShapeInBox {
 public:
  /// The linear constraint that Σ slopes · inputs is in a range.
  struct Cut {
    std::vector<std::pair<RegionShape::Input, double>> slopes;
    Interval range;
  };

  /// What a call of `least` costs, in the multiplications of a pass.
  static constexpr double work_per_input = 50;

  /// The shape must outlive the calls that follow.
  void reset(const RegionShape& shape, std::span<const Interval> box);

  /// A rigorous lower bound on Σ slopes · inputs; -infinity if there is none. Input j has its slope
  /// at `slopes[j * stride]`.
  template <typename Number>
  double least(const Number* slopes, std::size_t stride = 1) {
    for (std::size_t j = 0; j < box_.size(); ++j) left_[j] = slopes[j * stride];
    return minimise();
  }
  /// Where the last function was least. This is for heuristics.
  std::span<const double> minimiser();
  /// Narrows the box of `reset` to where the last function plus an offset may be at most zero.
  /// Returns false if it is so nowhere.
  bool clip(double offset, std::span<Interval> box);

  /// These move a point of the box, for heuristics: into the bands and balls, with room to round it
  /// to float32, and to the nearest integers and rows.
  void pull_in(std::span<double> point) const;
  void round(std::span<double> point) const;
  /// Constraints of the convex hull that a point breaks. They are not rigorous: they are for an LP,
  /// which only proposes multipliers. A ball is taken to be larger by the share `slack`.
  std::vector<Cut> cuts_at(std::span<const double> point, double slack) const;

 private:
  void pull_into_balls(std::span<double> point, std::span<const RegionShape::Input> fixed) const;
  // An axis of a ball, in units of its length and from its centre.
  struct Spoke {
    Interval range;
    double slope = 0;
    double at = 0;     // Its coordinate in the minimiser.
    double taken = 0;  // The slope that the ball takes.
  };
  // In the minimiser, one input is another plus a distance.
  struct Tether {
    RegionShape::Input input;
    RegionShape::Input from;
    double distance;
  };

  double minimise();
  void take_band(const RegionShape::Band& band, Interval range);
  void take_choice(const RegionShape::Choice& choice, std::span<const std::uint32_t> rows);
  void take_ball(const RegionShape::Ball& ball, std::span<Spoke> spokes);
  void minimise_in_diamond(std::span<Spoke> spokes);
  static void minimise_in_sphere(std::span<Spoke> spokes);

  const RegionShape* shape_ = nullptr;
  std::vector<Interval> box_;
  std::vector<double> magnitudes_;
  std::vector<Interval> band_ranges_;
  std::vector<std::vector<std::uint32_t>> rows_;  // Those of each choice that are in the box.
  std::vector<std::vector<Spoke>> spokes_;
  double rounding_ = 0;

  // Of the last function.
  std::vector<double> left_;  // The slopes that no piece has taken.
  double taken_ = 0;          // The least value of those that were taken.
  double size_ = 0;           // The sum of the magnitudes of all terms.
  double least_ = 0;
  std::vector<double> costs_;  // What each row in the box costs more than its choice's best.
  std::vector<Tether> tethers_;
  std::vector<double> point_;
  std::vector<std::pair<double, std::uint32_t>> heap_;
  std::vector<std::uint32_t> kept_;
};

}  // namespace provenn
