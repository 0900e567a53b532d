#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "search/team.hpp"

namespace provenn {

/// The open subproblems of a branch and bound, least `priority` first, shared by a team of threads.
template <typename Task>
class Frontier {
 public:
  explicit Frontier(Team& team) : team_(team) {}

  void push(Task task) {
    {
      const std::lock_guard lock(mutex_);
      bytes_ += task.bytes();
      heap_.push_back(std::move(task));
      std::ranges::push_heap(heap_, std::greater{}, &Task::priority);
    }
    team_.recruit();
  }

  std::optional<Task> pop() {
    const std::lock_guard lock(mutex_);
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, std::greater{}, &Task::priority);
    Task task = std::move(heap_.back());
    heap_.pop_back();
    bytes_ -= task.bytes();
    return task;
  }

  bool empty() const { return bytes_ == 0; }
  std::size_t bytes() const { return bytes_; }

 private:
  Team& team_;
  std::mutex mutex_;
  std::vector<Task> heap_;
  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace provenn
