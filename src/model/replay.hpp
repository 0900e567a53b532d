#pragma once

#include <optional>
#include <vector>

#include "base/context.hpp"
#include "model/query.hpp"

namespace provenn {

/// An input at which a query's formula was shown to hold over the reals.
struct Witness {
  std::vector<Rational> inputs;  ///< In the order of `Graph::inputs`.
  /// Every input is a number of the model's own type: float32, or float64 for such a model.
  bool representable = false;
  /// The formula also holds of what inference in that type computes from the rounded inputs.
  bool survives_rounding = false;
  /// And it does so by a margin that another order of summation is unlikely to use up.
  bool has_margin = false;
};

/// Runs the graph as it was read, rigorously. Nothing unless the formula certainly holds.
std::optional<Witness> replay(const Query& query, std::vector<Rational> inputs, Context& context);

}  // namespace provenn
