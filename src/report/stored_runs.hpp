#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "provenn/system.hpp"

namespace provenn {

/// A table for each run, with a blank line between.
std::string runs_table(const Simulation& simulation);
/// One table, whose first column numbers the runs if there are several.
std::string runs_csv(const Simulation& simulation);
/// An object for each run, on a line of its own.
std::string runs_json(const Simulation& simulation);

/// Reads either of the last two back, or the traces of results in JSON. Throws `InputError`.
std::vector<std::vector<Step>> read_runs(const std::filesystem::path& path, Context& context);

}  // namespace provenn
