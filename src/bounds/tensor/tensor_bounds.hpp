#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bounds/skeleton.hpp"
#include "bounds/tensor/tensor_query.hpp"

namespace provenn {

/// What is known of every tensor of a query on its box.
///
/// Each value is its value at the *centre* of the box plus a *change*. The centre is enclosed once,
/// at whatever precision its depth needs, and all else is about changes. So offsets drop out, and
/// every rounding error is a share of a change and not of a value.
///
/// `propagate` carries intervals through the graph, and lets a method tighten each node on the way.
/// It leaves the network linear but for its units, as a skeleton is, with the weights still in the
/// operators. That is what the sweeps run on.
class TensorBounds {
 public:
  struct OfNode {
    std::vector<Interval> changes;
    /// Zero for each element whose change is zero.
    std::vector<std::uint8_t> moves;
    /// What a backward sweep loses at each element, for each unit of its coefficient: the rounding
    /// of handing that coefficient to the operands, and the remainder of a linearisation.
    std::vector<double> error;

    /// Of a matrix product: its linear part, and for each element a bound on the sum of the
    /// products of the factors' changes. Its `remainders` include those.
    tensor::LinearPointer tangent;
    std::vector<double> second_order;

    // The rest is for nonlinear nodes.
    std::vector<Interval>
        arguments;  ///< The changes of the neurons' arguments, if it has two operands.
    std::vector<std::array<float, 2>> slopes;
    std::vector<double> remainders;  ///< Empty if all are zero.
    /// For each position, whether the atoms of interest depend on it. Elsewhere a neuron gets no
    /// unit and no tighter bounds, and all of its change counts as a remainder.
    std::vector<bool> matters;
    /// The units at a position are those from its entry to before the next.
    std::vector<std::uint32_t> first_units;

    std::size_t first_unit() const { return first_units.empty() ? 0 : first_units.front(); }
    std::size_t end_unit() const { return first_units.empty() ? 0 : first_units.back(); }
  };

  /// Where a unit is, and what it is at the centre.
  struct Site {
    std::uint32_t node = 0;
    std::uint32_t element = 0;
    Interval argument;
    Interval output;
    /// They bound the change of the output by that of the argument, and pay for the rounding of a
    /// sum of their offsets.
    Lines lines;
  };

  /// The steps of a method that tightens bounds. It gets each node when its operands are final.
  struct Method {
    /// It may narrow a linear node's changes, or those of a nonlinear node's operands and
    /// arguments, or a product's operands and `second_order`.
    std::function<void(std::size_t node)> tighten{};
    /// This follows once a node that is not linear has its slopes, units and remainders.
    std::function<void(std::size_t node)> after_linearising{};
  };

  /// `centre` has the exact value of each fixed input, and for a free one the number that
  /// `centre_of` gives. The query must outlive the bounds.
  TensorBounds(const TensorQuery& query, std::span<const Rational> centre, Context& context,
               std::size_t threads);
  /// The same from enclosures of all the scalar graph's values at that centre.
  TensorBounds(const TensorQuery& query, std::vector<Interval> at_centre, Context& context,
               std::size_t threads);
  static double centre_of(const TensorQuery& query, std::size_t free_input);

  /// Nothing else may be asked of bounds whose centre is undefined or vast.
  bool is_defined_at_centre() const { return is_defined_at_centre_; }

  /// Bounds only ever get tighter, unless the method widens them.
  void propagate(const Method& method);
  /// Whether every value so far is defined and at most `largest_magnitude`. If not, a sweep's
  /// underflows could matter, so its results mean nothing.
  bool is_bounded() const { return is_bounded_; }

