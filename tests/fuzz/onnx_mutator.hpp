#pragma once

#include <string>

namespace provenn::fuzz {

/// Changes a model's operators, wiring, attributes or shapes. Most changes to its bytes would get
/// no further than protobuf's parser. Empty if the bytes are no model.
std::string mutate_onnx(const std::string& bytes, unsigned seed);

}  // namespace provenn::fuzz
