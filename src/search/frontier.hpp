#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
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

  void push(Subproblem subproblem) { push_all(std::span(&subproblem, 1)); }
  /// Moves from all of them. The lock is taken once, and only pointers move under it.
  void push_all(std::span<Subproblem> subproblems) {
    std::vector<Entry> entries;
    std::size_t bytes = 0;
    for (Subproblem& subproblem : subproblems) {
      assert(subproblem.bytes() > 0);
      bytes += subproblem.bytes();
      entries.push_back({subproblem.priority, std::make_unique<Subproblem>(std::move(subproblem))});
    }
    {
      const std::lock_guard lock(mutex_);
      bytes_ += bytes;
      for (Entry& entry : entries) {
        heap_.push_back(std::move(entry));
        std::ranges::push_heap(heap_, std::greater{}, &Entry::priority);
      }
      size_ = heap_.size();
    }
    for (std::size_t i = 0; i < entries.size() && team_.has_vacancy(); ++i) team_.recruit();
  }

  std::optional<Subproblem> pop() {
    std::vector<Subproblem> taken;
    pop(1, taken);
    if (taken.empty()) return std::nullopt;
    return std::move(taken.front());
  }
  /// Sets `taken` to the first `count`, or to all if there are fewer.
  void pop(std::size_t count, std::vector<Subproblem>& taken) {
    std::vector<Entry> entries;
    {
      const std::lock_guard lock(mutex_);
      for (; entries.size() < count && !heap_.empty(); heap_.pop_back()) {
        std::ranges::pop_heap(heap_, std::greater{}, &Entry::priority);
        entries.push_back(std::move(heap_.back()));
      }
      size_ = heap_.size();
    }
    taken.clear();
    std::size_t bytes = 0;
    for (const Entry& entry : entries)
      bytes += taken.emplace_back(std::move(*entry.subproblem)).bytes();
    bytes_ -= bytes;
  }

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return bytes_; }

 private:
  struct Entry {
    double priority;
    std::unique_ptr<Subproblem> subproblem;
  };

  Team& team_;
  std::mutex mutex_;
  std::vector<Entry> heap_;
  std::atomic<std::size_t> size_ = 0;
  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace provenn
