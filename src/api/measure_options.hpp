#pragma once

#include "base/option_table.hpp"
#include "provenn/radius.hpp"

// The options of `radius` and `range` that the library checks and the command line reads.
namespace provenn {

inline Option precision_option(double& precision) {
  return {.name = "precision",
          .field = &precision,
          .placeholder = "P",
          .help = "Stop once a bracket is this narrow",
          .minimum = 1e-15};
}

inline Option radius_option(std::string_view name, double& radius, std::string_view help = {}) {
  return {.name = name, .field = &radius, .placeholder = "R", .help = help, .maximum = 1e30};
}

}  // namespace provenn
