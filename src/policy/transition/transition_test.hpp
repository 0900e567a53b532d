#pragma once

#include <optional>
#include <vector>

#include "policy/enhancements.hpp"
#include "policy/smt/smt_encoding.hpp"
#include "policy/transition/selection_test.hpp"

namespace provenn::policy {

/// How long a test may take before it is left open.
enum class Patience : std::uint8_t { brief, thorough, endless };

/// Decides whether a set has a state in which the policy chooses an output, by the cheapest means
/// that the enhancements allow, and in the end by Z3. It is for one thread.
class TransitionTest {
 public:
  TransitionTest(const SafetyTask& task, const Enhancements& enhancements, Context& context);
  TransitionTest(const TransitionTest&) = delete;
  TransitionTest& operator=(const TransitionTest&) = delete;

  /// Begins a series of related tests, whose sets all lie in the box. The name seeds the attacks.
  void focus(const Ranges& box, std::uint64_t name, Patience patience);
  /// Tells the series of a state in which the policy chooses the output.
  void remember(const State& state, Output output) { known_.emplace_back(state, output); }
  void set_patience(Patience patience) { patience_ = patience; }

  /// Removes states in which bounds alone show that the output loses. Returns false if none is
  /// left.
  [[nodiscard]] bool narrow(StateSet& set, Output output, Budget& budget);
  /// With `no_output`, any state will do. Otherwise the output must be allowed all over the set.
  SatResult test(const StateSet& set, Output output, Budget& budget);

 private:
  SatResult test_selection(StateSet set, Output output, Budget& budget);
  SatResult test_arithmetic(const StateSet& set, Budget& budget);
  SatResult ask_solver(const StateSet& set, Output output, Budget& budget);
  bool prepare_solver(const Ranges& box, bool with_network);

  const SafetyTask& task_;
  Enhancements enhancements_;
  Context& context_;
  Chooser chooser_;
  SelectionTest selection_;
  SmtState encoding_;
  std::optional<SmtSolver> solver_;

  Ranges focus_;
  Patience patience_ = Patience::endless;
  Random random_{0};
  std::vector<std::pair<State, Output>> known_;
  bool solver_has_network_ = false;  // Z3 has the network, with its ReLUs fixed on the focus.
};

}  // namespace provenn::policy
