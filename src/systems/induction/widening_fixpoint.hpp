#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <vector>

#include "systems/domains/parallelotope.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {

/// Finds a union of boxes that holds the start, and that no run leaves before it fails: an
/// abstract interpretation with widening and narrowing (Cousot and Cousot 1977). There is a box for
/// each pattern and each square of a grid. Whenever a box grows, its successors are absorbed again.
/// So when no box is waiting, the union contains the successors of all its states, however far
/// widening has moved the ends.
class WideningFixpoint {
 public:
  enum class Status : std::uint8_t { open, closed, too_large, too_coarse };

  /// `pitches` are the sides of the grid's squares: powers of two, or infinite. With none there is
  /// no grid. With a grid, the status is `too_coarse` as soon as a box may fail. If there come to
  /// be more than `most_patterns`, it starts over with one coordinate less that may be fixed.
  WideningFixpoint(const Task& task, std::size_t most_patterns, std::vector<double> pitches = {});

  Status turn(double work);
  /// The invariant, which is valid only after `turn` has returned `closed`.
  Parallelotopes invariant() const;
  /// Whether it has had to merge patterns, so that a higher limit would tell more states apart.
  bool has_merged_patterns() const;
  double work() const { return work_ + stepper_.work(); }

 private:
  using Key = std::pair<AbstractState::Pattern, std::vector<double>>;
  struct Entry {
    std::vector<Interval> box{};
    int updates = 0;
    bool is_waiting = false;
  };
  using Entries = std::map<Key, Entry>;

  void restart();
  bool absorb(const AbstractState& state);
  void grow(const Key& key, const std::vector<Interval>& box);
  Interval square(const Key& key, std::size_t coordinate) const;
  AbstractState::Pattern pattern_of(const AbstractState& state) const;
  std::vector<AbstractState> successors(const Entries::value_type& entry);
  bool narrow();

  Task task_;
  Stepper stepper_;
  std::size_t most_patterns_;
  std::vector<double> pitches_;
  bool has_grid_;
  bool may_fail_ = false;
  std::vector<bool> is_free_;
  std::vector<AbstractState> starts_;
  bool started_ = false;
  int narrowings_ = 0;
  Entries entries_;
  std::set<AbstractState::Pattern> patterns_;
  std::deque<Entries::iterator> waiting_;
  std::vector<AbstractState> arrivals_;
  double work_ = 0;
};

}  // namespace provenn::systems
