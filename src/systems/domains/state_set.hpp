#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "systems/step/stepper.hpp"

namespace provenn::systems {

/// A parallelotope of states, in which some coordinates are fixed.
struct Patch {
  /// Coordinate `pivot` plus Σ slant · coordinates lies in `range`. A side slants only along the
  /// pivots of the sides before it, so the coordinates follow exactly from one value for each side.
  struct Side {
    std::size_t pivot = 0;
    Interval range{};
    std::vector<double> slant{};  ///< Empty if there is none.
  };

  Cell::Pattern fixed{};
  std::vector<Side> sides{};  ///< One for each other coordinate.

  static Patch of(Cell::Pattern fixed, std::span<const Interval> box);
  /// The range of a side's sum on a set.
  static Interval range_on(const Side& side, const Zonotope& set);
  /// True only if all of the cell is inside.
  bool covers(const Cell& cell) const;
  Cell cell() const;
  /// A way in from nowhere, which reaches exactly its states.
  Transition entrance() const;
};

/// A set of states that a proof names: a union of patches.
using StateSet = std::vector<Patch>;

bool covers(const StateSet& set, const Cell& cell);
/// Holds if the state with these coordinates, which lies in the cell, is in no patch.
Formula outside(const StateSet& set, const Cell& cell, const Values& state);

/// A proof is free to choose its sets, so it chooses numbers that people can read. The first moves
/// the ends of a range by up to a hundredth of its width.
Interval rounded_outward(Interval range);
double with_few_digits(double number);

/// For people, in indented lines that each begin with a line break.
std::string describe(const StateSet& set, const Task& task);

/// A statement about all runs of a few steps, from which the proofs are put together: no run breaks
/// the property or reaches a fault, and each gets into the target.
struct Claim {
  /// Where the runs begin, at step 0; the start set if there is none.
  const StateSet* origin = nullptr;
  /// The runs are followed until the property is decided, or for this many steps, by which they
  /// must be in the target if there is one.
  std::optional<std::size_t> steps{};
  /// A run that is found in it is followed no further. One from an origin takes a step first.
  const StateSet* target = nullptr;
  /// Runs that fail before this step do not count.
  std::size_t assumed = 0;

  bool has_arrived(const Cell& cell, std::size_t step) const {
    return target != nullptr && (origin == nullptr || step > 0) && covers(*target, cell);
  }
  std::vector<Transition> entrances(Stepper& stepper) const;
};

/// An argument that no run ever fails: each gets into the set, and from there back into it, within
/// so many safe steps. From the set, only runs whose first `assumed` steps are safe count.
struct Returning {
  StateSet set{};
  std::size_t arrival_steps = 0;
  std::size_t return_steps = 1;
  std::size_t assumed = 0;

  Finding holds(std::string text) const {
    return {.kind = Finding::Kind::holds,
            .text = std::move(text),
            .returning = std::make_shared<Returning>(*this)};
  }
};

/// "1 step", "2 steps" and so on.
std::string counted(std::size_t count, std::string_view noun);

}  // namespace provenn::systems
