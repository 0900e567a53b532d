#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "systems/domains/container.hpp"
#include "systems/domains/parallelotope.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {

/// Holds if the state with these coordinates, which lies in the abstract state, is not in the set.
Formula outside(const Parallelotopes& set, const AbstractState& state, const Values& coordinates);

/// Describes the set for people, in indented lines that each begin with a line break.
std::string describe(const Parallelotopes& set, const Task& task);

/// Describes the container for people, by its ranges, in the same way.
std::string describe(const Container& container, const Task& task);

/// A statement about all runs of a few steps, from which the proofs are put together: no run breaks
/// the property or reaches a fault, and each gets into the target.
struct Claim {
  /// Where the runs begin, at step 0; the start set if there is none.
  const Parallelotopes* origin = nullptr;
  /// The runs are followed until the property is decided, or for this many steps, by which they
  /// must be in the target if there is one.
  std::optional<std::size_t> steps{};
  /// A run is followed no further once it is in this set. One from an origin takes a step first.
  const Parallelotopes* target = nullptr;
  /// Runs that fail before this step do not count.
  std::size_t assumed = 0;
  /// A flowpipe may have this in place of a target. Runs get there after at least one step.
  const Container* container = nullptr;

  bool has_target() const { return target != nullptr || container != nullptr; }
  bool has_arrived(const AbstractState& state, std::size_t step) const {
    const auto covers = [&](const Parallelotope& parallelotope) {
      return parallelotope.covers(state);
    };
    return target != nullptr && (origin == nullptr || step > 0) &&
           std::ranges::any_of(*target, covers);
  }
  /// The transitions that lead to the states at step 0: the start's, or one for each part of the
  /// origin.
  std::vector<Transition> entrances(Stepper& stepper) const;
};

/// An argument that no run ever fails: each gets into the set, and from there back into it, within
/// so many safe steps. From the set, only runs whose first `assumed` steps are safe count. A
/// failing run would have a last visit to the set before it fails, and the claim from there rules
/// that out.
struct RecurrenceCertificate {
  Parallelotopes set{};
  std::size_t arrival_steps = 0;
  std::size_t return_steps = 1;
  std::size_t assumed = 0;

  Finding holds(std::string text) const {
    return {.kind = Finding::Kind::holds,
            .text = std::move(text),
            .recurrence = std::make_shared<RecurrenceCertificate>(*this)};
  }
};

}  // namespace provenn::systems
