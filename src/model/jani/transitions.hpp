#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/jani/model.hpp"

namespace provenn::jani {

struct Successor {
  Rational probability{};
  State state{};
  /// If this is not empty, the step is a modelling error, and the state means nothing.
  std::string error{};
};

/// A joint edge that a state enables, with its possible outcomes.
struct Transition {
  std::optional<std::size_t> action{};
  std::string place{};
  std::vector<Successor> successors{};
};

/// Says of an action, or of the lack of one, whether its transitions are wanted.
using ActionFilter = std::function<bool(std::optional<std::size_t>)>;

/// The transitions of one state, found by trying every edge. A guard that is undefined gives one
/// with no action, whose successor is an error. The list may be exponentially long, so it ends at
/// the first successor for which `suffices` is true.
std::vector<Transition> transitions(const Model& model, StateView state, Context& context,
                                    const ActionFilter& is_wanted = {},
                                    const std::function<bool(const Successor&)>& suffices = {});

}  // namespace provenn::jani
