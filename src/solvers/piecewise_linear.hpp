#pragma once

#include <span>
#include <vector>

#include "base/context.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"
#include "model/linear_sum.hpp"

namespace provenn {

/// The one translation of a graph into linear constraints. It writes each value as an exact linear
/// sum of a solver's variables, and multiplies out all that is linear: matrices, sums, products and
/// quotients with a constant, and maxima and minima whose winner is known. A subclass says what the
/// variables are, and how its solver is told of the two other kinds of value.
class PiecewiseLinearModel {
 public:
  virtual ~PiecewiseLinearModel() = default;

  /// Only for a value that was wanted, or an input.
  const LinearSum& sum_of(Value value) const { return sums_[value]; }
  /// The atom's left side. Its values must have been wanted.
  LinearSum sum_of(const Atom& atom) const;

 protected:
  /// A maximum or minimum that may equal either operand. With d = left - right, the maximum is
  /// right + relu(d), and the minimum is left - relu(d).
  struct Extreme {
    Value value;
    bool is_maximum;
    const LinearSum& left;
    const LinearSum& right;
    Interval difference;  ///< Encloses d.

    LinearSum in_terms_of(const LinearSum& relu) const {
      return is_maximum ? plus(right, 1, relu) : minus(left, relu);
    }
  };

  /// Translates the wanted values and all that they depend on, in the graph's order. `inputs` has a
  /// sum for each input. `differences` is empty, or as in `Condensed`: the sums then hold only
  /// where those enclosures do.
  void encode(const Graph& graph, std::vector<LinearSum> inputs, const Values& wanted,
              std::span<const Interval> differences, Context& context);

  /// The sum for one result of a node. An override may give it a variable of its own.
  virtual LinearSum encode_value(const Node& node, Value element);
  virtual LinearSum encode_extreme(const Extreme& extreme) = 0;
  /// A smooth function, whose operand has no sum; a staircase of a variable; a product of
  /// variables; or a quotient by a variable or by zero.
  virtual LinearSum encode_curve(const Node& node, Value element) = 0;

 private:
  std::vector<LinearSum> sums_;
  std::span<const Interval> differences_;  // Only during `encode`.
};

/// For each value of the graph, whether a model of the wanted values has to translate it.
std::vector<bool> values_to_encode(const Graph& graph, const Values& wanted,
                                   std::span<const Interval> differences = {});

}  // namespace provenn
