#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/context.hpp"
#include "model/proof.hpp"
#include "model/system/slab.hpp"

// The words of a system's proof. docs/proofs-systems.md gives each step's operands.
namespace provenn::systems {

/// A step in the proof of a system. The numbers are part of the file format.
enum class RunStep : std::uint8_t {
  abandon = 0,
  refute = 1,
  follow = 2,
  bound_width = 3,
  step = 4,
  cut = 5,
  enter = 6,
  leave_out = 7,
};

/// A polytope of states, over the relevant slots. A proof claims that no run from it fails for the
/// first time after `assumed` or more steps.
struct NamedSet {
  std::size_t step = 0;  ///< Where its states stand in the property's window.
  std::size_t assumed = 0;
  std::vector<std::optional<Rational>> fixed{};
  /// Each normal has a number for each relevant slot. The first slabs, one for each slot that is
  /// not fixed, are bounded and independent.
  std::vector<Slab> slabs{};

  void write(ProofBytes& bytes) const;
  static NamedSet read(ProofCursor& cursor, std::size_t slots, Context& context);
};

}  // namespace provenn::systems
