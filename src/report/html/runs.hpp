#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "provenn/result.hpp"
#include "report/html/plot.hpp"

// Runs of systems and policies, as charts and tables.
namespace provenn::html {

/// A rigorous enclosure of one number on all runs, through a piece of time.
struct TimeSlice {
  Interval times{};
  Interval range{};
};

/// What is known of one number of a system. A point's `x` is its step, or its time if the system
/// has a period.
struct Course {
  std::string name{};
  bool is_margin = false;  ///< The number is a condition's margin, and no variable of the file.
  bool moves = false;      ///< It changes within a step.
  Points failing{};        ///< At the rows of the run.
  Points failing_curve{};  ///< With a period, the same between the rows too.
  std::vector<Points> samples{};
  /// A rigorous enclosure of all runs, at the beginning of each step from 0.
  std::vector<Interval> envelope{};
  std::vector<TimeSlice> slices{};  ///< With a period, they follow each other from time 0.
  /// Where the property needs it to stay, and to get to. Nothing if that may be anywhere.
  std::optional<std::vector<Interval>> band{};
  std::optional<std::vector<Interval>> goal{};
};

/// The charts of a system with a period have time on their axis.
struct Timing {
  Interval axis() const { return {-0.015 * end, 1.015 * end}; }

  double period = 0;  ///< It is 0 if only a run is known.
  double end = 0;
  /// For `during`, the times at which the bands and the goals count.
  std::optional<Interval> window{};
  bool has_curves = false;  ///< The failing run is known between its rows.
};

struct Timelines {
  std::vector<Course> courses{};
  std::size_t last_step = 0;  ///< The failing run is shown whole in any case.
  /// The steps at which the bands and the goals count.
  Interval band_steps{};
  Interval goal_steps{};
  bool band_ends_at_goal = false;
  std::optional<Timing> timing{};
};

inline constexpr std::size_t most_courses = 24;

/// A course for each number of the run, with `failing` filled in. True is 1 and false is 0.
std::vector<Course> courses_of(const std::vector<Step>& run);
/// What a run alone tells.
Timelines timelines_of(const std::vector<Step>& run);
/// The row must be timed.
double time_of(const Step& row);

/// The range of values that a chart of the course shows.
Interval window_of(const Course& course);
/// Encloses the slices from `first` up to `end`. It has no bounds if the course lacks some.
TimeSlice joined_slice(const Course& course, std::size_t first, std::size_t end);

/// A chart for each of the first courses.
Html timelines_figure(const Timelines& timelines);
Html run_table(const std::vector<Step>& run);
/// A policy's run, with each action and what it changes.
Html path_figure(const std::vector<Step>& run, const std::optional<LastChance>& chance);

}  // namespace provenn::html
