#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "exact/interval.hpp"
#include "model/function.hpp"

// One neuron in two runs, or in two networks. With arguments z and z', its outputs differ by at
// most what z' - z allows, however wide the ranges of z and z' are (Paulsen, Wang and Wang 2020).
// Lines around each output alone lose that, and planes around their difference keep it.
namespace provenn {

/// second · z' - first · z + offset
struct TwinPlane {
  double first = 0;
  double second = 0;
  double offset = 0;

  double at(double z, double other) const { return second * other - first * z + offset; }
  bool operator==(const TwinPlane&) const = default;
};

/// The pairs (z, z') whose members and whose difference z' - z are within these: a hexagon.
struct TwinRange {
  Interval first;
  Interval second;
  Interval difference;

  /// The same pairs, with each interval narrowed by the other two.
  TwinRange narrowed() const;
  bool empty() const { return first.empty() || second.empty() || difference.empty(); }
  /// A point well inside a narrowed range.
  std::pair<double, double> centre() const;
  /// A point inside a narrowed range that is next to the given one, or near it.
  std::pair<double, double> inside_near(double z, double other) const;
};

/// λ · f(z) - μ · z
struct UnitTerm {
  double lambda = 0;
  double mu = 0;
};

/// A lower bound on the sum of two ReLUs' terms, rounding included; infinity on an empty range.
double least_of_twins(UnitTerm first, UnitTerm second, const TwinRange& range);

/// f(z') - f(z) lies between these all over a range.
struct TwinPlanes {
  TwinPlane lower;
  TwinPlane upper;
};

/// For a ReLU, which is a null function, they are the faces of the convex hull below and above a
/// point. The range must be narrowed and not empty, and the function must be no staircase.
TwinPlanes relax_twins(const Function* function, const TwinRange& range,
                       std::pair<double, double> point);

/// What `relax_twins` takes, in multiplications.
inline constexpr double work_of_twin_planes = 2e4;

/// Two units of a skeleton with the same function. Neither reads the other, and no unit that stands
/// between them reads the first.
struct Twin {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  Interval difference;  ///< It encloses the second's argument less the first's.
  TwinPlanes planes{};
  TwinPlanes folded{};  ///< Over the units' rows, as `Skeleton::lines` are.
  /// The planes' gap as a share of that between the units' own lines. Bounds take them below 1.
  double gap_share = 1;

  bool is_tighter() const { return gap_share < 1; }
};

/// The greatest part c of λ · f(z) + λ' · f(z') that is c · (f(z') - f(z)).
template <typename Number>
Number common_part(Number first, Number second) {
  return std::max(std::min(second, -first), Number{0}) +
         std::min(std::max(second, -first), Number{0});
}

}  // namespace provenn
