#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/region_shape.hpp"
#include "device/gpu.hpp"
#include "model/formula.hpp"
#include "tensor/tensor_graph.hpp"

namespace provenn {

struct DeviceGraph;

/// The values that some atoms read, sorted.
Values values_in(std::span<const Atom> atoms);

/// A graph on tensors with a box of inputs, and the atoms of a goal as sums over its last node.
/// Making one takes a few operations for each value.
struct TensorQuery {
  /// An atom, with each number rounded to nearest.
  struct Sum {
    struct Term {
      std::uint32_t element;
      double coefficient;
    };
    std::vector<Term> terms;
    double constant = 0;
  };

  /// `whole_box` has a range for each input of the graph, and those listed in `free_inputs` vary.
  /// A shape is over those. The arguments must outlive the query.
  TensorQuery(const Graph& scalar_graph, std::span<const Atom> goal_atoms,
              std::span<const Interval> whole_box, std::span<const std::size_t> free_inputs,
              const RegionShape* input_shape, Context& context);
  /// The same with the tensors given. Their wanted values are sorted, and include the atoms' own.
  TensorQuery(const Graph& scalar_graph, std::span<const Atom> goal_atoms,
              std::span<const Interval> whole_box, std::span<const std::size_t> free_inputs,
              const RegionShape* input_shape, tensor::TensorGraph tensors);

  /// The one ball of the shape that sweeps make use of, if it has any that is not of differences.
  const RegionShape::Ball* ball() const;

  /// The maps from the free inputs to the first node, and from the last node to some atoms.
  device::Sparse placing_of_free() const;
  device::Sparse summing_of(std::span<const std::uint32_t> some_atoms) const;

  const Graph& scalars;
  std::span<const Atom> atoms;
  std::span<const Interval> inputs;
  std::span<const std::size_t> free;
  const RegionShape* shape;

  std::vector<Interval> box;   ///< Of the free inputs.
  std::vector<double> middle;  ///< The point of the box that is nearest to the ball's centre.
  /// For each free input, whether it is an integer; it may be empty. The graph's `limits` may hold
  /// only where those are whole, so the centre must be such a point too.
  std::vector<bool> is_integer;
  Values wanted;          ///< The value at each element of the last node.
  std::vector<Sum> sums;  ///< For each atom.
  tensor::TensorGraph graph;
  mutable device::Shared<DeviceGraph> on_device;  ///< For attacks.
};

}  // namespace provenn
