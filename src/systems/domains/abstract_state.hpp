#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "exact/rational.hpp"
#include "systems/domains/zonotope.hpp"

namespace provenn::systems {

/// A longer constant is treated as any other number, so that a long run does not slow down.
inline constexpr std::size_t most_folded_bits = 512;

/// A set of states, as the product of two abstract domains: constants and zonotopes. It has a
/// coordinate for each of `Stepper::slots`.
struct AbstractState {
  /// The exact value of each coordinate that has only one. Tables, lists of networks and `if` are
  /// folded on these, so sets with different patterns are best kept apart.
  using Pattern = std::vector<std::optional<Rational>>;

  Pattern fixed{};
  Zonotope bounds{};

  bool is_point() const {
    return std::ranges::all_of(fixed, [](const auto& number) { return number.has_value(); });
  }
};

}  // namespace provenn::systems
