#pragma once

#include "formats/jani/declarations.hpp"
#include "model/jani/query.hpp"

// The readers of the parts of a JANI question, which all use the names that the model declares.
namespace provenn::jani {

/// Gives each transient variable its meaning in a state: the value that one of the current
/// locations gives it, and else its initial value. As JANI specifies, a state in which several of
/// them give it a value is a modelling error. So is one in which the value is outside its type.
void read_transient_values(Declarations& declarations, Model& model, Context& context);

/// Gives the model the automata's edges, and the sync vectors that combine them.
void compose(const Json& system, Declarations& declarations, Model& model, Context& context);

/// Reads a reward that is accumulated over steps, with the assignments that it depends on. The
/// model must have been composed.
StepReward read_step_reward(const Json& expression, Declarations& declarations, const Model& model,
                            Context& context);

/// Reads PlaJA's `PA` expression, and the files that it names.
Safety read_safety(const Json& expression, Declarations& declarations, Model& model,
                   JsonFiles& files, Context& context);

/// Reads one of JANI's own properties as it is written.
PctlQuery read_query(const Json& expression, Declarations& declarations, Model& model,
                     Context& context);
/// The same, but an invariant becomes a safety property.
std::variant<Safety, PctlQuery> read_property(const Json& expression, Declarations& declarations,
                                              Model& model, Context& context);

/// Reads a .jani2nnet file, which says what a network sees and chooses, and the network too.
/// The model gets a modelling error for the states in which an input has no value.
Policy read_interface(const Json& root, Declarations& declarations, Model& model, bool nnet_scaling,
                      Context& context);

}  // namespace provenn::jani
