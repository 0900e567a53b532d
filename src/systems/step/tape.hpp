#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/system/system.hpp"

namespace provenn::systems {

/// Floating-point arithmetic for an `Evaluator`, with a tape for reverse-mode differentiation: it
/// can record how each number came about, and then differentiate through a whole run. Its results
/// are guesses.
class Tape {
 public:
  struct Number {
    double value = 0;
    std::uint32_t node = 0;  ///< Its place on the tape, or 0 if no pick moves it.
  };
  /// A pick lies a share of the way through its range.
  struct Pick {
    double share = 0.5;
    double value = 0;
    std::uint32_t node = 0;
  };

  /// Starts a run. Networks run in float32 if `rounded`. Picks are float32 numbers if `tidy`, where
  /// their range has one.
  void reset(bool recording, bool rounded, bool tidy = true);
  std::span<Pick> picks;  ///< Those of the stage that is being evaluated.

  static Number constant(const Expression& expression) { return {expression.nearest[0]}; }
  static Number whole(std::size_t number) { return {static_cast<double>(number)}; }

  template <typename Operands>
  Number sum(const Expression& expression, const Operands& operand) {
    double total = expression.nearest.back();
    const std::size_t count = expression.operands.size();
    for (std::size_t i = 0; i < count; ++i) total += expression.nearest[i] * operand(i).value;
    const Number result = derive(total);
    for (std::size_t i = 0; i < count; ++i) link(result, operand(i), expression.nearest[i]);
    return result;
  }
  /// The operator is a product, a quotient, a maximum or a minimum.
  Number combine(Op op, Number left, Number right);
  Number apply(const Function& function, Number operand);
  static Number floor(Number operand) { return {std::floor(operand.value)}; }
  Number negate(Number operand);
  /// There may be more terms than weights.
  Number weighted_sum(std::span<const double> weights, std::span<const Number> terms);
  Number pick(const Expression& choice, Number lower, Number upper);
  std::vector<Number> call(const Graph& network, const std::vector<Number>& inputs);

  static int sign(Number number) { return compare(number, {}); }
  static int compare(Number left, Number right) {
    return left.value < right.value ? -1 : static_cast<int>(left.value > right.value);
  }
  static std::optional<std::size_t> index(Number number, std::size_t count);

  /// The derivative of the number by each node.
  std::vector<double> gradient(Number number);
  /// Counts work that was done beside the tape.
  void charge(double work) { work_ += work; }
  double work() const { return work_; }

 private:
  struct Link {
    std::uint32_t result;
    std::uint32_t operand;
    double slope;
  };
  struct Call {
    const Graph* network;
    std::vector<double> values;
    std::vector<Number> inputs;
    std::uint32_t first_output;
    std::size_t links_before;
  };

  Number derive(double value);
  void link(Number result, Number operand, double slope);
  static void differentiate_call(const Call& call, std::vector<double>& slopes);

  bool recording_ = false;
  bool rounded_ = false;
  bool tidy_ = true;
  std::uint32_t nodes_ = 1;
  std::vector<Link> links_;
  std::vector<Call> calls_;
  double work_ = 0;
};

}  // namespace provenn::systems
