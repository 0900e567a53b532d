#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/skeleton.hpp"

namespace provenn {

/// A value of the graph in terms of a skeleton's variables: it lies in `range`, and within `error`
/// of Σ weights · support + constant. Forms of neighbouring neurons share their support.
struct Form {
  std::span<const Variable> support;
  std::shared_ptr<const double> weights;
  double constant = 0;
  double error = 0;
  double size = 0;  ///< Σ |weights| · |support| + |constant|, the scale of its rounding errors.
  Interval range;

  bool is_constant() const { return support.empty(); }
  bool is_zero() const { return range == Interval{}; }
  bool is_bounded() const { return size + error <= largest_magnitude; }
};

/// Linear algebra on forms, with every rounding added to their `error`.
class FormAlgebra {
 public:
  /// The skeleton may grow meanwhile, to `most_variables`.
  FormAlgebra(const Skeleton& skeleton, std::size_t most_variables, Context& context);

  static Form constant(Interval range);
  Form variable(Variable variable) const;
  Form add(const Form& left, const Form& right) { return add_signed(left, 1, right); }
  Form subtract(const Form& left, const Form& right) { return add_signed(left, -1, right); }
  /// Multiplies by a constant that is only known to lie in `factor`.
  Form scale(const Form& form, Interval factor);
  /// Multiplies the operands by a row-major matrix, whose entries may be off by one rounding each.
  void multiply(std::span<const double> matrix, std::span<const Form* const> operands,
                std::span<Form> results);

  /// The variables that occur in any of the forms, in rising order.
  std::span<const Variable> unite(std::span<const Form* const> forms);
  /// Adds factor times a form's weights to a row laid out as the last union.
  void scatter(const Form& form, double factor, double* row) const;

 private:
  // A list of ranges, laid out for the kernels.
  struct Ranges {
    std::vector<double> lower;
    std::vector<double> upper;

    void resize(std::size_t count);
    void set(std::size_t index, Interval range);
    kernels::RangeSum times(const double* weights) const;
  };

  // An operand with one variable, and that variable's place in the union.
  struct Move {
    std::uint32_t from;
    std::uint32_t to;
    double weight;
  };

  Form add_signed(const Form& left, double sign, const Form& right);
  void measure(std::span<Form> forms);
  void sum_constants(std::span<const double> matrix, std::span<const Form* const> operands,
                     std::span<Form> results);

  const Skeleton& skeleton_;
  Context& context_;
  std::vector<Variable> counting_;
  std::deque<std::vector<Variable>> supports_;
  std::span<const Variable> union_;
  std::vector<std::uint32_t> position_;  // Each variable's place in the last union.
  std::vector<bool> seen_;
  Ranges ranges_;
  Ranges constants_;
  std::vector<double> errors_;
  std::vector<std::uint32_t> wide_;  // Operands with several variables, and those with one.
  std::vector<std::uint32_t> lone_;
  std::vector<Move> moves_;
  std::vector<double> left_;
  std::vector<double> right_;
};

}  // namespace provenn
