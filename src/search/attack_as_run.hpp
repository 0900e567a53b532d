#pragma once

#include "search/problem.hpp"

namespace provenn {

/// Looks for an input on which the model fails when it is run in its own type, although it may be
/// safe over the reals. It does nothing unless the effort asks for it. A later call goes on from
/// the searches' nearest miss, if they have come nearer since.
///
/// Rounding can break a property only where the model comes within its rounding error of doing so.
/// So gradient descent over the reals finds the nearest miss, one run there shows how large that
/// error is, and only if it could bridge the gap are further points tried.
void attack_as_run(const Problem& problem);

}  // namespace provenn
