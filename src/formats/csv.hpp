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
  bool starts_with_hash = false;  ///< No quote precedes the `#`, so the row may be a comment.

  /// Beyond the end of the row, every cell is empty.
  std::string cell(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
};

/// Reads a table as people and spreadsheets save it: with commas, semicolons or tabs, any line
/// ends, and quotes. Cells are trimmed. Blank rows are left out. So are lines that start with `#`,
/// unless `drop_comments` keeps them.
std::vector<CsvRow> read_csv(const std::filesystem::path& path, Context& context);
/// The same from text, and with all the lines that start with `#`, for a reader that can tell
/// better what is a row. `source` names the text in messages.
std::vector<CsvRow> parse_csv_and_comments(std::string_view written, const std::string& source,
                                           Context& context);

/// Leaves out the rows that start with `#`, but not a spreadsheet's error, nor a row that is as
/// wide as the table and has a number in it.
void drop_comments(std::vector<CsvRow>& rows);

/// Whether a cell is one of a spreadsheet's errors, such as `#N/A`.
bool is_spreadsheet_error(std::string_view cell);

/// Whether a column's title, in lower case, says that it holds remarks that are not to be read.
bool is_remark(std::string_view title);
/// How to name such a column, for messages.
inline constexpr std::string_view remark_advice =
    "a column that is not to be read is titled `comment`, or `#` and any name";

/// Writes one line. A cell that a spreadsheet would run as a formula gets an apostrophe in front.
std::string csv_line(const std::vector<std::string>& cells);

/// A cell as it was before `csv_line` guarded it.
std::string unguarded(std::string_view cell);

}  // namespace provenn
