#pragma once

#include <cstddef>
#include <span>

#include "bounds/alpha_beta_crown.hpp"

namespace provenn {

/// Bounds the arguments of units with slopes that are each bound's own: `AlphaBetaCrown` proposes
/// them, and `Lagrangian` checks them.
class OptimisedBounds {
 public:
  static constexpr std::size_t units_at_once = AlphaBetaCrown::lanes / 2;

  /// `units` are in rising order. `known` has bounds for every unit of the network, which must be a
  /// skeleton's.
  void enclose(const RelaxedNetwork& network, std::span<const std::size_t> units,
               std::span<const Interval> known, std::size_t steps, std::span<Interval> found,
               Context& context);

  /// Objective 2i was the last call's unit i, and 2i + 1 its negation.
  const Lagrangian& check() const { return check_; }

 private:
  AlphaBetaCrown ascent_;
  Lagrangian check_;
};

}  // namespace provenn
