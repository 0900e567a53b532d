#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/system/run_replay.hpp"

// From the named values of a stored run back to its picks.
namespace provenn::systems {

/// The variable's numbers at a stored step, if it is there. Throws `InputError`, which names the
/// place, if they are not of its shape.
std::optional<std::vector<Rational>> stored_numbers(const Step& stored, const Variable& variable,
                                                    const std::string& place);

/// Sets the picks that give a variable these numbers, or the nearest member of its finite set.
void adopt(const System& system, const Variable& variable, const std::vector<Rational>& numbers,
           Evaluator<BallArithmetic>& evaluator, std::vector<std::optional<Rational>>& picks);

/// The present values of some expressions, with 0 and 1 for a truth value.
std::vector<Rational> centres(Evaluator<BallArithmetic>& evaluator, const Ids& ids, bool is_truth);

/// A stored number may have been rounded to float32, or printed with few digits.
bool is_near(const Rational& stored, const Rational& computed);

}  // namespace provenn::systems
