#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>

#include "base/context.hpp"

namespace provenn {

/// Thrown by a `Budget` that is used up. The method that it interrupts keeps what it has found,
/// and goes on from there in its next turn.
class OutOfWork : public std::exception {};

/// The work that one turn of a method may take. Threads may share a budget.
///
/// All work in ProveNN has one unit: a multiplication in a vector kernel, of which about 1e10 take
/// a second. Code that does something else charges what it would cost in that unit, so 10 for each
/// nanosecond. Work is counted and never timed, which is why runs repeat.
class Budget {
 public:
  static constexpr double unlimited = 9e18;

  explicit Budget(Context& context, double work = unlimited)
      : context_(context), left_(static_cast<std::int64_t>(std::min(work, unlimited))) {}

  /// Throws `OutOfWork` if nothing was left before this call, so the first step of a turn is never
  /// refused. Throws `Stopped` at the context's limits.
  void spend(double work) {
    context_.check();
    if (left_.fetch_sub(static_cast<std::int64_t>(work), std::memory_order_relaxed) <= 0) {
      throw OutOfWork();
    }
  }
  double left() const { return static_cast<double>(left_.load(std::memory_order_relaxed)); }
  Context& context() const { return context_; }

 private:
  Context& context_;
  std::atomic<std::int64_t> left_;
};

}  // namespace provenn
