#pragma once

#include <vector>

#include "formats/onnx/model.hpp"

// What a model's declared inputs and outputs mean for verification.
namespace provenn::onnx {

/// The shape of each input, with its symbolic axes given a size: the expected one, or else 1.
std::vector<Shape> resolve_input_shapes(const StoredGraph& graph,
                                        const std::vector<Shape>& expected,
                                        const std::string& source, Context& context);

/// The outputs that are real numbers. Class labels beside them are left out, with a warning.
std::vector<Port> numeric_outputs(const StoredGraph& graph, const std::string& source,
                                  Context& context);

}  // namespace provenn::onnx
