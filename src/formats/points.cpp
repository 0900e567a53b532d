#include "formats/points.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <sstream>
#include <utility>

#include "exact/interval.hpp"
#include "formats/csv.hpp"
#include "formats/file.hpp"
#include "formats/npy.hpp"
#include "formats/spelling.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

using NumberTable = std::vector<std::vector<double>>;

std::vector<std::string> words_of(std::string text, std::string_view separators) {
  std::ranges::replace_if(
      text, [&](char c) { return separators.find(c) != std::string::npos; }, ' ');
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool is_class(double number, std::size_t classes) {
  return number >= 0 && number < static_cast<double>(classes) && number == std::floor(number);
}

/// Whether `mark` may separate thousands in the cell, as in 1,200, and so may or may not be its
/// point.
bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t place = cell.find_first_not_of("0123456789");
  return place >= 1 && place <= 3 && cell[0] != '0' && cell[place] == mark &&
         cell.size() == place + 4 &&
         cell.find_first_not_of("0123456789", place + 1) == std::string_view::npos;
}

bool has_decimal_comma(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    return cell.find(',') != std::string::npos && parse_number(cell) &&
           !may_group_thousands(cell, ',');
  });
}

bool is_label_title(std::string_view title) {
  return title == "label" || title == "class" || title == "target";
}

/// The i of the title `x_i` or `xi`.
std::optional<double> input_number(const std::string& title) {
  if (!title.starts_with('x')) return std::nullopt;
  return parse_number(title.substr(title.starts_with("x_") ? 2 : 1));
}

/// NumPy writes `# ` before a header. A `#` with no blank begins the title of a column of remarks.
void uncomment_header(CsvRow& row) {
  const auto is_known = [](const std::string& cell) {
    const std::string title = lower_case(cell);
    return is_label_title(title) || input_number(title);
  };
  const std::string bare = row.cells.front().substr(
      std::min(row.cells.front().find_first_not_of("# "), row.cells.front().size()));
  std::vector<std::string> titles = row.cells.size() == 1 ? words_of(bare, "") : row.cells;
  if (row.cells.size() > 1 && (is_known(bare) || row.cells.front().starts_with("# ")))
    titles.front() = bare;
  // A sentence may well have the word `class` in it.
  const bool is_header = row.cells.size() == 1
                             ? !titles.empty() && std::ranges::all_of(titles, is_known)
                             : std::ranges::any_of(titles, is_known);
  if (is_header) row = {.line = row.line, .cells = std::move(titles)};
}

// The rows of numbers that a user typed or saved.
class PointSource {
 public:
  PointSource(const std::string& given, Context& context) : name_(given) {
    const std::vector<std::string> words = words_of(given, ",;[]()");
    const auto looks_numeric = [](const std::string& word) {
      return parse_number(word).has_value();
    };
    std::error_code ignored;
    if (std::ranges::any_of(words, looks_numeric) && !std::filesystem::exists(given, ignored) &&
        given.find('/') == std::string::npos) {
      name_ = "the command line";
      std::string packed = given;
      std::erase(packed, ' ');
      if (packed.starts_with(',') || packed.find(",,") != std::string::npos)
        fail("a number is missing");
      rows.push_back(numbers_of({.cells = words}));
    } else if (std::string bytes = read_file(given, context); is_npy(bytes)) {
      take_array(read_npy(bytes, given));
    } else {
      take_table(parse_csv_and_comments(decode_text(std::move(bytes), given), given, context));
      if (!has_header && counts_columns()) {
        context.warn(given +
                     ": the first row, 0, 1, ..., is taken as a point; if it is a header, write "
                     "X_0, X_1, ...");
      }
    }
    if (rows.empty() || rows.front().empty()) fail("it holds no numbers");
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", name_, cause));
  }

  std::vector<double> flat() const {
    std::vector<double> all;
    for (const auto& row : rows) all.insert(all.end(), row.begin(), row.end());
    return all;
  }

  NumberTable rows;
  bool has_header = false;
  bool ends_with_label = false;  // The header says so.

