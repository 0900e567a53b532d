#pragma once

#include <functional>
#include <vector>

#include "base/budget.hpp"
#include "policy/probability/reduction.hpp"

namespace provenn::policy {

/// The exact values of the states from `first` to `end`, given those of the earlier ones.
/// It is policy iteration, and solves each policy's chain by eliminating its states.
std::vector<Rational> solve_exactly(const Equations& equations, std::uint32_t first,
                                    std::uint32_t end,
                                    const std::function<Rational(std::uint32_t)>& earlier_value,
                                    Budget& budget);

/// The exact values of all states, one component after another.
std::vector<Extended> solve_exactly(const Equations& equations, Context& context);

}  // namespace provenn::policy
