#pragma once

#include <string>
#include <string_view>

namespace provenn::onnx {

/// Says that an operator is not supported, and what to do about it if anything can be done.
std::string why_unsupported(std::string_view name);

}  // namespace provenn::onnx
