#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "formats/jani/json.hpp"

namespace provenn::jani {

/// Turns a text such as `abs(x - 3) / 10` into the JANI expression that it stands for, and
/// `one_hot(x)` into a one-hot group. The new values live in `storage`, and their faults are
/// reported at the place of `entry`. Throws `InputError`.
const Json& parse_formula(const Json& text, const Json& entry, std::deque<Json>& storage);

/// The items of a list with commas between them, trimmed. A comma in brackets or quotes is kept.
std::vector<std::string> split_at_commas(std::string_view list);

}  // namespace provenn::jani
