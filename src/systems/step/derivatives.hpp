#pragma once

#include <cstddef>
#include <span>

#include "model/graph.hpp"

// Automatic differentiation of a graph at one point, in plain floating point. `values` are all the
// graph's values there. At a kink, the derivative is that of one side.
namespace provenn::systems {

/// The reverse pass. `adjoints` has a weight for each value, and ends with the derivative of that
/// weighted sum by each value.
void differentiate_backwards(const Graph& graph, std::span<const double> values,
                             std::span<double> adjoints);

/// The tangent pass. `tangents` has a row of `width` numbers for each value. It is given those of
/// the inputs, with zeros elsewhere, and fills in the rest.
void differentiate_forwards(const Graph& graph, std::span<const double> values,
                            std::span<double> tangents, std::size_t width);

}  // namespace provenn::systems
