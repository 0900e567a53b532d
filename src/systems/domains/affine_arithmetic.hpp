#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "kernels/kernels.hpp"
#include "model/graph.hpp"
#include "systems/domains/linearisation.hpp"
#include "systems/domains/zonotope.hpp"

namespace provenn::systems {

/// Affine arithmetic (Comba and Stolfi 1993), which carries bounds through any number of steps at
/// the same price for each. A number is an affine form in noise symbols, with an interval beside
/// it. A non-linear operation is replaced by a linear one and an interval that encloses the
/// difference. That interval becomes a new symbol, so that later uses of the result cancel. Every
/// operation adds its own rounding error to the form's error.
///
/// All numbers lie in one pool, so a warm object allocates nothing for an operation.
class AffineArithmetic {
 public:
  /// Names a number, until the arithmetic is reset or rolled back past it.
  using Number = std::uint32_t;
  using Numbers = std::vector<Number>;
  struct Term {
    double factor = 0;  ///< It may be off by one rounding.
    Number number = 0;
  };
  /// A moment to roll back to.
  struct Mark {
    std::size_t forms = 0;
    std::size_t weights = 0;
    std::size_t symbols = 0;
    std::size_t facts = 0;
    std::size_t changed_forms = 0;
    std::size_t changed_symbols = 0;
  };

  /// Forgets all numbers. The coordinates of the set become the numbers from 0 on.
  /// The stage that follows has so many picks.
  void reset(const Zonotope& set, std::size_t picks = 0);
  Mark mark() const;
  void roll_back(const Mark& mark);

  Number any_in(Interval range);
  /// The same for one of the stage's picks, whose symbol is its variable if it has one. It may be
  /// called once for each pick.
  Number pick(std::size_t index, Interval range);
  /// Σ terms + offset, which is known to lie in `range` too.
  Number sum(std::span<const Term> terms, Interval offset, Interval range = Interval::whole());
  Number difference(Number left, Number right);
  Number product(Number left, Number right);
  Number quotient(Number left, Number right);
  Number extreme(bool greatest, Number left, Number right);
  Number apply(const Function& function, Number operand);
  /// Appends a number to `values` for each value of the nodes. It takes their inputs from `inputs`.
  void evaluate(std::span<const Node> nodes, std::span<const Number> inputs, Numbers& values);
  /// The outputs of a graph.
  Numbers call(const Graph& graph, std::span<const Number> inputs);

  Interval range(Number number) const { return forms_[number].range; }
  /// The range that the symbols and the facts leave now. It is slower, and often narrower.
  Interval tight_range(Number number);
  /// Goes on with only the runs in which the number lies in the range. False if there is certainly
  /// none. `restrict` changes that number alone, and `assume` what it is made of too.
  bool restrict(Number number, Interval range);
  bool assume(Number number, Interval range);

  /// The number in terms of the symbols.
  AffineForm form_of(Number number) const;
  /// The same for use elsewhere, with a symbol for its error, and its tight range.
  AffineForm shared_form(Number number);
  /// The symbol that stands for the number's own error, if that is worth one.
  std::optional<std::size_t> symbol_of(Number number);
  /// The rows of a set as numbers. Its first `shared` symbols are this arithmetic's, and its others
  /// become new ones.
  Numbers adopt(const Zonotope& set, std::size_t shared);
  /// The set of these numbers, over all the symbols so far.
  Zonotope project(std::span<const Number> numbers);

  /// For each variable, its share of the gaps of the smooth neurons since the last reset. It is
  /// kept only while parabolas are fitted.
  const Vector& gap_blame() const { return gap_blame_; }

  /// In the unit of base/budget.hpp.
  double work() const { return work_; }

 private:
  // constant + scale · Σ weights · symbols + own_weight · own symbol, give or take the error. Forms
  // that differ by a factor share their weights.
  struct Form {
    std::uint32_t first = 0;  // Where its weights are in the pool.
    std::uint32_t count = 0;
    std::uint32_t own = 0;
    Number argument = 0;  // If there is a function, the form is that function of this number.
    const Function* function = nullptr;
    double scale = 1;
    double own_weight = 0;
    double constant = 0;
    double error = 0;   // It may be infinite.
    double spread = 0;  // The sum of the magnitudes of all weights.
    Interval range{};
    bool wants_symbol = false;  // Its error becomes a symbol when the form is first used.

    std::size_t length() const { return own_weight != 0 ? std::max(own + 1, count) : count; }
    double extent() const;
  };

  Number keep(Form form, Interval range);
  Number relaxed(std::span<const Term> terms, Interval gap, Interval range);
  const Form& use(Number number);
  void change(Number number, const Form& form);
  std::uint32_t new_symbol();
  std::uint32_t new_weights(std::size_t count);
  void add_weights(double* target, double factor, const Form& form) const;
  double spread_of(std::uint32_t first, std::size_t count) const;
  Interval reach_of(const Form& form) const;
  Interval scaled_range(Number left, Number right, double sign);
  std::optional<Number> gate(Number left, Number right, Interval known);
  std::optional<Number> polynomial_gate(const Gate& gate, Number left, Number right, double gap,
                                        Interval known);
  std::optional<Number> parabola(const Function& function, Number operand, double gap,
                                 Interval known);
  Vector linear_part(Number number) const;
  Number polynomial_square(Number number);
  Number compute(const Node& node, std::size_t element, const Numbers& values);
  void multiply(const Node& node, Numbers& values);
  void multiply_densely(const Node& node, Numbers& values);

  std::vector<Form> forms_;
  std::vector<double> pool_;
  std::size_t pool_size_ = 0;
  std::vector<double> lower_;  // The ends of each symbol, which assumptions narrow.
  std::vector<double> upper_;
  std::vector<double> ones_;
  Monomials monomials_;
  std::size_t first_pick_ = 0;                          // The variable of the stage's first pick.
  std::vector<AffineForm> facts_;                       // Each is at most 0.
  std::vector<std::pair<Number, Form>> changed_forms_;  // What they were before, for rolling back.
  std::vector<std::pair<std::size_t, Interval>> changed_symbols_;
  Vector gap_blame_;
  double work_ = 0;

  struct Scratch {
    Numbers values;
    std::vector<Term> terms;
    std::vector<double> operands;
    std::vector<double> constants;
    std::vector<double> errors;
    std::vector<double> lower;
    std::vector<double> upper;
    std::vector<kernels::SparseProduct<double>::Row> rows;
    std::vector<kernels::SparseProduct<double>::Term> varying;
  } scratch_;
};

}  // namespace provenn::systems
