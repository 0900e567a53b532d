#pragma once

#include <optional>
#include <span>
#include <vector>

#include "systems/flow/taylor_model.hpp"

namespace provenn::systems {

/// The moving slots at some share of the period.
struct Moment {
  double share = 0;
  std::vector<Interval> moving{};
};

/// Finds which events of a watch can be the first, segment after segment, by bisecting time.
///
/// An event is *possible* unless it is ruled out at every time before the search ends. The search
/// ends at an instant at which one is *certain*: it holds there for every run of the set.
class EventSearch {
 public:
  /// The watch's held values are these numbers of the model.
  EventSearch(const Watch& watch, TaylorModel& model, TaylorModel::Numbers held);
  EventSearch(const EventSearch&) = delete;
  EventSearch& operator=(const EventSearch&) = delete;
  ~EventSearch() = default;

  /// Looks at the beginning of the step, where the moving slots are the model's first numbers.
  void scan_beginning(std::size_t moving);
  /// Looks through the model's segment.
  void scan_segment();

  /// Where the search ended, if it has.
  const std::optional<Moment>& certain() const { return certain_; }
  const std::vector<bool>& possible() const { return possible_; }
  double work() const { return intervals_.work; }

 private:
  struct Readings {
    std::vector<std::size_t> events{};  // Those that may hold, as far as one that must.
    bool is_certain = false;            // That is said of the last of them.
    std::vector<Interval> margins{};    // Of every event.
    std::vector<Interval> moving{};
  };

  template <typename Algebra>
  Readings read(Series<Algebra>& series, std::vector<typename Algebra::Number> moving,
                std::span<const typename Algebra::Number> held, std::size_t count) const;
  Readings read(Interval shares, std::size_t count);
  void note(const Readings& readings);
  void note_instant(Readings readings, Interval shares);
  void scan_end(Interval end);
  void scan(Interval shares, std::size_t count);

  const Watch& watch_;
  TaylorModel& model_;
  TaylorModel::Numbers held_;
  IntervalAlgebra intervals_;
  Series<IntervalAlgebra> on_tube_;
  Series<AffineAlgebra> on_model_;
  std::vector<bool> possible_;
  std::optional<Moment> certain_;
  int cuts_left_ = 0;
};

}  // namespace provenn::systems
