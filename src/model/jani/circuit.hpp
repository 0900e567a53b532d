#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "model/jani/evaluation.hpp"
#include "model/linear_sum.hpp"

namespace provenn::jani {

/// A number that a circuit computes, with what is known of its values in the states of the domain.
/// The default is the constant 0.
struct Quantity {
  LinearSum sum{};  ///< Over the circuit's wires.
  Rational lower{};
  Rational upper{};
  /// Each value is `lower` plus a whole multiple of this. It is 0 for a constant, and empty if no
  /// such number is known.
  std::optional<Rational> grain = Rational(0);

  static Quantity constant(const Rational& value) { return {{{}, value}, value, value}; }
  bool is_constant() const { return sum.is_constant(); }
  bool is_whole() const { return grain && grain->get_den() == 1 && lower.get_den() == 1; }
  bool has_few_values(double most) const { return grain && upper - lower <= *grain * (most - 1); }
};

Quantity operator+(const Quantity& left, const Quantity& right);
Quantity operator-(const Quantity& left, const Quantity& right);
Quantity operator*(const Rational& factor, Quantity operand);

/// Builds functions of a state out of sums and ReLUs. Each is exact where the inputs are whole
/// numbers within their ranges, and means nothing in between. That is enough for every method: a
/// bound over the reals holds at the integers too, and a witness is always a state.
///
/// A jump needs no discontinuity there, since it can be a ramp between two neighbouring values.
/// Only an operand with too many values takes a node that is not piecewise linear.
class Circuit {
 public:
  /// A function is written case by case if its operand has at most so many values.
  static constexpr int most_cases = 1024;

  /// It has an input for each range, which must not be empty.
  Circuit(const Ranges& inputs, Context& context);

  Quantity input(std::size_t index) const;

  Quantity relu(const Quantity& x);
  Quantity minimum(const Quantity& left, const Quantity& right);
  /// These three are 1 where the comparison holds, and else 0. An end of the range may be missing.
  Quantity is_positive(const Quantity& x);
  Quantity is_zero(const Quantity& x);
  Quantity is_within(const Quantity& x, const std::optional<Rational>& lower,
                     const std::optional<Rational>& upper);
  Quantity floor(const Quantity& x);
  Quantity multiply(const Quantity& left, const Quantity& right);
  /// As in an `Expression`, x / 0 is 0.
  Quantity divide(const Quantity& left, const Quantity& right);
  Quantity floor_of_quotient(const Quantity& left, const Quantity& right);
  /// The condition must be 0 or 1.
  Quantity if_then_else(const Quantity& condition, const Quantity& yes, const Quantity& no);
  /// The index must be whole. Outside the cells it selects the nearest.
  Quantity select(const Quantity& index, std::span<const Quantity> cells);
  /// The function's quantity for the value that `x` has. The grain of `x` must be known.
  Quantity by_cases(const Quantity& x, const std::function<Quantity(const Rational&)>& value_at);

  /// Adds the inputs and the nodes to an empty graph, and returns a value for each result. Throws
  /// `InputError` if a number is too large to work with.
  Values write(std::span<const Quantity> results, Graph& graph) const;

 private:
  /// It computes one wire. A maximum is that of `left` and 0.
  struct Gate {
    Operation operation = Operation::maximum;
    LinearSum left{};
    LinearSum right{};
    const Function* function = nullptr;
    std::size_t depth = 0;
  };

  LinearSum add(Gate gate);
  Quantity masked(const Quantity& bit, const Quantity& x);

  Ranges inputs_;
  Context& context_;
  std::vector<Gate> gates_;  // Their wires come after the inputs.
  std::map<std::pair<std::vector<Term>, Rational>, LinearSum> relus_;  // By their arguments.
};

}  // namespace provenn::jani
