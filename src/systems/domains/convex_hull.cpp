#include "systems/domains/convex_hull.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

namespace provenn::systems::polytopes {
namespace {

using Indices = std::vector<std::uint32_t>;

// The hull of a growing list of points, by the double description method (Motzkin et al. 1953).
// Unlike Quickhull it keeps a facet with many vertices whole, and images of boxes have few others.
class DoubleDescription {
 public:
  struct Facet {
    Vector normal;
    double offset = 0;
    Indices vertices{};
    bool is_gone = false;
    double height = 0;  // How far the newest point is above it.
  };

  // Starts as a simplex. Points within `tolerance` of a facet lie on it.
  DoubleDescription(std::vector<Vector> corners, double tolerance, Context& context)
      : points_(std::move(corners)),
        facets_at_(points_.size()),
        tolerance_(tolerance),
        context_(context) {
    for (std::uint32_t apex = 0; apex < points_.size(); ++apex) {
      Indices base;
      for (std::uint32_t i = 0; i < points_.size(); ++i) {
        if (i != apex) base.push_back(i);
      }
      Vector normal = negated(altitude(base, apex));
      const double offset = inner(normal, points_[base.front()]);
      add_facet({std::move(normal), offset, std::move(base)});
    }
  }

  const std::vector<Facet>& facets() const { return facets_; }

  bool has_point_near(const Vector& point, double distance) const {
    return std::ranges::any_of(points_, [&](const Vector& known) {
      return std::ranges::equal(known, point,
                                [&](double a, double b) { return std::abs(a - b) <= distance; });
    });
  }

  // The facets that the point sees go. Each ridge between one of them and one that stays makes a
  // new facet with the point.
  void add_point(const Vector& point) {
    const auto vertex = static_cast<std::uint32_t>(points_.size());
    points_.push_back(point);
    facets_at_.emplace_back();
    for (const std::uint32_t index : alive_) {
      facets_[index].height = inner(facets_[index].normal, point) - facets_[index].offset;
    }
    std::vector<Facet> added;
    for (const std::uint32_t index : alive_) {
      if (facets_[index].height > tolerance_) turn_ridges(index, vertex, added);
    }
    for (const std::uint32_t index : alive_) {
      Facet& facet = facets_[index];
      if (facet.height > tolerance_) {
        for (const std::uint32_t old : facet.vertices) std::erase(facets_at_[old], index);
        facet = {.normal = {}, .is_gone = true};
      } else if (facet.height >= -tolerance_) {
        facet.vertices.push_back(vertex);
        facets_at_[vertex].push_back(index);
      }
    }
    std::erase_if(alive_, [&](std::uint32_t index) { return facets_[index].is_gone; });
    for (Facet& facet : added) add_facet(std::move(facet));
  }

 private:
  // The unit vector from the base's span straight to the apex.
  Vector altitude(Indices base, std::uint32_t apex) const {
    base.push_back(apex);
    std::vector<Vector> edges;
    for (std::size_t i = 1; i < base.size(); ++i) {
      add_scaled(edges.emplace_back(points_[base[i]]), -1, points_[base.front()]);
    }
    project_out({edges.begin(), edges.end() - 1}, std::span(edges).last(1));
    normalise(edges.back());
    return edges.back();
  }

  void add_facet(Facet facet) {
    for (const std::uint32_t vertex : facet.vertices) facets_at_[vertex].push_back(facets_.size());
    alive_.push_back(facets_.size());
    facets_.push_back(std::move(facet));
  }

