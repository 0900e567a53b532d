#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/region_shape.hpp"
#include "model/formula.hpp"
#include "tensor/tensor_graph.hpp"

namespace provenn {

/// The inputs of one pass, as a `TensorQuery` has them.
struct PassRegion {
  std::vector<Interval> box;
  std::vector<std::size_t> free{};
  const RegionShape* shape = nullptr;
  std::vector<bool> is_integer{};  ///< For each input of the graph; it may be empty.
  /// The value of each input that is not free. It may be empty if they are all doubles.
  std::vector<Rational> fixed{};
};

/// Encloses an atom's sum, from enclosures of all the graph's values.
Interval enclose_sum(const Atom& atom, std::span<const Interval> ranges);

/// Encloses the sum of each atom on a region, by one pass of back-substitution on tensors (CROWN,
/// Zhang et al. 2018). It gets the whole line where a value may be undefined or unbounded.
/// `tensors` may be those of the graph from an earlier pass, which are used if they have the
/// values.
std::vector<Interval> enclose_in_one_pass(const Graph& graph, std::span<const Atom> sums,
                                          const PassRegion& region, Context& context,
                                          std::size_t threads,
                                          const tensor::TensorGraph* tensors = nullptr);

}  // namespace provenn
