#pragma once

#include <array>
#include <vector>

#include "base/context.hpp"
#include "model/system/system.hpp"
#include "report/html/runs.hpp"

namespace provenn::html {

/// What is known of the runs in the plane of two variables.
struct Plane {
  /// The course of direction.x · x + direction.y · y, whose bounds cut the corners off a box.
  struct Slant {
    Point direction{};
    Course course{};
  };

  Course x{};
  Course y{};
  std::vector<Slant> slants{};
  std::array<systems::Id, 2> axes{};  ///< The two variables, as the conditions read them.
  const systems::Condition* keep = nullptr;
  const systems::Condition* goal = nullptr;
};

/// Slants with no course yet. They are spread evenly in a frame that fits the runs of `x` and `y`.
std::vector<Plane::Slant> choose_slants(const Course& x, const Course& y);

/// The flowpipe as polygons, with the start set, the unsafe set, the goal set and the runs.
Html plane_figure(const Plane& plane, const Timing& timing, const systems::System& system,
                  const systems::Property& property, Context& context);

}  // namespace provenn::html
