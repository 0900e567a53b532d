#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

namespace provenn {

/// Threads that work through a shared list. None ever waits: a member that finds the list empty
/// leaves, and whoever adds to the list calls another in.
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
  std::mutex mutex_;
  std::vector<std::size_t> idle_;
  std::atomic<std::size_t> vacancies_ = 0;
  std::atomic<bool> failed_ = false;
  std::function<void(std::size_t)> launch_;
};

/// Calls `job(index, member)` for each index below `count`, on up to `size` threads.
void for_each_index(std::size_t size, std::size_t count,
                    const std::function<void(std::size_t index, std::size_t member)>& job);

}  // namespace provenn
