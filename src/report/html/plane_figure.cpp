#include "report/html/plane_figure.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "report/html/condition_map.hpp"
#include "report/html/system_words.hpp"

namespace provenn::html {
namespace {

constexpr double plane_width = 540;
constexpr double plane_height = 440;
constexpr std::size_t most_polygons = 200;

using Frame = std::array<Interval, 2>;

/// Keeps the part of a convex polygon where direction · point <= level (Sutherland and Hodgman
/// 1974). A cut that is no deeper than `negligible` is left out, which only keeps more.
void cut_polygon(Points& polygon, Point direction, double level, double negligible) {
  const auto excess = [&](Point point) {
    return direction.x * point.x + direction.y * point.y - level;
  };
  if (std::ranges::none_of(polygon, [&](Point point) { return excess(point) > negligible; }))
    return;
  Points kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point from = polygon[i];
    const Point to = polygon[(i + 1) % polygon.size()];
    if (excess(from) <= 0) kept.push_back(from);
    if ((excess(from) <= 0) == (excess(to) <= 0)) continue;
    const double share = excess(from) / (excess(from) - excess(to));
    kept.push_back({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)});
  }
  polygon = std::move(kept);
}

/// The polygon, within the frame, that the range of each course leaves. All polygons go round the
/// same way. Each cut is moved out by a hair, so that rounding cannot cut a single point away.
template <typename RangeOf>
Points polygon_of(const Plane& plane, const Frame& frame, const RangeOf& range_of) {
  const Interval x = intersect(range_of(plane.x), frame[0]);
  const Interval y = intersect(range_of(plane.y), frame[1]);
  if (x.empty() || y.empty()) return {};
  Points polygon{{x.lower, y.lower}, {x.upper, y.lower}, {x.upper, y.upper}, {x.lower, y.upper}};
  for (const auto& [direction, course] : plane.slants) {
    const auto [lower, upper] = range_of(course);
    const double pixel = std::hypot(direction.x * frame[0].width() / plane_width,
                                    direction.y * frame[1].width() / plane_height);
    const double hair = pixel / 100 + 1e-15 * (std::abs(direction.x) * x.magnitude() +
                                               std::abs(direction.y) * y.magnitude());
    cut_polygon(polygon, direction, upper + hair, pixel / 2);
    cut_polygon(polygon, {-direction.x, -direction.y}, hair - lower, pixel / 2);
  }
  return polygon;
}

Points polygon_at_step(const Plane& plane, const Frame& frame, std::size_t step) {
  return polygon_of(plane, frame, [&](const Course& course) { return course.envelope[step]; });
}

/// How many slices are drawn. They end before one that is wider than the frame, and would hide all.
std::size_t count_slices(const Plane& plane, const Frame& frame) {
  std::size_t count = 0;
  while (count < std::min(plane.x.slices.size(), plane.y.slices.size()) &&
         plane.x.slices[count].range.width() <= frame[0].width() &&
         plane.y.slices[count].range.width() <= frame[1].width()) {
    ++count;
  }
  return count;
}

/// The polygons of the slices that overlap these times. Where slices are many, neighbours share
/// one.
std::vector<Points> polygons_through(const Plane& plane, const Frame& frame, Interval times) {
  const std::vector<TimeSlice>& all = plane.x.slices;
  const std::size_t count = count_slices(plane, frame);
  const double slack = count == 0 ? 0 : 1e-9 * all[0].times.width();
  std::size_t first = 0;
  while (first < count && all[first].times.upper <= times.lower + slack) ++first;
  std::size_t end = std::min(first + 1, count);
  while (end < count && all[end].times.lower < times.upper - slack) ++end;
  const std::size_t group = 1 + count / most_polygons;
  std::vector<Points> polygons;
  for (; first < end; first += group) {
    polygons.push_back(polygon_of(plane, frame, [&](const Course& course) {
      return joined_slice(course, first, std::min(first + group, end)).range;
    }));
  }
  return polygons;
}

