#pragma once

#include <array>
#include <string_view>

#include "base/context.hpp"
#include "provenn/policy.hpp"

namespace provenn {

inline constexpr std::array<std::string_view, 5> policy_methods{"auto", "explicit", "abstraction",
                                                                "cegar", "bmc"};

/// `policy_properties` within limits.
std::vector<std::string> policy_properties(const PolicyQuestion& question, Context& context);

}  // namespace provenn
