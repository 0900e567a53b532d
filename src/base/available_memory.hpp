#pragma once

#include <filesystem>

namespace provenn {

/// The bytes that this process can still take before the machine runs out, or one of its control
/// groups does. `root` is where `proc` and `sys` are.
double available_memory(const std::filesystem::path& root = "/");

}  // namespace provenn
