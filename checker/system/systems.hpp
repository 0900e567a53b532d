#pragma once

#include <filesystem>
#include <string>

#include "arguments.hpp"
#include "base/context.hpp"

// The questions on systems. They return and throw as those on networks do.
namespace provenn::checker {

std::string check_system(const Arguments& arguments, Proof& proof, Context& context);
std::string check_system_trace(const Arguments& arguments, const std::filesystem::path& saved,
                               Context& context);

}  // namespace provenn::checker
