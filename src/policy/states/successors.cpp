#include "policy/states/successors.hpp"

#include <algorithm>

#include "policy/network/scorer.hpp"

namespace provenn::policy {
namespace {

constexpr std::size_t most_numbers_at_once = 1 << 18;

}  // namespace

Expander::Expander(const SafetyTask& task, const GuardIndex& guards, Context& context,
                   Detail detail)
    : task_(task),
      guards_(guards),
      context_(context),
      detail_(detail),
      poller_(context),
      stepper_(task.model, context),
      chooser_(task, context) {}

std::size_t Expander::batch_size(const SafetyTask& task) {
  return std::clamp<std::size_t>(most_numbers_at_once / task.width(), 1, 384);
}

std::size_t Expander::expand(std::span<const std::int32_t> states) {
  const std::size_t listed = list_enabled(states);
  const auto choices = chooser_.choose(states.first(listed * task_.width()), allowed_);
  branches_.clear();
  destinations_.clear();
  destinations_from_.assign(1, 0);
  stalls_ = 0;
  std::uint32_t count = 0;
  for (; count < listed && branches_.size() * task_.width() < most_numbers_at_once; ++count) {
    if (stopped_[count] == 0) follow(count, task_.state_at(states, count), choices[count]);
  }
  work_ = static_cast<double>((listed + branches_.size()) * (500 + 30 * task_.width()));
  if (task_.scorer) {
    work_ += static_cast<double>(chooser_.take_evaluations()) * task_.scorer->work();
  }
  return count;
}

// Returns the number of states for which it has done so.
std::size_t Expander::list_enabled(std::span<const std::int32_t> states) {
  const std::size_t words = guards_.words();
  const std::size_t outputs = task_.outputs();
  const std::size_t count =
      std::min(states.size() / task_.width(), 1 + most_numbers_at_once / words);
  enabled_.resize(count * words);
  endings_.assign(count, Ending::none);
  stopped_.assign(count, 1);
  allowed_.assign(count * outputs, task_.semantics.applicability_filter ? 0 : 1);
  const Expression& terminal = task_.semantics.terminal;
  const double state_cost = task_.unsafe->cost + terminal->cost;
  for (std::size_t i = 0; i < count; ++i) {
    poller_.count(state_cost);
    const StateView state = task_.state_at(states, i);
    if (holds(task_.unsafe, state)) {
      endings_[i] = Ending::unsafe;
    } else if (terminal.is_false() || !holds(terminal, state)) {
      const bool is_defined = guards_.mark_enabled(state, &enabled_[i * words], poller_);
      if (!is_defined) endings_[i] = Ending::fault;
      stopped_[i] = is_defined ? 0 : 1;
    }
    if (outputs > 0) note_allowed(i);
  }
  return count;
}

// Where no joint edge waits for the policy, no output is allowed, so the network is not run.
void Expander::note_allowed(std::size_t source) {
  const std::span allowed(&allowed_[source * task_.outputs()], task_.outputs());
  const bool filters = task_.semantics.applicability_filter;
  bool waits = false;
  const auto note = [&](const GuardIndex::Lead& lead) {
    if (lead.controller == no_output) return true;
    waits = true;
    if (filters) allowed[lead.controller] = 1;
    return filters;
  };
  if (stopped_[source] == 0) {
    guards_.for_each_sync(&enabled_[source * guards_.words()], guards_.controlled(), note);
  }
  if (!filters && !waits) std::ranges::fill(allowed, 0);
}

void Expander::follow(std::uint32_t source, StateView state, Output choice) {
  const GuardIndex::Bits enabled = &enabled_[source * guards_.words()];
  bool moves = false;
  guards_.for_each_sync(enabled, guards_.open_to(choice), [&](const GuardIndex::Lead& lead) {
    if (lead.controller != no_output && lead.controller != choice) return true;
    moves = true;
    guards_.list_edges(lead.sync, enabled, edges_, lists_);
    stepper_.for_each_outcome(lists_, state, [&](jani::Destinations joint, std::uint32_t position) {
      add_branch({source, lead.sync, position}, joint, state);
    });
    return true;
  });
  if (moves || task_.policy == nullptr || task_.semantics.applicability_filter) return;
  ++stalls_;
  if (task_.semantics.stall_is_unsafe) endings_[source] = Ending::stall;
}

void Expander::add_branch(Branch branch, jani::Destinations joint, StateView state) {
  const std::size_t end = (branches_.size() + 1) * state.size();
  if (successors_.size() < end) {
    context_.check_room(2 * end * sizeof(std::int32_t));
    successors_.resize(2 * end);
  }
  if (!stepper_.apply(joint, state, {&successors_[end - state.size()], state.size()})) {
    endings_[branch.source] = Ending::fault;
    return;
  }
  branches_.push_back(branch);
  if (detail_ != keep_destinations) return;
  destinations_.insert(destinations_.end(), joint.begin(), joint.end());
  destinations_from_.push_back(destinations_.size());
}

}  // namespace provenn::policy
