#pragma once

#include <filesystem>
#include <vector>

#include "base/context.hpp"
#include "provenn/result.hpp"

namespace provenn {

/// Reads the CSV or JSON of `simulate`, or the traces of results in JSON. Throws `InputError`.
std::vector<std::vector<Step>> read_runs(const std::filesystem::path& path, Context& context);

}  // namespace provenn
