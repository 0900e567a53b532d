#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <tuple>

#include "provenn/error.hpp"
#include "report/html/describe.hpp"
#include "report/html/plane_figure.hpp"
#include "report/html/runs.hpp"
#include "report/html/system_words.hpp"
#include "systems/flow/excerpt.hpp"
#include "systems/reach/band.hpp"
#include "systems/reach/envelope.hpp"
#include "systems/step/simulation.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::html {
namespace {

using systems::Condition;
using systems::Id;
using systems::Op;
using systems::Property;
using systems::System;
using systems::Tracing;

constexpr double envelope_work = 4e9;
constexpr double sampling_work = 1e9;
/// Steps are cut into so many slices of time that a chart has about this many.
constexpr std::size_t slices_in_a_chart = 160;

/// The property's conditions in terms of the variables. Those of a nested property speak of its
/// monitor, so it has none.
struct Demands {
  explicit Demands(const Property& property) {
    if (property.is_nested) return;
    if (property.keep) keep = property.during ? &property.during->condition : &*property.keep;
    if (property.goal) goal = property.during ? &property.during->condition : &*property.goal;
  }

  const Condition* keep = nullptr;
  const Condition* goal = nullptr;
};

struct Watched {
  Id id = 0;    ///< For a slot that moves, this is its `Op::moving`.
  Id read = 0;  ///< The same as the property reads it, which only `during` does within a step.
  bool is_state = false;
  Course course{};
};

systems::Ids ids_of(std::span<const Watched> all) {
  systems::Ids ids;
  for (const Watched& each : all) ids.push_back(each.id);
  return ids;
}

/// Each number that a run shows, with what the property demands of it.
std::vector<Watched> list_courses(System& system, const Property& property, Context& context) {
  std::map<std::size_t, Id> moving;
  for (Id id = 0; id < system.expressions.size(); ++id) {
    if (system.expressions[id].op == Op::moving) moving[system.expressions[id].index] = id;
  }
  const Demands demands(property);
  std::vector<Watched> all;
  for (const systems::Variable& variable : system.variables) {
    for (std::size_t i = 0; i < variable.values.size(); ++i) {
      context.check();
      Watched each{variable.values[i], variable.values[i],
                   variable.role == systems::Variable::Role::state};
      Course& course = each.course;
      course.name = variable.name + (variable.is_vector ? '[' + std::to_string(i) + ']' : "");
      const std::size_t slot = system.expressions[each.id].index;
      course.moves = each.is_state && !variable.is_truth &&
                     std::ranges::binary_search(system.flow.slots, slot);
      if (course.moves) {
        each.id = moving.contains(slot)
                      ? moving[slot]
                      : system.add({.op = Op::moving, .operands = {each.id}, .index = slot});
      }
      if (property.during) each.read = each.id;
      if (demands.keep) course.band = systems::band_of(system, demands.keep->truth, each.read);
      if (demands.goal) course.goal = systems::band_of(system, demands.goal->truth, each.read);
      all.push_back(std::move(each));
    }
  }
  return all;
}

/// Two variables that the property reads, and where it reads fewer, the first that move. There are
/// none if nothing moves.
std::vector<Watched> choose_axes(const System& system, const Demands& demands,
                                 const std::vector<Watched>& all) {
  if (system.flow.slots.empty()) return {};
  systems::Ids truths;
  for (const Condition* condition : {demands.keep, demands.goal}) {
    if (condition != nullptr) truths.push_back(condition->truth);
  }
  const systems::Ids read = systems::excerpt_of(system, truths, [](Id) { return false; }).inputs;
  std::vector<Watched> axes;
  for (const auto& [is_read, moves] : {std::pair{true, true}, {true, false}, {false, true}}) {
    for (const Watched& each : all) {
      if (axes.size() < 2 && each.course.moves == moves &&
          std::ranges::binary_search(read, each.read) == is_read &&
          (axes.empty() || axes[0].read != each.read)) {
        axes.push_back(each);
      }
    }
  }
  if (axes.size() < 2) axes.clear();
  return axes;
}

/// A condition that bounds no variable alone is shown by its margin, as one more variable.
void add_margins(System& system, const Demands& demands, std::vector<Watched>& all) {
  for (const auto& [condition, demand, name] :
       {std::tuple{demands.keep, &Course::band, "margin of the condition"},
        std::tuple{demands.goal, &Course::goal, "margin of the goal"}}) {
    bool is_shown = condition == nullptr;
    for (const Watched& each : all) is_shown |= (each.course.*demand).has_value();
    const auto margin = is_shown ? std::nullopt : systems::add_margin(system, *condition);
    if (!margin) continue;
    system.variables.push_back({name, systems::Variable::Role::let, false, false, {*margin}});
    const bool moves = !systems::MovingPart(system, {*margin}).places.empty();
    all.push_back({*margin, *margin, false, {.name = name, .is_margin = true, .moves = moves}});
    all.back().course.*demand = {{{0, infinity}}};
  }
}

/// The axis of the charts, and the windows on it. A period is often short, so there are more steps.
Timelines lay_out(const System& system, const Property& property, const Result& result) {
  const std::size_t most = system.period ? 1000 : 200;
  const bool is_whole = property.last && *property.last <= most;
  const std::size_t unbounded = system.period ? 60 : 30;
  const Interval window{static_cast<double>(property.first),
                        property.last ? static_cast<double>(*property.last) : infinity};
  Timelines timelines{
      .last_step = is_whole ? std::max<std::size_t>(*property.last, 1)
                            : std::max(result.trace.size() + 4, property.last ? most : unbounded),
      .band_steps = window,
      .goal_steps = window};
  if (property.keep && property.goal) {
    timelines.band_steps.upper -= 1;
    timelines.band_ends_at_goal = true;
  }
  if (!system.period) return timelines;
  Timing& timing = timelines.timing.emplace(Timing{.period = round_nearest(system.period->near)});
  timing.end = static_cast<double>(timelines.last_step) * timing.period;
  if (property.during) timing.window = property.during->times;
  if (timing.window && is_whole && timing.window->upper > 0) timing.end = timing.window->upper;
  if (!result.trace.empty()) timing.end = std::max(timing.end, time_of(result.trace.back()));
  return timelines;
}

/// How many steps a simulation can make with the work for samples, its equations apart. A single
/// run may make three times as many.
std::size_t affordable_steps(const System& system) {
  double step_work = 1e4 * static_cast<double>(system.expressions.size());
  for (const systems::Expression& expression : system.expressions) {
    if (expression.op != Op::call) continue;
    for (const Node& node : system.networks[expression.index]->nodes()) {
      step_work +=
          1500.0 * node.size * (node.operation == Operation::linear ? node.left.size() : 4);
    }
  }
  return static_cast<std::size_t>(sampling_work / step_work);
}

void add_run(const std::vector<Step>& run, bool fails, std::span<Watched> shown) {
  const std::vector<Course> all = courses_of(run);
  for (Watched& each : shown) {
    const auto found = std::ranges::find(all, each.course.name, &Course::name);
    if (found != all.end())
      (fails ? each.course.failing : each.course.samples.emplace_back()) = found->failing;
  }
}

/// One of the traced numbers against time, as far as the charts reach.
Points traced_curve(const Tracing& tracing, std::size_t place, const Timing& timing) {
  Points curve;
  for (const auto& [step, share, values] : tracing.sights) {
    if (!curve.empty() && curve.back().x > timing.axis().upper) break;
    curve.push_back({(static_cast<double>(step) + share) * timing.period, values[place]});
  }
  return curve;
}

/// Whether the tracing has a sight for each stored row, and agrees with them to the eye.
bool passes_through(const Points& curve, const Points& at_rows, const Points& rows) {
  Extent extent;
  for (const Point& point : curve) extent.add(point.y);
  const double tolerance = 2e-3 * extent.padded(0).width();
  return std::ranges::equal(at_rows, rows, [&](Point seen, Point stored) {
    return std::abs(seen.y - stored.y) <= tolerance + 1e-7 * std::abs(stored.y);
  });
}

/// Adds the failing run between its rows. A simulation may stray from a sensitive run, whose rows
/// were found rigorously. Then, or if the run is too long, it adds nothing and returns false.
bool trace_failing_run(const System& system, const std::vector<Step>& run, const Timing& timing,
                       std::size_t parts, std::span<Watched> shown, Context& context) {
  if (run.size() > 3 * affordable_steps(system)) return false;
  Tracing tracing{ids_of(shown), parts, sampling_work};
  try {
    if (systems::rerun(system, run, "the failing run", context, &tracing).trace.size() < run.size())
      return false;
  } catch (const InputError&) {
    return false;
  } catch (const Stopped&) {
    return false;
  }
  Tracing rows;
  for (const Tracing::Sight& sight : tracing.sights) {
    if (sight.share == 0) rows.sights.push_back(sight);
  }
  if (!tracing.sights.empty() && rows.sights.size() < run.size())
    rows.sights.push_back(tracing.sights.back());
  for (std::size_t i = 0; i < shown.size(); ++i) {
    if (!shown[i].course.is_margin &&
        !passes_through(traced_curve(tracing, i, timing), traced_curve(rows, i, timing),
                        shown[i].course.failing)) {
      return false;
    }
  }
  for (std::size_t i = 0; i < shown.size(); ++i) {
    shown[i].course.failing_curve = traced_curve(tracing, i, timing);
    if (shown[i].course.is_margin) shown[i].course.failing = traced_curve(rows, i, timing);
  }
  return true;
}

/// Joins the rows of the failing run. Each step ends before the next begins, so what is held jumps.
void join_rows(Course& course) {
  for (const Point& row : course.failing) {
    if (!course.failing_curve.empty())
      course.failing_curve.push_back({row.x, course.moves ? row.y : course.failing_curve.back().y});
    course.failing_curve.push_back(row);
  }
}

/// A run that is cut short is no error, since a sample proves nothing.
std::vector<Step> sample_run(const System& system, std::size_t last_step, std::uint64_t seed,
                             Tracing* tracing, Context& context) {
  try {
    systems::Replay sample = systems::random_run(system, last_step, seed, context, tracing);
    if (sample.ending != systems::Replay::Ending::unfinished && !sample.trace.empty())
      sample.trace.pop_back();
    return std::move(sample.trace);
  } catch (const systems::TooManyCases&) {
    context.count("unfinished samples");
  } catch (const Stopped&) {
    context.count("unfinished samples");
  }
  return {};
}

void add_samples(const System& system, const Timelines& timelines, std::size_t parts,
                 std::span<Watched> shown, Context& context) {
  const std::size_t steps = affordable_steps(system);
  const std::size_t runs = std::clamp<std::size_t>(steps / (timelines.last_step + 1), 1, 12);
  Tracing tracing{ids_of(shown), parts, sampling_work};
  for (std::size_t run = 0; run < runs && tracing.work > 0; ++run) {
    tracing.sights.clear();
    const std::vector<Step> rows =
        sample_run(system, std::min(timelines.last_step, 3 * steps), context.options().seed + run,
                   system.period ? &tracing : nullptr, context);
    if (!system.period) add_run(rows, false, shown);
    for (std::size_t i = 0; i < shown.size() && !tracing.sights.empty(); ++i)
      shown[i].course.samples.push_back(traced_curve(tracing, i, *timelines.timing));
  }
}

void narrow_to_band(Interval& range, const std::vector<Interval>& band) {
  Interval narrowed{infinity, -infinity};
  for (const Interval allowed : band) {
    const Interval part = intersect(allowed, range);
    if (!part.empty()) narrowed = hull(narrowed, part);
  }
  if (!narrowed.empty()) range = narrowed;
}

/// What is proved of the band holds of the envelope too, which is often the coarser. A property
/// that counts steps proves nothing of what moves between them, and `during` nothing outside its
/// window.
void narrow_to_band(Course& course, const Property& property, std::size_t slices) {
  const auto is_counted = [&](std::size_t step) {
    return !property.during && property.first <= step && step <= property.last.value_or(step);
  };
  for (std::size_t step = 0; step < course.envelope.size(); ++step) {
    if (is_counted(step)) narrow_to_band(course.envelope[step], *course.band);
  }
  for (std::size_t i = 0; i < course.slices.size(); ++i) {
    auto& [times, range] = course.slices[i];
    // The slack covers only the rounding of the times.
    const double slack = 1e-15 * times.upper;
    if (property.during ? property.during->times.lower <= times.lower + slack &&
                              times.upper <= property.during->times.upper + slack
                        : !course.moves && is_counted(i / slices)) {
      narrow_to_band(range, *course.band);
    }
  }
}

/// A flowpipe ends at its first slice without bounds, or with the charts.
void add_envelopes(const System& system, const Property& property, const Result& result,
                   const Timelines& timelines, std::size_t slices, std::span<Watched> shown,
                   Context& context) {
  const systems::Envelope envelope = systems::enclose_runs(
      system, ids_of(shown), timelines.last_step, slices, envelope_work, context);
  const bool is_kept = result.verdict == Verdict::holds && result.rigorous && !property.goal;
  const auto time_at = [&](std::size_t slice) {
    return static_cast<double>(slice) / static_cast<double>(slices) * timelines.timing->period;
  };
  for (std::size_t i = 0; i < shown.size(); ++i) {
    Course& course = shown[i].course;
    for (const auto& ranges : envelope.beginnings) course.envelope.push_back(ranges[i]);
    for (std::size_t slice = 0; slice < envelope.slices.size(); ++slice) {
      const Interval range = envelope.slices[slice][i];
      if (!range.finite() || time_at(slice) >= timelines.timing->axis().upper) break;
      course.slices.push_back({{time_at(slice), time_at(slice + 1)}, range});
    }
    if (is_kept && course.band) narrow_to_band(course, property, slices);
  }
}

/// Watches the slants of a plane as further numbers, after the last two, which are its axes.
Plane add_slants(System& system, const Property& property, std::vector<Watched>& shown) {
  // A condition that counts at one moment is a place to get to, and the way there is not unsafe.
  Demands demands(property);
  const bool is_moment =
      property.during ? property.during->times.width() == 0 : property.last == property.first;
  if (is_moment && demands.goal == nullptr) std::swap(demands.keep, demands.goal);
  const Watched x = shown[shown.size() - 2];
  const Watched y = shown.back();
  Plane plane{.slants = choose_slants(x.course, y.course),
              .axes = {x.read, y.read},
              .keep = demands.keep,
              .goal = demands.goal};
  for (const auto& [direction, course] : plane.slants) {
    shown.push_back({system.add({.op = Op::sum,
                                 .operands = {x.id, y.id},
                                 .numbers = {direction.x, direction.y, 0},
                                 .nearest = {direction.x, direction.y, 0}})});
  }
  return plane;
}

}  // namespace

