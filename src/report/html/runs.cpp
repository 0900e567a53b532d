#include "report/html/runs.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "report/trace_table.hpp"

namespace provenn::html {
namespace {

/// The parts of the axis on which a band or a goal counts. A property that counts steps sees what
/// moves only at their beginnings, which are marked one by one if they are few.
std::vector<Interval> spans_of(Interval steps, const Course& course, const Timelines& all) {
  if (!all.timing) return {{steps.lower - 0.5, steps.upper + 0.5}};
  const Timing& timing = *all.timing;
  const auto around = [&](double time) {
    const double reach = std::min(timing.period / 5, timing.end / 200);
    return Interval{time - reach, time + reach};
  };
  if (timing.window)
    return {timing.window->width() > 0 ? *timing.window : around(timing.window->lower)};
  if (!course.moves) return {{steps.lower * timing.period, (steps.upper + 1) * timing.period}};
  const double last = std::min(steps.upper, static_cast<double>(all.last_step));
  if (last - steps.lower > 60) return {{steps.lower * timing.period, steps.upper * timing.period}};
  std::vector<Interval> spans;
  for (int i = 0; steps.lower + i <= last; ++i)
    spans.push_back(around((steps.lower + i) * timing.period));
  return spans;
}

Points outline_at_steps(const std::vector<Interval>& envelope) {
  Points outline(2 * envelope.size());
  for (std::size_t step = 0; step < envelope.size(); ++step) {
    outline[step] = {static_cast<double>(step), envelope[step].lower};
    outline[outline.size() - 1 - step] = {static_cast<double>(step), envelope[step].upper};
  }
  return outline;
}

/// Each slice is a box. Where they are many, neighbours share one.
Points outline_of_slices(const Course& course) {
  constexpr std::size_t most_boxes = 200;
  const std::size_t count = course.slices.size();
  const std::size_t group = 1 + count / most_boxes;
  Points below;
  Points above;
  const auto extend = [](Points& side, Interval times, double level) {
    if (side.empty() || side.back().y != level) side.insert(side.end(), 2, {times.lower, level});
    side.back().x = times.upper;
  };
  for (std::size_t first = 0; first < count; first += group) {
    const auto [times, range] = joined_slice(course, first, std::min(first + group, count));
    extend(below, times, range.lower);
    extend(above, times, range.upper);
  }
  below.insert(below.end(), above.rbegin(), above.rend());
  return below;
}

Html timeline(const Course& course, const Timelines& all, std::size_t last_step, double width) {
  const Axis axis =
      all.timing ? Axis{"time", all.timing->axis()}
                 : Axis{"step", {-0.5, static_cast<double>(last_step) + 0.5}, Axis::Scale::whole};
  Plot plot(axis, {.range = window_of(course)}, width, width > 500 ? 250 : 170);
  for (const Interval span : spans_of(all.band_steps, course, all)) {
    if (!course.band) break;
    plot.box("breach", span, Interval::whole());
    for (const Interval range : *course.band) plot.box("band", span, range);
  }
  for (const Interval range : course.goal.value_or(std::vector<Interval>())) {
    for (const Interval span : spans_of(all.goal_steps, course, all)) plot.box("goal", span, range);
  }
  if (all.timing) {
    plot.area("envelope", outline_of_slices(course));
    for (const Points& sample : course.samples) plot.curve("line sample", sample);
    plot.curve("line violated", course.failing_curve);
  } else {
    plot.area("envelope", outline_at_steps(course.envelope));
    for (const Points& sample : course.samples) plot.line("line sample", sample);
    plot.line("line violated", course.failing);
  }
  for (const Point& point : course.failing) {
    const bool is_last = &point == &course.failing.back();
    if (!is_last && last_step > 40) continue;
    plot.dot(is_last ? "dot violated" : "dot small violated", point,
             markup("{} {}: {}", axis.title, point.x, point.y), is_last ? 5.5 : 2.5);
  }
  return markup("<div><h4>{}</h4>{}</div>", course.name,
                plot.svg(markup(all.timing ? "{} over time" : "{} at each step", course.name)));
}

Html how_time_passes(std::span<const Course> courses, const Timelines& all) {
  if (!all.timing) return "Time is discrete: lines only join the steps.";
  if (all.timing->period == 0) return "Lines only join the rows of the run.";
  Html text = "A variable with no differential equation is held through each step.";
  const auto is_sampled = [](const Course& each) { return each.moves && (each.band || each.goal); };
  if (!all.timing->window && std::ranges::any_of(courses, is_sampled))
    text += " The property sees only the beginnings of the steps.";
  if (!all.timing->has_curves) text += " The line of the failing run only joins its rows.";
  return text;
}

double reach_of(const Course& course) {
  return course.slices.empty() ? 0 : course.slices.back().times.upper;
}

Html where_envelopes_end(std::span<const Course> courses, const Timelines& all,
                         std::size_t last_step) {
  if (all.last_step == 0) return {};
  if (!all.timing) {
    const std::size_t steps = courses.front().envelope.size();
    return steps > last_step ? Html()
                             : markup("No envelope was found for step {} or later. ", steps);
  }
  Interval reaches{infinity, -infinity};
  for (const Course& course : courses) reaches = hull(reaches, Interval::point(reach_of(course)));
  if (reaches.lower >= all.timing->end * (1 - 1e-9)) return {};
  return markup("{} envelope was found from time {} on. ",
                reaches.width() > 0 ? "For some variables, no" : "No", reaches.lower);
}

/// Calls `visit` with the name and the value of each single number, truth value or word.
template <typename Visit>
void for_each_scalar(std::span<const NamedValue> step, const Visit& visit) {
  for (const auto& [name, value, exact] : step) {
    const auto* vector = std::get_if<std::vector<double>>(&value);
    if (vector == nullptr) visit(name, value);
    for (std::size_t i = 0; vector != nullptr && i < vector->size(); ++i) {
      visit(name + '[' + std::to_string(i) + ']', decltype(value)((*vector)[i]));
    }
  }
}

/// A run with a column for each name. With `has_time`, each row begins with the number of its step.
struct Grid {
  explicit Grid(const std::vector<Step>& run, bool has_time = false) {
    std::map<std::string, std::size_t> columns;
    for (const Step& step : run) {
      steps.push_back(has_time ? std::get<std::int64_t>(step[0].value) : rows.size());
      std::vector<Html>& row = rows.emplace_back();
      for_each_scalar(std::span(step).subspan(has_time ? 1 : 0),
                      [&](const std::string& name, const auto& value) {
                        const auto [column, is_new] = columns.emplace(name, titles.size());
                        if (is_new) titles.push_back(name);
                        row.resize(titles.size());
                        Html& cell = row[column->second];
                        if (const auto* truth = std::get_if<bool>(&value))
                          cell = *truth ? "true" : "false";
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
                    steps[step], cells(step));
    }
    return all;
  }

  std::vector<std::string> titles;
  std::vector<std::size_t> steps;
  std::vector<std::vector<Html>> rows;
};

}  // namespace

std::vector<Course> courses_of(const std::vector<Step>& run) {
  std::vector<Course> courses;
  std::map<std::string, std::size_t> places;
  for (const Step& step : run) {
    const bool has_time = is_timed(step);
    for_each_scalar(
        std::span(step).subspan(has_time ? 2 : 0), [&](const std::string& name, const auto& value) {
          const auto [place, is_new] = places.emplace(name, courses.size());
          if (is_new) courses.push_back({name});
          Points& points = courses[place->second].failing;
          const double x = has_time ? time_of(step) : static_cast<double>(points.size());
          if (const auto* truth = std::get_if<bool>(&value))
            points.push_back({x, *truth ? 1.0 : 0.0});
          if (const auto* whole = std::get_if<std::int64_t>(&value))
            points.push_back({x, static_cast<double>(*whole)});
          if (const auto* number = std::get_if<double>(&value)) points.push_back({x, *number});
        });
  }
  return courses;
}

Timelines timelines_of(const std::vector<Step>& run) {
  Timelines timelines{.courses = courses_of(run)};
  if (!std::ranges::all_of(run, is_timed)) return timelines;
  timelines.timing = {.end = time_of(run.back()) > 0 ? time_of(run.back()) : 1};
  for (Course& course : timelines.courses) course.failing_curve = course.failing;
  return timelines;
}

// A stored result may have a whole time as an integer.
double time_of(const Step& row) {
  if (const auto* whole = std::get_if<std::int64_t>(&row[1].value))
    return static_cast<double>(*whole);
  const auto* number = std::get_if<double>(&row[1].value);
  return number != nullptr ? *number : 0;
}

// An envelope that is far wider than all else is cut off, or it would flatten the runs.
Interval window_of(const Course& course) {
  Extent extent;
  for (const Point& point : course.failing) extent.add(point.y);
  for (const Point& point : course.failing_curve) extent.add(point.y);
  for (const Points& sample : course.samples) {
    for (const Point& point : sample) extent.add(point.y);
  }
  // A few samples may leave out most of the start set.
  if (!course.slices.empty() && !extent.empty()) extent.add(course.envelope[0]);
  const Interval near_runs = extent.empty() ? Interval::whole() : extent.padded(50);
  for (const auto* ranges : {&course.band, &course.goal}) {
    for (const Interval range : ranges->value_or(std::vector<Interval>())) {
      for (const double end : {range.lower, range.upper}) {
        if (near_runs.contains(end) || ranges->value().size() == 1) extent.add(end);
      }
    }
  }
  const Interval limits = extent.empty() ? Interval::whole() : extent.padded(1.5);
  const auto add = [&](Interval range) {
    extent.add({limits.clamp(range.lower), limits.clamp(range.upper)});
  };
  for (const TimeSlice& slice : course.slices) add(slice.range);
  if (course.slices.empty()) std::ranges::for_each(course.envelope, add);
  return extent.padded(0.1);
}

TimeSlice joined_slice(const Course& course, std::size_t first, std::size_t end) {
  if (end > course.slices.size()) return {.range = Interval::whole()};
  TimeSlice joined = course.slices[first];
  for (const auto& [times, range] : std::span(course.slices).subspan(first, end - first))
    joined = {hull(joined.times, times), hull(joined.range, range)};
  return joined;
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
  const auto has_slices = [](const Course& course) { return !course.slices.empty(); };
  if (timelines.timing ? std::ranges::any_of(courses, has_slices) : !first.envelope.empty()) {
    keys += key("envelope", "proved envelope: every run stays inside");
    caption += markup(
        "The envelope is a rigorous enclosure of all runs{}, worked out for this "
        "picture. It may be wider than the runs need, so it shows no violation where it leaves a "
        "band or the chart. ",
        timelines.timing ? ", also between steps" : " at each step");
  }
  caption += where_envelopes_end(courses, timelines, last_step);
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
  caption += how_time_passes(courses, timelines);
  if (courses.size() < timelines.courses.size()) {
    caption += markup(" These are {} of {} variables.", courses.size(), timelines.courses.size());
  }
  return figure("Each variable over time",
                markup("<ul class='legend'>{}</ul><div class='panels'>{}</div>", keys, panels), {},
                caption);
}

Html run_table(const std::vector<Step>& run) {
  const Grid grid(run, std::ranges::all_of(run, is_timed));
  Html titles = markup("<th>step</th>");
  for (const std::string& title : grid.titles) titles += markup("<th>{}</th>", title);
  const auto cells = [&](std::size_t step) {
    Html row;
    for (const Html& cell : grid.rows[step]) row += markup("<td>{}</td>", cell);
    return row;
  };
  return table(titles, grid.body(cells), "numbers");
}

Html path_figure(const std::vector<Step>& run, const std::optional<LastChance>& chance) {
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
    Html cause = step == 0 ? markup("<i>start</i>") : action_at(step - 1);
    if (cause.empty()) cause = markup("<i>silent</i>");
    if (chance && chance->step == step)
      cause += markup(" <b>(the last chance is in this state)</b>");
    Html row = markup("<td class='words'>{}</td>", cause);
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
