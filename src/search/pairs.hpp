#pragma once

#include "search/bracket.hpp"

namespace provenn {

/// Decides a query by `directly`, but makes use of two runs or two networks if it has such: their
/// neurons are paired, and a question about slopes takes turns with it where that would settle it.
Decision decide_pairs(const Query& query, Context& context, const Effort& effort,
                      const Decide& directly);

}  // namespace provenn