void describe_system(System system, const Property& property, const std::string& text,
                     Chapter& chapter, Context& context) {
  const Result& result = chapter.result;
  chapter.question = system_in_words(system, property, text, context);

  const Demands demands(property);
  Timelines timelines = lay_out(system, property, result);
  std::vector<Watched> shown = list_courses(system, property, context);
  const std::vector<Watched> axes = choose_axes(system, demands, shown);
  const std::size_t own_variables = system.variables.size();
  add_margins(system, demands, shown);
  std::ranges::stable_sort(shown, {}, [](const Watched& each) {
    return each.course.band || each.course.goal ? 0 : each.is_state ? 1 : 2;
  });
  for (const Watched& each : shown) timelines.courses.push_back(each.course);
  const std::size_t charts = std::min(shown.size(), most_courses);
  shown.resize(charts);
  shown.insert(shown.end(), axes.begin(), axes.end());

  if (!system.period && !result.trace.empty() && system.variables.size() > own_variables)
    add_run(systems::rerun(system, result.trace, "the failing run", context).trace, true, shown);
  add_run(result.trace, true, shown);
  std::optional<Plane> plane;
  if (auto& timing = timelines.timing) {
    const auto fitting = static_cast<std::size_t>(
        std::min(slices_in_a_chart * timing->period / timing->end, 1.0 * slices_in_a_chart));
    const std::size_t slices = system.flow.slots.empty() ? 1 : std::max<std::size_t>(fitting, 1);
    timing->has_curves = result.trace.empty() ||
                         trace_failing_run(system, result.trace, *timing, slices, shown, context);
    for (Watched& each : shown) {
      if (!timing->has_curves) join_rows(each.course);
    }
    // The slants are chosen to suit the samples, so those come first.
    add_samples(system, timelines, slices, shown, context);
    if (!axes.empty()) plane = add_slants(system, property, shown);
    add_envelopes(system, property, result, timelines, slices, shown, context);
  } else {
    add_envelopes(system, property, result, timelines, 0, shown, context);
    add_samples(system, timelines, 0, shown, context);
  }

  for (std::size_t i = 0; i < charts; ++i) timelines.courses[i] = std::move(shown[i].course);
  chapter.picture = timelines_figure(timelines);
  if (!plane) return;
  plane->x = std::move(shown[charts].course);
  plane->y = std::move(shown[charts + 1].course);
  for (std::size_t i = 0; i < plane->slants.size(); ++i)
    plane->slants[i].course = std::move(shown[charts + 2 + i].course);
  chapter.picture = plane_figure(*plane, *timelines.timing, system, property, context) +=
      chapter.picture;
}

}  // namespace provenn::html