  const TensorQuery& query() const { return query_; }
  const tensor::TensorGraph& graph() const { return query_.graph; }
  Context& context() const { return context_; }
  std::size_t threads() const { return threads_; }
  OfNode& operator[](std::size_t node) { return nodes_[node]; }
  const OfNode& operator[](std::size_t node) const { return nodes_[node]; }
  /// What a sweep applies at a node: its operator or its tangent. Null for a nonlinear node.
  const tensor::LinearOperator* linear(std::size_t node) const {
    return (graph()[node].linear ? graph()[node].linear : nodes_[node].tangent).get();
  }

  /// One element of a nonlinear node's left or right operand, and its neuron's argument.
  tensor::Operand operand(std::size_t node, std::size_t side, std::size_t element) const;
  tensor::Operand argument(std::size_t node, std::size_t element) const;
  Interval& change_of_argument(std::size_t node, std::size_t element);
  void narrow_argument(std::size_t node, std::size_t element, Interval change);
  /// Whether a neuron matters and is not known to be linear, so that tighter bounds would help.
  bool is_unstable(std::size_t node, std::size_t element) const;
  std::vector<std::uint32_t> unstable_in(std::size_t node) const;
  /// Whether some element that matters has a remainder, which no split of a unit can shrink.
  bool has_remainders() const { return has_remainders_; }
  /// Whether a node multiplies or divides two variables, and has remainders for that.
  bool has_product_remainders(std::size_t node) const {
    const tensor::TensorNode& what = graph()[node];
    return !nodes_[node].remainders.empty() && (what.product || !what.nonlinear->neuron());
  }

  /// Sweeps number their variables as a skeleton does: the free inputs, and then the units.
  const std::vector<Unit>& units() const { return units_; }
  const std::vector<Site>& sites() const { return sites_; }
  std::span<const Site> sites_in(std::size_t node) const {
    return std::span(sites_).subspan(nodes_[node].first_unit(),
                                     nodes_[node].end_unit() - nodes_[node].first_unit());
  }
  /// The variable of an input that is free.
  Variable variable_of(std::size_t input) const { return variables_[input]; }
  /// The radius of a Euclidean ball around the centre that holds the inputs, if the query has one.
  double ball_radius() const { return ball_radius_; }
  /// The changes of the inputs, each divided by its length here, have a norm of at most 1. An input
  /// with a length of 0 takes no part in that.
  double ball_length(std::size_t input) const {
    return ball_lengths_.empty() ? 0 : ball_lengths_[input];
  }
  int ball_power() const { return ball_power_; }

  Interval atom_at_centre(std::size_t atom) const;
  /// An enclosure of an atom's sum, from those of its values.
  Interval atom_range(std::size_t atom) const;

  /// γ for a sum of coefficients in a backward sweep, and for a sum over all variables.
  double sweep_rounding() const { return sweep_rounding_; }
  double total_rounding() const { return total_rounding_; }

  /// If this is set, the lower line of a ReLU has the slope 1 where the upper end of its argument
  /// is this many times as far from zero as the lower one. Otherwise it is that of `relax_relu`.
  std::optional<double> leaning;

 private:
  void adopt_ball(const RegionShape::Ball& ball);
  void bound_linear(std::size_t node);
  void make_tangent(std::size_t node);
  void bound_product(std::size_t node);
  void bound_arguments(std::size_t node);
  void linearise(std::size_t node);
  void add_unit(std::size_t node, std::size_t element, tensor::Operand argument);
  void finish(std::size_t node);

  const TensorQuery& query_;
  Context& context_;
  std::size_t threads_;
  std::vector<Interval> centre_;  // Of each value of the scalar graph.
  std::vector<OfNode> nodes_;
  std::vector<Variable> variables_;
  std::vector<Unit> units_;
  std::vector<Site> sites_;
  double ball_radius_ = infinity;
  std::vector<double> ball_lengths_;
  int ball_power_ = 2;
  double sweep_rounding_ = 0;
  double total_rounding_ = 0;
  bool is_defined_at_centre_ = false;
  bool is_bounded_ = false;
  bool has_remainders_ = false;
};

}  // namespace provenn
