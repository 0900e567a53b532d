#pragma once

#include <string>

#include "formats/onnx/call.hpp"

namespace provenn::onnx {

/// The bounds on float32 inference see only the graph, in which constants are folded exactly and
/// operators are spelled in one of their many ways. This says why they would not cover a node that
/// has just been lowered with these folds, and is empty if they do.
std::string find_float32_obstacle(const Call& call, const Tensors& results, Builder::Folds folds);

/// Whether the rounding of an operator is analysed, where its weights are constants.
bool is_modelled_in_float32(std::string_view name);

/// Whether an operator, as it is lowered, overflows only where a runtime's does.
bool overflows_as_lowered(std::string_view name);

}  // namespace provenn::onnx
