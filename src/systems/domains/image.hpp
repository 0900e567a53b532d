#pragma once

#include <cstddef>
#include <vector>

#include "systems/domains/star_set.hpp"

namespace provenn::systems::polytopes {

/// An oriented bounding box: a slab for each of a set's own axes. The axes are orthonormal but for
/// rounding, and leave out the coordinates that hardly vary.
using Frame = std::vector<Slab>;

/// The union of the outputs of some star sets, known by how far it reaches in each direction.
class Image {
 public:
  /// There must be at least one star set.
  Image(std::vector<StarSet> stars, WorkMeter& meter);

  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;

  /// True if the image is proved empty. No other member may be called then.
  bool is_empty() const { return is_empty_; }
  const Box& box() const { return box_; }
  const Frame& frame();
  /// The extreme points that making the box and the frame has met.
  const std::vector<Vector>& points() const { return points_; }
  Vector centre() const;
  /// Whether the coordinate's range is wider than rounding would make it.
  bool varies(std::size_t coordinate) const;

  Support support(const Vector& direction);
  Interval range(const Vector& direction);
  /// The image's slab for each normal.
  std::vector<Slab> enclose(std::vector<Vector> normals);

 private:
  double reach(const Vector& direction);
  Interval explore(const Vector& direction);
  Vector widest_direction() const;
  void project_across_frame(std::span<Vector> vectors) const;

  WorkMeter& meter_;
  std::vector<StarSet> stars_;
  std::vector<Maximiser> maximisers_;
  std::size_t leader_ = 0;
  bool is_empty_ = false;
  Box box_;
  Frame frame_;
  std::vector<Vector> points_;
};

/// The difference of two points that are about as far apart as any.
Vector long_chord(const std::vector<Vector>& points);

/// Roughly, how much direction · x varies in the frame.
double width_along(const Frame& frame, const Vector& direction);

/// Encloses x - Σ (axis · x) · axis for every x in the box: what the frame does not account for.
Box residual(const Frame& frame, const Box& box);
/// Likewise x - Σ (side's normal · x) · edge, for any edges.
Box residual(std::span<const Slab> sides, std::span<const Vector> edges, const Box& box);

}  // namespace provenn::systems::polytopes
