#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bounds/region_shape.hpp"
#include "model/linear_sum.hpp"
#include "search/choices.hpp"
#include "search/region.hpp"

namespace provenn {

/// A region, taken apart into a shape and the goal that is left. The shape's constraints leave the
/// goal, since bounds and attacks handle them far better as a shape than as atoms. This also has
/// them in exact numbers, for witnesses and exact leaves. Those name inputs by their positions.
class ShapedRegion {
 public:
  ShapedRegion(const Query& query, const Region& region, std::span<const std::size_t> free);

  /// Null if the region is just a box of reals.
  const RegionShape* shape() const;
  const Formula& goal() const { return goal_; }

  /// Moves a point onto the nearest rows of the choices, and into the bands if that is easy.
  void snap(std::vector<Rational>& inputs, bool as_float32) const;
  bool is_in_bands(std::span<const Rational> inputs) const;
  /// Whether an input of the graph has only finitely many values.
  bool is_discrete(std::size_t input) const { return is_discrete_[input]; }

  /// The convex hull of the shape's part in a box of the free inputs, but for its L2 balls.
  /// `inputs` has a sum for each input of the graph, and new variables are numbered from `next` on.
  Formula hull(std::span<const Interval> box, std::span<const LinearSum> inputs, Value& next) const;

 private:
  struct Band {
    std::size_t from = 0;
    std::size_t to = 0;
    Limits limits;
  };

  void add_ball(const NormBall& ball);
  bool add_choice(Choice choice);
  void take_choices(std::vector<const Formula*>& conjuncts);
  void take_bands(std::vector<const Formula*>& conjuncts);
  bool is_free(std::size_t input) const { return !region_.limits[input].is_point(); }

  const Query& query_;
  const Region& region_;
  std::span<const std::size_t> free_;
  std::vector<RegionShape::Input> variables_;  // For each input that is free.
  std::vector<bool> is_discrete_;
  std::vector<bool> is_shaped_;  // It is in a ball, or in a choice with others.
  RegionShape shape_;
  Formula goal_;
  bool has_empty_band_ = false;
  std::vector<Band> bands_;
  std::vector<Choice> choices_;  // These match the shape's, row for row.
};

/// The offset along an axis, given a sum for each input of the graph.
LinearSum offset_of(const NormBall::Axis& axis, std::span<const LinearSum> inputs);

}  // namespace provenn
