#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "model/query.hpp"

namespace provenn {

/// A question about two runs f(x) and f(u), as one about the slope of a single run.
///
/// On the way from x to u there is a point at which any one sum of outputs changes at least as fast
/// as it does on average (the mean value theorem). So if no slope is steep enough, no pair is. That
/// needs one run in place of two, and it leaves out the pairs u = x, on which a claim such as
/// f(u) >= f(x) is met exactly and no bound can close a search.
struct MeanValueQuery {
  /// If it holds, so does the original. It has the same inputs, but those of the second run that
  /// differ from the first's stand for the direction.
  Query query;
  /// Where the two runs' inputs differ: the first's place among the inputs, and the second's.
  std::vector<std::pair<std::size_t, std::size_t>> moves;
  double reach = 0;  ///< No input moves further than this.
  /// One integer moves. The slope is then that of a whole step, and the inputs are that step's
  /// ends.
  bool by_steps = false;
  /// If the original's formula is met up to a tie where the runs coincide: that with a margin.
  std::optional<Formula> with_margin{};
};

/// Nothing unless the formula compares two runs of one continuous function, that may coincide.
std::optional<MeanValueQuery> reduce_to_slopes(const Query& query, Context& context);

}  // namespace provenn
