#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "provenn/batch.hpp"

// The table that a batch writes.
namespace provenn {

std::string results_header();
std::string results_line(const ResultRow& row);

/// Throws `InputError` unless the file is such a table, so that no other is ever replaced.
std::vector<ResultRow> read_results(const std::filesystem::path& path, Context& context);

/// Whether the file begins with the header of such a table, however it has been saved since.
bool is_results_table(const std::filesystem::path& path);

}  // namespace provenn
