#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "provenn/result.hpp"
#include "report/html/plot.hpp"

// Runs of systems and policies, as charts and tables.
namespace provenn::html {

/// What is known of one number of a system, at each step from 0.
struct Course {
  std::string name{};
  bool is_margin = false;  ///< The number is a condition's margin, and no variable of the file.
  std::vector<double> failing{};
  std::vector<std::vector<double>> samples{};
  std::vector<Interval> envelope{};  ///< A rigorous enclosure of all runs.
  /// Where the property needs it to stay, and to get to. Nothing if that may be anywhere.
  std::optional<std::vector<Interval>> band{};
  std::optional<std::vector<Interval>> goal{};
};

struct Timelines {
  std::vector<Course> courses{};
  std::size_t last_step = 0;  ///< The failing run is shown whole in any case.
  /// The steps at which the bands and the goals count.
  Interval band_steps{};
  Interval goal_steps{};
  bool band_ends_at_goal = false;
};

inline constexpr std::size_t most_courses = 24;

/// A course for each number of the run, with `failing` filled in. True is 1 and false is 0.
std::vector<Course> courses_of(const std::vector<Step>& run);

/// A chart for each of the first courses.
Html timelines_figure(const Timelines& timelines);
Html run_table(const std::vector<Step>& run);
/// A policy's run, with each action and what it changes.
Html path_figure(const std::vector<Step>& run);

}  // namespace provenn::html
