#include <fmt/format.h>

#include "provenn/system.hpp"
#include "report/json.hpp"
#include "report/trace_table.hpp"

namespace provenn {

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
