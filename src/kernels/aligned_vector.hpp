#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "base/hardware.hpp"

namespace provenn::kernels {

template <typename Item>
struct LineAllocator {
  using value_type = Item;
  static constexpr std::align_val_t line{64};

  LineAllocator() = default;
  template <typename Other>
  explicit LineAllocator(const LineAllocator<Other>& /*other*/) {}

  Item* allocate(std::size_t count) {
    void* const memory = operator new(count * sizeof(Item), line);
    prefer_huge_pages(memory, count * sizeof(Item));
    return static_cast<Item*>(memory);
  }
  void deallocate(Item* items, std::size_t /*count*/) { operator delete(items, line); }
  bool operator==(const LineAllocator&) const = default;
};

/// It begins on a cache line, so that the kernels' widest loads need only one each.
template <typename Item>
using AlignedVector = std::vector<Item, LineAllocator<Item>>;

}  // namespace provenn::kernels
