// Bounds over a shape, against its points.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bounds/shape_in_box.hpp"
#include "dice.hpp"

namespace provenn {
namespace {

using Point = std::vector<double>;

// Two inputs are a band, three a one-hot group, and the rest a ball that the box cuts.
class DrawnShape {
 public:
  explicit DrawnShape(std::uint64_t seed) : dice(seed), box(5, {0, 1}) {
    shape.bands.push_back(
        {0, 1, {dice.real(-0.5, 0), dice.one_in(2) ? infinity : dice.real(0, 0.5)}});
    RegionShape::Choice& group = shape.choices.emplace_back();
    for (std::uint32_t place = 0; place < 3; ++place) {
      group.inputs.push_back(2 + place);
      group.usual.emplace_back();
      group.rows.push_back({{place, Interval::point(1)}});
    }
    ball_ = {.axes = {}, .power = dice.one_in(2) ? 1 : 2, .limit = 1};
    for (std::size_t count = dice.whole(1, 6); count > 0; --count) {
      const double centre = dice.real(-2, 2);
      ball_.axes.push_back({.input = box.size(), .centre = centre, .weight = dice.real(0.5, 2)});
      const double lower = centre + dice.real(-1, 0.05);
      box.push_back({lower, std::max(lower, centre - 0.05) + dice.real(0, 1)});
    }
    shape.balls.push_back(RegionShape::Ball::enclosing(ball_));
  }

  Point point_of_box() {
    Point point;
    for (const Interval range : box) point.push_back(range.lower + dice.real(0, 1) * range.width());
    return point;
  }
  bool contains(const Point& point, double slack) const {
    const double distance = point[1] - point[0];
    const std::vector<Rational> exact(point.begin(), point.end());
    return std::abs(distance - shape.bands[0].range.clamp(distance)) <= slack &&
           std::count(&point[2], &point[5], 1.0) == 1 &&
           std::count(&point[2], &point[5], 0.0) == 2 && ball_.sum(exact) <= 1 + slack;
  }

  systems::Dice dice;
  std::vector<Interval> box;
  RegionShape shape;

 private:
  NormBall ball_;
};

double value_at(const Point& slopes, const Point& point) {
  return std::inner_product(slopes.begin(), slopes.end(), point.begin(), 0.0);
}

bool is_in(std::span<const Interval> box, const Point& point) {
  return std::ranges::equal(box, point, [](Interval range, double x) { return range.contains(x); });
}

TEST(ShapeInBox, BoundsEveryPointAndIsMetByOne) {
  for (const std::uint64_t seed : systems::seeds(400)) {
    SCOPED_TRACE(seed);
    DrawnShape drawn(seed);
    Point slopes;
    while (slopes.size() < drawn.box.size())
      slopes.push_back(drawn.dice.one_in(8) ? 0 : drawn.dice.real(-3, 3));
    ShapeInBox part;
    part.reset(drawn.shape, drawn.box);
    const double least = part.least(slopes.data());
    const std::span<const double> found = part.minimiser();
    const Point best(found.begin(), found.end());
    ASSERT_TRUE(is_in(drawn.box, best) && drawn.contains(best, 1e-6));
    ASSERT_NEAR(value_at(slopes, best), least, 1e-6);

    const double threshold = least + drawn.dice.real(0, 4);
    std::vector<Interval> clipped = drawn.box;
    ASSERT_TRUE(part.clip(-threshold, clipped));
    std::vector<Interval> narrowed = drawn.box;
    ASSERT_TRUE(drawn.shape.narrow(narrowed));
    for (int sample = 0; sample < 50; ++sample) {
      Point point = drawn.point_of_box();
      part.pull_in(point);
      part.round(point);
      ASSERT_TRUE(drawn.contains(point, 1e-12));
      ASSERT_TRUE(part.cuts_at(point, 0).empty());
      if (!drawn.contains(point, 0)) continue;
      ASSERT_GE(value_at(slopes, point), least);
      ASSERT_TRUE(is_in(narrowed, point));
      ASSERT_TRUE(value_at(slopes, point) > threshold || is_in(clipped, point));
    }
  }
}

}  // namespace
}  // namespace provenn
