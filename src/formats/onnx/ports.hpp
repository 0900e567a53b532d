#pragma once

#include <vector>

#include "formats/onnx/model.hpp"

// What a model's declared outputs mean for verification.
namespace provenn::onnx {

/// The outputs that are real numbers. Class labels beside them are left out, with a warning.
std::vector<Port> numeric_outputs(const StoredGraph& graph, const std::string& source,
                                  Context& context);

}  // namespace provenn::onnx
