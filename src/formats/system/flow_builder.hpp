#pragma once

#include <map>
#include <optional>
#include <vector>

#include "formats/system/draft.hpp"

namespace provenn::systems {

/// Turns the `der` lines of a draft into the system's flow, and conditions that are read within a
/// step into watches. It throws `Unplaced` if the system grows too large.
class FlowBuilder {
 public:
  /// Gives each moving slot its next value. All statements must have been read.
  explicit FlowBuilder(Draft& draft);

  /// Holds if the event happens at some time in a window of this step. The window's ends are shares
  /// of the period. A fault counts only if it comes before the event.
  Condition happens(const Condition& event, Interval from, Interval to);
  /// The expression as it is read at the beginning of a step.
  Id at_beginning(Id id);

 private:
  class Extraction;

  bool moves(Id id);
  std::optional<Id> derivative(Id id);
  std::optional<Id> polynomial_solution(Id state, Id rate);

  Draft& draft_;
  Composer& composer_;
  Flow& flow_;
  std::vector<bool> moves_;
  std::map<Id, Id> beginnings_;
  std::map<Id, std::optional<Id>> derivatives_;
};

}  // namespace provenn::systems
