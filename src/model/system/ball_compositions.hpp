#pragma once

#include <optional>

#include "model/system/ball.hpp"

namespace provenn::systems {

/// An activation that MPFR lacks, by its definition from functions that MPFR has. Nothing for any
/// other function.
std::optional<Ball> apply_composition(const BallArithmetic& balls, const Function& function,
                                      const Ball& x);

}  // namespace provenn::systems
