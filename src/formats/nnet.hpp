#pragma once

#include <filesystem>
#include <string>

#include "formats/network.hpp"

namespace provenn {

/// Reads Kyle Julian's text format for fully connected ReLU networks. Decimals are exact.
NetworkFile read_nnet(std::string text, const std::filesystem::path& path,
                      const NetworkOptions& options, Context& context);

}  // namespace provenn
