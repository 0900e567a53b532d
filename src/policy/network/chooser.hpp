#pragma once

#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "attack/forward_pass.hpp"
#include "policy/network/score_cache.hpp"
#include "policy/network/sparse_pass.hpp"

namespace provenn::policy {

/// Two outputs of a network with smooth activations are too close to be told apart.
class UndecidedTie : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A flag for each output, for one state after another. An empty list allows all outputs.
using Allowed = std::span<const std::uint8_t>;

/// Finds the policy's choices exactly: the largest allowed output, and of equals the first. It
/// tries float32, then float64 where the errors leave a doubt, and then `choose_as_read`. It is for
/// one thread.
class Chooser {
 public:
  Chooser(const SafetyTask& task, Context& context)
      : task_(task), context_(context), cache_(task) {}

  /// The choice is `no_output` where none is allowed. The list is valid until the next call.
  std::span<const Output> choose(std::span<const std::int32_t> states, Allowed allowed);
  /// This one chooses among the outputs that the task's semantics allow.
  std::span<const Output> choose(std::span<const std::int32_t> states);
  /// The indices of the states in which the output beats the contenders, which all states share.
  std::vector<std::size_t> list_wins(std::span<const std::int32_t> states, Output output,
                                     Allowed contenders);
  /// Returns a row of outputs for each state, with no bound on their errors.
  std::span<const double> estimate(std::span<const std::int32_t> states);

  /// How many states the network was run on since the last call.
  std::size_t take_evaluations() { return std::exchange(evaluations_, 0); }

 private:
  void score_pending(std::span<const std::int32_t> states, ScoreCache::Precision precision);
  void score(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
             bool in_floats);
  void choose_where_clear(Allowed allowed);

  const SafetyTask& task_;
  Context& context_;
  ScoreCache cache_;
  std::vector<Output> choices_;
  std::vector<std::uint32_t> pending_;
  std::vector<std::uint32_t> rows_;      // For each pending state, its row of the cache.
  std::vector<std::uint32_t> unscored_;  // A pending state for each row that needs the network.
  std::vector<std::uint32_t> unscored_rows_;
  std::vector<double> scores_;
  std::vector<double> errors_;
  SparsePass floats_;
  ForwardPass<double> doubles_;
  std::vector<std::uint8_t> allowed_;
  double float_credit_ = 1000;  // Floats are given up if they decide under half of the states.
  std::size_t evaluations_ = 0;
};

/// Appends the flags of the outputs among which the policy chooses in a state.
void append_allowed(const SafetyTask& task, StateView state, std::vector<std::uint8_t>& allowed);

/// The choice of the network as it was read, by intervals and else in rationals.
Output choose_as_read(const SafetyTask& task, StateView state, Allowed allowed, Context& context);

}  // namespace provenn::policy
