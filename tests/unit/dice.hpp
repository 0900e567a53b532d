// Random numbers for the testers of systems. PROVENN_SEED and PROVENN_ROUNDS choose which.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <ranges>
#include <string>

namespace provenn::systems {

/// The seeds of a tester's rounds.
inline auto seeds(std::uint64_t usual_rounds) {
  const auto from_environment = [](const char* name, std::uint64_t usual) -> std::uint64_t {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : usual;
  };
  const std::uint64_t first = from_environment("PROVENN_SEED", 0);
  return std::views::iota(first, first + from_environment("PROVENN_ROUNDS", usual_rounds));
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::size_t whole(std::size_t least, std::size_t most) {
    return least + random_() % (most - least + 1);
  }
  bool one_in(std::size_t count) { return random_() % count == 0; }
  double real(double lower, double upper) {
    return lower + (upper - lower) * std::ldexp(static_cast<double>(random_() >> 11), -53);
  }
  /// A number from 0 to 1. Faults show at the ends, so most are those.
  double share() { return one_in(3) ? real(0, 1) : static_cast<double>(whole(0, 1)); }
  /// Three decimals, which are seldom a double.
  double decimal(double lower, double upper) {
    return std::round(1000 * real(lower, upper)) / 1000;
  }
  template <typename T>
  T among(std::initializer_list<T> options) {
    return options.begin()[whole(0, options.size() - 1)];
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace provenn::systems
