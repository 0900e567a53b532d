#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "provenn/provenn.hpp"

namespace provenn {

/// A distance: the largest difference in any input, the Euclidean one, how many inputs differ, or
/// the sum of the differences.
enum class Norm : std::uint8_t { inf, two, zero, one };

/// A radius such as 1/255, which means the exact quotient and not the double next to it.
struct Fraction {
  double numerator = 0;
  double denominator = 1;
};

/// Reads a list such as `1/255,2/255,0.1`, as `--at` does. A plain number is rounded to the nearest
/// double. Throws `InputError`.
std::vector<Fraction> read_radii(const std::string& list);
/// As in `1/255`, or `0.1` if the denominator is 1.
std::string to_text(const Fraction& radius);

struct RadiusQuestion {
  std::vector<double> point{};
  Norm norm = Norm::inf;

  /// The class is the output with the highest score, or the lowest. A tie counts as a change.
  bool lowest_wins = false;
  /// The class to keep; by default, the one that the point gets.
  std::optional<std::size_t> label{};
  /// The only class that may take over; by default, any other.
  std::optional<std::size_t> rival{};
  /// In place of those three: what must not happen. It need not bound the inputs.
  std::optional<Specification> condition{};

  /// The input domain. Each has no number, one for all inputs, or one for each.
  std::vector<double> lower{};
  std::vector<double> upper{};

  double precision = 1e-4;
  double max_radius = 1e6;
  /// A radius that the verdict is about. It is decided first.
  std::optional<double> at{};
  /// In place of `at`: fractions, all of which are decided first. The verdict is about the largest.
  std::vector<Fraction> radii{};
};

/// Brackets the largest radius around the point within which the class stays the same. At a limit,
/// the result has the bracket so far. Throws `InputError` as `verify` does.
Result radius(const Network& network, const RadiusQuestion& question, const Options& options = {});

}  // namespace provenn
