#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "provenn/result.hpp"

namespace provenn {

/// Texts to put in an object after its format, by key.
using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

std::string to_json(const Result& result, const Labels& labels);
std::string to_json(const Labels& labels);
/// A run, under the keys that it has in a result, and with its ending if that is not empty.
std::string trace_json(const std::vector<Step>& trace, const std::vector<std::string>& warnings,
                       const std::string& ending);

}  // namespace provenn
