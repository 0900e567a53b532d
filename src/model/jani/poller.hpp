#pragma once

#include "base/context.hpp"

namespace provenn::jani {

/// Checks a context's limits in a loop whose rounds mostly take less time than reading the clock,
/// but may take much more. It is for one thread.
class Poller {
 public:
  explicit Poller(Context& context) : context_(&context) {}

  /// Counts work, in the units of an expression's `cost`. Throws `Stopped` at a limit.
  void count(double work) {
    constexpr double work_between_checks = 1e4;
    work_ += work;
    if (work_ < work_between_checks) return;
    work_ = 0;
    context_->check();
  }

 private:
  Context* context_;
  double work_ = 0;
};

}  // namespace provenn::jani
