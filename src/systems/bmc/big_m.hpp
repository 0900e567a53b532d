#pragma once

#include <cstddef>
#include <map>
#include <stdexcept>
#include <vector>

#include "bounds/condense.hpp"
#include "solvers/milp.hpp"

namespace provenn::systems {

/// Says why a question is no mixed-integer linear program.
class NotEncodable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Writes a piecewise-linear graph, and formulas on it, as a mixed-integer program. Each neuron
/// that is unstable gets a binary, and every big M is a bound from back-substitution (Tjeng, Xiao
/// and Tedrake 2019). The program maximises the margin by which its strict constraints hold.
class BigM {
 public:
  /// The least margin: a solver cannot tell a smaller one from none.
  static constexpr double least_margin = 1e-6;

  /// `wanted` are the values that formulas will speak of. Throws `NotEncodable`.
  BigM(const Graph& graph, std::span<const Interval> box, const Values& wanted, Context& context);

  std::size_t add_binary();
  /// The formula must hold if the binary is 1.
  void imply(std::size_t binary, const Formula& formula);
  void add_row(const std::map<std::size_t, double>& terms, double limit, bool is_equation);

  const Milp& program() const { return program_; }
  /// The graph's inputs are these columns.
  static std::size_t input_column(std::size_t input) { return 1 + input; }

 private:
  /// Σ terms + constant, over columns.
  struct Sum {
    std::map<std::size_t, double> terms{};
    double constant = 0;

    Sum& add(double factor, const Sum& more);
  };

  Sum encode(const Node& node, std::size_t element);
  Sum encode_extreme(const Node& node, std::size_t element);
  Sum add_column(Interval range, bool is_binary = false);
  void require(const Sum& sum, bool is_equation = false);

  Condensed bounds_;
  Milp program_;
  std::vector<Sum> sums_;
};

}  // namespace provenn::systems
