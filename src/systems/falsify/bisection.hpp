#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "systems/method.hpp"
#include "systems/step/sampler.hpp"

namespace provenn::systems {

/// Looks for a failing run between two that end far apart.
///
/// If two runs settle in different places, the line between their picks crosses the border of two
/// basins. Runs from near that border linger on it, for longer the nearer they start, and so they
/// arrive late or pass where no other run does. They can be far too few for sampling to meet, and
/// the margin is flat on both sides, so no gradient leads to them. But halving the line, and
/// keeping the half whose runs still differ most, gains one bit of the border for each run.
///
/// Its runs have any doubles as picks. They are guesses, which only a replay can confirm.
class Bisection {
 public:
  using Trial = Sampler::Trial;

  explicit Bisection(const Task& task);

  /// Draws a few runs of so many steps, and takes the two that are farthest apart, unless all end
  /// together. Returns a run that fails, if it meets one.
  std::optional<Trial> start(std::size_t horizon);
  /// Whether there are two runs to search between.
  bool is_between_runs() const { return !pair_.empty(); }
  /// Takes the run in the middle of the two, and returns it if it fails. The search ends then, or
  /// once the two end together or their picks are adjacent.
  std::optional<Trial> halve();

  /// Adds the cost of a replay of the last run to the work.
  void charge_replay();
  double work() const { return sampler_.work() + replay_work_; }

 private:
  static constexpr std::size_t most_states = 16;  // In a course.
  // Doubles crowd towards 0, so shares there would take a thousand halvings to become adjacent.
  static constexpr int most_halvings = 100;

  /// The picks in which the runs of one search differ.
  enum class Varied : std::uint8_t { reals, start, all };

  struct Probe {
    Trial trial;
    /// The slots that matter, at each of some evenly spaced steps. A run that is decided or blocked
    /// stays at its last state, so the last of these is its end.
    std::vector<double> course{};
  };

  bool is_whole(std::size_t pick) const;
  bool is_varied(std::size_t pick, Varied varied) const;
  Probe probe(Trial trial);
  double gap(const Probe& one, const Probe& other) const;
  bool are_adjacent(const Trial& one, const Trial& other) const;

  Task task_;
  Sampler sampler_;
  std::vector<std::size_t> slots_;
  std::vector<Varied> kinds_;  // Searches take these in turn.
  std::size_t searches_ = 0;
  double last_run_work_ = 0;
  double replay_work_ = 0;

  // The state of a search.
  std::vector<Probe> pair_;
  std::vector<Interval> crossed_;  // The range of each slot, over all the runs so far.
  bool compares_courses_ = false;
  int halvings_ = 0;
};

}  // namespace provenn::systems
