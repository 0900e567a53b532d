#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "model/replay.hpp"
#include "search/decide.hpp"

namespace provenn {

/// What all threads have found out about a query, other than that parts of it are safe.
///
/// Any witness decides the query. But users will run it in float32, so while the best one has no
/// margin there, the search may spend a little more work on looking for a better one.
class Findings {
 public:
  explicit Findings(const Effort& effort = {}) : effort_(effort) {}
  const Effort& effort() const { return effort_; }

  void add_witness(Witness witness, std::string_view method);
  /// Records that a subproblem was given up, so that the query cannot be shown to hold.
  void add_undecided(std::string_view reason);
  /// Counts work done, in multiplications.
  void spend(double work);
  /// Counts work that is reported, but that does not bring the limit nearer.
  void note_work(double work) { noted_work_ += work; }
  /// Names the method to report if the query holds.
  void credit(std::string_view method);

  bool has_witness() const { return has_witness_; }
  /// Whether further search is of no use.
  bool settled() const { return settled_; }
  Decision decision();

  /// The multiplications that are left for running the model in its own type around near misses.
  std::atomic<double> work_as_run = 3e7;

 private:
  Effort effort_;
  std::atomic<double> work_ = 0;
  std::atomic<double> noted_work_ = 0;
  std::mutex mutex_;
  Decision decision_{.method = "bounds"};
  std::atomic<bool> has_witness_ = false;
  std::atomic<bool> settled_ = false;
  double patience_ = 3e8;
  std::uint32_t setbacks_left_ = 64;
};

}  // namespace provenn
