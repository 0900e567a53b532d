#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "exact/interval.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"
#include "systems/domains/affine_form.hpp"

// Affine arithmetic (Comba and Stolfi 1993), which carries bounds through any number of steps at
// the same price for each. Every operation adds its own rounding error to the form's error.
namespace provenn::systems {

/// A set of points, with a form for each coordinate over the same noise symbols, each from -1 to 1.
/// The forms' ranges are a box that the set lies in too, which is often tighter after a guard.
struct Zonotope {
  std::vector<AffineForm> rows{};
  std::size_t symbols = 0;

  static Zonotope of(std::span<const Interval> box);
  /// Sets a coordinate to any number in the range, with a new symbol.
  void free(std::size_t coordinate, Interval range);
  std::vector<Interval> box() const;
  /// Σ direction · coordinates.
  AffineForm along(std::span<const double> direction) const;
  /// The part where a symbol has this sign, unless that lies outside the ranges.
  std::optional<Zonotope> half(std::size_t symbol, int side) const;
};

/// Encloses the convex hull of both (Girard 2005).
Zonotope join(const Zonotope& left, const Zonotope& right);

/// Bounds on the values of a graph that is still growing. A non-linear operation is replaced by a
/// linear one and an interval that encloses the difference. That interval becomes a new symbol, so
/// that later uses of the result cancel.
class AffineBounds {
 public:
  /// The graph's first inputs lie in `start`.
  explicit AffineBounds(const Zonotope& start);

  /// Bounds the nodes that are new since the last call.
  void catch_up(const Graph& graph);
  /// Says where the graph's next input lies.
  void add_input(Interval range);

  /// Encloses Σ terms + constant.
  Interval range(std::span<const Term> terms, const Rational& constant);
  Interval range(Value value) const { return forms_[value].range; }
  /// Narrows the bounds to where the atom holds. False if that is certainly nowhere.
  bool assume(const Atom& atom);

  /// The set of these values, with a bounded number of symbols.
  Zonotope project(const Values& values);
  /// Multiplications so far.
  double work() const { return work_; }

 private:
  AffineForm compute(const Node& node, std::size_t element);
  AffineForm sum(std::span<const Term> terms, const Rational& constant);
  void add_linear(const Node& node);
  AffineForm extreme(bool greatest, const AffineForm& left, const AffineForm& right);
  AffineForm product(const AffineForm& left, const AffineForm& right);
  AffineForm smooth(const Function& function, const AffineForm& operand);
  AffineForm finish(AffineForm form, Interval range);
  void give_error_a_symbol(AffineForm& form);

  std::vector<AffineForm> inputs_;
  std::size_t inputs_used_ = 0;
  std::vector<AffineForm> forms_;
  std::size_t nodes_ = 0;
  std::vector<Interval> symbols_;  // The range of each, which assumptions narrow.
  bool narrowed_ = false;
  double work_ = 0;
};

}  // namespace provenn::systems
