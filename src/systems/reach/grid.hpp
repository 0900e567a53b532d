#pragma once

#include <cstddef>
#include <optional>

#include "base/context.hpp"
#include "systems/reach/cell.hpp"
#include "systems/reach/features.hpp"

namespace provenn::systems {

/// Merges cells by where they are, and not by how they got there.
///
/// A grid with this pitch divides the space of the features. Each cell is cut into slices at the
/// grid's borders, and a parallelotope, the *tile*, is put round the slices in each square. A cell
/// that is whole and alone in its square is kept as it is, and so loses nothing.
///
/// The cells must be tidy, and have one pattern. It returns nothing, and leaves them as they are,
/// if there would be more than `most` tiles. It adds what it spends to `work`.
std::optional<Cells> tile(Cells& cells, const Features::Frame& frame, double pitch,
                          std::size_t most, std::size_t threads, Context& context, double& work);

}  // namespace provenn::systems
