#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "model/evaluate.hpp"
#include "model/query.hpp"

namespace provenn {

/// An input at which a query's formula was shown to hold.
struct Witness {
  std::vector<Rational> inputs{};  ///< In the order of `Graph::inputs`.
  /// Every input is a number of the model's own type: float32, or float64 for such a model.
  bool representable = false;
  /// The formula also holds of what inference in that type computes from the rounded inputs.
  bool survives_rounding = false;
  /// And it does so by a margin that another order of summation is unlikely to use up.
  bool has_margin = false;
  /// The formula was shown to hold only of inference in that type, and not over the reals.
  bool only_as_run = false;
  /// For such a witness: it does so whether or not the runtime fuses its products and sums.
  bool fused_or_not = false;
  /// An enclosure of each value of the graph over the reals. Only `replay` gives them.
  std::shared_ptr<const std::vector<Interval>> values{};
};

/// Runs the graph as it was read, rigorously. Nothing unless the formula certainly holds.
std::optional<Witness> replay(const Query& query, std::vector<Rational> inputs, Context& context);

/// Whether the formula certainly fails at these inputs, and the graph is defined if it must be.
bool is_safe_at(const Query& query, std::span<const Rational> inputs, Context& context);

/// Every value under inference in the model's own type, on the nearest inputs of that type. By
/// default it fuses, as runtimes on today's processors do.
std::vector<double> run_in_own_type(const Graph& graph, std::span<const double> inputs,
                                    Runtime runtime = {.fuses = true});

/// Runs the first `computed` values of the graph in the model's own type, and the specification's
/// terms exactly. Nothing unless the formula holds then, however smooth functions are approximated.
std::optional<Witness> replay_as_run(const Query& query, Value computed,
                                     std::vector<Rational> inputs);

}  // namespace provenn
