#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/context.hpp"
#include "formats/proof_file.hpp"
#include "formats/vnnlib.hpp"
#include "model/replay.hpp"
#include "provenn/result.hpp"
#include "search/decide.hpp"

// The steps of `verify` that a cluster or a radius takes too.
namespace provenn {

/// Writes a specification, within the question's limits.
using Statement = std::function<Specification(Context&)>;

/// The whole of `verify`, for a specification that is yet to be written.
Result verify_stated(const std::map<std::string, Network>& networks, const Options& options,
                     const Statement& state);
/// Its work, for a caller that has a context.
void verify_within(const std::map<std::string, Network>& networks,
                   const Specification& specification, Context& context, Result& result);
/// Throws `LimitError` at a limit.
Specification state_within_limits(const Options& options, const Statement& state);

/// Notes in the result whether the question is about float32 inference. Throws `InputError` if it
/// is, and the options ask for what that rules out.
void adopt_arithmetic(const Question& question, const Options& options, Result& result);

/// Searches, and puts the method in the result, with the counterexample or the reason. A verdict of
/// `holds` is left to the caller, who must first find out whether it is vacuous.
Decision decide_question(const Question& question, ProofWriter* proof, Context& context,
                         Result& result);

/// Whether it is proved that no input meets the formula of a question that was read with
/// `inputs_alone`. If no such input is found either, a warning says so.
bool has_no_input(const Question& region, Context& context);

/// A witness in the specification's terms, with a warning for each thing that it falls short of.
Counterexample describe_witness(const Question& question, const Witness& witness, Context& context);

}  // namespace provenn
