#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "base/context.hpp"

namespace provenn {

/// A row of the table that `provenn batch` writes.
struct ResultRow {
  std::size_t row = 0;  ///< Of the instances, from 1.
  std::string network{};
  std::string specification{};
  std::string options{};
  std::string answer{};  ///< The first line that the row's command prints, or `error`.
  double seconds = 0;
  std::string method{};
  std::string expected{};
  std::string check{};  ///< `right`, `wrong`, `unsolved`, or empty with nothing to compare.
  std::string message{};
  std::string fingerprint{};  ///< Of all that the answer depends on; empty if it is not to be kept.
};

std::string results_header();
std::string results_line(const ResultRow& row);

/// Throws `InputError` unless the file is such a table, so that no other is ever replaced.
std::vector<ResultRow> read_results(const std::filesystem::path& path, Context& context);

/// Whether the file begins with the header of such a table, however it has been saved since.
bool is_results_table(const std::filesystem::path& path);

}  // namespace provenn
