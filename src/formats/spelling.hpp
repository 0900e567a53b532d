#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace provenn {

/// "; did you mean `name`?" for the nearest of the names, or nothing if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& names);

std::string lower_case(std::string text);

}  // namespace provenn
