#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/team.hpp"
#include "bounds/skeleton.hpp"
#include "search/falsifier.hpp"
#include "search/problem.hpp"

namespace provenn {

/// A branch and bound on one case of a problem. It runs in turns, so that several can compete.
class Search {
 public:
  Search(const Problem& problem, Case start)
      : problem_(problem), start_(std::move(start)), record_(problem.deductions().new_record()) {}
  virtual ~Search() = default;
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  virtual std::string_view name() const = 0;
  /// Whether no subproblem is left.
  virtual bool finished() const = 0;

  /// Searches on for about `work` multiplications.
  /// What it proves meanwhile is added to the context's progress, times `share`.
  void run(double work, std::size_t threads, double share = 0);
  /// The share of the case that is proved safe, and the work that took.
  double proved() const { return proved_; }
  double work_done() const { return work_done_; }
  /// Whether it has met a subproblem that it cannot decide, so that another search must take over.
  bool gave_up() const { return gave_up_; }

  /// The record of the proof that closes the case. It is complete once the search is finished.
  RecordId record() const { return record_; }

  // The rest is for the search's workers.
  const Problem& problem() const { return problem_; }
  const Case& start() const { return start_; }
  Team& team() { return team_; }
  bool goes_on() const;
  /// Adds to the counts. Throws `Stopped` at the context's limits.
  void report(double proved, std::uint64_t nodes, double work);
  void give_up() { gave_up_ = true; }

 protected:
  /// One thread's part of the search, with its own buffers. It takes subproblems while `goes_on`.
  class Worker {
   public:
    Worker() = default;
    virtual ~Worker() = default;
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    virtual void work() = 0;
  };
  virtual std::unique_ptr<Worker> make_worker(std::uint64_t seed) = 0;

 private:
  const Problem& problem_;
  Case start_;
  RecordId record_;
  Team team_;
  std::vector<std::unique_ptr<Worker>> workers_;
  double work_allowed_ = 0;
  double share_ = 0;
  std::atomic<double> work_done_ = 0;
  std::atomic<double> proved_ = 0;
  std::atomic<bool> gave_up_ = false;
};

}  // namespace provenn
