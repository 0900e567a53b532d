#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "bounds/skeleton.hpp"
#include "provenn/radius.hpp"
#include "search/bracket.hpp"

// Lipschitz constants from the gradient. Along a segment, a score changes by the integral of the
// gradient times the direction, and Hölder's inequality bounds that by the gradient's dual norm. So
// in a convex region, the greatest dual norm is a Lipschitz constant. The converse can fail, since
// a gradient at a kink need not be any slope. So only a pair of points ever refutes a constant.
namespace provenn {

struct SlopeQuery {
  /// Its formula speaks of the inputs alone, and leaves the `features` free within `box`.
  Query region;
  Values scores;
  /// The positions of the inputs in which two points may differ. There must be one.
  std::vector<std::size_t> features;
  Box box;  ///< For each input.
  Norm norm = Norm::inf;
};

/// Two points of the region, between which some score drops by at least `slope` times the distance.
struct SteepPair {
  std::array<std::vector<Rational>, 2> points{};
  double slope = 0;
};

/// What is known of the least constant. It stays true when a limit stops the search.
struct SlopeBracket {
  SteepPair steepest{};  ///< It has no points until some slope is positive.
  double upper = infinity;
};

/// Narrows the bracket until its ends differ by the share `precision` of the lower. The decision
/// has no witness. Both functions throw `InputError` if a score can jump.
Decision bracket_slope(const SlopeQuery& query, double precision, const Decide& decide,
                       Context& context, SlopeBracket& known);

/// Tries to move an end of the bracket past the constant, and returns the method that did.
std::string judge_slope(const SlopeQuery& query, double constant, const Decide& decide,
                        Context& context, SlopeBracket& known);

}  // namespace provenn
