#include "policy/policy_task.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/jani/reader.hpp"
#include "provenn/error.hpp"

namespace provenn::checker {

PolicyTask::PolicyTask(const Arguments& arguments, Context& context) {
  jani::Sources sources;
  std::map<std::string_view, std::string> given;
  std::map<std::string_view, bool> has;
  NnetFlags nnet;
  OptionTable table = nnet.options() + OptionTable{{"const", &sources.constants, "NAME=VALUE"}};
  for (const char* name : {"policy", "properties", "property", "disable", "steps"}) {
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
  sources.properties = given["properties"];

  jani::Question question = jani::read_question(sources, given["property"], context, &files);
  const auto* safety = std::get_if<jani::Safety>(&question.property);
  if (safety == nullptr) {
    throw InputError(fmt::format("`{}` is a probability, which has no proof", question.name));
  }
  model = std::move(question.model);
  policy = std::move(*question.policy);
  starts = safety->starts;
  if (has["applicability-filter"]) policy.applicability_filter = true;
  if (has["no-applicability-filter"]) policy.applicability_filter = false;
  add_rules(safety->unsafe,
            has["goal-terminal"] && safety->goal ? *safety->goal : jani::truth(false),
            has["stall-is-unsafe"] && !policy.applicability_filter, context);
  ranking_.emplace(policy, model.domain(), context);
}

void PolicyTask::add_rules(const jani::Expression& unsafe, const jani::Expression& terminal,
                           bool stalls, Context& context) {
  const jani::Outcome failure{.undefined = jani::truth(true)};
  const jani::Expression goes_on = jani::all({!unsafe, !terminal});
  rules.push_back({.edge = {{}, unsafe, {failure}, "being unsafe"}, .is_violation = true});

  std::vector<jani::Expressions> guards(policy.actions.size() + 1);  // The last need no output.
  for (const jani::Operator& edge : model.operators) {
    context.check();
    const std::size_t output =
        std::ranges::find(policy.actions, edge.action) - policy.actions.begin();
    guards[output].push_back(edge.guard);
    rules.push_back({.edge = edge});
    rules.back().edge.guard = jani::all({edge.guard, goes_on});
    if (output < policy.actions.size()) rules.back().output = output;
  }
  const jani::Expression waits = jani::all({goes_on, !jani::any(guards.back())});
  for (std::size_t output = 0; output < policy.actions.size(); ++output) {
    context.check();
    applicable_.push_back(jani::any(guards[output]));
    if (!stalls) continue;
    const std::size_t action = policy.actions[output];
    const jani::Expression stuck = jani::all({waits, !applicable_[output]});
    rules.push_back({.edge = {action, stuck, {failure}, "stalling at " + model.actions[action]},
                     .output = output,
                     .is_violation = true});
  }
  for (PolicyRule& rule : rules) {
    for (const jani::Outcome& each : rule.edge.outcomes) {
      context.check();
      rule.faults.push_back(model.fault(each));
    }
  }
}

jani::Truth PolicyTask::allows(const jani::StateRegion& region, std::size_t output) const {
  return policy.applicability_filter ? region.truth_of(applicable_[output]) : jani::Truth::yes;
}

jani::Truth PolicyTask::lets_fire(const jani::StateRegion& region, const PolicyRule& rule) {
  using jani::Truth;
  if (!rule.output) return Truth::yes;
  ranking_->look_at(region.box);
  Truth is_chosen = Truth::yes;
  for (std::size_t rival = 0; rival < applicable_.size(); ++rival) {
    const Truth beats = rival == *rule.output ? Truth::no : ranking_->beats(rival, *rule.output);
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
