#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "circuit.hpp"
#include "exact/interval.hpp"

namespace provenn::checker {

/// Enclosures of a graph's values, with what follows from them for rounding.
struct Ranges {
  std::vector<Interval> of;
  /// By how much a value's coefficient, once complete, can make a sum wrong for each unit of its
  /// contributions; and the same summed over a linear value's operands, weighted.
  std::vector<double> weight;
  std::vector<double> row_weight;
};

/// A sum that is certainly not too large.
class LowerSum {
 public:
  /// The term may be the result of up to three roundings of doubles.
  void add(double term);
  void subtract_error(double error) { error_ += error; }
  /// -infinity after an overflow.
  double value() const;

 private:
  long double sum_ = 0;
  long double size_ = 0;
  long double error_ = 0;
  double terms_ = 0;
};

/// Bounds a linear objective from below, by going once backwards through the graph.
///
/// A linear value is replaced by its operands. A neuron's λ · relu(z) is written as μ · z +
/// (λ · relu(z) - μ · z), for any μ at all; the first part goes on to the operands, and the second
/// is least at an end of z's bounds or at zero. What is left is linear in the inputs.
///
/// Coefficients are doubles, rounded to nearest. Each contribution c · w to a value's coefficient
/// passes through at most as many roundings as the value has uses, and three more. So it is wrong
/// by at most |c · w| times the value's `weight`, which the bound gives up.
class RoundedPass {
 public:
  /// How μ is chosen where none is given. A neuron that is stated to be stable is exact in each.
  enum class Slopes : std::uint8_t { crown, flat };
  using Multipliers = std::vector<std::pair<std::uint32_t, double>>;

  explicit RoundedPass(const Circuit& circuit);

  /// Completes `ranges` for a value whose enclosure is set, as those of all earlier values are.
  void weigh(Value value, Ranges& ranges) const;

  /// The objective is `constant`, plus each value times some number in its interval. No value may
  /// stand twice.
  void run(std::span<const std::pair<Value, Interval>> objective, Interval constant,
           const Ranges& ranges, std::span<const NeuronBounds> neurons, Slopes slopes,
           const Multipliers& given = {});

  /// The objective is at least this, in the box.
  double least(std::span<const Interval> box) const;
  /// Shrinks the box to where the objective may be at most zero, which must be somewhere.
  void clip(std::span<Interval> box) const;

 private:
  void add(Value value, double coefficient);
  void pass_linear(const Node& node, const Ranges& ranges);
  void pass_element(const Node& node, Value i, double coefficient, const Ranges& ranges);
  void pass_neuron(const Node& node, Value i, double coefficient, const Ranges& ranges);

  const Circuit& circuit_;
  std::vector<double> uses_;
  std::vector<double> coefficients_;
  std::vector<char> reached_;  // By node.
  std::vector<double> given_;  // By neuron; NaN for none.
  std::vector<double> row_;
  std::vector<double> slopes_;  // Of the inputs, at the end.
  LowerSum offset_;
  std::span<const NeuronBounds> neurons_;
  Slopes rule_ = Slopes::crown;
};

}  // namespace provenn::checker
