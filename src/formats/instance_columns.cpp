#include "formats/instance_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "formats/spelling.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

struct Title {
  std::string_view text;
  std::string_view role;
};

constexpr auto column_titles = std::to_array<Title>({
    {"network", "network"},
    {"onnx", "network"},
    {"system", "network"},
    {"model", "network"},
    {"specification", "specification"},
    {"vnnlib", "specification"},
    {"vnn_lib", "specification"},
    {"spec", "specification"},
    {"property", "specification"},
    {"prop", "specification"},
    {"timeout", "timeout"},
    {"time_limit", "timeout"},
    {"expected", "expected"},
    {"answer", "expected"},
    {"result", "expected"},
    {"must_mention", "must_mention"},
    {"constants", "constants"},
    {"const", "constants"},
    {"networks", "networks"},
    {"interface", "interface"},
    {"policy", "interface"},
    {"property_file", "property_file"},
    {"properties", "property_file"},
    {"applicability_filter", "applicability_filter"},
});

/// What a title may go on with, as in `Timeout (s)` or `ONNX file`. No other unit is among them.
constexpr std::array title_endings{
    "",      "_(s)",     "(s)",   "_[s]",  "_(sec)", "_(seconds)", "_s",      "_sec",
    "_secs", "_seconds", "_file", "_path", "_name",  "_answer",    "_result", "_verdict"};

std::string plain_title(const std::string& cell) {
  std::string title = lower_case(cell);
  std::ranges::replace_if(title, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return title;
}

const Title* find_title(const std::string& cell) {
  const std::string title = plain_title(cell);
  for (const std::string_view ending : title_endings) {
    if (!title.ends_with(ending)) continue;
    const std::string_view stem = std::string_view(title).substr(0, title.size() - ending.size());
    const auto* found = std::ranges::find(column_titles, stem, &Title::text);
    if (found != column_titles.end()) return found;
  }
  return nullptr;
}

std::string nearest_title(const std::string& cell) {
  std::vector<std::string_view> texts(column_titles.size());
  std::ranges::transform(column_titles, texts.begin(), &Title::text);
  return suggestion(plain_title(cell), texts);
}

}  // namespace

InstanceColumns::InstanceColumns(const std::vector<std::string>& roles)
    : is_titled_(roles.size(), true) {
  for (const std::string& role : roles) by_role_.emplace(role, by_role_.size());
}

InstanceColumns::InstanceColumns(const CsvRow& header, bool of_answers, const std::string& source)
    : has_header_(true) {
  const auto fail = [&](const std::string& cause) {
    throw InputError(fmt::format("{}: line {}: {}", source, header.line, cause));
  };
  std::map<std::string_view, const Title*> chosen;
  for (std::size_t column = 0; column < header.cells.size(); ++column) {
    const std::string& cell = header.cells[column];
    // Pandas writes its index first, with no title.
    is_titled_.push_back(!cell.empty() || column == 0 || of_answers);
    const Title* title = find_title(cell);
    if (title == nullptr) {
      if (cell.empty() || is_remark(lower_case(cell))) continue;
      const std::string nearest = nearest_title(cell);
      if (of_answers && nearest.empty()) continue;
      fail(fmt::format("the column `{:.60}` is not known{}", cell,
                       nearest.empty() ? fmt::format("; {}", remark_advice) : nearest));
    }
    const auto [entry, is_new] = by_role_.emplace(title->role, column);
    if (is_new) {
      chosen[title->role] = title;
    } else if (!of_answers || title == chosen[title->role]) {
      fail(fmt::format("the columns `{}` and `{}` both give the {}", header.cells[entry->second],
                       cell, title->role));
    } else if (title->text == "expected" || title->text == "model") {
      // Results have the `answer` beside it, and details of policies their `network`.
      entry->second = column;
    }
  }
  for (const char* role : {"network", "specification"}) {
    if (!by_role_.contains(role)) fail(fmt::format("the header has no column for the {}", role));
  }
}

std::size_t InstanceColumns::known_titles(const CsvRow& row) {
  return std::ranges::count_if(row.cells,
                               [](const std::string& cell) { return find_title(cell) != nullptr; });
}

void InstanceColumns::require_titles(const CsvRow& row, const std::string& source) const {
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (row.cells[column].empty() || (column < is_titled_.size() && is_titled_[column])) continue;
    throw InputError(
        fmt::format("{}: line {}: `{:.60}` stands in column {}, which has no title; {}", source,
                    row.line, row.cells[column], column + 1,
                    has_header_ ? "give it one, or quote a cell that holds the separator"
                                : "a table of more than three columns needs a header"));
  }
}

std::string InstanceColumns::cell(const CsvRow& row, std::string_view role) const {
  const auto found = by_role_.find(role);
  return found == by_role_.end() ? "" : row.cell(found->second);
}

}  // namespace provenn
