#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/bracket.hpp"

namespace provenn {

/// How far from a point is the nearest violation of a query?
struct RadiusQuery {
  Query query;  ///< Its formula need not bound the inputs, except for a sparse radius.
  std::vector<double> point;
  double precision = 0;
  double limit = 0;                ///< No larger radius is tried.
  std::optional<double> wanted{};  ///< A radius to decide before the bracket is narrow.
};

/// What is known so far. It stays true when a limit stops the search.
struct RadiusBracket {
  std::optional<double> robust_at{};
  std::optional<double> violated_at{};
  std::optional<Witness> witness{};  ///< It is no further away than `violated_at`.
  std::string undecided{};           ///< Why the search ended with a wide bracket, if it did.
  std::string method{};
};

/// Measures distance by the largest difference in any input, or else as Euclidean distance.
void find_radius(const RadiusQuery& question, bool euclidean, const Decide& decide,
                 Context& context, RadiusBracket& known);

/// Measures distance by the number of inputs that differ.
void find_sparse_radius(const RadiusQuery& question, const Decide& decide, Context& context,
                        RadiusBracket& known);

}  // namespace provenn
