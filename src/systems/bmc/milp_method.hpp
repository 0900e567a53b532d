#pragma once

#include "solvers/milp.hpp"
#include "systems/method.hpp"

namespace provenn::systems {

/// A bounded property as one program, which is feasible if a run fails: the recursive encoding of
/// Hosseini and Lomuscio (2023), with all steps sharing their variables. Throws `InputError` if
/// there is no such program.
Milp encode_milp(const Task& task);

/// Solves that program with Cbc. A failing run is replayed, but a proof has to trust the solver.
std::unique_ptr<Method> solve_milp(const Task& task);

}  // namespace provenn::systems
