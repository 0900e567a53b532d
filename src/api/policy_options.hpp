#pragma once

#include <array>
#include <string_view>

namespace provenn {

inline constexpr std::array<std::string_view, 5> policy_methods{"auto", "explicit", "abstraction",
                                                                "cegar", "bmc"};

}  // namespace provenn
