#include "report/trace_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "exact/rational.hpp"
#include "formats/csv.hpp"
#include "provenn/system.hpp"
#include "report/json.hpp"

namespace provenn {
namespace {

using Cells = std::vector<std::string>;

Cells cells_of(const std::vector<double>& vector) {
  Cells cells;
  for (const double element : vector) cells.push_back(fmt::format("{}", element));
  return cells;
}

template <typename Scalar>
Cells cells_of(const Scalar& scalar) {
  return {fmt::format("{}", scalar)};
}

// A name from a JANI model may be any text, and is guarded. A negative number is no formula.
std::string csv_row(Cells cells) {
  for (std::string& cell : cells) {
    if (cell == "-inf" || cell == "-nan" || parse_decimal(cell)) continue;
    cell = csv_line({cell});
    cell.pop_back();
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::string ending_of(const Simulation& simulation, std::size_t run) {
  return run < simulation.endings.size() ? simulation.endings[run] : "";
}

// All runs of a JANI model get the same columns, though one may take no action.
void add_ending(const std::string& ending, std::vector<Cells>& rows) {
  Cells& titles = rows.front();
  if (titles.back() != "action") titles.emplace_back("action");
  titles.emplace_back(std::ranges::count(titles, "ending") == 0 ? "ending" : "run.ending");
  for (Cells& row : rows) row.resize(titles.size());
  rows.back().back() = ending;
}

}  // namespace

bool is_timed(const Step& step) {
  return step.size() > 1 && step[0].name == "step" && step[1].name == "time" &&
         std::holds_alternative<std::int64_t>(step[0].value);
}

std::size_t last_step(const std::vector<Step>& trace) {
  return is_timed(trace.back()) ? std::get<std::int64_t>(trace.back()[0].value) : trace.size() - 1;
}

std::vector<Cells> trace_cells(const std::vector<Step>& trace) {
  std::vector<Cells> rows{{"step"}};
  std::map<std::string, std::size_t> columns;
  for (const Step& step : trace) {
    Cells row{fmt::format("{}", rows.size() - 1)};
    if (is_timed(step)) row[0] = fmt::format("{}", std::get<std::int64_t>(step[0].value));
    for (const auto& [name, value, exact] : std::span(step).subspan(is_timed(step) ? 1 : 0)) {
      const Cells cells = std::visit([](const auto& held) { return cells_of(held); }, value);
      const bool is_vector = std::holds_alternative<std::vector<double>>(value);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const std::string title = is_vector ? fmt::format("{}[{}]", name, i) : name;
        const auto [column, is_new] = columns.emplace(title, rows.front().size());
        if (is_new) rows.front().push_back(title);
        row.resize(rows.front().size());
        row[column->second] = cells[i];
      }
    }
    rows.push_back(std::move(row));
  }
  for (Cells& row : rows) row.resize(rows.front().size());
  return rows;
}

std::string trace_table(const std::vector<Step>& trace) {
  const std::vector<Cells> rows = trace_cells(trace);
  std::vector<std::size_t> widths(rows.front().size());
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("{:{}}  ", row[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string to_text(const Simulation& simulation) {
  std::string text;
  for (std::size_t number = 0; number < simulation.runs.size(); ++number) {
    text += (text.empty() ? "" : "\n") + trace_table(simulation.runs[number]);
    const std::string ending = ending_of(simulation, number);
    if (!ending.empty()) text += fmt::format("ending: {}\n", ending);
  }
  return text;
}

std::string to_csv(const Simulation& simulation) {
  std::string text;
  for (std::size_t number = 0; number < simulation.runs.size(); ++number) {
    if (simulation.runs[number].empty()) continue;
    std::vector<Cells> rows = trace_cells(simulation.runs[number]);
    if (const std::string ending = ending_of(simulation, number); !ending.empty()) {
      add_ending(ending, rows);
    }
    for (std::size_t row = text.empty() ? 0 : 1; row < rows.size(); ++row) {
      if (simulation.runs.size() > 1) text += row == 0 ? "run," : fmt::format("{},", number);
      text += csv_row(rows[row]);
    }
  }
  return text;
}

std::string to_json(const Simulation& simulation) {
  std::string text;
  for (std::size_t number = 0; number < simulation.runs.size(); ++number) {
    text += trace_json(simulation.runs[number], simulation.warnings, ending_of(simulation, number));
  }
  return text;
}

}  // namespace provenn
