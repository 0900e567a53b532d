#include "model/jani/step_reward.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/jani/errors.hpp"
#include "model/jani/product.hpp"

namespace provenn::jani {

// An assignment to the state can change the reward only through one to a transient variable at a
// later level. So a destination matters if it has a stage below the last of those, or one of them.
StepRewards::StepRewards(const Model& model, const StepReward& reward, Context& context)
    : model_(model),
      reward_(reward),
      context_(context),
      poller_(context),
      ranges_(model.domain_in_step()),
      matters_(model.destinations.size()) {
  const auto note_transients = [&](std::size_t destination, const Stages& stages) {
    for (const Stage& stage : stages) {
      const auto is_transient = [&](const Write& each) {
        return each.slot >= model.variables.size();
      };
      if (std::ranges::none_of(stage.writes, is_transient)) continue;
      matters_[destination] = true;
      last_level_ = std::max(last_level_, stage.level);
    }
  };
  for (std::size_t i = 0; i < matters_.size(); ++i) {
    note_transients(i, model.destinations[i].stages);
    if (i >= reward.stages.size() || reward.stages[i].empty()) continue;
    matters_[i] = true;
    last_level_ = std::max(last_level_, reward.stages[i].back().level);
  }
  for (std::size_t i = 0; i < matters_.size(); ++i) {
    const Stages& stages = model.destinations[i].stages;
    if (!stages.empty() && stages.front().level < last_level_) matters_[i] = true;
  }
}

const Rational& StepRewards::of(Destinations joint, StateView state) {
  constexpr std::size_t most_formulas = 1 << 16;
  key_.clear();
  std::ranges::copy_if(joint, std::back_inserter(key_), [&](auto each) { return matters_[each]; });
  auto known = formulas_.find(key_);
  if (known == formulas_.end()) {
    if (formulas_.size() == most_formulas) formulas_.clear();
    known = formulas_.emplace(key_, work_out(key_)).first;
  }
  const auto& [value, undefined, constant] = known->second;
  poller_.count(value->cost + undefined->cost);
  if (!undefined.is_false() && holds(undefined, state)) {
    throw ModellingError(fmt::format(
        "{}: {}: the reward at {} divides by zero, uses an index outside its array, or reads a "
        "transient variable that is given two values, or one outside its type",
        model_.source, model_.place(joint), reward_.place));
  }
  return constant ? *constant : (value_ = exact_value(value, state));
}

StepRewards::Formula StepRewards::work_out(Destinations joint) const {
  std::vector<const Stage*> stages;
  for (const std::uint32_t each : joint) {
    for (const Stage& stage : model_.destinations[each].stages) {
      if (stage.level <= last_level_) stages.push_back(&stage);
    }
    if (each >= reward_.stages.size()) continue;
    for (const Stage& stage : reward_.stages[each]) stages.push_back(&stage);
  }
  const std::string place = model_.source + ": " + reward_.place;
  Effect effect = effect_of(stages, reward_.resets, ranges_, place, context_);
  const auto transients = std::span(effect.assignments).first(reward_.resets.size());
  const Expression value = substitute(reward_.value, transients);
  effect.causes.push_back(substitute(undefined(reward_.value), transients));
  const Expression meaningless = any(std::move(effect.causes));
  if (is_too_large(value) || is_too_costly(meaningless)) {
    throw UnanswerableProperty(place + ": the reward is too large once its names are replaced");
  }
  return {value, simplify(meaningless, ranges_), value.constant()};
}

}  // namespace provenn::jani
