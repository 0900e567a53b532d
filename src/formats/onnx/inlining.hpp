#pragma once

#include "base/context.hpp"

namespace provenn::onnx {

namespace schema {
class ModelProto;
}

/// Replaces each call of a function that the model defines by that function's nodes, so that
/// nothing else need know of functions. Refuses recursion, and calls that multiply without measure.
void inline_functions(schema::ModelProto& model, Context& context);

}  // namespace provenn::onnx
