#pragma once

#include "model/graph.hpp"

namespace provenn {

/// Adds the slope of a smooth function at each argument to a graph, exactly. `results` are the
/// function's own values there.
Values add_slopes(Graph& graph, const Function& function, const Values& arguments,
                  const Values& results);

}  // namespace provenn
