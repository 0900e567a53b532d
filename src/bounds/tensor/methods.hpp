#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bounds/relaxed_network.hpp"
#include "bounds/tensor/tensor_bounds.hpp"

// The ways to tighten `TensorBounds`, from the cheapest to the dearest, and what follows from them.
namespace provenn {

/// For each node, a bound on the Euclidean norm of its changes, or a quick guess of that bound.
std::vector<double> change_norms(const TensorBounds& bounds, bool rigorous);
/// No element changes by more than the norm of its tensor's changes. Norms grow more slowly than
/// intervals do, which decides tiny boxes of many inputs.
void tighten_by_norms(TensorBounds& bounds);

/// Marks the positions that the listed atoms depend on.
void mark_what_matters(TensorBounds& bounds, std::span<const std::uint32_t> atoms);

/// For each node, whether each position is meant; a node's list may be empty if none is.
using Positions = std::vector<std::vector<bool>>;
/// The positions of nonlinear nodes that some elements, listed for each node, depend on.
Positions positions_behind(const TensorBounds& bounds,
                           std::span<const std::vector<std::uint32_t>> elements);

/// A node's unstable neurons, and what a backward sweep from one of them is likely to reach.
struct Reach {
  double neurons = 0;
  double work = 0;
  double variables = 0;
};
std::vector<Reach> measure_reach(const TensorBounds& bounds);

/// Carries a zonotope forwards, at a cost of one pass for each free input, each unit and each
/// remainder. It stops where `tighten_backwards` would be the cheaper way on, but not before the
/// last matrix product, whose remainder it alone bounds well. Returns the last node that it has
/// tightened, or 0 for none.
std::size_t tighten_forwards(TensorBounds& bounds, std::span<const Reach> reach);

/// What becomes of a neuron's earlier bound where it is tighter than back-substitution's.
enum class TighterBounds : std::uint8_t { kept, forgotten };
/// Bounds each neuron that is still unstable, and each factor of a product, by back-substitution,
/// at the cost of its patches. Up to the node `settled` it takes only the ReLUs. Returns whether a
/// neuron that stays unstable had such a tighter bound.
bool tighten_backwards(TensorBounds& bounds, std::size_t settled = 0,
                       TighterBounds tighter = TighterBounds::kept);
/// Which staircases to take, and how many steps of ascent the bounds of each kind get.
struct SettlingRound {
  double most_excess;  ///< A bound may pass the jump by this share of the jump's distance.
  std::size_t stair_steps;
  /// These are for the neurons that the staircases depend on. With none for the second layer, which
  /// gains most, all those are left as they are.
  std::size_t second_layer_steps = 0;
  std::size_t deeper_steps = 0;
};
/// Optimises the bounds of the staircases that nearly stay on one level. It leaves out the nodes
/// that would take it past `most_work`, and returns whether it tried any.
bool settle_stairs(TensorBounds& bounds, const SettlingRound& round, double most_work);
/// Lower bounds on the listed atoms, by back-substitution.
std::vector<double> bound_atoms(const TensorBounds& bounds, std::span<const std::uint32_t> atoms);
/// Both bounds on every atom, by back-substitution and by intervals.
std::vector<Interval> enclose_atoms(const TensorBounds& bounds);

/// Multiplies out the rows of the units and of the listed atoms, by a backward sweep from each.
/// Nothing if one is unbounded.
std::optional<Skeleton> make_skeleton(const TensorBounds& bounds,
                                      std::span<const std::uint32_t> atoms);
/// The network for neuron splitting, with its weights left in the operators. The bounds must be
/// bounded, and outlive the result.
std::unique_ptr<RelaxedNetwork> relax_tensors(const TensorBounds& bounds);
/// `RelaxedNetwork::wire` for that network. All its units must take part.
void wire_tensors(const TensorBounds& bounds, std::span<const std::uint32_t> atoms,
                  DeviceNetwork& network);

}  // namespace provenn
