#pragma once

#include <span>
#include <vector>

#include "model/jani/evaluation.hpp"

namespace provenn::jani {

struct Assignment {
  Slot slot = 0;
  Expression value;
};

/// The expression whose value before the assignments is the given one's after them. For a
/// condition, that is its weakest precondition.
Expression substitute(const Expression& expression, std::span<const Assignment> assignments);

/// A condition that is the same on the box, without the parts that the box decides.
Expression simplify(const Expression& condition, const Ranges& box);

/// Where evaluation, from left to right and no further than needed, divides by zero or reads
/// outside an array.
Expression undefined(const Expression& expression);

/// Whether one evaluation, which no limit can interrupt, would take too long.
bool is_too_costly(const Expression& expression);
/// Whether the expression is too costly, too large or too deep to work with.
bool is_too_large(const Expression& expression);

/// Appends the comparisons that a condition combines.
void list_atoms(const Expression& condition, Expressions& atoms);
/// Sets the flag of each slot that the expression reads.
void mark_slots(const Expression& expression, std::vector<bool>& is_read);

}  // namespace provenn::jani
