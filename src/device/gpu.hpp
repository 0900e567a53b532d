#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "device/queue.hpp"

namespace provenn::device {

/// Loads the CUDA library and opens the first GPU that it sees. Throws `Failure` if there is none.
std::shared_ptr<Backend> open_cuda();

/// One question's use of a GPU. Every member may be called from any thread.
///
/// Opening a GPU takes longer than most questions do. So `auto` waits until the processor has spent
/// about that long on work that a GPU could do, or is about to, which at worst doubles the time.
/// A GPU only ever proposes points and multipliers, and the processor checks those.
class Gpu {
 public:
  /// With a backend, that one stands in for CUDA.
  explicit Gpu(Context& context, std::shared_ptr<Backend> backend = nullptr);
  static Gpu& of(Context& context);

  /// Throws `InputError` if the options insist on a GPU and there is none.
  void check_options();

  /// Whether the GPU is to take passes that each need so many multiplications for a lane. `coming`
  /// is the work that one thread of the processor is about to do otherwise.
  bool takes(double pass_work, double coming = 0);
  /// Counts work of one thread that the GPU could have taken.
  void note(double work) { spent_ += work; }
  /// Warns the user, and leaves the rest of the question to the processor.
  void give_up(const Failure& failure);

  // The rest may be called only once `takes` has returned true.

  /// The lanes of a batch with so many rows, if each of `threads` threads has one.
  std::size_t lanes_for(std::size_t rows, double pass_work, std::size_t threads) const;
  /// A new queue, for weights.
  std::unique_ptr<Queue> open_queue() { return std::make_unique<Queue>(backend_); }
  /// A queue for batches, which returns here with its memory when the caller has done with it.
  std::shared_ptr<Queue> borrow_queue();

 private:
  bool open();

  Context& context_;
  std::atomic<double> spent_ = 0;
  std::atomic<bool> is_off_;
  std::once_flag opening_;
  std::string why_not_;
  std::shared_ptr<Backend> backend_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Queue>> idle_;
};

/// Something on the device that the first thread to need it makes, and all share.
template <typename Item>
class Shared {
 public:
  std::shared_ptr<const Item> get(const auto& make) {
    const std::lock_guard lock(mutex_);
    if (!item_) item_ = make();
    return item_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const Item> item_;
};

}  // namespace provenn::device
