#include "formats/instance_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/csv.hpp"
#include "formats/fail.hpp"
#include "formats/file.hpp"
#include "formats/spelling.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

constexpr auto nowhere = std::string::npos;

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

/// What each column of a table of questions, or of expected answers, holds. A column's role is its
/// usual title: `network`, `specification`, `timeout`, `expected`, `must_mention`, or an option's.
class InstanceColumns {
 public:
  /// The columns of a table with no header.
  explicit InstanceColumns(const std::vector<std::string>& roles) : is_titled_(roles.size(), true) {
    for (const std::string& role : roles) by_role_.emplace(role, by_role_.size());
  }

  /// Throws `InputError` for a title that is not known, or that stands twice. A table of answers
  /// states no question, so with `of_answers` only a title that looks misspelt is refused.
  InstanceColumns(const CsvRow& header, bool of_answers, const std::string& source)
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

  /// How many of a row's cells are known titles.
  static std::size_t known_titles(const CsvRow& row) {
    return std::ranges::count_if(
        row.cells, [](const std::string& cell) { return find_title(cell) != nullptr; });
  }

  /// Throws `InputError` if the row has a cell in a column that has no title.
  void require_titles(const CsvRow& row, const std::string& source) const {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (row.cells[column].empty() || (column < is_titled_.size() && is_titled_[column])) continue;
      throw InputError(
          fmt::format("{}: line {}: `{:.60}` stands in column {}, which has no title; {}", source,
                      row.line, row.cells[column], column + 1,
                      has_header_ ? "give it one, or quote a cell that holds the separator"
                                  : "a table of more than three columns needs a header"));
    }
  }

  /// The row's cell in that role, which is empty if the table has no such column.
  std::string cell(const CsvRow& row, std::string_view role) const {
    const auto found = by_role_.find(role);
    return found == by_role_.end() ? "" : row.cell(found->second);
  }

 private:
  std::map<std::string, std::size_t, std::less<>> by_role_;
  std::vector<bool> is_titled_;
  bool has_header_ = false;
};

bool asks_a_question(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    constexpr std::array endings{".vnnlib", ".onnx", ".nnet"};
    const std::string name = lower_case(cell);
    return std::ranges::any_of(endings,
                               [&](const char* end) {
                                 return name.ends_with(end) ||
                                        name.ends_with(end + std::string(".gz"));
                               }) ||
           Instance{.network = cell}.kind() != Result::Kind::network;
  });
}

Instance instance_of(const CsvRow& row, const InstanceColumns& columns) {
  const auto cell = [&](std::string_view role) { return columns.cell(row, role); };
  Instance instance{row.line,        cell("network"),  cell("specification"),
                    cell("timeout"), cell("expected"), cell("must_mention")};
  for (const char* role :
       {"constants", "networks", "interface", "property_file", "applicability_filter"}) {
    if (!cell(role).empty()) instance.options.emplace(role, cell(role));
  }
  return instance;
}

/// A line that starts with `#` is a row all the same if that is how a file's name begins, or if the
/// first column names no file. Any other question on such a line is left out with a warning.
bool is_comment(const CsvRow& row, const InstanceColumns& columns, const fs::path& table,
                Context& context) {
  const std::string& first = row.cells.front();
  if (!row.starts_with_hash || is_spreadsheet_error(first)) return false;
  if (row.cells.size() < 2 || !asks_a_question(row)) return true;
  std::error_code ignored;
  const bool names_file =
      first == columns.cell(row, "network") || first == columns.cell(row, "specification");
  if (names_file ? fs::exists(locate(table.parent_path(), first), ignored) : first.find(' ') != 1)
    return false;
  context.warn(fmt::format("{}: line {} starts with #, so its question is left out", table.string(),
                           row.line));
  return true;
}

std::vector<Instance> read_table(const fs::path& table, bool of_answers, Context& context) {
  const std::string source = table.string();
  InstanceColumns columns({"network", "specification", of_answers ? "expected" : "timeout"});
  std::vector<CsvRow> rows = parse_csv_and_comments(read_text(table, context), source, context);
  const auto first_question = std::ranges::find_if(
      rows, [](const CsvRow& row) { return !row.starts_with_hash && asks_a_question(row); });
  // Just above the questions, one known title makes a header, whose other titles may be misspelt.
  const auto is_header = [&](const CsvRow& row) {
    const bool is_just_above =
        first_question != rows.end() && &row + 1 == &*first_question && row.cells.size() > 1;
    return !asks_a_question(row) && (!row.starts_with_hash || row.cells.front().find(' ') != 1) &&
           InstanceColumns::known_titles(row) >= (is_just_above ? 1 : 2);
  };
  // What stands above the first header is a title.
  auto start = std::find_if(rows.begin(), first_question, is_header);
  if (start == first_question) start = rows.begin();

  std::vector<Instance> instances;
  for (const CsvRow& row : std::span(start, rows.end())) {
    if (is_header(row)) {
      columns = InstanceColumns(row, of_answers, source);
    } else if (!is_comment(row, columns, table, context)) {
      columns.require_titles(row, source);
      instances.push_back(instance_of(row, columns));
    }
  }
  if (std::ranges::all_of(instances, [](const Instance& row) {
        return row.specification.empty() && row.kind() == Result::Kind::network;
      })) {
    fail(
        "{}: no row names a network and a specification; separate the columns with commas, as in "
        "net.onnx,property.vnnlib,60",
        source);
  }
  return instances;
}

