#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "arguments.hpp"
#include "base/context.hpp"

// The questions on policies. These return and throw as those of networks.hpp do.
namespace provenn::checker {

std::string check_policy(const Arguments& arguments, Proof& proof, Context& context);
/// `saved` is the text of the file.
std::string check_policy_trace(const Arguments& arguments, const std::filesystem::path& file,
                               std::string_view saved, Context& context);

}  // namespace provenn::checker
