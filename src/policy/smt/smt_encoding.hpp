#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/jani/poller.hpp"
#include "policy/states/state_set.hpp"
#include "solvers/smt.hpp"

namespace provenn::policy {

/// Writes SMT-LIB about one state, whose slots are integer constants.
class SmtState {
 public:
  /// States with different numbers have different constants. Writing throws `Stopped` at the
  /// context's limits.
  SmtState(const SafetyTask& task, std::size_t number, Context& context);

  /// Commands that declare the slots, within a box.
  std::string declare(const Ranges& box) const;
  /// Commands that define the network's outputs, exactly. With a box, each ReLU that is stable
  /// there loses its other case. Nothing if an output depends on a smooth function.
  std::optional<std::string> define_network(const Ranges* box) const;

  std::string term(const Expression& expression) const;
  std::string member_of(const StateSet& set) const;
  /// The policy chooses the output, given that it is allowed. Needs the network.
  std::string chooses(Output output) const;
  const std::string& slot(Slot index) const { return slots_[index]; }

  State read(SmtSolver& solver) const;

 private:
  std::string real_term(const Expression& number) const;
  std::string selection(const Expression& select, std::size_t first, std::size_t end) const;
  std::string score(Output output) const;

  const SafetyTask& task_;
  std::size_t number_;
  Context& context_;
  mutable jani::Poller poller_;
  std::vector<std::string> slots_;
};

}  // namespace provenn::policy
