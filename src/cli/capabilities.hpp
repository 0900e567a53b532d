#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace provenn {

/// A question that the VNN-LIB 2 standard lets a user put to `supports`.
struct Capability {
  std::string_view name;
  std::string_view help;
  std::vector<std::string> answer;  ///< One item for each line.
};

std::vector<Capability> capabilities();

}  // namespace provenn
