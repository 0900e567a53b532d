#pragma once

#include <span>
#include <stdexcept>
#include <vector>

#include "policy/task.hpp"

namespace provenn::policy {

/// Two outputs of a network with smooth activations are too close to be told apart.
class UndecidedTie : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A flag for each output, of one state after another. Empty allows all.
using Allowed = std::span<const std::uint8_t>;

/// Finds the policy's choices exactly: the largest allowed output, and of equals the first. It
/// tries float32, then float64 where the errors leave a doubt, and then `choose_as_read`. For one
/// thread.
class Chooser {
 public:
  Chooser(const Task& task, Context& context) : task_(task), context_(context) {}

  /// `no_output` for a state in which none is allowed. Valid until the next call.
  std::span<const Output> choose(std::span<const std::int32_t> states, Allowed allowed);
  /// The same among the outputs that the task's semantics allow.
  std::span<const Output> choose(std::span<const std::int32_t> states);
  /// Rough outputs, a row for each state.
  std::span<const double> estimate(std::span<const std::int32_t> states);

  /// How many states the network was run on since the last call.
  std::size_t take_evaluations() { return std::exchange(evaluations_, 0); }

 private:
  void score_pending(std::span<const std::int32_t> states, bool in_floats);
  void score(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
             bool in_floats);
  void settle_pending(Allowed allowed);

  const Task& task_;
  Context& context_;
  std::vector<Output> choices_;
  std::vector<std::uint32_t> pending_;
  std::vector<std::uint32_t> distinct_;  // Pending states, no two with the same inputs.
  std::vector<std::uint32_t> rows_;      // For each pending state, its place among those.
  std::vector<std::uint32_t> buckets_;
  std::vector<double> scores_;
  std::vector<double> errors_;
  std::vector<float> floats_;
  std::vector<double> doubles_;
  std::vector<std::uint8_t> allowed_;
  double float_credit_ = 1000;  // Floats are given up if they settle under half of the states.
  std::size_t evaluations_ = 0;
};

/// Appends the flags of the outputs among which the policy chooses in a state.
void append_allowed(const Task& task, StateView state, std::vector<std::uint8_t>& allowed);

/// The choice of the network as it was read, by intervals and else in rationals.
Output choose_as_read(const Task& task, StateView state, Allowed allowed, Context& context);

}  // namespace provenn::policy
