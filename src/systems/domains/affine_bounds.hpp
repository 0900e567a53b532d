#pragma once

#include <cstddef>
#include <span>

#include "model/formula.hpp"
#include "systems/domains/affine_arithmetic.hpp"

namespace provenn::systems {

/// Bounds on the values of a graph that is still growing, in affine arithmetic.
class AffineBounds {
 public:
  /// The graph's first inputs lie in `start`.
  explicit AffineBounds(const Zonotope& start);

  /// Bounds the nodes that are new since the last call.
  void catch_up(const Graph& graph);
  /// Says where the graph's next input lies.
  void add_input(Interval range) { inputs_.push_back(arithmetic_.any_in(range)); }

  /// The same for some inputs, as `AffineArithmetic::adopt` takes them.
  void add_inputs(const Zonotope& set, std::size_t shared) {
    for (const AffineArithmetic::Number number : arithmetic_.adopt(set, shared))
      inputs_.push_back(number);
  }
  AffineForm form_of(Value value) { return arithmetic_.shared_form(values_[value]); }

  /// Encloses Σ terms + constant.
  Interval range(std::span<const Term> terms, const Rational& constant);
  /// Narrows the bounds to where the atom holds. False if that is certainly nowhere.
  bool assume(const Atom& atom);

  /// The set of these values, with a bounded number of symbols.
  Zonotope project(const Values& values);
  double work() const { return arithmetic_.work(); }

 private:
  AffineArithmetic::Number sum(std::span<const Term> terms, const Rational& constant);

  AffineArithmetic arithmetic_;
  AffineArithmetic::Numbers inputs_;  // Those that no node has taken yet.
  AffineArithmetic::Numbers values_;
  std::size_t nodes_ = 0;
};

}  // namespace provenn::systems
