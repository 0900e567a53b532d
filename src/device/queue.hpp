#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "device/backend.hpp"

namespace provenn::device {

/// The device has failed or is out of memory. Whoever catches this tells `Gpu::give_up`, and does
/// the same work on the processor.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A stream that owns its memory, and throws `Failure`.
class Queue {
 public:
  /// Memory that the queue keeps from one batch to the next.
  enum class Area : std::uint8_t { table, inbox, outbox };

  explicit Queue(std::shared_ptr<Backend> backend);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  /// Memory that is all zero, and lasts as long as the queue.
  void* allocate(std::size_t bytes);
  /// A copy on the device that lasts as long as the queue, or null if there are no items.
  template <typename Item>
  const Item* keep(const std::vector<Item>& items) {
    auto* copy = static_cast<Item*>(allocate(items.size() * sizeof(Item)));
    upload(copy, std::span(items));
    return copy;
  }
  /// Makes an area at least this large, which may move it and lose what it holds.
  std::byte* reserve(Area area, std::size_t bytes);
  /// A table in its area, with the lanes rounded up.
  Table table(std::size_t rows, std::size_t lanes);

  template <typename Item>
  void upload(Item* to, std::span<const Item> from) {
    if (!from.empty()) stream_->upload(to, from.data(), from.size_bytes());
  }
  void run(const Kernel& kernel, Table table) { stream_->run(kernel, table); }
  void run(std::span<const Kernel> kernels, Table table);
  void wait();
  template <typename Item>
  void download(std::span<Item> to, const Item* from) {
    if (!to.empty()) stream_->download(to.data(), from, to.size_bytes());
    check();
  }

 private:
  void check() const;

  std::shared_ptr<Backend> backend_;
  std::unique_ptr<Stream> stream_;
  std::vector<void*> kept_;
  std::span<std::byte> areas_[3];
};

}  // namespace provenn::device
