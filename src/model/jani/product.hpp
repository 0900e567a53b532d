#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/jani/model.hpp"

// The automata multiplied out into guarded commands. Only the symbolic methods need that, since it
// may be exponentially larger than the model and its states.
namespace provenn::jani {

/// An operator for each joint edge, and before it one for the states in which its guard is
/// undefined. Proofs rely on their order: by sync vector, and then by the edges of each automaton
/// in turn. Joint edges whose guards put contradictory bounds on a slot are left out. Throws
/// `ProductTooLarge`.
std::vector<Operator> multiply_out(const Model& model, Context& context);

/// The work of `multiply_out`, which is infinite if the joint edges are too many for it. Finding
/// this takes a small part of that work.
double work_of_product(const Model& model, Context& context);

/// What the stages of some destinations do together, in terms of the state before them.
struct Effect {
  /// The first are to the transient slots, in the order of their resets.
  std::vector<Assignment> assignments{};
  /// Where that has no meaning. Only the final values of the state's slots are not checked.
  Expressions causes{};
};

/// `ranges` is the model's `domain_in_step()`. Throws `ProductTooLarge`, with the place.
Effect effect_of(std::span<const Stage* const> parts, std::span<const Assignment> resets,
                 const Ranges& ranges, const std::string& place, Context& context);

}  // namespace provenn::jani