/// Both curves have their points at the same times.
Points curve_in_plane(const Points& x, const Points& y, double end) {
  Points curve;
  for (std::size_t i = 0; i < std::min(x.size(), y.size()) && (i == 0 || x[i - 1].x < end); ++i)
    curve.push_back({x[i].y, y[i].y});
  return curve;
}

class PlanePainter {
 public:
  PlanePainter(const Plane& plane, const Timing& timing)
      : plane_(plane),
        timing_(timing),
        frame_{window_of(plane.x), window_of(plane.y)},
        plot_({plane.x.name, frame_[0]}, {plane.y.name, frame_[1]}, plane_width, plane_height) {}

  // A run that meets the goal of `until` need not keep the other condition there.
  void paint_sets(const systems::System& system, Context& context) {
    using Cell = ConditionMap::Cell;
    std::optional<ConditionMap> keep;
    std::optional<ConditionMap> goal;
    if (plane_.keep != nullptr) keep.emplace(system, *plane_.keep, plane_.axes, frame_, context);
    if (plane_.goal != nullptr) goal.emplace(system, *plane_.goal, plane_.axes, frame_, context);
    if (!keep && !goal) return;
    const ConditionMap& grid = keep ? *keep : *goal;
    const auto keep_at = [&](std::size_t cell) { return keep ? keep->at(cell) : Cell::holds; };
    const auto goal_at = [&](std::size_t cell) { return goal ? goal->at(cell) : Cell::fails; };
    const auto is_open = [&](std::size_t cell) {
      return goal_at(cell) == Cell::open ||
             (goal_at(cell) == Cell::fails && keep_at(cell) == Cell::open);
    };
    const auto is_unsafe = [&](std::size_t cell) {
      return keep_at(cell) == Cell::fails && goal_at(cell) == Cell::fails;
    };
    const auto is_goal = [&](std::size_t cell) { return goal_at(cell) == Cell::holds; };

    std::size_t open = 0;
    constexpr std::size_t cells = ConditionMap::side * ConditionMap::side;
    for (std::size_t cell = 0; cell < cells; ++cell) open += is_open(cell) ? 1 : 0;
    const bool reads_others = (keep && keep->reads_others()) || (goal && goal->reads_others());
    if (reads_others) caption_ += "The property reads more than these two variables. ";
    if (open == cells) {
      caption_ += "No part of this plane is certain to meet it or to break it. ";
      return;
    }
    // A few open cells are only the outline of a set.
    if (reads_others || open > cells / 50) {
      paint_boxes("depends", grid.boxes(is_open),
                  !reads_others ? "undecided"
                  : keep        ? "other variables may decide"
                                : "goal, if other variables agree");
    }
    if (paint_boxes("unsafe", grid.boxes(is_unsafe), "unsafe set"))
      caption_ += "In the unsafe set, the condition certainly fails. ";
    if (paint_boxes("target", grid.boxes(is_goal), "goal set"))
      caption_ += "In the goal set, what is asked for certainly holds. ";
  }

