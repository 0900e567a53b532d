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

std::size_t stored_bytes(std::size_t count, std::int64_t type_code);

/// Exact for every type of float, and for integers up to 2^53. Integers of fewer than 8 bits are
/// left packed.
std::vector<double> decode_numbers(std::string_view bytes, std::int64_t type_code);

/// Takes bytes apart into `count` integers, if the type has several to a byte, the first in the
/// lowest bits. The numbers of any other type stay as they are.
std::vector<double> unpack_numbers(std::vector<double> numbers, std::size_t count,
                                   std::int64_t type_code);

/// The `size` bytes that a tensor's `external_data` entries point to.
std::string read_external_data(const std::map<std::string, std::string>& entries, std::size_t size,
                               const std::filesystem::path& model, Context& context);

}  // namespace provenn::onnx
