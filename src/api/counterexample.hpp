#pragma once

#include "formats/vnnlib.hpp"
#include "model/replay.hpp"
#include "provenn/result.hpp"

namespace provenn {

/// A witness in the specification's terms, with a warning for each thing that it falls short of.
Counterexample describe_witness(const Question& question, const Witness& witness, Context& context);

}  // namespace provenn
