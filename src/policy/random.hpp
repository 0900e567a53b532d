#pragma once

#include <cassert>
#include <cstdint>

namespace provenn::policy {

/// Mixes all the bits of a number (SplitMix64: Steele, Lea and Flood 2014).
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// A random generator that costs nothing to seed, so that each test can have its own.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(scramble(seed)) {}

  std::uint64_t below(std::uint64_t count) {
    assert(count > 0);
    return scramble(state_ += 0x9e3779b97f4a7c15) % count;
  }
  std::int64_t between(std::int64_t lower, std::int64_t upper) {
    return lower + static_cast<std::int64_t>(below(upper - lower + 1));
  }

 private:
  std::uint64_t state_;
};

}  // namespace provenn::policy
