#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "model/formula.hpp"
#include "model/graph.hpp"
#include "systems/domains/polytope.hpp"

namespace provenn::systems::polytopes {

/// A quantity that is within `error` of weights · x + constant, for the x of some box.
struct Affine {
  Vector weights{};  ///< Those missing at the end are 0.
  double constant = 0;
  double error = 0;

  double at(std::span<const double> point) const { return inner(weights, point) + constant; }
  /// The constant, give or take the error.
  Interval offset() const { return Interval::ball(constant, error); }
  /// Contains every x at which the quantity can lie in `range`.
  Slab within(Interval range) const { return {weights, range - offset()}; }
};

/// Σ factors · terms, with its rounding on the box added to the error.
Affine combine(std::span<const double> factors, std::span<const Affine> terms, const Box& box);

/// A part of a graph's inputs on which its outputs are affine. The domain has a further coordinate
/// for each neuron that was relaxed.
struct Piece {
  Polytope domain;
  std::vector<Affine> outputs{};
  Box ranges{};  ///< Of the outputs.

  /// A polytope as its own image.
  static Piece identity(const Polytope& polytope);
  /// How far the outputs reach in a direction. The maximiser is the domain's.
  Support support(const Vector& direction, Maximiser& maximiser) const;
  Vector outputs_at(std::span<const double> point) const;
};

/// Cuts a polytope of inputs by the feasible activation patterns of the ReLUs that the guard and
/// the outputs depend on. The pieces cover every input that meets the guard.
///
/// A smooth function is relaxed to two lines. So is a ReLU, to a triangle, in a piece that has been
/// cut `most_cuts` times. Nothing if some value has no bound on the polytope's box.
std::optional<std::vector<Piece>> split_into_pieces(const Graph& graph, const Polytope& inputs,
                                                    const Formula& guard, const Values& outputs,
                                                    std::size_t most_cuts, Meter& meter);

}  // namespace provenn::systems::polytopes
