#pragma once

#include <string>
#include <vector>

#include "provenn/result.hpp"

namespace provenn {

/// Whether the row begins with its `step` and its `time`, as those of a system with a period do.
bool is_timed(const Step& step);
/// The number of the step that the last row belongs to. There must be one.
std::size_t last_step(const std::vector<Step>& trace);

/// A run as rows of cells, the first of which has the titles. A vector takes a column for each
/// element, and a step that lacks a value leaves its cell empty.
std::vector<std::vector<std::string>> trace_cells(const std::vector<Step>& trace);

/// The same in aligned columns.
std::string trace_table(const std::vector<Step>& trace);

}  // namespace provenn
