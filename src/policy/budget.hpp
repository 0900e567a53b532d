#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include "base/context.hpp"

namespace provenn::policy {

/// Ends a method's turn. The method keeps what it has, and goes on from there in its next one.
class OutOfWork : public std::exception {};

/// The work that one turn may take. A unit is about a nanosecond, but it is counted and not timed,
/// so runs repeat. Threads may share it.
class Budget {
 public:
  explicit Budget(Context& context, double work = 1e18)
      : context_(context), left_(static_cast<std::int64_t>(work)) {}

  /// Throws `OutOfWork` if nothing was left, and `Stopped` at the context's limits.
  void spend(double work) {
    context_.check();
    if (left_.fetch_sub(static_cast<std::int64_t>(work), std::memory_order_relaxed) <= 0) {
      throw OutOfWork();
    }
  }
  Context& context() const { return context_; }

 private:
  Context& context_;
  std::atomic<std::int64_t> left_;
};

/// Mixes all the bits of a number (SplitMix64: Steele, Lea and Flood 2014).
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// A generator that costs nothing to seed, so that each test can have its own.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(scramble(seed)) {}

  std::uint64_t below(std::uint64_t count) {
    return scramble(state_ += 0x9e3779b97f4a7c15) % count;
  }
  std::int64_t between(std::int64_t lower, std::int64_t upper) {
    return lower + static_cast<std::int64_t>(below(upper - lower + 1));
  }

 private:
  std::uint64_t state_;
};

}  // namespace provenn::policy
