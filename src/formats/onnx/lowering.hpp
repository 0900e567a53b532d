#pragma once

#include <filesystem>
#include <string>

#include "formats/network.hpp"

namespace provenn::onnx {

struct Model;

/// Lowers a model to a graph. Unsupported nodes are listed, as by `inspect_network`. An error
/// states only its cause, and `source` names the file in warnings.
NetworkFile lower_model(Model model, const std::string& source, const NetworkOptions& options,
                        Context& context);

/// The same for the model in `bytes`, with errors that name the file.
NetworkFile read_onnx(std::string bytes, const std::filesystem::path& path,
                      const NetworkOptions& options, Context& context);

}  // namespace provenn::onnx
