#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.hpp"

// How ONNX stores a tensor as bytes. Type codes here must be those of numbers.
namespace provenn::onnx {

std::size_t element_bytes(std::int64_t type_code);

/// Exact for every type of float, and for integers up to 2^53.
std::vector<double> decode_numbers(std::string_view bytes, std::int64_t type_code);

/// The `size` bytes that a tensor's `external_data` entries point to.
std::string read_external_data(const std::map<std::string, std::string>& entries, std::size_t size,
                               const std::filesystem::path& model, Context& context);

}  // namespace provenn::onnx
