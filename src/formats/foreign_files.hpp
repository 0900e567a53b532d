#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// What people hand over in place of a network or a specification. Each of these throws an
// `InputError` that names the file's format and the way to convert it, or else does nothing.
namespace provenn {

void refuse_foreign_network(std::string_view bytes, const std::filesystem::path& path);
void refuse_marabou_property(std::string_view text, const std::string& source);

}  // namespace provenn
