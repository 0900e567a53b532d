#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "formats/stored_runs.hpp"
#include "model/jani/transitions.hpp"
#include "model/proof.hpp"
#include "policy/policies.hpp"
#include "policy/policy_task.hpp"
#include "provenn/error.hpp"

namespace provenn::checker {
namespace {

using TraceRow = std::map<std::string, std::string>;

// In a printed table, two spaces or more stand between cells.
std::vector<TraceRow> printed_rows(std::string_view saved, Context& context) {
  std::vector<TraceRow> rows;
  std::vector<std::string> titles;
  context.check_room(saved.size());
  std::istringstream lines{std::string(saved)};
  for (std::string line; std::getline(lines, line);) {
    context.check();
    line.erase(line.find_last_not_of(" \t\r") + 1);
    std::vector<std::string> cells;
    for (std::size_t at = 0; at < line.size(); at = line.find_first_not_of(' ', at)) {
      cells.push_back(line.substr(at, line.find("  ", at) - at));
      at += cells.back().size();
    }
    if (cells.empty()) continue;
    if (titles.empty()) {
      if (cells.front() == "step") titles = cells;
    } else if (cells.front().find_first_not_of("0123456789") == std::string::npos) {
      TraceRow& row = rows.emplace_back();
      for (std::size_t i = 0; i < std::min(cells.size(), titles.size()); ++i) {
        row[titles[i]] = cells[i];
      }
    }
  }
  return rows;
}

std::vector<TraceRow> stored_rows(const std::filesystem::path& file, Context& context) {
  std::vector<std::vector<Step>> runs;
  try {
    runs = read_runs(file, context);
  } catch (const InputError& error) {
    throw Rejection(error.what());
  }
  if (runs.size() > 1) throw Rejection("the file has several runs; save one, with --property");
  std::vector<TraceRow> rows;
  for (const Step& step : runs.front()) {
    context.check();
    TraceRow& row = rows.emplace_back();
    for (const NamedValue& each : step) {
      if (each.exact.size() == 1) row[each.name] = each.exact.front();
    }
  }
  return rows;
}

std::int32_t value_in(const TraceRow& row, const jani::StateVariable& variable) {
  const std::string& name = variable.name;
  if (variable.locations.size() == 1) return 0;
  const auto cell = row.find(name == "step" || name == "action" ? "model." + name : name);
  if (cell == row.end()) throw Rejection(fmt::format("`{}` has no value", name));
  const std::string& text = cell->second;
  std::optional<Rational> value = parse_decimal(text);
  if (variable.type == jani::StateVariable::Type::location) {
    value = std::ranges::find(variable.locations, text) - variable.locations.begin();
  } else if (variable.type == jani::StateVariable::Type::boolean && !value) {
    value = text == "true" ? 1 : text == "false" ? 0 : -1;
  }
  if (!value || value->get_den() != 1 || *value < variable.range.lower ||
      *value > variable.range.upper) {
    throw Rejection(fmt::format("`{}` cannot be {:.40}", name, text));
  }
  return static_cast<std::int32_t>(value->get_num().get_si());
}

jani::State state_in(const TraceRow& row, const jani::Model& model) {
  jani::State state;
  for (const jani::StateVariable& each : model.variables) state.push_back(value_in(row, each));
  return state;
}

// Whether the row's action leads to the next state, or without one whether the row is a violation.
bool can_take(PolicyTask& task, const TraceRow& row, const std::optional<jani::State>& next,
              Context& context) {
  const jani::State state = state_in(row, task.model);
  jani::StateRegion point({}, context);
  for (const jani::Integer value : state) point.box.push_back({value, value});
  const std::string name = row.contains("action") ? row.at("action") : "";
  if (!next && name.empty()) return holds(task.unsafe, state);
  std::optional<std::size_t> action;
  if (!name.empty()) {
    action = std::ranges::find(task.model.actions, name) - task.model.actions.begin();
  }
  if (!holds(task.goes_on, state)) return false;
  if (task.lets_fire(point, task.output_of(action)) != jani::Truth::yes) return false;

  // The policy stalls if neither its action nor any that it does not control can be taken.
  const auto found = transitions(task.model, state, context, [&](std::optional<std::size_t> each) {
    return each == action || (!next && !task.output_of(each));
  });
  if (!next) return task.stall_is_unsafe && task.output_of(action) && found.empty();
  return std::ranges::any_of(found, [&](const jani::Transition& transition) {
    return std::ranges::any_of(transition.successors, [&](const jani::Successor& each) {
      return each.error.empty() && each.state == next;
    });
  });
}

}  // namespace

std::string check_policy_trace(const Arguments& arguments, const std::filesystem::path& file,
                               std::string_view saved, Context& context) {
  PolicyTask task(arguments, context);
  const bool is_json = saved.find("\"trace\"") != std::string_view::npos;
  const std::vector<TraceRow> rows =
      is_json ? stored_rows(file, context) : printed_rows(saved, context);
  if (rows.empty()) throw Rejection("the file has no proof, and no run");
  const jani::State first = state_in(rows.front(), task.model);
  if (std::ranges::none_of(task.starts, [&](const auto& start) { return holds(start, first); })) {
    throw Rejection("step 0 is no start state");
  }
  for (std::size_t step = 0; step + 1 < rows.size(); ++step) {
    if (can_take(task, rows[step], state_in(rows[step + 1], task.model), context)) continue;
    throw Rejection(fmt::format("the policy does not lead from step {} to the next", step));
  }
  if (!can_take(task, rows.back(), std::nullopt, context)) {
    throw Rejection("the last step is no violation");
  }
  return fmt::format("The property is violated: the run {} at step {}.",
                     rows.back().contains("action") ? "stalls" : "is unsafe", rows.size() - 1);
}

}  // namespace provenn::checker