std::string plain_path(std::string written) {
  std::ranges::replace(written, '\\', '/');
  if (written.ends_with(".gz")) written.resize(written.size() - 3);
  return fs::path(written).lexically_normal().string();
}

std::optional<std::string> standard_answer(const Instance& row) {
  const std::string word = lower_case(row.expected);
  const bool of_network = row.kind() == Result::Kind::network;
  if (word == "sat" || word == "violated" || word == "unsafe")
    return of_network ? "sat" : "violated";
  if (word == "unsat" || word == "holds" || word == "safe") return of_network ? "unsat" : "holds";
  if (word == "unknown" || word == "timeout" || word == "timed-out") return "unknown";
  if (word == "error") return "error";
  return std::nullopt;
}

void standardise_answer(Instance& row, const fs::path& table) {
  const auto answer = standard_answer(row);
  if (!answer) {
    fail(
        "{}: line {}: the column 'expected' must be sat, unsat, holds, violated, error or unknown, "
        "not '{}'",
        table.string(), row.line, row.expected);
  }
  row.allows_vacuous = lower_case(row.expected) == "unsat";
  row.expected = *answer;
}

}  // namespace

Result::Kind Instance::kind() const {
  std::string name = lower_case(network);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  if (name.ends_with(".system")) return Result::Kind::system;
  return name.ends_with(".jani") ? Result::Kind::policy : Result::Kind::network;
}

std::string Instance::options_text() const {
  std::string text;
  for (const auto& [title, cell] : options) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : " | ", title,
                        title == "applicability_filter" ? lower_case(cell) : cell);
  }
  return text;
}

std::string Instance::key_of(const std::string& network, const std::string& specification,
                             const std::string& options) {
  std::string key = plain_path(specification) + '\n' + options;
  try {
    for (const auto& [name, file] : split_network_list(network)) {
      key += fmt::format("\n{}={}", name, plain_path(file));
    }
  } catch (const InputError&) {
    key += '\n' + network;  // The fault is reported when the row is run.
  }
  return key;
}

std::vector<Instance> read_instances(const fs::path& table, Context& context) {
  std::vector<Instance> instances = read_table(table, false, context);
  for (Instance& row : instances) {
    if (!row.expected.empty()) standardise_answer(row, table);
  }
  return instances;
}

std::map<std::string, Instance> read_expected(const fs::path& table, Context& context) {
  std::map<std::string, Instance> answers;
  for (Instance& row : read_table(table, true, context)) {
    standardise_answer(row, table);
    const Instance& first = answers.emplace(row.key(), row).first->second;
    if (first.expected != row.expected) {
      fail("{}: line {}: line {} expects another answer of the same files", table.string(),
           row.line, first.line);
    }
  }
  return answers;
}

std::map<std::string, std::string> split_network_list(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return {{"", std::string(text)}};

  std::vector<std::string> words;
  std::string punctuation;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_quote = text[i] == '\'' || text[i] == '"';
    if (const std::size_t end = is_quote ? text.find(text[i], i + 1) : nowhere; end != nowhere) {
      words.emplace_back(text.substr(i + 1, end - i - 1));
      i = end;
    } else if (text[i] != ' ' && text[i] != ',') {
      punctuation += text[i];
    }
  }
  std::map<std::string, std::string> files;
  std::string expected_punctuation = "[";
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    files.emplace(words[i], words[i + 1]);
    expected_punctuation += "()";
  }
  if (files.empty() || 2 * files.size() != words.size() ||
      punctuation != expected_punctuation + ']') {
    fail("{}: a list of networks must look like [('f', 'a.onnx'), ('g', 'b.onnx')]", text);
  }
  return files;
}

fs::path locate(const fs::path& folder, const std::string& written) {
  const std::string plain = plain_path(written);
  for (const std::string& spelling : {written, plain, plain + ".gz"}) {
    std::error_code ignored;
    if (fs::exists(folder / spelling, ignored)) return folder / spelling;
  }
  return folder / written;
}

}  // namespace provenn
