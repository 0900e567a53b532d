#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

namespace provenn {

/// How long the turns of a method are, in the unit of work of base/budget.hpp.
///
/// Turns grow geometrically. An easy question is then answered before any method has spent much,
/// and a method that must start over at each turn loses only a constant factor.
struct Schedule {
  double first_turn = 0;
  /// The ratio of a turn to the one before it, if each is used in full.
  double growth = 2;
  double longest_turn = std::numeric_limits<double>::infinity();
  /// The method that has proved most for its work may do this many times the work of any other.
  double leader_advantage = 1;

  double turn_after(double work_done) const {
    return std::min(first_turn + (growth - 1) * work_done, longest_turn);
  }
};

/// Methods that take turns on one question, since nobody can tell beforehand which will answer it
/// (Huberman, Lukose and Hogg 1997). The client runs each turn, and judges what came of it.
///
/// The next turn goes to the method that has done the least work for its share, as in stride
/// scheduling (Waldspurger and Weihl 1995), and among equals to the one that was added first. So
/// methods that never `report` take turns in rounds, in the order in which they were added.
template <class Method>
class Portfolio {
 public:
  struct Turn {
    Method& method;  ///< Valid until a method is added or dropped.
    double work;
  };

  explicit Portfolio(const Schedule& schedule) : schedule_(schedule) {
    assert(schedule.first_turn > 0 && schedule.growth >= 1 && schedule.leader_advantage >= 1);
  }

  /// The method's turns are `share` times as long as the schedule's.
  void add(Method method, double share = 1) {
    assert(share > 0);
    entries_.push_back({std::move(method), share});
  }
  /// Destroys the methods for which `is_out` is true.
  void drop_if(const auto& is_out) {
    std::erase_if(entries_, [&](const Entry& entry) { return is_out(entry.method); });
  }
  bool empty() const { return entries_.empty(); }
  bool all_of(const auto& predicate) const {
    return std::ranges::all_of(entries_, predicate, &Entry::method);
  }

  void for_each(const auto& visit) const { std::ranges::for_each(entries_, visit, &Entry::method); }

  /// Chooses the next turn, and charges its method for all of it.
  Turn next() {
    assert(!empty());
    const Entry* leader = &*std::ranges::max_element(entries_, {}, &Entry::pace);
    Entry& chosen = *std::ranges::min_element(entries_, {}, [&](const Entry& entry) {
      return entry.work_for_share * (&entry == leader ? 1 : schedule_.leader_advantage);
    });
    const double turn = schedule_.turn_after(chosen.work_for_share);
    chosen.work_for_share += turn;
    return {chosen.method, chosen.share * turn};
  }

  /// Replaces the charges to a method by the work that it has really done in all its turns, and
  /// tells what part of the question it has proved with that.
  void report(const Method& method, double work_done, double proved) {
    const auto entry = std::ranges::find(entries_, &method, [](Entry& at) { return &at.method; });
    assert(entry != entries_.end());
    entry->work_for_share = work_done / entry->share;
    entry->pace = proved / (work_done + 1);
  }

 private:
  struct Entry {
    Method method;
    double share = 1;
    double work_for_share = 0;
    double pace = 0;
  };

  Schedule schedule_;
  std::vector<Entry> entries_;
};

}  // namespace provenn
