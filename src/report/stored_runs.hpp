#pragma once

#include <string>

#include "provenn/system.hpp"

namespace provenn {

/// A table for each run, with a blank line between.
std::string runs_table(const Simulation& simulation);
/// One table, whose first column numbers the runs if there are several.
std::string runs_csv(const Simulation& simulation);
/// An object for each run, on a line of its own.
std::string runs_json(const Simulation& simulation);

}  // namespace provenn
