#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "systems/domains/zonotope.hpp"

namespace provenn::systems {

/// On some set, a function's outputs lie in slopes · inputs + remainder, and in the box.
struct Hybridisation {
  std::vector<Vector> slopes{};  ///< A row for each output.
  Zonotope remainder{};
  std::vector<Interval> box{};
};

/// Encloses a function's graph on a piece of its inputs. The set has the inputs' rows, and then the
/// outputs'.
using GraphEnclosure = std::function<Zonotope(const Zonotope& piece)>;

/// Encloses a function on a whole set by one affine function and a remainder, as Dutta, Chen and
/// Sankaranarayanan (2019) do for a controller.
///
/// Relaxing each neuron over a wide set loses far more than a network really bends. So a hull of
/// the set is cut into about this many pieces, and the remainder is what any piece leaves of the
/// common function. The set itself is never cut, so it keeps all its correlations.
///
/// `outputs` is any box round the outputs. It returns nothing if the inputs or outputs have no
/// bounds or no width, or if the pieces are too few to halve each input. It adds what it spends
/// beside `enclose` to `work`.
std::optional<Hybridisation> hybridise(const Zonotope& set, std::span<const Interval> outputs,
                                       std::size_t pieces, const GraphEnclosure& enclose,
                                       double& work);

}  // namespace provenn::systems
