#pragma once

#include <cstddef>
#include <cstdint>

/// Marks code that is compiled both for the processor and for a GPU.
#ifdef __CUDACC__
#define PROVENN_PORTABLE __host__ __device__ __forceinline__
#else
#define PROVENN_PORTABLE [[gnu::always_inline]] inline
#endif

// A *kernel* is a struct with two members. `extent(lanes)` says how many threads it has, and
// `operator()(table, row, column)` is what one of them does. No thread reads what another one of
// the same launch writes. So kernels need no barriers or atomics, their results repeat exactly, and
// the tests can run them on the processor. The kernels' headers keep to C++17, for nvcc.
namespace provenn::device {

using Index = std::uint32_t;

constexpr Index parts_of(std::size_t count, std::size_t part) {
  return static_cast<Index>((count + part - 1) / part);
}
constexpr Index rounded_up(std::size_t count, Index step) { return parts_of(count, step) * step; }

/// Four neighbouring numbers, which a GPU moves with one instruction.
struct alignas(16) Four {
  float at[4];

  PROVENN_PORTABLE void add(float factor, const Four& other) {
    for (int i = 0; i < 4; ++i) at[i] += factor * other.at[i];
  }
};

/// All that a batch holds on a device. It has a row for each quantity, and a *lane* for each point
/// or subproblem.
struct Table {
  /// The count of lanes is a multiple of this, which is the count of threads that run in step.
  static constexpr Index lane_step = 32;

  float* numbers = nullptr;
  Index lanes = 0;
  /// Whether matrix products may round their operands to ten bits, which is several times as fast.
  bool is_rough = false;

  PROVENN_PORTABLE float& operator()(Index row, Index lane) const {
    return numbers[std::size_t{row} * lanes + lane];
  }
  /// The lanes from 4 · `group` on.
  PROVENN_PORTABLE Four& four(Index row, Index group) const {
    return reinterpret_cast<Four*>(&(*this)(row, 0))[group];
  }
};

struct Extent {
  Index rows = 0;
  Index columns = 0;
};

}  // namespace provenn::device
