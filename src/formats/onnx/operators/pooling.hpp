#pragma once

#include "formats/onnx/call.hpp"

namespace provenn::onnx {

/// The sum of the pixels under each of the windows that the node's attributes describe.
Tensor sum_pool(const Call& call, const Tensor& x);

}  // namespace provenn::onnx
