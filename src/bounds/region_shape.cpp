#include "bounds/region_shape.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace provenn {
namespace {

bool meets(Interval a, Interval b) { return !intersect(a, b).empty(); }

// Returns false if nothing is left.
bool confine(Interval& range, Interval limits) {
  range = intersect(range, limits);
  return !range.empty();
}

// Each axis can go only as far as the others leave room for where they are nearest to the centre.
bool narrow_to_ball(const RegionShape::Ball& ball, std::span<Interval> box) {
  const auto least_share = [&](const RegionShape::Ball::Axis& axis) {
    const double share = std::abs(axis.offset(box).clamp(0)) / axis.length;
    return ball.power == 1 ? share : share * share;
  };
  double room = 1 + 2 * rounding_share(ball.axes.size() + 8);
  for (const auto& axis : ball.axes) room -= least_share(axis);
  if (room < 0) return false;
  for (const auto& axis : ball.axes) {
    const double share = room + least_share(axis);
    const double reach = axis.length * (ball.power == 1 ? share : std::sqrt(share));
    const Interval allowed = Interval::ball(axis.centre, reach * (1 + rounding_share(4)));
    if (!confine(box[axis.input], axis.from ? box[*axis.from] + allowed : allowed)) return false;
    if (axis.from && !confine(box[*axis.from], box[axis.input] - allowed)) return false;
  }
  return true;
}

}  // namespace

// A row must replace each usual value that is outside the box.
void RegionShape::Choice::list_rows(std::span<const Interval> box,
                                    std::vector<std::uint32_t>& found) const {
  std::size_t outside = 0;
  for (std::size_t place = 0; place < inputs.size(); ++place)
    outside += meets(usual[place], box[inputs[place]]) ? 0 : 1;
  found.clear();
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    std::size_t replaced = 0;
    bool fits = true;
    for (const auto& [place, value] : rows[row]) {
      fits &= meets(value, box[inputs[place]]);
      replaced += meets(usual[place], box[inputs[place]]) ? 0 : 1;
    }
    if (fits && replaced == outside) found.push_back(row);
  }
}

void RegionShape::Choice::narrow(std::span<const std::uint32_t> some,
                                 std::span<Interval> box) const {
  assert(!some.empty());
  struct Column {
    Interval values{infinity, -infinity};
    std::size_t entries = 0;
  };
  std::vector<Column> columns(inputs.size());
  for (const std::uint32_t row : some) {
    for (const auto& [place, value] : rows[row])
      columns[place] = {hull(columns[place].values, value), columns[place].entries + 1};
  }
  for (std::size_t place = 0; place < inputs.size(); ++place) {
    const auto& [values, entries] = columns[place];
    confine(box[inputs[place]], entries < some.size() ? hull(values, usual[place]) : values);
  }
}

std::uint32_t RegionShape::Choice::nearest(std::span<const std::uint32_t> some,
                                           std::span<const double> point) const {
  return std::ranges::min(some, {}, [&](std::uint32_t row) {
    double excess = 0;
    for (const auto& [place, value] : rows[row]) {
      const double at = point[inputs[place]];
      excess += (value.lower - usual[place].lower) * (value.lower + usual[place].lower - 2 * at);
    }
    return excess;
  });
}

void RegionShape::Choice::place(std::uint32_t row, std::span<double> point) const {
  for (std::size_t place = 0; place < inputs.size(); ++place)
    point[inputs[place]] = usual[place].lower;
  for (const auto& [place, value] : rows[row]) point[inputs[place]] = value.lower;
}

// The enclosures are a double wide at most, so those that end by `at` are below all others.
std::optional<Interval> RegionShape::Choice::gap(std::uint32_t place, std::span<const Interval> box,
                                                 double at) const {
  std::vector<std::uint32_t> some;
  list_rows(box, some);
  const auto [lower, upper] = box[inputs[place]];
  at = Interval{std::nextafter(lower, upper), std::nextafter(upper, lower)}.clamp(at);
  Interval between = Interval::whole();
  for (const std::uint32_t row : some) {
    const auto entry = std::ranges::find(rows[row], place, &Entry::place);
    const Interval value = entry == rows[row].end() ? usual[place] : entry->value;
    if (value.upper <= at) {
      between.lower = std::max(between.lower, value.upper);
    } else {
      between.upper = std::min(between.upper, value.lower);
    }
  }
  if (!between.finite() || !(between.lower < between.upper)) return std::nullopt;
  return between;
}

Interval RegionShape::Ball::Axis::offset(std::span<const Interval> box) const {
  return (from ? box[input] - box[*from] : box[input]) - Interval::point(centre);
}

// Rounding the centre moves the ball by some share of itself, and it grows by that share.
RegionShape::Ball RegionShape::Ball::enclosing(const NormBall& exact) {
  constexpr double least_length = 1e-100;
  Ball ball{.axes = {}, .power = exact.power};
  Interval growth = Interval::point(1);
  double length = 0;
  for (std::size_t k = 0; k < exact.axes.size(); ++k) {
    const NormBall::Axis& axis = exact.axes[k];
    if (k == 0 || axis.weight != exact.axes[k - 1].weight)
      length = std::max(round_up(exact.reach(axis)), least_length);
    const Interval centre = Interval::around(axis.centre);
    ball.axes.push_back({static_cast<Input>(axis.input), axis.from, centre.lower, length});
    if (centre.width() > 0)
      growth = growth + Interval::point(centre.width()) / Interval::point(length);
  }
  for (Axis& axis : ball.axes) axis.length = (Interval::point(axis.length) * growth).upper;
  return ball;
}

bool RegionShape::fills_box() const {
  return bands.empty() && balls.empty() && std::ranges::all_of(choices, [](const Choice& choice) {
           return choice.inputs.size() == 1;
         });
}

std::vector<std::uint8_t> RegionShape::mark_coupled(std::size_t inputs) const {
  std::vector<std::uint8_t> marks(inputs);
  for (const Band& band : bands) marks[band.from] = marks[band.to] = 1;
  for (const Choice& choice : choices) {
    for (const Input input : choice.inputs) marks[input] |= choice.inputs.size() > 1 ? 1 : 0;
  }
  for (const Ball& ball : balls) {
    for (const auto& axis : ball.axes)
      marks[axis.input] = marks[axis.from.value_or(axis.input)] = 1;
  }
  return marks;
}

bool RegionShape::narrow(std::span<Interval> box) const {
  for (const auto& [from, to, range] : bands) {
    if (!confine(box[to], box[from] + range) || !confine(box[from], box[to] - range)) return false;
  }
  for (const Ball& ball : balls) {
    if (!narrow_to_ball(ball, box)) return false;
  }
  for (const Input input : integers) {
    if (!confine(box[input], {std::ceil(box[input].lower), std::floor(box[input].upper)}))
      return false;
  }
  std::vector<std::uint32_t> rows;
  for (const Choice& choice : choices) {
    choice.list_rows(box, rows);
    if (rows.empty()) return false;
    choice.narrow(rows, box);
  }
  return true;
}

}  // namespace provenn
