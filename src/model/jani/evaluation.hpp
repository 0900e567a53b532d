#pragma once

#include <optional>
#include <span>
#include <vector>

#include "exact/interval.hpp"
#include "model/jani/expression.hpp"

// Expressions in one state, and over a box of states.
namespace provenn::jani {

bool holds(const Expression& condition, StateView state);
/// The expression must be integral. A value beyond `unbounded` is cut there.
Integer integer_value(const Expression& number, StateView state);
Rational exact_value(const Expression& number, StateView state);

/// A range for each slot.
using Ranges = std::vector<Range>;

enum class Truth : std::uint8_t { no, yes, open };

/// The result is never `open` if every slot that the condition reads is fixed.
Truth truth_on(const Expression& condition, const Ranges& box);
/// An enclosure of an integral expression.
Range range_on(const Expression& number, const Ranges& box);
Range range_on(std::span<const Summand> sum, const Ranges& box);
/// A slot that the expression reads and the box does not fix.
std::optional<Slot> free_slot(const Expression& expression, const Ranges& box);

State lowest_corner(const Ranges& box);

}  // namespace provenn::jani
