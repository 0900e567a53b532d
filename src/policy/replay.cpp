#include "policy/replay.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "model/jani/errors.hpp"
#include "model/jani/transitions.hpp"
#include "policy/network/chooser.hpp"
#include "policy/trace.hpp"

namespace provenn::policy {
namespace {

void confirm(bool fact, std::string_view claim) {
  if (!fact) throw std::logic_error(fmt::format("a run failed its replay: {}", claim));
}

// The first state, and then each action with what it changes.
std::string describe_run(const std::vector<Step>& trace) {
  std::string text;
  for (std::size_t i = 0; i < trace.size(); ++i) {
    std::vector<std::string> changes;
    std::string action;
    for (std::size_t j = 0; j < trace[i].size(); ++j) {
      const NamedValue& each = trace[i][j];
      const auto value =
          std::visit([](const auto& held) { return fmt::format("{}", held); }, each.value);
      if (each.name == "action") {
        action = ' ' + value;
      } else if (i == 0 || each.value != trace[i - 1][j].value) {
        changes.push_back(each.name + '=' + value);
      }
    }
    text += fmt::format("{}({}){}", i == 0 ? "" : " ", fmt::join(changes, ", "), action);
  }
  return text;
}

class Replayer {
 public:
  Replayer(const SafetyTask& task, Context& context) : task_(task), context_(context) {}

  std::vector<Step> run(const Run& run) {
    const auto starts_it = [&](const Expression& start) {
      return holds(start, run.states.front());
    };
    confirm(std::ranges::any_of(task_.starts, starts_it), "the first state is no start state");
    for (std::size_t i = 0; i < run.states.size(); ++i) {
      context_.check();
      const State& state = run.states[i];
      for (Slot slot = 0; slot < state.size(); ++slot) {
        confirm(task_.domain[slot].contains(state[slot]), "a value is out of bounds");
      }
      trace_.push_back(describe_state(task_.model, state));
      const bool is_last = i + 1 == run.states.size();
      const bool ends_unsafe = is_last && run.ending == Ending::unsafe;
      confirm(holds(task_.unsafe, state) == ends_unsafe, "it does not end where it is unsafe");
      if (ends_unsafe || (is_last && run.ending == Ending::none)) break;
      confirm(!holds(task_.semantics.terminal, state), "it leaves a terminal state");
      // The policy has no choice where an input has no value, so a run cannot go on from there.
      const jani::Policy* policy = task_.policy;
      if (policy != nullptr && policy->encoding && holds(policy->encoding->undefined, state)) {
        step(state, nullptr);
      } else if (is_last && run.ending == Ending::stall) {
        stall(state);
      } else {
        step(state, is_last ? nullptr : &run.states[i + 1]);
      }
    }
    return std::move(trace_);
  }

 private:
  std::optional<std::size_t> chosen_action(StateView state) const {
    if (task_.policy == nullptr) return std::nullopt;
    std::vector<std::uint8_t> allowed;
    append_allowed(task_, state, allowed);
    const Output choice = choose_as_read(task_, state, allowed, context_);
    return choice == no_output ? std::nullopt : std::optional(task_.policy->actions[choice]);
  }

  std::vector<jani::Transition> firing(StateView state, const auto& suffices) const {
    const std::optional<std::size_t> chosen = chosen_action(state);
    const auto may_fire = [&](std::optional<std::size_t> action) {
      return task_.controller_of(action) == no_output || action == chosen;
    };
    return transitions(task_.model, state, context_, may_fire, suffices);
  }

  void note(std::optional<std::size_t> action) {
    if (action) trace_.back().push_back({"action", task_.model.actions[*action]});
  }

  void stall(StateView state) {
    const Semantics& semantics = task_.semantics;
    confirm(semantics.stall_is_unsafe && !semantics.applicability_filter &&
                firing(state, [](const jani::Successor&) { return true; }).empty(),
            "the policy does not stall");
    note(chosen_action(state));
  }

  // Without a next state, the step is a modelling error.
  void step(StateView state, const State* next) {
    const auto is_taken = [&](const jani::Successor& after) {
      return next == nullptr ? !after.error.empty() : after.error.empty() && after.state == *next;
    };
    const std::vector<jani::Transition> tried = firing(state, is_taken);
    confirm(!tried.empty() && is_taken(tried.back().successors.back()),
            "the policy allows no such step");
    const auto& [action, place, successors] = tried.back();
    note(action);
    if (next != nullptr) return;
    throw jani::ModellingError(fmt::format("{}: {}: {}, at the end of this run: {}",
                                           task_.model.source, place, successors.back().error,
                                           describe_run(trace_)));
  }

  const SafetyTask& task_;
  Context& context_;
  std::vector<Step> trace_;
};

}  // namespace

std::vector<Step> replay(const SafetyTask& task, const Run& run, Context& context) {
  return Replayer(task, context).run(run);
}

}  // namespace provenn::policy
