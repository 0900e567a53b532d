#include "formats/system/draft.hpp"

#include <algorithm>
#include <utility>

#include "provenn/error.hpp"

namespace provenn::systems {
namespace {

constexpr auto keywords = std::to_array<std::string_view>(
    {"always",     "and",   "assume", "at",      "choose",   "const",    "else",
     "eventually", "false", "if",     "implies", "in",       "integers", "let",
     "network",    "next",  "not",    "or",      "property", "start",    "state",
     "step",       "then",  "true",   "until"});
constexpr auto second_keywords =
    std::to_array<std::string_view>({"define", "der", "during", "period", "pi"});

bool is_among(const auto& words, std::string_view word) {
  return std::ranges::count(words, word) > 0;
}

}  // namespace

Id Draft::add_slot(std::string name, Id start) {
  const Id value = composer.add({.op = Op::state, .index = system.slots.size()});
  system.slots.push_back(std::move(name));
  system.start.next.push_back(start);
  system.step.next.push_back(value);
  return value;
}

Id Draft::clock() {
  if (!system.clock) {
    system.clock = Clock{system.slots.size()};
    add_slot("step", composer.constant(0));
  }
  return composer.add({.op = Op::state, .index = system.clock->slot});
}

Id Draft::time() {
  if (!time_slot) {
    rates[system.slots.size()] = composer.constant(1);
    time_slot = add_slot("time", composer.constant(0));
  }
  return *time_slot;
}

Id Draft::moving(Id state) {
  return composer.add({.op = Op::moving, .operands = {state}, .index = composer.at(state).index});
}

Id Draft::add_temporal(Temporal temporal) {
  temporals.push_back(std::move(temporal));
  return composer.add({.op = Op::temporal, .index = temporals.size() - 1});
}

void Draft::require_defined(const Checks& checks) {
  for (Check check : checks) {
    if (composer.is(check.condition, true)) throw InputError(check.message);
    check.variables = system.variables.size();
    system.start.checks.push_back(std::move(check));
  }
}

bool Draft::is_function(std::string_view word) const {
  return is_among(Operations::function_names(version), word);
}

bool Draft::is_reserved(std::string_view word) const {
  return is_among(keywords, word) || is_function(word) ||
         (version > 1 && (is_among(second_keywords, word) || (has_period && word == "time")));
}

std::string Draft::version_hint(std::string_view word) const {
  if (word == "time" && version > 1) return "; `time` exists only in a file with a `period`";
  const bool is_new =
      is_among(second_keywords, word) || is_among(Operations::function_names(2), word);
  return version == 1 && is_new && !is_reserved(word)
             ? fmt::format("; `{}` needs `version 2` as the first statement", word)
             : "";
}

}  // namespace provenn::systems
