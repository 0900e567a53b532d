#pragma once

#include <cstdint>

#include "formats/jani/json.hpp"

namespace provenn::jani {

/// What a JSON value stands for. A list stands for several of the same part.
enum class Part : std::uint8_t {
  // A file holds one of these.
  model,
  property_file,
  interface,
  expression,
  states,  ///< An expression, or the name of a file that holds one.
  objective,
  // The others occur within those.
  plain,     ///< A string, a number or a Boolean.
  anything,  ///< It is not looked at here.
  feature,
  type,
  action,
  constant,
  variable,
  function,
  parameter,
  wrapped_expression,
  automaton,
  location,
  transient_value,
  edge,
  destination,
  assignment,
  system,
  element,
  sync,
  property,
  interval,
  reward_bound,
  reward_instant,
  state,
  state_value,
  state_location,
  input,
  input_owner,
};

/// Throws at the first key, operator, type or feature that neither JANI nor PlaJA defines at its
/// place, and at the first key whose meaning is not implemented. The readers only ask for the keys
/// that they know, so without this a misspelt optional key would change the model in silence.
///
/// The expressions of a file's properties are left for when they are asked, so that a fault in one
/// does not keep the others from being answered.
void check_schema(const Json& json, Part part, Context& context);

}  // namespace provenn::jani
