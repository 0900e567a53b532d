#include "report/trace_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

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
  for (const std::vector<Step>& run : simulation.runs)
    text += (text.empty() ? "" : "\n") + trace_table(run);
  return text;
}

// Cells are names and numbers, so none needs quotes, and none is a spreadsheet's formula.
std::string to_csv(const Simulation& simulation) {
  std::string text;
  for (std::size_t number = 0; number < simulation.runs.size(); ++number) {
    if (simulation.runs[number].empty()) continue;
    const auto rows = trace_cells(simulation.runs[number]);
    for (std::size_t row = text.empty() ? 0 : 1; row < rows.size(); ++row) {
      if (simulation.runs.size() > 1) text += row == 0 ? "run," : fmt::format("{},", number);
      text += fmt::format("{}\n", fmt::join(rows[row], ","));
    }
  }
  return text;
}

std::string to_json(const Simulation& simulation) {
  std::string text;
  for (const std::vector<Step>& run : simulation.runs) text += trace_json(run, simulation.warnings);
  return text;
}

}  // namespace provenn
