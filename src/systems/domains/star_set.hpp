#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "model/formula.hpp"
#include "model/graph.hpp"
#include "systems/domains/affine_form.hpp"
#include "systems/domains/polytope.hpp"

namespace provenn::systems::polytopes {

/// Σ factors · terms, with its rounding on the box added to the error.
AffineForm combine(std::span<const double> factors, std::span<const AffineForm> terms,
                   const Box& box);

/// A star set (Tran et al. 2019): the image of a polytope under an affine map. Here the polytope is
/// a part of a graph's inputs on which its outputs are affine, with a further coordinate for each
/// neuron that was relaxed.
struct StarSet {
  Polytope domain;
  std::vector<AffineForm> outputs{};
  Box ranges{};  ///< Of the outputs.

  /// A polytope as its own image.
  static StarSet identity(const Polytope& polytope);
  /// Keeps only the points whose outputs may lie in the box.
  void restrict(const Box& box);
  /// How far the outputs reach in a direction. The maximiser is the domain's.
  Support support(const Vector& direction, Maximiser& maximiser) const;
  /// Likewise for `Maximiser::bound`.
  double reach(const Vector& direction, Maximiser& maximiser, double enough) const;
  Vector outputs_at(std::span<const double> point) const;
};

/// Cuts a polytope of inputs by the feasible activation patterns of the ReLUs that the guard and
/// the outputs depend on. The domains cover every input that meets the guard: the two sides of a
/// cut overlap by the error of the ReLU's argument, and a side is dropped only if an LP's rigorous
/// bound shows it empty.
///
/// A smooth function is relaxed to two lines. So is a ReLU, to a triangle, in a star set that has
/// been cut `most_cuts` times. Nothing if some value has no bound on the polytope's box.
std::optional<std::vector<StarSet>> split_into_stars(const Graph& graph, const Polytope& inputs,
                                                     const Formula& guard, const Values& outputs,
                                                     std::size_t most_cuts, WorkMeter& meter);

}  // namespace provenn::systems::polytopes
