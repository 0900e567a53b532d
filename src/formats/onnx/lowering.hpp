#pragma once

#include <filesystem>
#include <string>

#include "formats/network.hpp"

namespace provenn::onnx {

/// Lowers the model in `bytes` to a graph. Unsupported nodes are listed, as by `inspect_network`.
NetworkFile read_onnx(std::string bytes, const std::filesystem::path& path,
                      const NetworkOptions& options, Context& context);

}  // namespace provenn::onnx
