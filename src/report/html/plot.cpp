#include "report/html/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace provenn::html {
namespace {

constexpr double letter_width = 7;

struct Tick {
  double value = 0;
  std::string label{};
};

/// The step between ticks, which is 1, 2 or 5 times a power of ten.
double round_pitch(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::vector<Tick> ticks_of(const Axis& axis, double most) {
  std::vector<Tick> ticks;
  ticks.reserve(axis.names.size());
  for (const std::string& name : axis.names)
    ticks.push_back({static_cast<double>(ticks.size()), name});
  if (!ticks.empty() || axis.scale == Axis::Scale::hidden) return ticks;
  const auto [lower, upper] = axis.range;
  if (axis.scale == Axis::Scale::logarithmic) {
    for (int power = std::ceil(std::log10(lower)); power <= std::log10(upper); ++power) {
      ticks.push_back({std::pow(10, power), fmt::format("{:g}", std::pow(10, power))});
    }
    return ticks;
  }
  const double pitch =
      std::max(round_pitch((upper - lower) / most), axis.scale == Axis::Scale::whole ? 1.0 : 0.0);
  const double first = std::ceil(lower / pitch - 1e-9);
  for (int i = 0; i <= most && (first + i) * pitch <= upper + 1e-9 * pitch; ++i) {
    const double value = first + i == 0 ? 0 : (first + i) * pitch;
    const int digits = std::ceil(std::log10(axis.range.magnitude() / pitch)) + 1;
    ticks.push_back({value, fmt::format("{:.{}g}", value, std::clamp(digits, 6, 17))});
  }
  return ticks;
}

double longest_label(const std::vector<Tick>& ticks) {
  std::size_t letters = 0;
  for (const Tick& tick : ticks) letters = std::max(letters, tick.label.size());
  return letter_width * static_cast<double>(letters);
}

/// A position on the axis, from 0 at the lower end to 1 at the upper. What is far outside is
/// brought nearer.
double share_along(const Axis& axis, double value) {
  const auto [lower, upper] = axis.range;
  const double share = axis.scale == Axis::Scale::logarithmic
                           ? std::log(value / lower) / std::log(upper / lower)
                           : (value - lower) / (upper - lower);
  return std::isnan(share) ? -50 : std::clamp(share, -50.0, 50.0);
}

double to_hundredths(double pixels) { return std::round(100 * pixels) / 100; }

Html tooltip(const Html& tip) { return tip.empty() ? tip : markup("<title>{}</title>", tip); }

/// A range that can be divided by, and has room for ticks.
Interval spread_out(Interval range) {
  range = {std::clamp(range.lower, -1e300, 1e300), std::clamp(range.upper, -1e300, 1e300)};
  if (range.width() > 1e-14 * range.magnitude() + 1e-300) return range;
  const double margin = range.magnitude() > 1e-290 ? range.magnitude() / 10 : 1;
  return {range.lower - margin, range.upper + margin};
}

/// Marks the points between two that a line needs to stay within a fifth of a pixel of them all
/// (Douglas and Peucker 1973).
void mark_corners(const Points& pixels, std::size_t first, std::size_t last,
                  std::vector<bool>& is_needed) {
  const Point from = pixels[first];
  const Point way{pixels[last].x - from.x, pixels[last].y - from.y};
  const double squared_length = way.x * way.x + way.y * way.y + 1e-9;
  double greatest = 0.2 * 0.2;
  std::size_t farthest = first;
  for (std::size_t i = first + 1; i < last; ++i) {
    Point off{pixels[i].x - from.x, pixels[i].y - from.y};
    const double share = std::clamp((off.x * way.x + off.y * way.y) / squared_length, 0.0, 1.0);
    off = {off.x - share * way.x, off.y - share * way.y};
    const double squared_distance = off.x * off.x + off.y * off.y;
    if (squared_distance <= greatest) continue;
    greatest = squared_distance;
    farthest = i;
  }
  is_needed[first] = is_needed[last] = true;
  if (farthest == first) return;
  mark_corners(pixels, first, farthest, is_needed);
  mark_corners(pixels, farthest, last, is_needed);
}

}  // namespace

void Extent::add(double number) {
  if (std::abs(number) < 1e300) range_ = hull(range_, Interval::point(number));
}

void Extent::add(Interval ends) {
  add(ends.lower);
  add(ends.upper);
}

Interval Extent::padded(double share) const {
  const Interval range = spread_out(empty() ? Interval{} : range_);
  return {range.lower - share * range.width(), range.upper + share * range.width()};
}

Plot::Plot(Axis x, Axis y, double width, double height)
    : x_(std::move(x)), y_(std::move(y)), width_(width), height_(height) {
  x_.range = spread_out(x_.range);
  y_.range = spread_out(y_.range);
}

double Plot::across(double x) const { return to_hundredths(width_ * share_along(x_, x)); }
double Plot::down(double y) const { return to_hundredths(height_ * (1 - share_along(y_, y))); }

Html Plot::outline_of(Interval x, Interval y) const {
  const double left = across(x.lower);
  return markup("M{} {}H{}V{}H{}Z", left, down(y.lower), across(x.upper), down(y.upper), left);
}

Html Plot::path_through(const Points& points) const {
  Html path;
  for (const auto& [x, y] : points)
    path += markup(path.empty() ? "M{} {}" : "L{} {}", across(x), down(y));
  return path;
}

void Plot::box(const char* style, Interval x, Interval y, const Html& tip) {
  marks_ += markup("<path class='{}' d='{}'>{}</path>\n", style, outline_of(x, y), tooltip(tip));
}

void Plot::boxes(const char* style, const std::vector<std::pair<Interval, Interval>>& all) {
  Html path;
  for (const auto& [x, y] : all) path += outline_of(x, y);
  if (path.empty()) return;
  marks_ += markup("<path class='{}' shape-rendering='crispEdges' d='{}'/>\n", style, path);
}

void Plot::ellipse(const char* style, Point centre, double radius) {
  marks_ += markup("<ellipse class='{}' cx='{}' cy='{}' rx='{}' ry='{}'/>\n", style,
                   across(centre.x), down(centre.y), width_ * radius / x_.range.width(),
                   height_ * radius / y_.range.width());
}

void Plot::line(const char* style, const Points& points) {
  if (!points.empty()) marks_ += markup("<path class='{}' d='{}'/>\n", style, path_through(points));
}

// A long curve is taken in stretches, which bounds the time and the depth of the recursion.
void Plot::curve(const char* style, const Points& points) {
  constexpr std::size_t stretch = 256;
  Points pixels;
  for (const auto& [x, y] : points) pixels.push_back({across(x), down(y)});
  std::vector<bool> is_needed(points.size());
  for (std::size_t first = 0; first < points.size(); first += stretch)
    mark_corners(pixels, first, std::min(first + stretch, points.size() - 1), is_needed);
  Points needed;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (is_needed[i]) needed.push_back(points[i]);
  }
  line(style, needed);
}

