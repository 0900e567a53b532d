#pragma once

#include <filesystem>
#include <string>

namespace provenn {

/// Writes a file whole or not at all. Throws `InputError` if it cannot.
void write_whole_file(const std::filesystem::path& path, const std::string& text);

}  // namespace provenn
