#pragma once

#include <bitset>
#include <cstddef>
#include <vector>

#include "systems/domains/abstract_state.hpp"

namespace provenn::systems {

/// A set of states at one step, and the parts of the start that its runs may have come from.
struct Cell {
  static constexpr std::size_t most_sources = 256;
  using Sources = std::bitset<most_sources>;

  AbstractState state{};
  Sources sources{};
};
using Cells = std::vector<Cell>;

}  // namespace provenn::systems
