#include "formats/stored_runs.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "exact/rational.hpp"
#include "formats/csv.hpp"
#include "formats/fail.hpp"
#include "formats/file.hpp"
#include "formats/spelling.hpp"

namespace provenn {
namespace {

using Runs = std::vector<std::vector<Step>>;
using StoredJson = nlohmann::ordered_json;

void add_stored_number(const StoredJson& number, NamedValue& value) {
  if (number.is_string()) {
    value.exact.push_back(number.get<std::string>());
  } else {
    value.exact.push_back(
        Rational(number.is_boolean() ? number.get<bool>() : number.get<double>()).get_str());
  }
}

// Copying a JSON value recurses, so its depth must be limited.
void check_nesting(std::string_view text) {
  constexpr int deepest = 100;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == ']' || letter == '}') depth = std::max(depth - 1, 0);
    if ((letter == '[' || letter == '{') && ++depth > deepest)
      fail("it is nested more than {} deep", deepest);
  }
}

Runs read_json_runs(const std::string& text, Context& context) {
  check_nesting(text);
  Runs runs;
  std::istringstream stream(text);
  while (!(stream >> std::ws).eof()) {
    StoredJson object;
    stream >> object;
    if (object.value("format", 1) != 1) fail("this program reads only format 1");
    if (!object.contains("trace")) continue;
    const bool has_exact = object.contains("exact") && object["exact"].contains("trace");
    runs.emplace_back();
    for (const StoredJson& stored : has_exact ? object["exact"]["trace"] : object["trace"]) {
      context.check();
      Step& step = runs.back().emplace_back();
      for (const auto& [name, numbers] : stored.items()) {
        NamedValue& value = step.emplace_back(NamedValue{name, std::vector<double>{}});
        for (const StoredJson& number : numbers) add_stored_number(number, value);
      }
    }
  }
  return runs;
}

Runs read_csv_runs(const std::filesystem::path& path, Context& context) {
  const std::vector<CsvRow> rows = read_csv(path, context);
  Runs runs;
  if (rows.empty()) return runs;
  const std::vector<std::string>& titles = rows[0].cells;
  // A system may have a variable named `run`, but its column comes after `step`.
  const bool is_numbered = titles[0] == "run" && rows[0].cell(1) == "step";
  for (std::size_t row = 1; row < rows.size(); ++row) {
    if (row == 1 || (is_numbered && rows[row].cell(0) != rows[row - 1].cell(0)))
      runs.emplace_back();
    Step& step = runs.back().emplace_back();
    for (std::size_t column = is_numbered ? 1 : 0; column < titles.size(); ++column) {
      const std::string written = unguarded(rows[row].cell(column));
      const std::string cell = lower_case(written);
      if (cell.empty()) continue;
      const std::string& title = titles[column];
      const std::string name = title.ends_with(']') ? title.substr(0, title.rfind('[')) : title;
      if (step.empty() || step.back().name != name) step.push_back({name, std::vector<double>{}});
      const auto decimal = parse_decimal(cell == "true" ? "1" : cell == "false" ? "0" : cell);
      step.back().exact.push_back(decimal ? decimal->get_str() : written);
    }
  }
  return runs;
}

}  // namespace

Runs read_runs(const std::filesystem::path& path, Context& context) {
  const std::string text = read_text(path, context);
  Runs runs;
  if (text[std::min(text.find_first_not_of(" \t\r\n"), text.size())] != '{') {
    runs = read_csv_runs(path, context);
  } else {
    try {
      runs = read_json_runs(text, context);
    } catch (const StoredJson::exception& error) {
      fail("{}: this is not a run in JSON: {}", path.string(), error.what());
    } catch (const InputError& error) {
      fail("{}: {}", path.string(), error.what());
    }
  }
  if (runs.empty()) fail("{}: there is no run in it", path.string());
  return runs;
}

}  // namespace provenn
