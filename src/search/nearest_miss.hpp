#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "attack/pgd.hpp"

namespace provenn {

/// The point of a region that has come nearest to the goal, over all threads.
class NearestMiss {
 public:
  bool is_nearer(double distance) const { return distance < distance_; }

  void keep(const Candidate& candidate) {
    const std::lock_guard lock(mutex_);
    if (!is_nearer(candidate.distance)) return;
    distance_ = candidate.distance;
    untaken_ = candidate;
  }

  /// Returns nothing unless a nearer point has come since the last call.
  std::optional<Candidate> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(untaken_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::atomic<double> distance_ = infinity;
  std::optional<Candidate> untaken_;
};

}  // namespace provenn
