#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <vector>

// Two requests to the machine that change no result.
namespace provenn {

#ifdef __x86_64__
template <typename Job>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Job& job) {
  job();
}
#endif

/// Runs a loop, compiled for wide vectors and `std::fma` if the processor has them. Unlike the
/// kernels, it rounds exactly where it is written to.
template <typename Job>
void vectorised(const Job& job) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2(job);
#endif
  job();
}

/// Asks for huge pages behind fresh memory. Touching a gigabyte of small ones takes over a second.
inline void prefer_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (bytes < 2 * huge_page) return;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % huge_page;
  madvise(static_cast<char*>(memory) + skipped, (bytes - skipped) / huge_page * huge_page,
          MADV_HUGEPAGE);
}

/// `resize`, for a vector that may be large.
template <typename Item>
void resize_large(std::vector<Item>& items, std::size_t count, const Item& fill = {}) {
  if (count > items.capacity()) {
    items.reserve(count);
    prefer_huge_pages(items.data(), count * sizeof(Item));
  }
  items.resize(count, fill);
}

}  // namespace provenn
