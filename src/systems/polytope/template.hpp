#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "systems/polytope/look_ahead.hpp"

// The directions in which a set should be tight are those along which later steps will read it.
// They are found by differentiating one run, which takes the middle of every choice, so they are
// guesses.
namespace provenn::systems::polytopes {

/// Normals for a set at this step: the arguments of the next few steps' ReLUs, those nearest to
/// their kinks first, then the later states, and then diagonals of the set's frame.
std::vector<Vector> choose_normals(Image& image, UnbranchedSteps& future, std::size_t step);

/// The gradient of that coordinate of a much later state which moves most along the chord. Nothing
/// if none moves, or the system branches.
std::optional<Vector> slowest_direction(UnbranchedSteps& future, std::size_t step,
                                        const Vector& state, const Vector& chord);

}  // namespace provenn::systems::polytopes
