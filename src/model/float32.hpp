#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/replay.hpp"

// Queries about float32 inference. The first `rounded` values of such a query's graph are its real
// inputs, and what the networks compute from them in float32. So are the specification's terms, if
// its variables have that type. Otherwise its products come later, and stay exact.
namespace provenn {

/// The least normal float32. Anything smaller may be flushed to zero.
inline constexpr double least_normal_float32 = 0x1p-126;

/// The nearest float32, or the even one of two; infinite beyond the largest.
float round_to_float32(const Rational& number);

/// Whether every runtime reads the number as it is: it is a float32, and zero or normal.
bool is_plain_float32(double number);

/// Names the first thing in a network whose rounding is not modelled; empty if there is none.
std::string find_unmodelled(const Graph& network);

/// Copies of values, equal to them over the reals. The first rounds to float32, and the second only
/// flushes. They keep what a specification names apart from what a network computes with.
Values add_rounded_copies(Graph& graph, Values values);
Values add_flushed_copies(Graph& graph, Values values);

/// Every value of the graph under one float32 inference, which sums from left to right and neither
/// fuses nor flushes. Nothing if it overflows.
std::optional<std::vector<Rational>> infer_in_float32(const Graph& graph, Value rounded,
                                                      std::span<const Rational> inputs);

/// Nothing unless the formula holds under that inference, whatever it does over the reals.
std::optional<Witness> replay_in_float32(const Query& query, Value rounded,
                                         std::vector<Rational> inputs, Context& context);

}  // namespace provenn
