#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace provenn {

/// Throws `InputError` if a page cannot be written there, or would replace a file that is no
/// report, or one of the question's other outputs.
void require_report_path(const std::string& file, std::span<const std::filesystem::path> others);

}  // namespace provenn
