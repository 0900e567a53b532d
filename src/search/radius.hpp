#pragma once

#include <optional>
#include <string>
#include <vector>

#include "provenn/radius.hpp"
#include "search/bracket.hpp"

namespace provenn {

/// How far from a point is the nearest violation of a query?
struct RadiusQuery {
  Query query;  ///< Its formula need not bound the inputs, except for a sparse radius.
  std::vector<double> point;
  double precision = 0;
  double limit = 0;  ///< No larger radius is tried.
  /// Radii to decide before the bracket is narrow, in order, each between the doubles next to it.
  std::vector<Interval> wanted{};
};

/// What is known so far. It stays true when a limit stops the search.
struct RadiusBracket {
  std::optional<double> robust_at{};
  std::optional<double> violated_at{};
  std::optional<Witness> witness{};  ///< It is no further away than `violated_at`.
  std::string undecided{};           ///< Why the search ended with a wide bracket, if it did.
  std::string method{};
};

/// The query, with the inputs at most `radius` from the point. The norm must not be `zero`.
Query within_distance(Query query, const std::vector<double>& point, const Rational& radius,
                      Norm norm);

/// Measures distance by any norm but `zero`.
void find_radius(const RadiusQuery& question, Norm norm, const Decide& decide, Context& context,
                 RadiusBracket& known);

/// Measures distance by the number of inputs that differ.
void find_sparse_radius(const RadiusQuery& question, const Decide& decide, Context& context,
                        RadiusBracket& known);

}  // namespace provenn
