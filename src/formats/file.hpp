#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/context.hpp"

namespace provenn {

/// How the text begins that Git LFS leaves in place of a file that was not fetched.
inline constexpr std::string_view lfs_signature = "version https://git-lfs";

/// The bytes of a file or a pipe, unpacked if they are gzip, whatever the name. Throws `InputError`
/// if it is missing, a folder, empty, damaged, or a Git LFS pointer.
std::string read_file(const std::filesystem::path& path, Context& context);

/// The same as UTF-8 with no byte order mark.
std::string read_text(const std::filesystem::path& path, Context& context);

/// The step from `read_file` to `read_text`, for those who learn from the bytes that they are text.
std::string decode_text(std::string bytes, const std::filesystem::path& path);

}  // namespace provenn
