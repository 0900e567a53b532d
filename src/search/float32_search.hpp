#pragma once

#include <span>

#include "search/decide.hpp"
#include "search/problem.hpp"

namespace provenn {

/// Decides a query about float32 inference, as `model/float32.hpp` describes it. It holds only if
/// it does however inference rounds, and is violated only by an inference that was run. In between
/// it stays undecided.
Decision decide_in_float32(const Query& query, Value rounded, Context& context);

/// Whether the bounds on rounding leave room for the goal at one point of the free inputs. If they
/// do, no split can close a box around it.
bool is_within_noise(const Problem& problem, std::span<const double> point, Goal::Open open);

}  // namespace provenn
