#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/network.hpp"

namespace provenn {

/// Reads Kyle Julian's text format for fully connected ReLU networks. Decimals are exact.
NetworkFile read_nnet(std::string text, const std::filesystem::path& path, NnetScaling scaling,
                      Context& context);

/// Whether a question is in physical units. Its inputs lie in the first of the `regions`, and at a
/// system's later steps in the others. A warning says which reading is taken. Throws `InputError`
/// unless the first meets the limits in exactly one, and no later one meets them only in the other.
bool choose_units(const PhysicalReading& reading, const std::vector<std::vector<Interval>>& regions,
                  const std::string& source, Context& context);

}  // namespace provenn
