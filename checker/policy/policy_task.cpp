#include "policy/policy_task.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/jani/formula.hpp"
#include "formats/jani/reader.hpp"
#include "provenn/error.hpp"

namespace provenn::checker {

PolicyTask::PolicyTask(const Arguments& arguments, Context& context) {
  jani::Sources sources;
  std::map<std::string_view, std::string> given;
  std::map<std::string_view, bool> has;
  NnetFlags nnet;
  OptionTable table = nnet.options() + OptionTable{{"const", &sources.constants, "NAME=VALUE"}};
  for (const char* name :
       {"policy", "inputs", "actions", "properties", "property", "disable", "steps"}) {
    table.push_back({name, &given[name]});
  }
  for (const char* name : {"applicability-filter", "no-applicability-filter", "goal-terminal",
                           "stall-is-unsafe", "probability"}) {
    table.push_back({name, &has[name]});
  }
  const std::vector<std::string> operands = arguments.parse(table);
  if (operands.size() != 1) {
    throw InputError("the question is MODEL.jani, with the options of `verify-policy`");
  }
  if (has["applicability-filter"] && has["no-applicability-filter"]) {
    throw InputError("--applicability-filter and --no-applicability-filter exclude each other");
  }
  sources.nnet_scaling = nnet.scaling() == NnetScaling::on;
  sources.model = operands.front();
  sources.policy = given["policy"];
  sources.inputs = jani::split_at_commas(given["inputs"]);
  sources.actions = jani::split_at_commas(given["actions"]);
  sources.properties = given["properties"];

  jani::Question question = jani::read_question(sources, given["property"], context, &files);
  const auto* safety = std::get_if<jani::Safety>(&question.property);
  if (safety == nullptr) {
    throw InputError(
        fmt::format("`{}` is a probability or another query, which has no proof", question.name));
  }
  if (!question.policy)
    throw InputError("a proof or a run is about a policy; give one with --policy");
  model = std::move(question.model);
  policy = std::move(*question.policy);
  starts = safety->starts;
  if (has["applicability-filter"]) policy.applicability_filter = true;
  if (has["no-applicability-filter"]) policy.applicability_filter = false;
  unsafe = safety->unsafe;
  goes_on = !unsafe;
  if (has["goal-terminal"] && safety->goal) goes_on = jani::all({goes_on, !*safety->goal});
  stall_is_unsafe = has["stall-is-unsafe"] && !policy.applicability_filter;
  for (const std::size_t action : policy.actions) {
    context.check();
    applicable_.push_back(model.applicable(action));
  }
  ranking_.emplace(policy, model.domain(), context);
}

std::optional<std::size_t> PolicyTask::output_of(std::optional<std::size_t> action) const {
  const auto found = std::ranges::find(policy.actions, action);
  if (found == policy.actions.end()) return std::nullopt;
  return found - policy.actions.begin();
}

std::vector<PolicyRule> PolicyTask::list_rules(Context& context) const {
  const jani::Outcome failure{.undefined = jani::truth(true)};
  std::vector<PolicyRule> rules{{.edge = {{}, unsafe, {failure}, "being unsafe"}}};
  std::vector<jani::Expressions> guards(policy.actions.size() + 1);  // The last need no output.
  for (const jani::Operator& edge : model.operators(context)) {
    context.check();
    rules.push_back({.edge = edge, .output = output_of(edge.action)});
    rules.back().edge.guard = jani::all({edge.guard, goes_on});
    guards[rules.back().output.value_or(policy.actions.size())].push_back(edge.guard);
  }
  const jani::Expression waits = jani::all({goes_on, !jani::any(guards.back())});
  for (std::size_t output = 0; stall_is_unsafe && output < policy.actions.size(); ++output) {
    context.check();
    const std::size_t action = policy.actions[output];
    const jani::Expression stuck = jani::all({waits, !jani::any(guards[output])});
    rules.push_back({.edge = {action, stuck, {failure}, "stalling at " + model.actions[action]},
                     .output = output});
  }
  for (PolicyRule& rule : rules) {
    for (const jani::Outcome& each : rule.edge.outcomes) {
      context.check();
      rule.faults.push_back(model.fault(each));
    }
  }
  return rules;
}

jani::Truth PolicyTask::allows(const jani::StateRegion& region, std::size_t output) const {
  return policy.applicability_filter ? region.truth_of(applicable_[output]) : jani::Truth::yes;
}

jani::Truth PolicyTask::lets_fire(const jani::StateRegion& region,
                                  std::optional<std::size_t> output) {
  using jani::Truth;
  if (!output) return Truth::yes;
  ranking_->look_at(region.box);
  Truth is_chosen = Truth::yes;
  for (std::size_t rival = 0; rival < applicable_.size(); ++rival) {
    const Truth beats = rival == *output ? Truth::no : ranking_->beats(rival, *output);
    const Truth is_allowed = beats == Truth::no ? Truth::no : allows(region, rival);
    if (beats == Truth::yes && is_allowed == Truth::yes) return Truth::no;
    if (is_allowed != Truth::no) is_chosen = Truth::open;
  }
  return is_chosen;
}

std::string PolicyTask::describe(const jani::Ranges& box) const {
  std::string text;
  for (jani::Slot slot = 0; slot < box.size(); ++slot) {
    if (model.variables[slot].locations.size() == 1) continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", model.variables[slot].name,
                        box[slot].lower);
    if (!box[slot].is_point()) text += fmt::format("..{}", box[slot].upper);
  }
  return text;
}

}  // namespace provenn::checker
