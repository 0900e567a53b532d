#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "provenn/accuracy.hpp"

namespace provenn {

/// The nearest double to a decimal, which may have a comma for its point.
std::optional<double> parse_number(std::string text);

/// Reads the points for a network. `given` is a list of numbers, or names a .npy or CSV file.
std::vector<LabelledPoint> read_points(const std::string& given, std::size_t inputs,
                                       std::size_t classes, Context& context);

/// Appends the ends of `LOW:HIGH,...`.
void read_domain(const std::string& text, std::vector<double>& lowers, std::vector<double>& uppers);

/// Gives each point its label, from a list of numbers or a file.
void read_labels(const std::string& given, std::vector<LabelledPoint>& points, Context& context);

}  // namespace provenn
