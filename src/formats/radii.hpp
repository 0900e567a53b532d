#pragma once

#include <string>
#include <vector>

#include "exact/rational.hpp"
#include "provenn/radius.hpp"

namespace provenn {

/// The radii of `--at`, as `read_radii` describes them.
std::vector<Fraction> parse_radii(const std::string& list);

/// Throws `InputError` unless the fraction is a radius.
Rational exact_radius(const Fraction& radius);

}  // namespace provenn