 private:
  void take_array(const NumpyArray& array) {
    if (!std::ranges::all_of(array.values, [](double x) { return std::isfinite(x); })) {
      fail("it holds a number that is not finite");
    }
    if (array.values.empty()) return;
    const std::size_t width = array.values.size() / (array.shape.size() > 1 ? array.shape[0] : 1);
    for (auto at = array.values.begin(); at != array.values.end(); at += width) {
      rows.emplace_back(at, at + width);
    }
  }

  // Pandas gives such a header to columns with no names.
  bool counts_columns() const {
    double next = 0;
    return rows.size() > 1 && rows.front().size() > 1 &&
           std::ranges::all_of(rows.front(), [&](double number) { return number == next++; });
  }

  // A missing number is no title.
  static bool is_title(const std::string& cell) {
    constexpr std::array missing{"nan", "inf", "-inf", "infinity", "na", "n/a", "null"};
    return !parse_number(cell) && !is_spreadsheet_error(cell) &&
           std::ranges::find(missing, lower_case(cell)) == missing.end();
  }

  void take_table(std::vector<CsvRow> table) {
    std::vector<std::size_t> columns;
    const CsvRow* header = nullptr;
    std::size_t titles = 0;
    for (CsvRow& row : table) {
      if (!row.starts_with_hash) break;
      uncomment_header(row);
    }
    drop_comments(table);
    has_decimal_commas_ = std::ranges::any_of(table, has_decimal_comma);
    for (CsvRow& row : table) {
      while (row.cells.back().empty()) row.cells.pop_back();
      if (const std::string whole = row.cells.front(); row.cells.size() == 1) {
        row.cells = words_of(whole, whole.starts_with('[') ? "[]," : "");
      }
      // The last of several such rows is the header, and the others are a title above it.
      if (rows.empty() && std::ranges::all_of(row.cells, is_title)) {
        header = &row;
        titles = row.cells.size();
        has_header = true;
        continue;
      }
      if (header != nullptr) columns = choose_columns(*std::exchange(header, nullptr));
      if (has_header && row.cells.size() > titles) {
        fail(fmt::format("line {}: it has {} cells, and the header has {}", row.line,
                         row.cells.size(), titles));
      }
      CsvRow chosen{.line = row.line};
      for (const std::size_t column : columns) chosen.cells.push_back(row.cell(column));
      rows.push_back(numbers_of(has_header ? chosen : row));
      if (rows.back().size() != rows.front().size()) {
        fail(fmt::format("line {}: it has {} numbers, and the first row has {}", row.line,
                         rows.back().size(), rows.front().size()));
      }
    }
  }

  // The columns X_0, X_1, ... if there are such, and else all that have a title; then the label.
  std::vector<std::size_t> choose_columns(const CsvRow& header) {
    const auto refuse = [&](std::size_t column, std::string_view cause) {
      fail(
          fmt::format("line {}: the column `{:.60}` {}", header.line, header.cells[column], cause));
    };
    std::map<double, std::size_t> numbered;
    std::vector<std::size_t> others;
    std::optional<std::size_t> label;
    for (std::size_t column = 0; column < header.cells.size(); ++column) {
      const std::string title = lower_case(header.cells[column]);
      if (title.empty() || is_remark(title)) continue;
      const auto index = input_number(title);
      if (is_label_title(title)) {
        if (std::exchange(label, column)) refuse(column, "is a second label");
      } else if (!index) {
        others.push_back(column);
      } else if (!numbered.emplace(*index, column).second) {
        refuse(column, "stands twice");
      }
    }
    if (!numbered.empty() && !others.empty()) {
      const std::string nearest =
          suggestion(header.cells[others.front()], {"label", "class", "target"});
      refuse(others.front(),
             "is not known" + (nearest.empty() ? fmt::format("; {}", remark_advice) : nearest));
    }
    std::vector<std::size_t> columns = std::move(others);
    for (const auto& [index, column] : numbered) {
      if (index != numbered.begin()->first + static_cast<double>(columns.size()))
        refuse(column, "leaves a gap in the numbers of the inputs");
      columns.push_back(column);
    }
    if (label) columns.push_back(*label);
    ends_with_label = label.has_value();
    return columns;
  }

