#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "model/jani/model.hpp"

namespace provenn::policy {

using jani::Expression;
using jani::Expressions;
using jani::Integer;
using jani::Range;
using jani::Ranges;
using jani::Slot;
using jani::State;
using jani::StateView;
using jani::Truth;

class Scorer;

/// An output of the network, which stands for an action.
using Output = std::int32_t;
inline constexpr Output no_output = -1;

/// The way in which a run is not safe, if any. A fault is a modelling error.
enum class Ending : std::uint8_t { none, unsafe, stall, fault };

struct Run {
  std::vector<State> states{};
  Ending ending = Ending::unsafe;
};

/// A task is violated if there is a run, is undecided if there is a reason, and else holds.
struct Conclusion {
  std::optional<Run> run{};
  std::string undecided{};
  std::string argument{};
  std::string method{};

  bool holds() const { return !run && undecided.empty(); }
};

struct Semantics {
  bool applicability_filter = false;
  bool stall_is_unsafe = false;
  /// Runs stop at these states, unless they are unsafe.
  Expression terminal = jani::truth(false);
};

/// A safety question as the methods see it. The model and the policy must outlive it.
struct SafetyTask {
  /// Without a policy, every joint edge may fire.
  SafetyTask(const jani::Model& of_model, const jani::Policy* under_policy, Expressions from,
             const Expression& to, Semantics meaning, Context& context);

  std::size_t width() const { return domain.size(); }
  std::size_t outputs() const { return applicable.size(); }
  /// The output that must be chosen for a joint edge with this action to fire, if any.
  Output controller_of(std::optional<std::size_t> action) const {
    return action ? controllers[*action] : no_output;
  }
  /// The state at an index of states that lie one after another.
  StateView state_at(std::span<const std::int32_t> states, std::size_t index) const {
    return states.subspan(index * width(), width());
  }

  /// How many different inputs the states of a box give the network.
  double count_inputs(const Ranges& box) const;
  /// One state of the box for each of those inputs. Its other slots are at their lower ends.
  std::vector<std::int32_t> list_inputs(const Ranges& box) const;
  /// The box of all states that give the network the same input as this one.
  Ranges fix_inputs(StateView state) const;

  const jani::Model& model;
  const jani::Policy* policy;
  Ranges domain;
  Expressions starts;
  Expression unsafe;
  Semantics semantics;

  std::vector<Output> controllers;  ///< For each action.
  /// For each output, where a joint edge of its action is enabled, and where none is.
  Expressions applicable;
  Expressions inapplicable;
  std::vector<bool> is_input;     ///< For each slot, whether the network reads it.
  std::vector<Slot> input_slots;  ///< Those slots, each once.
  std::shared_ptr<const Scorer> scorer;
};

}  // namespace provenn::policy
