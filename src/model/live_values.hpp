#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "base/hardware.hpp"
#include "model/graph.hpp"

namespace provenn {

/// A number for each value of a graph, during one pass over its nodes. Only those that a later node
/// still reads take up memory: a page is first touched when it is written, and is given back to the
/// system with the rest of its *chunk* after their last reader. A number must be written first.
template <typename Number>
class LiveValues {
  static_assert(std::is_trivially_copyable_v<Number>);

 public:
  explicit LiveValues(const Graph& graph)
      : values_(std::allocator<Number>().allocate(graph.value_count()), graph.value_count()),
        needed_until_((values_.size() + chunk - 1) / chunk, values_.size()) {
    prefer_huge_pages(values_.data(), values_.size_bytes());
    if (needed_until_.size() < 2) return;
    for (const Node& node : graph.nodes()) {
      const std::size_t end = node.first + node.size;
      for (std::size_t own = node.first / chunk; own * chunk < end; ++own) needed_until_[own] = end;
      for (const Value operand : node.left) needed_until_[operand / chunk] = end;
      for (const Value operand : node.right) needed_until_[operand / chunk] = end;
    }
  }
  LiveValues(const LiveValues&) = delete;
  LiveValues& operator=(const LiveValues&) = delete;
  ~LiveValues() { std::allocator<Number>().deallocate(values_.data(), values_.size()); }

  std::span<Number> all() const { return values_; }
  bool is_released(Value value) const { return needed_until_[value / chunk] == released; }

  /// Releases what is no longer needed once `done` values are computed, which at the end is all.
  /// `keep(first, numbers)` sees each chunk just before.
  template <typename Keep>
  void release(std::size_t done, const Keep& keep) {
    for (std::size_t index = 0; index < needed_until_.size(); ++index) {
      if (needed_until_[index] > done) continue;
      const std::size_t first = index * chunk;
      const auto numbers = values_.subspan(first, std::min(chunk, values_.size() - first));
      keep(first, numbers);
      needed_until_[index] = released;
      if (done < values_.size()) give_back(std::as_writable_bytes(numbers));
    }
  }

 private:
  static constexpr std::size_t chunk = 1 << 19;
  static constexpr std::size_t released = SIZE_MAX;

  static void give_back(std::span<std::byte> bytes) {
    constexpr std::size_t largest_page = 1 << 16;
    if (bytes.size() < 2 * largest_page) return;
    bytes = bytes.subspan(-reinterpret_cast<std::uintptr_t>(bytes.data()) % largest_page);
    madvise(bytes.data(), bytes.size() / largest_page * largest_page, MADV_DONTNEED);
  }

  std::span<Number> values_;
  std::vector<std::size_t> needed_until_;  ///< For each chunk, a number of computed values.
};

}  // namespace provenn
