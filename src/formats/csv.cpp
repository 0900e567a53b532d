#include "formats/csv.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "exact/rational.hpp"
#include "formats/fail.hpp"
#include "formats/file.hpp"

namespace provenn {
namespace {

std::string with_unix_line_ends(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") result += text[i] == '\r' ? '\n' : text[i];
  }
  return result + '\n';
}

std::string trimmed(std::string text) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  while (text.ends_with(no_break_space)) text.resize(text.size() - no_break_space.size());
  text.erase(text.find_last_not_of(" \t") + 1);
  return text.erase(0, text.find_first_not_of(" \t"));
}

std::size_t lines_with(char separator, std::string_view text) {
  std::size_t lines = 0;
  bool quoted = false;
  bool seen = false;
  for (const char letter : text) {
    quoted = quoted != (letter == '"');
    seen = seen || (!quoted && letter == separator);
    if (letter == '\n' && !quoted && std::exchange(seen, false)) ++lines;
  }
  return lines;
}

/// The separator that most lines have. A comma loses a tie, since cells hold commas more often.
char find_separator(std::string_view text) {
  return std::ranges::max({';', '\t', ','}, {}, [&](char mark) { return lines_with(mark, text); });
}

/// Counts the cells, but not the empty ones that spreadsheets add at the end.
std::size_t width_of(const CsvRow& row) {
  return row.cells.rend() -
         std::find_if_not(row.cells.rbegin(), row.cells.rend(), std::mem_fn(&std::string::empty));
}

/// Reads from a text that ends with a line end.
class RowReader {
 public:
  RowReader(std::string_view text, std::string source)
      : rest_(text), ends_{find_separator(text), '\n'}, source_(std::move(source)) {}

  bool done() const { return rest_.empty(); }

  CsvRow read_row() {
    CsvRow row{.line = line_, .starts_with_hash = rest_.starts_with('#')};
    const std::string_view line = rest_.substr(0, rest_.find('\n') + 1);
    if (line.starts_with("sep=")) {
      take(line.size());
      return row;
    }
    is_confined_ = row.starts_with_hash;
    do {
      row.cells.push_back(read_cell());
    } while (take(1) != "\n");
    return row;
  }

 private:
  std::string read_cell() {
    take(rest_.find_first_not_of(' '));
    std::string cell;
    for (bool first = true; rest_.starts_with('"'); first = false) {
      const std::size_t end = rest_.find('"', 1);
      if (is_confined_ && end > rest_.find('\n')) break;
      if (end == std::string::npos) fail("{}: line {}: a closing quote is missing", source_, line_);
      // Two quotes in a row stand for one.
      cell += take(end).substr(first ? 1 : 0);
      take(1);
    }
    cell += take(rest_.find_first_of(ends_));
    return trimmed(std::move(cell));
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    line_ += std::ranges::count(taken, '\n');
    rest_.remove_prefix(length);
    return taken;
  }

  std::string_view rest_;
  std::string ends_;
  std::string source_;
  std::size_t line_ = 1;
  bool is_confined_ = false;  // A comment's quote need not close, and must not swallow later rows.
};

}  // namespace

std::vector<CsvRow> read_csv(const std::filesystem::path& path, Context& context) {
  std::vector<CsvRow> rows =
      parse_csv_and_comments(read_text(path, context), path.string(), context);
  drop_comments(rows);
  return rows;
}

void drop_comments(std::vector<CsvRow>& rows) {
  const auto plain =
      std::find_if_not(rows.rbegin(), rows.rend(), std::mem_fn(&CsvRow::starts_with_hash));
  const std::size_t width = plain == rows.rend() ? 0 : width_of(*plain);
  std::erase_if(rows, [&](const CsvRow& row) {
    if (!row.starts_with_hash || is_spreadsheet_error(row.cells.front())) return false;
    const auto is_number = [](std::string cell) {
      std::ranges::replace(cell, ',', '.');
      return parse_decimal(cell).has_value();
    };
    return width_of(row) != width ||
           std::none_of(row.cells.begin() + 1, row.cells.end(), is_number);
  });
}

std::vector<CsvRow> parse_csv_and_comments(std::string_view written, const std::string& source,
                                           Context& context) {
  const std::string text = with_unix_line_ends(written);
  if (text.find('\0') != std::string::npos) {
    fail("{}: this is not text; save the table as CSV", source);
  }
  std::vector<CsvRow> rows;
  for (RowReader reader(text, source); !reader.done();) {
    context.check();
    CsvRow row = reader.read_row();
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

bool is_spreadsheet_error(std::string_view cell) {
  const bool has_capitals =
      cell.find_first_not_of("#/0_ABCDEFGHIJKLMNOPQRSTUVWXYZ!?") == std::string_view::npos;
  return cell == "#N/A" ||
         (cell.starts_with('#') && has_capitals && (cell.ends_with('!') || cell.ends_with('?')));
}

bool is_remark(std::string_view title) {
  constexpr std::array titles{"comment", "comments", "description", "evidence",
                              "id",      "index",    "name",        "note",
                              "notes",   "remark",   "remarks",     "unnamed: 0"};
  return title.starts_with('#') || std::ranges::find(titles, title) != titles.end();
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += ',';
    const bool quoted = cell.find_first_of(",;\t\"\r\n") != std::string::npos;
    if (quoted) line += '"';
    if (cell.find_first_of("=+-@\t\r'") == 0) line += '\'';
    for (const char letter : cell) line.append(letter == '"' ? 2 : 1, letter);
    if (quoted) line += '"';
  }
  return line + '\n';
}

std::string unguarded(std::string_view cell) {
  return std::string(cell.substr(cell.starts_with('\'') ? 1 : 0));
}

}  // namespace provenn
