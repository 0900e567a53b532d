#include "device/queue.hpp"

#include <algorithm>
#include <utility>

namespace provenn::device {

Queue::Queue(std::shared_ptr<Backend> backend)
    : backend_(std::move(backend)), stream_(backend_->open_stream()) {
  check();
}

Queue::~Queue() {
  for (const std::span<std::byte> area : areas_) stream_->release(area.data());
  for (void* memory : kept_) stream_->release(memory);
}

void Queue::check() const {
  if (const char* reason = stream_->failure()) throw Failure(reason);
}

void* Queue::allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  kept_.push_back(stream_->allocate(bytes));
  check();
  return kept_.back();
}

// Releasing memory stalls every stream, so small areas grow in large steps.
std::byte* Queue::reserve(Area area, std::size_t bytes) {
  constexpr std::size_t most_spare = 64 << 20;
  std::span<std::byte>& memory = areas_[static_cast<std::size_t>(area)];
  if (bytes <= memory.size()) return memory.data();
  if (!memory.empty()) stream_->release(std::exchange(memory, {}).data());
  bytes += std::min(3 * bytes, most_spare);
  auto* start = static_cast<std::byte*>(stream_->allocate(bytes));
  if (start != nullptr) memory = {start, bytes};
  check();
  return start;
}

Table Queue::table(std::size_t rows, std::size_t lanes) {
  const Index padded = rounded_up(lanes, Table::lane_step);
  // Kernels number their threads in 32 bits.
  if (rows * padded > INT32_MAX) throw Failure("the network is too large for it");
  return {reinterpret_cast<float*>(reserve(Area::table, rows * padded * sizeof(float))), padded};
}

void Queue::run(std::span<const Kernel> kernels, Table table) {
  for (const Kernel& kernel : kernels) run(kernel, table);
}

void Queue::wait() {
  stream_->wait();
  check();
}

}  // namespace provenn::device
