#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "formats/network.hpp"

namespace provenn {

/// Reads Kyle Julian's text format for fully connected ReLU networks. Decimals are exact.
NetworkFile read_nnet(std::string text, const std::filesystem::path& path, NnetScaling scaling,
                      Context& context);

/// Whether a question whose inputs lie in `region` is in physical units. A warning says which
/// reading is taken. Throws `InputError` unless the region meets the limits in exactly one.
bool choose_units(const PhysicalReading& reading, std::span<const Interval> region,
                  const std::string& source, Context& context);

}  // namespace provenn
