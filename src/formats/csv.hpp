#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.hpp"

namespace provenn {

struct CsvRow {
  std::size_t line = 0;
  std::vector<std::string> cells{};

  /// Empty beyond the end of the row.
  std::string cell(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
};

/// Reads a table as people and spreadsheets save it: with commas, semicolons or tabs, any line
/// ends, and quotes. Cells are trimmed. Blank rows and lines that start with `#` are left out.
std::vector<CsvRow> read_csv(const std::filesystem::path& path, Context& context);
/// The same from text. `source` names it in messages.
std::vector<CsvRow> parse_csv(std::string_view written, const std::string& source,
                              Context& context);

/// One line. A cell that a spreadsheet would run as a formula gets an apostrophe in front.
std::string csv_line(const std::vector<std::string>& cells);

/// A cell as it was before `csv_line` guarded it.
std::string unguarded(std::string_view cell);

}  // namespace provenn