  // What the property looks at is dark, and the rest is pale.
  void paint_flowpipe(const systems::Property& property) {
    const std::size_t count = count_slices(plane_, frame_);
    const double reach =
        count == 0 ? 0 : std::min(plane_.x.slices[count - 1].times.upper, timing_.end);
    const std::size_t steps = std::min(plane_.x.envelope.size(),
                                       1 + static_cast<std::size_t>(reach / timing_.period + 1e-9));
    const Interval all{0, timing_.end};
    const std::size_t end = std::min(steps, property.last.value_or(steps) + 1);
    Interval counted = Interval::point(timing_.period) *
                       Interval{static_cast<double>(property.first),
                                property.last ? static_cast<double>(*property.last) : infinity};
    if (property.during) counted = property.during->times;
    if (property.is_nested) counted = all;
    const bool is_sampled = !property.during && !property.is_nested && end <= property.first + 60;
    std::vector<Points> dark;
    for (std::size_t step = property.first; is_sampled && step < end; ++step)
      dark.push_back(polygon_at_step(plane_, frame_, step));
    if (!is_sampled) dark = polygons_through(plane_, frame_, intersect(counted, all));

    const bool has_pale = is_sampled || counted.lower > 0;
    const Html proved = markup("proved flowpipe, up to time {}", reach);
    if (has_pale) paint_areas("flowpipe pale", polygons_through(plane_, frame_, all), proved);
    paint_areas("flowpipe", dark, has_pale ? "the part that the property sees" : proved);
    if (!property.is_nested)
      caption_ += markup("The property asks for the {} {}. ", property.goal ? "goal" : "condition",
                         window_in_words(property));
    if (reach > 0) {
      caption_ +=
          "The flowpipe is a rigorous enclosure of all runs, also between steps, worked out for "
          "this "
          "picture. It may be wider than the runs need, so it shows no violation where it meets a "
          "set or leaves the chart. ";
    }
    if (reach >= timing_.end * (1 - 1e-9)) return;
    caption_ += markup(
        count < std::min(plane_.x.slices.size(), plane_.y.slices.size())
            ? "The flowpipe is left out from time {} on, where it grows wider than the chart. "
            : "No flowpipe was found from time {} on. ",
        reach);
  }

  void paint_runs() {
    const Course& x = plane_.x;
    const Course& y = plane_.y;
    const double end = timing_.end * (1 - 1e-9);
    for (std::size_t i = 0; i < x.samples.size(); ++i)
      plot_.curve("line sample", curve_in_plane(x.samples[i], y.samples[i], end));
    if (!x.envelope.empty() && !y.envelope.empty())
      paint_areas("start", {polygon_at_step(plane_, frame_, 0)}, "encloses the start set");
    if (!x.samples.empty()) keys_ += key("line sample", "sampled runs, which prove nothing");
    const Points failing = curve_in_plane(x.failing_curve, y.failing_curve, infinity);
    if (failing.empty()) return;
    plot_.curve("line violated", failing);
    plot_.dot("dot violated", failing.back(), markup("time {}", x.failing_curve.back().x));
    keys_ += key("line violated", "the failing run");
  }

  Html finish() const {
    const Html title = markup("The plane of {} and {}", plane_.x.name, plane_.y.name);
    return figure(
        title,
        markup("<div class='beside'>{}<ul class='legend'>{}</ul></div>", plot_.svg(title), keys_),
        {}, caption_);
  }

 private:
  // False if there are none.
  bool paint_boxes(const char* style, const ConditionMap::Boxes& boxes, const Html& meaning) {
    plot_.boxes(style, boxes);
    if (!boxes.empty()) keys_ += key(style, meaning);
    return !boxes.empty();
  }

  void paint_areas(const char* style, std::vector<Points> polygons, const Html& meaning) {
    std::erase_if(polygons, [](const Points& polygon) { return polygon.empty(); });
    plot_.areas(style, polygons);
    if (!polygons.empty()) keys_ += key(style, meaning);
  }

  const Plane& plane_;
  const Timing& timing_;
  Frame frame_;
  Plot plot_;
  Html keys_;
  Html caption_;
};

}  // namespace

std::vector<Plane::Slant> choose_slants(const Course& x, const Course& y) {
  constexpr int directions = 12;
  const double width = window_of(x).width();
  const double height = window_of(y).width();
  std::vector<Plane::Slant> slants;
  for (int i = 1; i < directions; ++i) {
    const double angle = std::numbers::pi * i / directions;
    if (2 * i != directions)
      slants.push_back({{std::cos(angle) / width, std::sin(angle) / height}});
  }
  return slants;
}

Html plane_figure(const Plane& plane, const Timing& timing, const systems::System& system,
                  const systems::Property& property, Context& context) {
  PlanePainter painter(plane, timing);
  painter.paint_sets(system, context);
  painter.paint_flowpipe(property);
  painter.paint_runs();
  return painter.finish();
}

}  // namespace provenn::html
