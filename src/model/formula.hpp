#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "exact/rational.hpp"
#include "model/graph.hpp"
#include "model/linear_sum.hpp"

namespace provenn {

/// Σ terms + constant <= 0, or < 0 if strict.
struct Atom {
  std::vector<Term> terms;
  Rational constant;
  bool strict = false;

  bool operator==(const Atom&) const = default;
  std::strong_ordering operator<=>(const Atom& other) const {
    if (const auto order = terms <=> other.terms; std::is_neq(order)) return order;
    return strict != other.strict ? strict <=> other.strict : cmp(constant, other.constant) <=> 0;
  }
};

/// The atom that holds exactly where the given one does not.
Atom negation(Atom atom);

/// A Boolean combination of linear constraints, in negation normal form. The factories keep it
/// tidy: terms are sorted, merged and not zero, constants are folded, and no child is of its
/// parent's kind. True is `all` of nothing, and false is `any` of nothing.
class Formula {
 public:
  enum class Kind : std::uint8_t { atom, all, any };

  Formula() = default;
  static Formula of(Atom atom);
  /// sum <= 0, or sum < 0 if strict.
  static Formula at_most_zero(LinearSum sum, bool strict = false);
  static Formula all(std::vector<Formula> children);
  static Formula any(std::vector<Formula> children);
  static Formula constant(bool truth) { return truth ? all({}) : any({}); }

  Kind kind() const { return kind_; }
  const Atom& atom() const { return atom_.front(); }
  const std::vector<Formula>& children() const { return children_; }
  bool is_true() const { return kind_ == Kind::all && children_.empty(); }
  bool is_false() const { return kind_ == Kind::any && children_.empty(); }

 private:
  static Formula join(Kind kind, std::vector<Formula> children);

  Kind kind_ = Kind::all;
  std::vector<Atom> atom_;  // One for an atom, else none: moving a rational would allocate.
  std::vector<Formula> children_;
};

Formula negation(const Formula& formula);

/// The bounds on single values that the formula plainly implies: all of a conjunction's, and the
/// hull of a disjunction's.
std::map<Value, Interval> plain_bounds(const Formula& formula);

/// The formula with each atom replaced by what `replace` makes of it.
Formula replace_atoms(const Formula& formula, const std::function<Formula(const Atom&)>& replace);

}  // namespace provenn
