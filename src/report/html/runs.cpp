#include "report/html/runs.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace provenn::html {
namespace {

Points points_of(const std::vector<double>& values) {
  Points points;
  for (const double value : values) points.push_back({static_cast<double>(points.size()), value});
  return points;
}

/// An envelope that is far wider than all else is cut off, or it would flatten the runs.
Interval window_of(const Course& course) {
  Extent extent;
  for (const double value : course.failing) extent.add(value);
  for (const auto& sample : course.samples) {
    for (const double value : sample) extent.add(value);
  }
  const Interval near_runs = extent.empty() ? Interval::whole() : extent.padded(50);
  for (const auto* ranges : {&course.band, &course.goal}) {
    for (const Interval range : ranges->value_or(std::vector<Interval>())) {
      for (const double end : {range.lower, range.upper}) {
        if (near_runs.contains(end) || ranges->value().size() == 1) extent.add(end);
      }
    }
  }
  const Interval limits = extent.empty() ? Interval::whole() : extent.padded(1.5);
  for (const auto& [lower, upper] : course.envelope) {
    extent.add({limits.clamp(lower), limits.clamp(upper)});
  }
  return extent.padded(0.1);
}

Html timeline(const Course& course, const Timelines& all, std::size_t last_step, double width) {
  const Interval steps{-0.5, static_cast<double>(last_step) + 0.5};
  Plot plot({"step", steps, Axis::Scale::whole}, {.range = window_of(course)}, width,
            width > 500 ? 250 : 170);
  const auto around = [](Interval whole) { return Interval{whole.lower - 0.5, whole.upper + 0.5}; };
  if (course.band) {
    plot.box("breach", around(all.band_steps), Interval::whole());
    for (const Interval range : *course.band) plot.box("band", around(all.band_steps), range);
  }
  for (const Interval range : course.goal.value_or(std::vector<Interval>())) {
    plot.box("goal", around(all.goal_steps), range);
  }
  Points outline(2 * course.envelope.size());
  for (std::size_t step = 0; step < course.envelope.size(); ++step) {
    outline[step] = {static_cast<double>(step), course.envelope[step].lower};
    outline[outline.size() - 1 - step] = {static_cast<double>(step), course.envelope[step].upper};
  }
  plot.area("envelope", outline);
  for (const auto& sample : course.samples) plot.line("line sample", points_of(sample));
  const Points failing = points_of(course.failing);
  plot.line("line violated", failing);
  for (const Point& point : failing) {
    const bool is_last = &point == &failing.back();
    if (!is_last && last_step > 40) continue;
    plot.dot(is_last ? "dot violated" : "dot small violated", point,
             markup("step {}: {}", point.x, point.y), is_last ? 5.5 : 2.5);
  }
  return markup("<div><h4>{}</h4>{}</div>", course.name,
                plot.svg(markup("{} at each step", course.name)));
}

/// Calls `visit` with the name and the value of each single number, truth value or word.
template <typename Visit>
void for_each_scalar(const Step& step, const Visit& visit) {
  for (const auto& [name, value, exact] : step) {
    const auto* vector = std::get_if<std::vector<double>>(&value);
    if (vector == nullptr) visit(name, value);
    for (std::size_t i = 0; vector != nullptr && i < vector->size(); ++i) {
      visit(name + '[' + std::to_string(i) + ']', decltype(value)((*vector)[i]));
    }
  }
}

/// A run with a column for each name.
struct Grid {
  explicit Grid(const std::vector<Step>& run) {
    std::map<std::string, std::size_t> columns;
    for (const Step& step : run) {
      std::vector<Html>& row = rows.emplace_back();
      for_each_scalar(step, [&](const std::string& name, const auto& value) {
        const auto [column, is_new] = columns.emplace(name, titles.size());
        if (is_new) titles.push_back(name);
        row.resize(titles.size());
        Html& cell = row[column->second];
        if (const auto* truth = std::get_if<bool>(&value)) cell = *truth ? "true" : "false";
        if (const auto* whole = std::get_if<std::int64_t>(&value)) cell = *whole;
        if (const auto* number = std::get_if<double>(&value)) cell = *number;
        if (const auto* word = std::get_if<std::string>(&value)) cell = *word;
      });
    }
    for (std::vector<Html>& row : rows) row.resize(titles.size());
  }

  bool changes(std::size_t step, std::size_t column) const {
    return step > 0 && rows[step][column].code() != rows[step - 1][column].code();
  }

