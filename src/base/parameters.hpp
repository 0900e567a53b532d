#pragma once

#include <cstddef>
#include <cstdint>

namespace provenn {

/// The tuning constants of every heuristic, which `parameters.def` declares with their reasons.
/// Any values within their ranges give right verdicts; they decide only how soon. So a number that
/// a soundness argument rests on is never one of these.
struct Parameters {
#define PARAMETER(type, name, usual, least, most) type name = usual;
#include "base/parameters.def"
#undef PARAMETER

  /// For testers: each constant is its usual value, an end of its range, or a value between.
  static Parameters drawn(std::uint64_t seed);
};

}  // namespace provenn
