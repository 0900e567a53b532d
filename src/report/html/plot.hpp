#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exact/interval.hpp"
#include "report/html/markup.hpp"

namespace provenn::html {

struct Axis {
  enum class Scale : std::uint8_t { linear, whole, logarithmic, hidden };

  std::string title{};
  Interval range{0, 1};
  Scale scale = Scale::linear;
  /// If there are any, they label 0, 1 and so on.
  std::vector<std::string> names{};
};

struct Point {
  double x = 0;
  double y = 0;
};
using Points = std::vector<Point>;

/// The least range that has some numbers, those apart that are not finite.
class Extent {
 public:
  void add(double number);
  void add(Interval ends);
  bool empty() const { return range_.empty(); }
  /// The range, with this share of its width to spare at each end. It is never a point.
  Interval padded(double share = 0.06) const;

 private:
  Interval range_{infinity, -infinity};
};

/// A chart in SVG. Marks are placed in the axes' units, later ones on top, and are cut off at the
/// frame. A `style` names classes of the page's style sheet.
class Plot {
 public:
  /// The size is that within the frame, in pixels.
  Plot(Axis x, Axis y, double width, double height);

  void box(const char* style, Interval x, Interval y, const Html& tip = {});
  /// Many boxes as one shape, which shows no seams.
  void boxes(const char* style, const std::vector<std::pair<Interval, Interval>>& all);
  void ellipse(const char* style, Point centre, double radius);
  void line(const char* style, const Points& points);
  /// A line without the points that make no visible difference.
  void curve(const char* style, const Points& points);
  void area(const char* style, const Points& outline);
  /// Many areas as one shape. It is their union if all the outlines go round the same way.
  void areas(const char* style, const std::vector<Points>& outlines);
  /// Dots stay on top, and may overhang the frame.
  void dot(const char* style, Point at, const Html& tip = {}, double radius = 5.5);

  /// `description` is for those who cannot see it.
  Html svg(const Html& description) const;

 private:
  double across(double x) const;
  double down(double y) const;
  Html outline_of(Interval x, Interval y) const;
  Html path_through(const Points& points) const;

  Axis x_;
  Axis y_;
  double width_;
  double height_;
  Html marks_;
  Html dots_;
};

}  // namespace provenn::html
