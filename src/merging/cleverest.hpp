#pragma once

#include "search/decide.hpp"

namespace provenn {

/// Decides a query by abstraction and refinement if the context's method is `cleverest` or `cegar`,
/// and else by `decide`. Throws `InputError` for a network that merging cannot handle.
Decision decide_by_method(const Query& query, Context& context, const Effort& effort = {});

}  // namespace provenn
