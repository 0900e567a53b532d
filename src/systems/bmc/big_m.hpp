#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>

#include "bounds/condense.hpp"
#include "solvers/milp.hpp"
#include "solvers/piecewise_linear.hpp"

namespace provenn::systems {

/// Says why a question is no mixed-integer linear program.
class NotEncodable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Writes a piecewise-linear graph, and formulas on it, as a mixed-integer program. Each neuron
/// that is unstable gets a binary, and every big M is a bound from back-substitution (Tjeng, Xiao
/// and Tedrake 2019). The program maximises the margin by which its strict constraints hold.
class BigM final : private PiecewiseLinearModel {
 public:
  /// The least margin: a solver cannot tell a smaller one from none.
  static constexpr double least_margin = 1e-6;

  /// `wanted` are the values that formulas will speak of. Throws `NotEncodable`.
  BigM(const Graph& graph, std::span<const Interval> box, const Values& wanted, Context& context);

  /// Returns its column.
  Value add_binary();
  /// The formula must hold if the binary is 1.
  void imply(Value binary, const Formula& formula);
  /// The sum is over columns.
  void require_zero(const LinearSum& sum) { add_row(sum, true); }

  const Milp& program() const { return program_; }
  /// The graph's inputs are these columns.
  static std::size_t input_column(std::size_t input) { return 1 + input; }

 private:
  LinearSum encode_value(const Node& node, Value element) override;
  LinearSum encode_extreme(const Extreme& extreme) override;
  LinearSum encode_curve(const Node& node, Value element) override;
  LinearSum add_column(Interval range, bool is_binary = false);
  /// Requires the sum to be at most 0, or to be 0. Its numbers are rounded here.
  void add_row(const LinearSum& sum, bool is_equation = false);

  Condensed bounds_;
  Milp program_;
};

}  // namespace provenn::systems
