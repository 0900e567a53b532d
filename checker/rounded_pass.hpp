#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "circuit.hpp"
#include "exact/interval.hpp"

namespace provenn::checker {

/// Enclosures of a graph's values, with what follows from them for rounding. All are by value.
struct Ranges {
  explicit Ranges(std::size_t values);

  /// Sets a value's enclosure. Those of all earlier values must be set.
  void set(Value value, Interval range, const Circuit& circuit);

  std::vector<Interval> of;
  /// By how much a value's coefficient, summed in doubles, can make a bound wrong for each unit of
  /// its contributions; and the same summed over a linear value's operands, weighted.
  std::vector<double> weight;
  std::vector<double> row_weight;
  /// How far a linear value can be from the one that the nearest doubles of its weights give.
  std::vector<double> row_error;
  /// Whether no free input moves the value. This only guides a pass, so it needs no trust.
  std::vector<bool> is_fixed;
};

/// A sum that is certainly not too large.
class LowerSum {
 public:
  /// The term may be the result of up to three roundings of doubles.
  void add(long double term);
  void subtract_error(long double error) { error_ += error; }
  /// -infinity after an overflow.
  double value() const;

 private:
  long double sum_ = 0;
  long double size_ = 0;
  long double partial_sizes_ = 0;
  long double error_ = 0;
};

/// A sum of values, each times some number in its interval. No value may stand twice.
using Objective = std::vector<std::pair<Value, Interval>>;
/// Neurons, each with its μ.
using Multipliers = std::vector<std::pair<std::uint32_t, double>>;
/// How μ is chosen where none is given. A neuron that is stated to be stable is exact in each.
enum class Slopes : std::uint8_t { crown, flat };

/// Bounds a linear objective from below, by going once backwards through the graph.
///
/// A linear value is replaced by its operands. A neuron's λ · relu(z) is written as μ · z +
/// (λ · relu(z) - μ · z), for any μ at all; the first part goes on to the operands, and the second
/// is least at an end of z's bounds or at zero. What is left is linear in the inputs.
///
/// Coefficients are of type `Real`, rounded to nearest. Each contribution c · w to a value's
/// coefficient passes through at most as many roundings as the value has uses, and three more. So
/// in doubles it is wrong by at most |c · w| times the value's `weight`, which the bound gives up.
/// A wider type gives up as much less as its roundings are smaller.
template <typename Real>
class RoundedPass {
 public:
  /// A pass that `stops_at_fixed` takes a fixed value's enclosure in place of its operands. That is
  /// valid for any value.
  RoundedPass(const Circuit& circuit, bool stops_at_fixed, Context& context);

  /// Bounds `constant` plus the objective.
  void run(const Objective& objective, Interval constant, const Ranges& ranges,
           std::span<const NeuronBounds> neurons, Slopes slopes, const Multipliers& given = {});

  /// The objective is at least this, in the box.
  double least(std::span<const Interval> box) const;
  /// Shrinks the box to where the objective may be at most zero, which must be somewhere.
  void clip(std::span<Interval> box) const;

 private:
  void add(Value value, Real coefficient);
  void give_up_rounding(Real error_in_doubles);
  bool stops_at(Value value, const Ranges& ranges) const;
  void pass_linear(const Node& node, const Ranges& ranges);
  void sum_rows(std::size_t width);
  void pass_element(const Node& node, Value i, Real coefficient, const Ranges& ranges);
  void pass_neuron(const Node& node, Value i, Real coefficient, const Ranges& ranges);

  const Circuit& circuit_;
  bool stops_at_fixed_;
  Context& context_;
  std::size_t products_ = 0;  // Since the context was last checked.
  std::vector<Real> coefficients_;
  std::vector<char> reached_;                         // By node.
  std::vector<double> given_;                         // By neuron; NaN for none.
  std::vector<std::pair<Real, const double*>> rows_;  // Of a linear node, with their coefficients.
  std::vector<Real> row_;
  std::vector<Real> slopes_;  // Of the inputs, at the end.
  LowerSum offset_;
  std::span<const NeuronBounds> neurons_;
  Slopes rule_ = Slopes::crown;
};

/// The two ways to a bound. Each is rigorous by itself, so a claim follows if either shows it.
///
/// The engine sums forwards, so its rounding grows with a value's operands. A pass sums backwards,
/// so its own grows with a value's uses, and in doubles it may be the larger. The precise pass has
/// at least 11 more bits, and takes fixed values by their enclosures as the engine does.
class Passes {
 public:
  Passes(const Circuit& circuit, Context& context)
      : quick_(circuit, false, context), precise_(circuit, true, context) {}

  /// Whether `succeeds` is true of the quick pass, or else of the precise one.
  bool either(const auto& succeeds) { return succeeds(quick_) || succeeds(precise_); }

 private:
  RoundedPass<double> quick_;
  RoundedPass<long double> precise_;
};

}  // namespace provenn::checker
