#pragma once

#include <stdexcept>

namespace provenn {

/// A file, an option or an argument that cannot be used. The message names the place and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace provenn
