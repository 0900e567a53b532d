#include "systems/domains/image.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace provenn::systems::polytopes {
namespace {

const Vector& furthest_from(const Vector& origin, const std::vector<Vector>& points) {
  return *std::ranges::max_element(points, {}, [&](const Vector& point) {
    return std::transform_reduce(point.begin(), point.end(), origin.begin(), 0.0, std::plus(),
                                 [](double a, double b) { return (a - b) * (a - b); });
  });
}

double log_volume(const Frame& frame) {
  double sum = 0;
  for (const Slab& axis : frame) sum += std::log(axis.range.width());
  return sum;
}

}  // namespace

Image::Image(std::vector<StarSet> stars, WorkMeter& meter)
    : meter_(meter), stars_(std::move(stars)) {
  assert(!stars_.empty());
  box_ = stars_.front().ranges;
  maximisers_.reserve(stars_.size());
  for (const StarSet& star : stars_) maximisers_.emplace_back(star.domain, meter);
  for (std::size_t i = 0; i < box_.size() && !is_empty_; ++i) {
    for (const StarSet& star : stars_) box_[i] = hull(box_[i], star.ranges[i]);
    if (varies(i)) box_[i] = intersect(box_[i], explore(unit_vector(box_.size(), i)));
    is_empty_ = box_[i].empty();
  }
}

bool Image::varies(std::size_t coordinate) const {
  const Interval range = box_[coordinate];
  return range.width() > 1e-13 * range.magnitude() + 1e-100;
}

Support Image::support(const Vector& direction) {
  Support furthest;
  for (std::size_t i = 0; i < stars_.size(); ++i) {
    Support found = stars_[i].support(direction, maximisers_[i]);
    if (found.bound > furthest.bound) furthest = std::move(found);
  }
  return furthest;
}

// The star set that reached furthest last time goes first. The others then need only be shown to
// reach no further.
double Image::reach(const Vector& direction) {
  meter_.context.check();
  const std::size_t first = leader_;
  double furthest = -infinity;
  for (std::size_t turn = 0; turn < stars_.size(); ++turn) {
    const std::size_t i = (first + turn) % stars_.size();
    const double found = stars_[i].reach(direction, maximisers_[i], furthest);
    if (found > furthest) {
      furthest = found;
      leader_ = i;
    }
  }
  return furthest;
}

Interval Image::range(const Vector& direction) {
  return {-support(negated(direction)).bound, support(direction).bound};
}

// Each normal is turned, and put next to the one most like it, so that the LPs have little to do.
std::vector<Slab> Image::enclose(std::vector<Vector> normals) {
  std::vector<Slab> slabs;
  for (auto next = normals.begin(); next != normals.end(); ++next) {
    if (!slabs.empty()) {
      const Vector& last = slabs.back().normal;
      std::iter_swap(next,
                     std::ranges::max_element(next, normals.end(), {}, [&](const Vector& normal) {
                       return std::abs(inner(normal, last));
                     }));
      if (inner(*next, last) < 0) *next = negated(*next);
    }
    slabs.push_back({*next, {-infinity, reach(*next)}});
  }
  for (auto& [normal, range] : slabs) range.lower = -reach(negated(normal));
  std::erase_if(slabs, [](const Slab& slab) { return slab.range.empty(); });
  return slabs;
}

Interval Image::explore(const Vector& direction) {
  const Support least = support(negated(direction));
  const Support most = support(direction);
  if (!least.is_empty()) points_.push_back(least.point);
  if (!most.is_empty()) points_.push_back(most.point);
  return {-least.bound, most.bound};
}

Vector Image::centre() const {
  Vector centre(box_.size());
  for (const Vector& point : points_) {
    add_scaled(centre, 1 / static_cast<double>(points_.size()), point);
  }
  for (std::size_t i = 0; i < box_.size(); ++i) centre[i] = box_[i].clamp(centre[i]);
  return centre;
}

// Each axis is a long chord of the set across the axes before it. The plain box wins if it is
// smaller.
const Frame& Image::frame() {
  assert(!is_empty_);
  if (!frame_.empty()) return frame_;
  Frame upright;
  for (std::size_t i = 0; i < box_.size(); ++i) {
    if (varies(i)) upright.push_back({unit_vector(box_.size(), i), box_[i]});
  }
  while (frame_.size() < upright.size()) {
    Vector axis = widest_direction();
    const Interval range = explore(axis);
    // A set that is empty may be proved so in one direction and not in another.
    frame_.push_back({std::move(axis), range.empty() ? Interval{} : range});
  }
  if (log_volume(upright) <= log_volume(frame_)) frame_ = std::move(upright);
  return frame_;
}

// The result is orthogonal to the frame so far. Where the known points are flat, any direction will
// do, so the coordinate axes stand by at half the length.
Vector Image::widest_direction() const {
  std::vector<Vector> shadows = points_;
  project_across_frame(shadows);
  std::vector<Vector> candidates{long_chord(shadows)};
  normalise(candidates.front());
  for (std::size_t i = 0; i < box_.size(); ++i) candidates.emplace_back(box_.size())[i] = 0.5;
  project_across_frame(candidates);
  Vector best =
      *std::ranges::max_element(candidates, {}, [](const Vector& v) { return inner(v, v); });
  normalise(best);
  return best;
}

// The coordinates that do not vary must end as exactly 0, whatever the projection's rounding.
void Image::project_across_frame(std::span<Vector> vectors) const {
  std::vector<Vector> axes;
  for (const Slab& axis : frame_) axes.push_back(axis.normal);
  for (std::size_t i = 0; i < box_.size(); ++i) {
    if (!varies(i)) axes.push_back(unit_vector(box_.size(), i));
  }
  project_out(axes, vectors);
  for (std::size_t i = 0; i < box_.size(); ++i) {
    for (Vector& vector : vectors) vector[i] = varies(i) ? vector[i] : 0;
  }
}

Vector long_chord(const std::vector<Vector>& points) {
  const Vector& start = furthest_from(points.front(), points);
  Vector chord = furthest_from(start, points);
  add_scaled(chord, -1, start);
  return chord;
}

double width_along(const Frame& frame, const Vector& direction) {
  double width = 0;
  for (const Slab& axis : frame) {
    width += std::abs(inner(axis.normal, direction)) * axis.range.width();
  }
  return width;
}

Box residual(const Frame& frame, const Box& box) {
  std::vector<Vector> edges;
  for (const Slab& axis : frame) edges.push_back(axis.normal);
  return residual(frame, edges, box);
}

Box residual(std::span<const Slab> sides, std::span<const Vector> edges, const Box& box) {
  assert(sides.size() == edges.size());
  Box rest(box.size());
  for (std::size_t i = 0; i < box.size(); ++i) {
    for (std::size_t j = 0; j < box.size(); ++j) {
      Interval factor = Interval::point(i == j ? 1 : 0);
      for (std::size_t k = 0; k < sides.size(); ++k) {
        factor = factor - Interval::point(edges[k][i]) * Interval::point(sides[k].normal[j]);
      }
      rest[i] = rest[i] + factor * box[j];
    }
  }
  return rest;
}

}  // namespace provenn::systems::polytopes
