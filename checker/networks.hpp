#pragma once

#include <string>
#include <string_view>

#include "arguments.hpp"
#include "base/context.hpp"

// The questions on networks. Each function returns, in words, what it has checked,
// unless that is just what was asked. It throws
// `Rejection` if that fails, and `InputError` if the question cannot be read.
namespace provenn::checker {

std::string check_verify(const Arguments& arguments, Proof& proof, Context& context);
std::string check_radius(const Arguments& arguments, Proof& proof, Context& context);
std::string check_range(const Arguments& arguments, Proof& proof, Context& context);
std::string check_counterexample(const Arguments& arguments, std::string_view saved,
                                 Context& context);

}  // namespace provenn::checker
