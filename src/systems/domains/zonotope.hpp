#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "exact/interval.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

// Affine arithmetic (Comba and Stolfi 1993), which carries bounds through any number of steps at
// the same price for each. Every operation adds its own rounding error to the noise.
namespace provenn::systems {

/// A number in `range`, and within `noise` of centre + Σ weights · symbols, where every symbol lies
/// from -1 to 1. Weights that are missing at the end are 0. The noise may be infinite.
struct AffineForm {
  double centre = 0;
  std::vector<double> weights{};
  double noise = 0;
  Interval range{};

  /// Any number in the range, with no tie to a symbol.
  static AffineForm within(Interval range);
};

/// A set of points, with a form for each coordinate over the same symbols.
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

/// Bounds on the values of a graph that is still growing.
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
  void name_noise(AffineForm& form);

  std::vector<AffineForm> inputs_;
  std::size_t inputs_used_ = 0;
  std::vector<AffineForm> forms_;
  std::size_t nodes_ = 0;
  std::vector<Interval> symbols_;  // Assumptions narrow them.
  bool narrowed_ = false;
  double work_ = 0;
};

}  // namespace provenn::systems
