#pragma once

#include <vector>

#include "provenn/radius.hpp"

namespace provenn {

/// The question's `at` or its `radii`, in their order. Throws `InputError` if one is no radius.
std::vector<Fraction> radii_of(const RadiusQuestion& question);

/// `radius`, with a verdict for each of those. One that would hold only vacuously is `unknown`.
Result radius_with_verdicts(const Network& network, const RadiusQuestion& question,
                            const Options& options, std::vector<Verdict>& verdicts);

}  // namespace provenn
