#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

// The part of oneTBB that `Team` uses, on plain threads. ThreadSanitizer cannot see how the
// system's oneTBB orders its tasks, and a suppression wide enough for that would hide the tasks'
// own races.
namespace tbb {

namespace info {
inline int default_concurrency() { return 4; }
}  // namespace info

struct task_arena {
  explicit task_arena(int /*threads*/) {}
  void execute(const std::function<void()>& job) { job(); }
};

class task_group {
 public:
  void run(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    threads_.emplace_back([this, task = std::move(task)] {
      try {
        task();
      } catch (...) {
        const std::lock_guard failing(mutex_);
        if (!failure_) failure_ = std::current_exception();
      }
    });
  }

  void wait() {
    for (std::unique_lock lock(mutex_); !threads_.empty(); lock.lock()) {
      std::vector<std::thread> running = std::exchange(threads_, {});
      lock.unlock();
      for (std::thread& thread : running) thread.join();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::mutex mutex_;
  std::vector<std::thread> threads_;
  std::exception_ptr failure_;
};

}  // namespace tbb
