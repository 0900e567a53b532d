#include "policy/states/successors.hpp"

#include <algorithm>

#include "policy/network/scorer.hpp"

namespace provenn::policy {
namespace {

constexpr std::size_t most_numbers_at_once = 1 << 18;

}  // namespace

Expander::Expander(const SafetyTask& task, const GuardIndex& guards, Context& context)
    : task_(task),
      guards_(guards),
      context_(context),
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
  joints_.clear();
  destinations_.clear();
  stalls_ = 0;
  std::uint32_t count = 0;
  std::size_t before = 0;  // The first branch of the source before this one.
  for (; count < listed && branches_.size() * task_.width() < most_numbers_at_once; ++count) {
    if (stopped_[count] != 0) continue;
    const StateView state = task_.state_at(states, count);
    const std::size_t first = branches_.size();
    // Neighbours mostly take the same joint outcomes, which then need not be listed again.
    if (repeats_[count] != 0 && choices[count] == choices[count - 1] && before < first &&
        endings_[count - 1] == Ending::none && stepper_.has_fixed_outcomes()) {
      for (std::size_t at = before; at < first; ++at) {
        add_branch({count, branches_[at].fired, branches_[at].outcome}, joints_[at], state);
      }
    } else {
      follow(count, state, choices[count]);
    }
    before = first;
  }
  work_ = static_cast<double>((listed + branches_.size()) * (350 + 25 * task_.width()));
  if (task_.scorer) {
    work_ += static_cast<double>(chooser_.take_evaluations()) * task_.scorer->work();
  }
  return count;
}

// Returns the number of states for which it has done so.
std::size_t Expander::list_enabled(std::span<const std::int32_t> states) {
  const std::size_t words = guards_.words();
  const std::size_t count =
      std::min(states.size() / task_.width(), 1 + most_numbers_at_once / words);
  enabled_.resize(count * words);
  endings_.assign(count, Ending::none);
  stopped_.assign(count, 1);
  repeats_.assign(count, 0);
  allowed_.assign(count * task_.outputs(), 0);
  const Expression& terminal = task_.semantics.terminal;
  const double state_cost = task_.unsafe->cost + terminal->cost;
  for (std::size_t i = 0; i < count; ++i) {
    poller_.count(state_cost);
    const StateView state = task_.state_at(states, i);
    if (holds(task_.unsafe, state)) {
      endings_[i] = Ending::unsafe;
    } else if (terminal.is_false() || !holds(terminal, state)) {
      mark_enabled(i, state);
      if (stopped_[i] == 0 && task_.outputs() > 0) note_allowed(i);
    }
  }
  return count;
}

void Expander::mark_enabled(std::size_t source, StateView state) {
  const std::size_t words = guards_.words();
  std::uint64_t* const bits = &enabled_[source * words];
  const bool has_previous = source > 0 && stopped_[source - 1] == 0;
  if (has_previous && guards_.sees_alike(state, {state.data() - state.size(), state.size()})) {
    std::copy_n(bits - words, words, bits);
    repeats_[source] = 1;
  } else if (guards_.mark_enabled(state, bits, poller_)) {
    repeats_[source] = has_previous && std::equal(bits - words, bits, bits) ? 1 : 0;
  } else {
    endings_[source] = Ending::fault;
    return;
  }
  stopped_[source] = 0;
}

// Where no joint edge waits for the policy, no output is allowed, so the network is not run.
void Expander::note_allowed(std::size_t source) {
  const std::size_t outputs = task_.outputs();
  std::uint8_t* const allowed = &allowed_[source * outputs];
  if (repeats_[source] != 0) {
    std::copy_n(allowed - outputs, outputs, allowed);
    return;
  }
  const bool filters = task_.semantics.applicability_filter;
  const auto note = [&](const GuardIndex::Lead& lead) {
    if (lead.controller == no_output) return true;
    allowed[lead.controller] = 1;
    if (!filters) std::fill_n(allowed, outputs, 1);
    return filters;
  };
  guards_.for_each_sync(&enabled_[source * guards_.words()], guards_.controlled(), note);
}

void Expander::follow(std::uint32_t source, StateView state, Output choice) {
  const GuardIndex::Bits enabled = &enabled_[source * guards_.words()];
  bool moves = false;
  guards_.for_each_sync(enabled, guards_.open_to(choice), [&](const GuardIndex::Lead& lead) {
    if (lead.controller != no_output && lead.controller != choice) return true;
    moves = true;
    guards_.list_edges(lead.sync, enabled, edges_, lists_);
    const auto take = [&](jani::Destinations joint, std::uint32_t position) {
      const std::size_t first = destinations_.size();
      for (const std::uint32_t each : joint) destinations_.push_back(each);
      add_branch({source, lead.sync, position}, {first, joint.size()}, state);
      return endings_[source] != Ending::fault;
    };
    return stepper_.for_each_outcome(lists_, state, take);
  });
  if (moves || task_.policy == nullptr || task_.semantics.applicability_filter) return;
  ++stalls_;
  if (task_.semantics.stall_is_unsafe) endings_[source] = Ending::stall;
}

void Expander::add_branch(Branch branch, Joint joint, StateView state) {
  const std::size_t end = (branches_.size() + 1) * state.size();
  if (successors_.size() < end) {
    context_.check_room(2 * end * sizeof(std::int32_t));
    successors_.resize(2 * end);
  }
  std::int32_t* const next = &successors_[end - state.size()];
  if (stepper_.apply({&destinations_[joint.first], joint.count}, state, next)) {
    branches_.push_back(branch);
    joints_.push_back(joint);
  } else {
    endings_[branch.source] = Ending::fault;
  }
}

}  // namespace provenn::policy
