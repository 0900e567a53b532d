#pragma once

#include <cfenv>

namespace provenn {

/// The bounds hold in any rounding mode, but need overflow to give infinity, and denormal weights
/// to be read as they are. A program that uses the library may have set either otherwise.
/// PyTorch's `set_flush_denormal` does. Threads inherit this setting.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

 private:
  std::fenv_t saved_{};
};

}  // namespace provenn
