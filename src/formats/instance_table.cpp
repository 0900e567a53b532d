#include "formats/instance_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <optional>
#include <utility>

#include "formats/csv.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

constexpr auto nowhere = std::string::npos;

struct Columns {
  std::size_t network = 0;
  std::size_t specification = 1;
  std::size_t timeout = nowhere;
  std::size_t expected = nowhere;
  std::size_t must_mention = nowhere;
  std::map<std::string, std::size_t> options{};
};

std::size_t find_title(const CsvRow& row, std::initializer_list<std::string_view> titles) {
  const auto found = std::ranges::find_first_of(row.cells, titles, {}, lower_case);
  return found == row.cells.end() ? nowhere : found - row.cells.begin();
}

/// A title may go on, as in `Timeout (s)`, but a path such as `onnx/a.onnx` is no title.
std::size_t find_column(const CsvRow& row, std::initializer_list<std::string_view> titles) {
  for (const std::string_view title : titles) {
    if (const std::size_t whole = find_title(row, {title}); whole != nowhere) return whole;
  }
  for (const std::string_view title : titles) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string cell = lower_case(row.cells[column]);
      if (cell.starts_with(title) && cell.find_first_of("./\\") == nowhere) return column;
    }
  }
  return nowhere;
}

std::optional<Columns> as_header(const CsvRow& row) {
  const bool of_policies = find_title(row, {"interface", "policy", "property_file"}) != nowhere;
  Columns columns{
      .network = find_column(row, {of_policies ? "model" : "onnx", "system", "network", "model"}),
      .specification = find_column(row, {"vnnlib", "vnn-lib", "spec", "property", "prop"}),
      .timeout = find_column(row, {"timeout", "time limit", "time_limit"}),
      .expected = find_column(row, {"expected", "answer", "result"}),
      .must_mention = find_column(row, {"must_mention", "must mention"}),
      .options = {{"constants", find_title(row, {"constants", "const"})},
                  {"networks", find_title(row, {"networks"})},
                  {"interface", find_title(row, {"interface", "policy"})},
                  {"property_file", find_title(row, {"property_file", "properties"})},
                  {"applicability_filter", find_title(row, {"applicability_filter"})}}};
  if (columns.network == nowhere || columns.specification == nowhere) return std::nullopt;
  return columns;
}

bool asks_a_question(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    return cell.find(".vnnlib") != nowhere ||
           Instance{.network = cell}.kind() != Result::Kind::network;
  });
}

std::vector<Instance> read_table(const fs::path& table, Columns columns, Context& context) {
  std::vector<Instance> instances;
  bool in_title = true;
  for (const CsvRow& row : read_csv(table, context)) {
    if (const auto header = asks_a_question(row) ? std::nullopt : as_header(row)) {
      columns = *header;
      if (std::exchange(in_title, false)) instances.clear();
      continue;
    }
    in_title = in_title && !asks_a_question(row);
    instances.push_back({row.line, row.cell(columns.network), row.cell(columns.specification),
                         row.cell(columns.timeout), row.cell(columns.expected),
                         row.cell(columns.must_mention)});
    if (instances.back().kind() == Result::Kind::network) continue;
    for (const auto& [title, column] : columns.options) {
      if (!row.cell(column).empty()) instances.back().options.emplace(title, row.cell(column));
    }
  }
  if (std::ranges::all_of(instances, [](const Instance& row) {
        return row.specification.empty() && row.kind() == Result::Kind::network;
      })) {
    throw InputError(table.string() +
                     ": no row names a network and a specification; separate the columns with "
                     "commas, as in net.onnx,property.vnnlib,60");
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
  return read_table(table, {.timeout = 2}, context);
}

std::map<std::string, Instance> read_expected(const fs::path& table, Context& context) {
  std::map<std::string, Instance> answers;
  for (Instance& row : read_table(table, {.expected = 2}, context)) {
    const auto answer = standard_answer(row);
    if (!answer) {
      throw InputError(
          fmt::format("{}: line {}: the column 'expected' must be sat, unsat, holds, violated, "
                      "error or unknown, not '{}'",
                      table.string(), row.line, row.expected));
    }
    row.expected = *answer;
    const Instance& first = answers.emplace(row.key(), row).first->second;
    if (first.expected != row.expected) {
      throw InputError(fmt::format("{}: line {}: line {} expects another answer of the same files",
                                   table.string(), row.line, first.line));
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
    throw InputError(fmt::format(
        "{}: a list of networks must look like [('f', 'a.onnx'), ('g', 'b.onnx')]", text));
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

std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

}  // namespace provenn
