#pragma once

#include "model/jani/model.hpp"
#include "provenn/option_table.hpp"
#include "provenn/result.hpp"

// A state as a row of a trace, and back.
namespace provenn::policy {

/// Every variable, and the location of each automaton that has several.
Step describe_state(const jani::Model& model, jani::StateView state);

/// The condition that the variables, named as in a trace, have these values. Throws `InputError`
/// for a name or a value that the model does not have.
jani::Expression having_values(const jani::Model& model, const Assignments& values);

/// The state of a row that has all the variables. Throws `InputError` for any other row.
jani::State state_of(const jani::Model& model, const Step& row);

/// The action that is taken from a row; empty for a silent edge.
std::string action_of(const Step& row);

}  // namespace provenn::policy
