#pragma once

#include <string>

#include "model/jani/query.hpp"
#include "policy/probability/number_table.hpp"

// The arithmetic of a property, on numbers that may be infinite.
namespace provenn::policy {

/// The result is the whole line where it might have no value.
Interval combine(jani::StateFormula::Kind kind, Interval left, Interval right,
                 const std::string& place);
/// Throws `UnanswerableProperty`, with `place`, where it has none.
Extended combine(jani::StateFormula::Kind kind, const Extended& left, Extended right,
                 const std::string& place);

}  // namespace provenn::policy