void Plot::areas(const char* style, const std::vector<Points>& outlines) {
  Html path;
  for (const Points& outline : outlines) path += markup("{}Z", path_through(outline));
  if (!path.empty()) marks_ += markup("<path class='{}' d='{}'/>\n", style, path);
}

void Plot::area(const char* style, const Points& outline) {
  if (outline.empty()) return;
  marks_ += markup("<path class='{}' d='{}Z'/>\n", style, path_through(outline));
}

void Plot::dot(const char* style, Point at, const Html& tip, double radius) {
  if (!x_.range.contains(at.x) || !y_.range.contains(at.y)) return;
  dots_ += markup("<circle class='{}' cx='{}' cy='{}' r='{}'>{}</circle>\n", style, across(at.x),
                  down(at.y), radius, tooltip(tip));
}

Html Plot::svg(const Html& description) const {
  const double room = std::max(50.0, longest_label(ticks_of(x_, 8)) + 16);
  const std::vector<Tick> x_ticks = ticks_of(x_, std::clamp(width_ / room, 2.5, 12.0));
  const std::vector<Tick> y_ticks = ticks_of(y_, std::clamp(height_ / 26, 2.5, 10.0));
  Html axes;
  for (const auto& [value, label] : x_ticks) {
    axes += markup("<path class='tick' d='M{} {}v5'/><text class='x' x='{}' y='{}'>{}</text>",
                   across(value), height_, across(value), height_ + 19, label);
  }
  for (const auto& [value, label] : y_ticks) {
    axes += markup("<path class='tick' d='M0 {}h-5'/><text class='y' x='-8' y='{}'>{}</text>",
                   down(value), down(value), label);
  }
  const double right = std::max(12.0, longest_label(x_ticks) / 2);
  const double left =
      std::max(right, std::max(longest_label(y_ticks), y_ticks.empty() ? 0 : 5 * letter_width) +
                          (y_.title.empty() ? 12 : 34));
  axes += markup(
      "<text class='title' x='{}' y='{}'>{}</text>"
      "<text class='title' transform='rotate(-90)' x='{}' y='{}'>{}</text>",
      width_ / 2, height_ + 38, x_.title, -height_ / 2, 15 - left, y_.title);
  const double whole_width = left + width_ + right;
  return markup(
      "<svg class='plot' role='img' aria-label='{}' width='{}' viewBox='{} -10 {} {}'>\n"
      "<svg width='{}' height='{}'>{}</svg><path class='frame' d='M0 0H{}V{}H0Z'/>{}\n{}</svg>\n",
      description, whole_width, -left, whole_width, height_ + 54, width_, height_, marks_, width_,
      height_, axes, dots_);
}

}  // namespace provenn::html