  std::vector<double> numbers_of(const CsvRow& row) const {
    std::vector<double> numbers;
    for (const std::string& cell : row.cells) {
      const auto number = parse_number(cell);
      if (!number) {
        fail(fmt::format("{}'{}' is not a number",
                         row.line > 0 ? fmt::format("line {}: ", row.line) : "", cell));
      }
      if (may_group_thousands(cell, has_decimal_commas_ ? '.' : ',')) {
        fail(
            fmt::format("line {}: '{}' may have a decimal point or a separator of thousands; write "
                        "it without that separator, or with another digit after the point",
                        row.line, cell));
      }
      numbers.push_back(*number);
    }
    return numbers;
  }

  std::string name_;
  bool has_decimal_commas_ = false;  // Some cell's comma can be nothing else.
};

// Tables put the label first or last. Without a header, only its values can tell which.
std::size_t find_label_column(const PointSource& source, std::size_t last, std::size_t classes) {
  const auto holds_classes = [&](std::size_t column) {
    return std::ranges::all_of(source.rows,
                               [&](const auto& row) { return is_class(row[column], classes); });
  };
  if (source.ends_with_label) {
    if (holds_classes(last)) return last;
    source.fail(fmt::format("each label must be a class from 0 to {}", classes - 1));
  }
  if (source.has_header || holds_classes(0) == holds_classes(last)) {
    source.fail(fmt::format(
        "a row has {} numbers, but the network has {} inputs; if one is the label, give its column "
        "the title 'label'",
        last + 1, last));
  }
  return holds_classes(0) ? 0 : last;
}

}  // namespace

std::optional<double> parse_number(std::string text) {
  std::ranges::replace(text, ',', '.');
  const auto exact = parse_decimal(text);
  if (!exact || !std::isfinite(round_nearest(*exact))) return std::nullopt;
  return round_nearest(*exact);
}

std::vector<LabelledPoint> read_points(const std::string& given, std::size_t inputs,
                                       std::size_t classes, Context& context) {
  PointSource source(given, context);
  const std::size_t width = source.rows.front().size();
  if (!source.ends_with_label && source.rows.size() * width == inputs) return {{source.flat()}};

  const bool labelled = source.ends_with_label || (width == inputs + 1 && source.rows.size() > 1);
  if (width != inputs + (labelled ? 1 : 0)) {
    source.fail(fmt::format("a point has {} coordinates, but the network has {} inputs",
                            width - (labelled ? 1 : 0), inputs));
  }
  const std::size_t column = labelled ? find_label_column(source, inputs, classes) : 0;
  std::vector<LabelledPoint> points;
  for (std::vector<double>& row : source.rows) {
    LabelledPoint& point = points.emplace_back(std::move(row));
    if (!labelled) continue;
    point.label = static_cast<std::size_t>(point.coordinates[column]);
    point.coordinates.erase(point.coordinates.begin() + column);
  }
  return points;
}

void read_domain(const std::string& text, std::vector<double>& lowers,
                 std::vector<double>& uppers) {
  std::istringstream ranges(text);
  for (std::string range; std::getline(ranges, range, ',');) {
    std::erase(range, ' ');
    const std::size_t colon = range.find(':');
    const auto end = [](const std::string& written, double none) {
      return written.empty() ? std::optional(none) : parse_number(written);
    };
    const auto lower = end(range.substr(0, colon), -infinity);
    const auto upper = end(range.substr(colon + 1), infinity);
    if (colon == std::string::npos || !lower || !upper) {
      throw InputError(fmt::format(
          "the domain must be LOW:HIGH, or one such range for each input with commas between, not "
          "'{}'",
          range));
    }
    lowers.push_back(*lower);
    uppers.push_back(*upper);
  }
}

void read_labels(const std::string& given, std::vector<LabelledPoint>& points, Context& context) {
  const PointSource source(given, context);
  const std::vector<double> labels = source.flat();
  if (labels.size() != points.size()) {
    source.fail(fmt::format("there are {} labels for {} points", labels.size(), points.size()));
  }
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!is_class(labels[i], 1'000'000'000)) {
      source.fail(fmt::format("the label {} is not a class's number", labels[i]));
    }
    points[i].label = static_cast<std::size_t>(labels[i]);
  }
}

}  // namespace provenn
