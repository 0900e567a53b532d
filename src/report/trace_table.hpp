#pragma once

#include <string>
#include <vector>

#include "provenn/result.hpp"

namespace provenn {

/// A run as rows of cells, the first of which has the titles. A vector takes a column for each
/// element, and a step that lacks a value leaves its cell empty.
std::vector<std::vector<std::string>> trace_cells(const std::vector<Step>& trace);

/// The same in aligned columns.
std::string trace_table(const std::vector<Step>& trace);

}  // namespace provenn
