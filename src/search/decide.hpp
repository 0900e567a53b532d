#pragma once

#include <optional>
#include <string>

#include "base/context.hpp"
#include "model/query.hpp"
#include "model/replay.hpp"

namespace provenn {

/// A query is violated if there is a witness, is undecided if there is a reason, and else holds.
struct Decision {
  std::optional<Witness> witness{};
  std::string undecided{};
  /// What settled it: "attack", "bounds", "input-split", "neuron-split" or "exact".
  std::string method{};
};

/// Decides a query by the context's method. Throws `Stopped` at a limit, and `InputError` if the
/// input region is unbounded. Counts of work go to the context's statistics in every case.
Decision decide(const Query& query, Context& context);

}  // namespace provenn
