#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "systems/domains/abstract_state.hpp"

namespace provenn::systems {

/// A zonotope that can tell whether it holds another. It is a polytope with very many faces, and
/// unlike a parallelotope has no corners that reach far beyond the runs which it was made from.
class Container {
 public:
  /// The set, enlarged by this factor about its centre and given a little thickness. Nothing if it
  /// has no bounds.
  static std::optional<Container> around(const AbstractState& state, double factor);

  /// The container's states are exactly those of its forms. The ranges add no constraint.
  const AbstractState& state() const { return state_; }
  /// True only if all of the abstract state is inside. It adds what it spends to `work`.
  bool covers(const AbstractState& state, double& work) const;

 private:
  Container() = default;

  void whiten();
  std::vector<Vector> express(const std::vector<Vector>& vectors) const;

  AbstractState state_;
  std::vector<std::size_t>
      free_;  // The coordinates that are not fixed, which the vectors below have.
  std::vector<Vector> generators_;
  std::vector<Vector>
      whitening_;  // A basis in which the generators point evenly in all directions.
  std::vector<Vector> directions_;  // Each generator in that basis, of length 1.
  Vector lengths_;
  Vector loads_;  // How much of a vector least squares puts on each generator.
};

}  // namespace provenn::systems