  /// The rows, with `cells` of each step. Of a long run, the middle is left out.
  template <typename Cells>
  Html body(const Cells& cells) const {
    const std::size_t at_each_end = std::max<std::size_t>(20, 20'000 / (titles.size() + 40));
    Html all;
    for (std::size_t step = 0; step < rows.size(); ++step) {
      if (step == at_each_end && rows.size() > 2 * at_each_end) {
        step = rows.size() - at_each_end;
        all += markup("<tr><td class='words' colspan='{}'>{} left out; the JSON has all</td></tr>",
                      titles.size() + 1, counted(step - at_each_end, "step"));
      }
      all += markup("<tr class='{}'><th>{}</th>{}</tr>\n", step + 1 == rows.size() ? "last" : "",
                    step, cells(step));
    }
    return all;
  }

  std::vector<std::string> titles;
  std::vector<std::vector<Html>> rows;
};

}  // namespace

std::vector<Course> courses_of(const std::vector<Step>& run) {
  std::vector<Course> courses;
  std::map<std::string, std::size_t> places;
  for (const Step& step : run) {
    for_each_scalar(step, [&](const std::string& name, const auto& value) {
      const auto [place, is_new] = places.emplace(name, courses.size());
      if (is_new) courses.push_back({name});
      std::vector<double>& values = courses[place->second].failing;
      if (const auto* truth = std::get_if<bool>(&value)) values.push_back(*truth ? 1 : 0);
      if (const auto* whole = std::get_if<std::int64_t>(&value)) values.push_back(*whole);
      if (const auto* number = std::get_if<double>(&value)) values.push_back(*number);
    });
  }
  return courses;
}

Html timelines_figure(const Timelines& timelines) {
  const std::span courses(timelines.courses.data(),
                          std::min(timelines.courses.size(), most_courses));
  if (courses.empty()) return {};
  const Course& first = courses.front();
  const std::size_t last_step = std::max(timelines.last_step + 1, first.failing.size()) - 1;
  const auto is_judged = [](const Course& course) { return course.band || course.goal; };
  const bool first_is_wide = courses.size() == 1 || std::ranges::count_if(courses, is_judged) == 1;
  Html panels;
  for (const Course& course : courses) {
    panels += timeline(course, timelines, last_step, first_is_wide && panels.empty() ? 860 : 390);
  }

  Html keys;
  Html caption;
  if (!first.envelope.empty()) {
    keys += key("envelope", "proved envelope: every run stays inside");
    caption +=
        "The envelope is a rigorous enclosure of all runs at each step, worked out for this "
        "picture. It may be wider than the runs need, so it shows no violation where it leaves a "
        "band or the chart. ";
  }
  if (first.envelope.size() <= last_step && timelines.last_step > 0) {
    caption += markup("No envelope was found for step {} or later. ", first.envelope.size());
  }
  if (!first.samples.empty()) keys += key("line sample", "sampled runs, which prove nothing");
  if (!first.failing.empty()) keys += key("line violated", "the failing run");
  if (std::ranges::any_of(courses, [](const Course& course) { return course.band.has_value(); })) {
    keys += key("band", timelines.band_ends_at_goal ? "safe band, until the goal is met"
                                                    : "safe band: the value must be here");
    keys += key("breach", "outside the band");
    caption += "A band is what the property demands of that variable alone. ";
  }
  if (std::ranges::any_of(courses, [](const Course& course) { return course.goal.has_value(); })) {
    keys += key("goal", "goal: the value must get here");
  }
  if (std::ranges::any_of(courses, &Course::is_margin)) {
    caption += "A margin is the room by which a condition is met; below 0 it is not. ";
  }
  caption += "Time is discrete: lines only join the steps.";
  if (courses.size() < timelines.courses.size()) {
    caption += markup(" These are {} of {} variables.", courses.size(), timelines.courses.size());
  }
  return figure("Each variable over time",
                markup("<ul class='legend'>{}</ul><div class='panels'>{}</div>", keys, panels), {},
                caption);
}

Html run_table(const std::vector<Step>& run) {
  const Grid grid(run);
  Html titles = markup("<th>step</th>");
  for (const std::string& title : grid.titles) titles += markup("<th>{}</th>", title);
  const auto cells = [&](std::size_t step) {
    Html row;
    for (const Html& cell : grid.rows[step]) row += markup("<td>{}</td>", cell);
    return row;
  };
  return table(titles, grid.body(cells), "numbers");
}

Html path_figure(const std::vector<Step>& run) {
  const Grid grid(run);
  const std::size_t action = std::ranges::find(grid.titles, "action") - grid.titles.begin();
  std::vector<std::size_t> changing;
  Html titles = markup("<th>step</th><th class='words'>after the action</th>");
  Html constants;
  for (std::size_t column = 0; column < grid.titles.size(); ++column) {
    if (column == action) continue;
    bool changes = grid.titles.size() <= 8;  // A few columns are all shown.
    for (std::size_t step = 0; step < run.size(); ++step) changes |= grid.changes(step, column);
    if (changes) {
      changing.push_back(column);
      titles += markup("<th>{}</th>", grid.titles[column]);
    } else {
      constants += markup(" <code>{} = {}</code>", grid.titles[column], grid.rows[0][column]);
    }
  }
  const auto action_at = [&](std::size_t step) {
    return action < grid.titles.size() ? grid.rows[step][action] : Html();
  };
  const auto cells = [&](std::size_t step) {
    const Html cause = step == 0 ? markup("<i>start</i>") : action_at(step - 1);
    Html row = markup("<td class='words'>{}</td>", cause.empty() ? markup("<i>silent</i>") : cause);
    for (const std::size_t column : changing) {
      row += grid.changes(step, column)
                 ? markup("<td class='changed'><small>{} →</small> {}</td>",
                          grid.rows[step - 1][column], grid.rows[step][column])
                 : markup("<td>{}</td>", grid.rows[step][column]);
    }
    return row;
  };
  const Html stall = action_at(run.size() - 1);
  Html caption = "Each row is a state, and what changed on the way to it is marked. ";
  caption +=
      stall.empty()
          ? "The last state is unsafe."
          : markup("In the last state the policy chooses {}, which is not applicable.", stall);
  if (!constants.empty()) caption += folded("Variables that never change", constants);
  return figure("The path to the violation", table(titles, grid.body(cells), "numbers"), {},
                caption);
}

}  // namespace provenn::html
