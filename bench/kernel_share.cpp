// Measures which share of the core's peak the dense kernel reaches while it answers a real query.
//
//     kernel_share SECONDS NETWORK SPEC
//
// The linker sends the engine's calls of `kernels::widest` here, and each product is timed in
// place.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>

#include "kernels/kernels.hpp"
#include "provenn/provenn.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using provenn::kernels::Kernels;
using provenn::kernels::Product;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Multiply-adds of doubles in a second, with nothing to load and nothing to wait for.
double measure_peak() {
#if defined(__AVX512F__)
  constexpr std::size_t width = 8;
#elif defined(__AVX__)
  constexpr std::size_t width = 4;
#else
  constexpr std::size_t width = 2;
#endif
  using Vector = double __attribute__((vector_size(8 * width)));
  constexpr std::size_t rounds = 200'000;
  const volatile double half = 0.5;
  double peak = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::array<Vector, 12> sums{};
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += half * static_cast<double>(i);
    const Vector factor = Vector{} + half;
    const auto start = Clock::now();
    for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    Vector total{};
    for (const Vector& sum : sums) total += sum;
    const volatile double kept = total[0];
    peak = std::max(peak, kept / static_cast<double>(sums.size()) * rounds * sums.size() * width /
                              seconds_since(start));
  }
  return peak;
}

double measure_clock() {
  double sum = 0;
  for (int trial = 0; trial < 100'000; ++trial) sum += seconds_since(Clock::now());
  return sum / 100'000;
}

struct Tally {
  double work = 0;  // In doubles, of which a vector holds half as many as of floats.
  double seconds = 0;
  double calls = 0;

  void add(const Tally& more) {
    *this = {work + more.work, seconds + more.seconds, calls + more.calls};
  }
};

// By the size of a number, and the rows, columns and depth rounded down to a power of two.
std::map<std::array<std::size_t, 4>, Tally> tallies;
const Kernels real = provenn::kernels::available().back();

template <typename Number>
void timed(void (*multiply_add)(const Product<Number>&), const Product<Number>& p) {
  const auto start = Clock::now();
  multiply_add(p);
  const double seconds = seconds_since(start);
  const auto work = static_cast<double>(p.rows * p.columns * p.depth * sizeof(Number)) / 8;
  tallies[{sizeof(Number), std::bit_floor(p.rows), std::bit_floor(p.columns),
           std::bit_floor(p.depth)}]
      .add({work, seconds, 1});
}

}  // namespace

extern "C" const Kernels* __wrap__ZN7provenn7kernels6widestEv() {
  static const Kernels wrapped = [] {
    Kernels kernels = real;
    kernels.multiply_add = [](const Product<double>& p) { timed(real.multiply_add, p); };
    kernels.multiply_add_floats = [](const Product<float>& p) {
      timed(real.multiply_add_floats, p);
    };
    return kernels;
  }();
  return &wrapped;
}

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: kernel_share SECONDS NETWORK SPEC");
  const double peak = measure_peak();
  const double clock = measure_clock();
  provenn::verify(provenn::Network(argv[2]), provenn::Specification(argv[3]),
                  {.timeout = std::stod(argv[1]), .threads = 1, .on_progress = nullptr});

  Tally all;
  for (const auto& [shape, tally] : tallies) all.add(tally);
  const auto share = [&](const Tally& tally) {
    return 100 * tally.work / (tally.seconds - clock * tally.calls) / peak;
  };
  for (const auto& [shape, tally] : tallies) {
    if (tally.seconds < 0.04 * all.seconds) continue;
    fmt::print(
        "{:6} {:4}+ rows {:4}+ columns {:4}+ deep: {:2.0f}% of the time, at {:2.0f}% of the peak\n",
        shape[0] == 8 ? "double" : "float", shape[1], shape[2], shape[3],
        100 * tally.seconds / all.seconds, share(tally));
  }
  fmt::print("{}: {:.2f} s at {:.0f}% of {:.1f} GFLOPS\n", real.name, all.seconds, share(all),
             2e-9 * peak);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
