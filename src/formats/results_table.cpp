#include "formats/results_table.hpp"

#include <fmt/core.h>

#include <charconv>
#include <system_error>

#include "formats/csv.hpp"
#include "formats/fail.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

constexpr const char* format_version = "1";

std::vector<std::string> titles() {
  return {"format",  "row",    "network",  "specification", "options", "answer",
          "seconds", "method", "expected", "check",         "message", "fingerprint"};
}

bool parse(const std::string& text, auto& number) {
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  return read.ec == std::errc() && read.ptr == text.data() + text.size();
}

}  // namespace

std::string results_header() { return csv_line(titles()); }

std::string results_line(const ResultRow& row) {
  return csv_line({format_version, std::to_string(row.row), row.network, row.specification,
                   row.options, row.answer, fmt::format("{:.4f}", row.seconds), row.method,
                   row.expected, row.check, row.message, row.fingerprint});
}

std::vector<ResultRow> read_results(const fs::path& path, Context& context) {
  const auto refuse = [&](std::size_t line) {
    fail(
        "{}: line {}: this is not a table of results in format {}, so it is left alone; give "
        "--results another name",
        path.string(), line, format_version);
  };
  if (!fs::is_regular_file(path)) refuse(1);
  if (fs::is_empty(path)) return {};
  const std::vector<CsvRow> lines = read_csv(path, context);
  if (lines.empty() || lines.front().cells != titles()) refuse(1);

  std::vector<ResultRow> rows;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const auto cell = [&](std::size_t column) { return unguarded(lines[i].cell(column)); };
    ResultRow row{0,       cell(2), cell(3), cell(4),  cell(5), 0,
                  cell(7), cell(8), cell(9), cell(10), cell(11)};
    if (lines[i].cells.size() != titles().size() || cell(0) != format_version ||
        !parse(cell(1), row.row) || !parse(cell(6), row.seconds)) {
      refuse(lines[i].line);
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

bool is_results_table(const fs::path& path) try {
  Context context;
  const std::vector<CsvRow> lines = read_csv(path, context);
  return !lines.empty() && lines.front().cells == titles();
} catch (const InputError&) {
  return false;
}

}  // namespace provenn
