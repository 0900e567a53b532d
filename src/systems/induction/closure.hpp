#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <vector>

#include "systems/domains/state_set.hpp"

namespace provenn::systems {

/// Finds a union of boxes that holds the start, and that no run leaves before it fails: an
/// abstract interpretation with widening and narrowing (Cousot and Cousot 1977). There is a box for
/// each pattern and each square of a grid.
class Closure {
 public:
  enum class Status : std::uint8_t { open, closed, too_large, too_coarse };

  /// With a grid, it is too coarse as soon as a box may fail.
  /// `pitches` are powers of two, or infinite; with none there is no grid. If there come to be more
  /// than `most_patterns`, it starts over with one coordinate less that may be fixed.
  Closure(const Task& task, std::size_t most_patterns, std::vector<double> pitches = {});

  Status turn(double work);
  /// Once it is closed.
  StateSet states() const;
  /// More patterns would have told more states apart.
  bool has_freed() const;
  double work() const { return work_ + stepper_.work(); }

 private:
  using Key = std::pair<Cell::Pattern, std::vector<double>>;
  struct Entry {
    std::vector<Interval> box{};
    int updates = 0;
    bool is_waiting = false;
  };
  using Entries = std::map<Key, Entry>;

  void restart();
  bool absorb(const Cell& cell);
  void grow(const Key& key, const std::vector<Interval>& box);
  Interval square(const Key& key, std::size_t coordinate) const;
  Cell::Pattern pattern_of(const Cell& cell) const;
  std::vector<Cell> successors(const Entries::value_type& entry);
  bool narrow();

  Task task_;
  Stepper stepper_;
  std::size_t most_patterns_;
  std::vector<double> pitches_;
  bool has_grid_;
  bool may_fail_ = false;
  std::vector<bool> is_free_;
  std::vector<Cell> starts_;
  bool started_ = false;
  int narrowings_ = 0;
  Entries entries_;
  std::set<Cell::Pattern> patterns_;
  std::deque<Entries::iterator> waiting_;
  std::vector<Cell> arrivals_;
  double work_ = 0;
};

}  // namespace provenn::systems
