#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>

namespace provenn {

/// Threads that work through a shared list. A member that finds the list empty leaves its job, and
/// whoever adds to the list calls one back in.
class Team {
 public:
  using Job = std::function<void(std::size_t member)>;

  /// Runs `job` on up to `size` threads, no two with the same member number, until all have left.
  /// Rethrows the first exception of any. With one thread, no other is started.
  void run(std::size_t size, const Job& job);
  void recruit();

  bool has_vacancy() const { return vacancies_ > 0; }
  /// A member has thrown, and the others should leave.
  bool failed() const { return failed_; }

 private:
  void serve(std::size_t member, const Job& job);

  std::mutex mutex_;
  std::condition_variable wake_;
  std::size_t busy_ = 0;   // Members at their job, or called back to it.
  std::size_t calls_ = 0;  // That no member has answered yet.
  std::atomic<std::size_t> vacancies_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

/// Calls `job(index, member)` for each index below `count`, on up to `size` threads.
void for_each_index(std::size_t size, std::size_t count,
                    const std::function<void(std::size_t index, std::size_t member)>& job);

}  // namespace provenn
