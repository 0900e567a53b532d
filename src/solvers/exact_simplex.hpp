#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "model/formula.hpp"

namespace provenn {

/// real + delta · δ, for a δ > 0 smaller than anything it is compared with. It makes x < c into
/// x <= c - δ.
struct Perturbed {
  Rational real;
  Rational delta;

  friend bool operator<(const Perturbed& a, const Perturbed& b) {
    const int order = cmp(a.real, b.real);
    return order < 0 || (order == 0 && a.delta < b.delta);
  }
};

/// Decides in rationals whether bounds on linear forms can all be met: the general simplex of
/// Dutertre and de Moura (2006), with Bland's rule.
class ExactSimplex {
 public:
  /// Makes a variable for each start value. A check moves only the variables that it must.
  explicit ExactSimplex(const std::vector<Rational>& start);

  /// Returns a new variable that equals a sum of the first ones. No `check` may have come before.
  std::size_t define(const std::vector<Term>& terms);

  void bound_below(std::size_t variable, const Perturbed& bound);
  void bound_above(std::size_t variable, const Perturbed& bound);
  /// `undo(mark())` takes back every bound set in between.
  std::size_t mark() const { return trail_.size(); }
  void undo(std::size_t mark);

  /// Whether all bounds can be met. If so, the values meet them.
  bool check(Context& context);
  /// After a failed check: a sum of variables that is always zero, though their bounds keep it
  /// below that. A positive factor goes with an upper bound. Empty if one variable's bounds cross.
  const std::vector<Term>& conflict() const { return conflict_; }
  const Perturbed& value(std::size_t variable) const { return values_[variable]; }
  /// The pivots so far, in the multiplications of doubles that take as long.
  double work() const { return work_; }

 private:
  struct Bounds {
    std::optional<Perturbed> lower;
    std::optional<Perturbed> upper;
  };

  const Perturbed* broken_bound(std::size_t variable) const;
  void move(std::size_t column, const Perturbed& change);
  void pivot(std::size_t row, std::size_t column, Context& context);

  std::vector<Term> conflict_;
  std::vector<Perturbed> values_;
  std::vector<Bounds> bounds_;
  // The bounds that were replaced. A growing vector would copy its rationals.
  std::deque<std::pair<std::size_t, Bounds>> trail_;
  // basic[i] = Σ tableau[i][j] · nonbasic[j]
  std::vector<std::size_t> basic_;
  std::vector<std::size_t> nonbasic_;
  std::vector<std::vector<Rational>> tableau_;
  double work_ = 0;
};

}  // namespace provenn
