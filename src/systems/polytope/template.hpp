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
/// their kinks first, then the later states, and then diagonals of the set's frame. A running sum
/// adds up to half as many again, and one more for each slice that the step has. Threads may call
/// it at once, if `future` has already been asked for those steps.
std::vector<Vector> choose_normals(Image& image, UnbranchedSteps& future, std::size_t step,
                                   std::size_t slices = 0);

/// The gradient of that neuron of a much later step, or else of that coordinate, which moves most
/// along the chord. Nothing if none moves, or the system branches.
std::optional<Vector> slowest_direction(UnbranchedSteps& future, std::size_t step,
                                        const Vector& state, const Vector& chord);

}  // namespace provenn::systems::polytopes
