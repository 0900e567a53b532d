#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/team.hpp"

namespace provenn {

/// The open subproblems of a branch and bound, least `priority` first, shared by a team of threads.
/// Each tells the `bytes()` that it holds, which must be positive.
template <typename Subproblem>
class Frontier {
 public:
  explicit Frontier(Team& team) : team_(team) {}

  void push(Subproblem subproblem) {
    {
      const std::lock_guard lock(mutex_);
      assert(subproblem.bytes() > 0);
      bytes_ += subproblem.bytes();
      heap_.push_back(std::move(subproblem));
      std::ranges::push_heap(heap_, std::greater{}, &Subproblem::priority);
    }
    team_.recruit();
  }

  std::optional<Subproblem> pop() {
    const std::lock_guard lock(mutex_);
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, std::greater{}, &Subproblem::priority);
    Subproblem subproblem = std::move(heap_.back());
    heap_.pop_back();
    bytes_ -= subproblem.bytes();
    return subproblem;
  }

  bool empty() const { return bytes_ == 0; }
  std::size_t bytes() const { return bytes_; }

 private:
  Team& team_;
  std::mutex mutex_;
  std::vector<Subproblem> heap_;
  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace provenn