  // Two facets meet in a ridge if no third one has all the vertices that they share.
  void turn_ridges(std::uint32_t index, std::uint32_t vertex, std::vector<Facet>& added) {
    context_.check();
    const Facet& seen = facets_[index];
    shared_counts_.resize(facets_.size());
    std::vector<std::pair<std::uint32_t, Indices>> faces;
    for (const std::uint32_t corner : seen.vertices) {
      for (const std::uint32_t other : facets_at_[corner]) {
        if (++shared_counts_[other] + 1 != seen.normal.size() || other == index) continue;
        Indices& shared = faces.emplace_back(other, Indices{}).second;
        std::ranges::set_intersection(seen.vertices, facets_[other].vertices,
                                      std::back_inserter(shared));
      }
    }
    for (const std::uint32_t corner : seen.vertices) {
      for (const std::uint32_t other : facets_at_[corner]) shared_counts_[other] = 0;
    }

    for (const auto& face : faces) {
      const Facet& hidden = facets_[face.first];
      const auto has_face = [&](const auto& third) {
        return &third != &face && std::ranges::includes(third.second, face.second);
      };
      if (hidden.height >= -tolerance_ || std::ranges::any_of(faces, has_face)) continue;
      Facet facet{Vector(seen.normal.size()), 0, face.second};
      add_scaled(facet.normal, seen.height, hidden.normal);
      add_scaled(facet.normal, -hidden.height, seen.normal);
      if (normalise(facet.normal) == 0) continue;
      facet.offset = inner(facet.normal, points_[vertex]);
      facet.vertices.push_back(vertex);
      added.push_back(std::move(facet));
    }
  }

  std::vector<Vector> points_;
  std::vector<Indices> facets_at_;
  double tolerance_;
  Context& context_;
  std::vector<Facet> facets_;
  Indices alive_;
  Indices shared_counts_;
};

// Coordinates along some axes of a frame, in which the set is about as long as it is wide.
struct Subspace {
  Frame axes;

  Vector project(const Vector& point) const {
    Vector shadow;
    for (const auto& [normal, range] : axes) {
      shadow.push_back((inner(normal, point) - range.middle()) / range.width());
    }
    return shadow;
  }
  Vector lift(const Vector& direction) const {
    Vector lifted(axes.front().normal.size());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      add_scaled(lifted, direction[i] / axes[i].range.width(), axes[i].normal);
    }
    return lifted;
  }
};

// Corners that span as much as they can: each is the point furthest from the span of those before.
std::vector<Vector> find_simplex(const std::vector<Vector>& points) {
  std::vector<Vector> corners{points.front()};
  std::vector<Vector> edges = points;
  for (Vector& edge : edges) add_scaled(edge, -1, points.front());
  for (const Pivot& pivot : pivoted_qr(edges)) {
    if (pivot.distance < 1e-6) break;
    corners.push_back(points[pivot.index]);
  }
  return corners;
}

}  // namespace

// The convex hull method for projections (Lassez and Lassez 1992): a facet of the vertices known so
// far is either a facet of the image, or the LP in its direction gives another vertex.
std::vector<Slab> convex_hull(Image& image, Context& context) {
  const Frame& frame = image.frame();
  double precision = 0;
  for (const Slab& axis : frame) {
    precision = std::max({precision, 1e-6 * axis.range.width(), 1e-10 * axis.range.magnitude()});
  }
  Subspace subspace;
  for (const Slab& axis : frame) {
    if (axis.range.width() > 4 * precision) subspace.axes.push_back(axis);
  }
  if (subspace.axes.size() < 2) return {};

  std::vector<Vector> points;
  for (const Vector& point : image.points()) points.push_back(subspace.project(point));
  std::vector<Vector> corners = find_simplex(points);
  if (corners.size() <= subspace.axes.size()) return {};

  constexpr double coplanar = 1e-8;
  DoubleDescription hull(std::move(corners), coplanar, context);
  std::vector<std::pair<std::size_t, Slab>> placed;
  for (std::size_t index = 0; index < hull.facets().size(); ++index) {
    const auto& facet = hull.facets()[index];
    if (facet.is_gone) continue;
    Vector normal = subspace.lift(facet.normal);
    const double stretch = normalise(normal);
    const Support support = image.support(normal);
    if (support.is_empty()) continue;
    const Vector point = subspace.project(support.point);
    const double gap = inner(facet.normal, point) - facet.offset;
    if (gap > precision * stretch && !hull.has_point_near(point, coplanar)) {
      hull.add_point(point);
    } else {
      placed.emplace_back(index, Slab{std::move(normal), {-infinity, support.bound}});
    }
  }
  std::vector<Slab> facets;
  for (auto& [index, slab] : placed) {
    if (!hull.facets()[index].is_gone) facets.push_back(std::move(slab));
  }
  return facets;
}

}  // namespace provenn::systems::polytopes
