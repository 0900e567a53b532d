#include "bounds/shape_in_box.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <functional>

#include "bounds/clip.hpp"
#include "bounds/skeleton.hpp"

namespace provenn {
namespace {

using BallAxis = RegionShape::Ball::Axis;

// Rounding to float32 moves a number by less than this share of itself.
constexpr double float32_share = 0x1p-23;
// A point that breaks a constraint by less than this share of its size is worth no cut.
constexpr double negligible_break = 1e-7;

double least_end(double slope, Interval range) { return slope > 0 ? range.lower : range.upper; }

bool takes_part(const RegionShape::Choice& choice, std::span<const std::uint32_t> rows) {
  return choice.inputs.size() > 1 && rows.size() > 1;
}

double coordinate(const BallAxis& axis, std::span<const double> point) {
  return (point[axis.input] - (axis.from ? point[*axis.from] : 0) - axis.centre) / axis.length;
}

template <typename Coordinate>
double norm_over(const RegionShape::Ball& ball, const Coordinate& coordinate_of) {
  double sum = 0;
  for (const BallAxis& axis : ball.axes) {
    const double share = std::abs(coordinate_of(axis));
    sum += ball.power == 1 ? share : share * share;
  }
  return ball.power == 1 ? sum : std::sqrt(sum);
}

// Where each row has at most one entry, and each in another place, the rows are the corners of a
// simplex: the shares of the way from the usual values to the entries sum to at most 1.
void cut_choice(const RegionShape::Choice& choice, std::span<const std::uint32_t> rows,
                std::span<const double> point, std::vector<ShapeInBox::Cut>& cuts) {
  ShapeInBox::Cut cut{{}, Interval::point(1)};
  double shift = 0;
  double sum = 0;
  for (const std::uint32_t row : rows) {
    if (choice.rows[row].size() > 1) return;
    if (choice.rows[row].empty()) cut.range.lower = 0;
    for (const auto& [place, value] : choice.rows[row]) {
      const double slope = 1 / (value.lower - choice.usual[place].lower);
      cut.slopes.emplace_back(choice.inputs[place], slope);
      shift += slope * choice.usual[place].lower;
      sum += slope * (point[choice.inputs[place]] - choice.usual[place].lower);
    }
  }
  if (!(std::abs(sum - cut.range.clamp(sum)) > negligible_break)) return;
  std::ranges::sort(cut.slopes);
  const auto input_of = &std::pair<RegionShape::Input, double>::first;
  if (std::ranges::adjacent_find(cut.slopes, {}, input_of) != cut.slopes.end()) return;
  cut.range = {cut.range.lower + shift, cut.range.upper + shift};
  cuts.push_back(std::move(cut));
}

// The plane that faces the point is found from the point's projection onto the ball. For the L1
// norm that shrinks every coordinate by one amount (Michelot 1986), so the normal is clamped there.
void cut_ball(const RegionShape::Ball& ball, std::span<const double> point, double slack,
              std::vector<ShapeInBox::Cut>& cuts) {
  const auto own = [&](const BallAxis& axis) { return coordinate(axis, point); };
  double scale = norm_over(ball, own);
  if (!(scale > 1 + slack + negligible_break)) return;
  if (ball.power == 1) {
    scale = 0;
    for (double before = -1; scale > before;) {
      before = scale;
      double sum = 0;
      double count = 0;
      for (const BallAxis& axis : ball.axes) {
        if (!(std::abs(own(axis)) > before)) continue;
        sum += std::abs(own(axis));
        ++count;
      }
      scale = (sum - 1) / count;
    }
  }
  auto& cut = cuts.emplace_back(ShapeInBox::Cut{{}, {-infinity, 1}});
  for (const BallAxis& axis : ball.axes) {
    const double slope = std::clamp(own(axis) / scale, -1.0, 1.0) / axis.length;
    cut.slopes.emplace_back(axis.input, slope);
    if (axis.from) cut.slopes.emplace_back(*axis.from, -slope);
    cut.range.upper += slope * axis.centre;
  }
}

}  // namespace

void ShapeInBox::reset(const RegionShape& shape, std::span<const Interval> box) {
  shape_ = &shape;
  box_.assign(box.begin(), box.end());
  left_.resize(box.size());
  point_.resize(box.size());
  magnitudes_.resize(box.size());
  for (std::size_t j = 0; j < box.size(); ++j)
    magnitudes_[j] = box[j].magnitude() + underflow_allowance;
  band_ranges_.clear();
  for (const auto& [from, to, range] : shape.bands)
    band_ranges_.push_back(intersect(range, box[to] - box[from]));
  rows_.resize(shape.choices.size());
  for (std::size_t k = 0; k < rows_.size(); ++k) {
    const RegionShape::Choice& choice = shape.choices[k];
    choice.list_rows(box, rows_[k]);
    for (std::size_t place = 0; place < choice.inputs.size(); ++place)
      magnitudes_[choice.inputs[place]] += choice.usual[place].magnitude();
  }
  spokes_.resize(shape.balls.size());
  for (std::size_t k = 0; k < spokes_.size(); ++k) {
    spokes_[k].clear();
    for (const BallAxis& axis : shape.balls[k].axes) {
      const Interval offset = axis.offset(box);
      spokes_[k].push_back({{offset.lower / axis.length, offset.upper / axis.length}});
    }
  }
  rounding_ = rounding_share((4 + shape.balls.size()) * (box.size() + 4));
}

// Every number that is summed, and every slope that is rounded times its input, is within `size_`.
double ShapeInBox::minimise() {
  taken_ = size_ = 0;
  costs_.clear();
  tethers_.clear();
  for (std::size_t j = 0; j < box_.size(); ++j) size_ += std::abs(left_[j]) * magnitudes_[j];
  for (std::size_t k = 0; k < band_ranges_.size(); ++k)
    take_band(shape_->bands[k], band_ranges_[k]);
  for (std::size_t k = 0; k < rows_.size(); ++k) take_choice(shape_->choices[k], rows_[k]);
  for (std::size_t k = 0; k < spokes_.size(); ++k) take_ball(shape_->balls[k], spokes_[k]);
  double sum = taken_;
  for (std::size_t j = 0; j < box_.size(); ++j) sum += left_[j] * least_end(left_[j], box_[j]);
  least_ = sum - (rounding_ * size_ + underflow_allowance);
  if (!std::isfinite(least_)) least_ = -infinity;
  return least_;
}

// If the best corner is outside the band, the minimum is on the band's nearer edge, where one of
// the two inputs reaches an end. The band takes all the slope of the other.
void ShapeInBox::take_band(const RegionShape::Band& band, Interval range) {
  const RegionShape::Input from = band.from;
  const RegionShape::Input to = band.to;
  const double corner = least_end(left_[to], box_[to]) - least_end(left_[from], box_[from]);
  if (range.empty() || range.contains(corner)) return;
  const double edge = range.clamp(corner);
  const double along = left_[from] + left_[to];
  const bool from_ends = box_[to].contains(least_end(along, box_[from]) + edge);
  const double slope = from_ends ? left_[to] : -left_[from];
  tethers_.push_back(from_ends ? Tether{to, from, edge} : Tether{from, to, -edge});
  taken_ += slope * least_end(slope, range);
  size_ += 2 * std::abs(slope) * (magnitudes_[from] + magnitudes_[to]);
  left_[to] -= slope;
  left_[from] += slope;
}

void ShapeInBox::take_choice(const RegionShape::Choice& choice,
                             std::span<const std::uint32_t> rows) {
  if (!takes_part(choice, rows)) return;
  double best = infinity;
  for (const std::uint32_t row : rows) {
    double cost = 0;
    for (const auto& [place, value] : choice.rows[row])
      cost += left_[choice.inputs[place]] * (value.lower - choice.usual[place].lower);
    costs_.push_back(cost);
    best = std::min(best, cost);
  }
  for (double& cost : std::span(costs_).last(rows.size())) cost -= best;
  taken_ += best;
  for (std::size_t place = 0; place < choice.inputs.size(); ++place) {
    const RegionShape::Input input = choice.inputs[place];
    taken_ += left_[input] * choice.usual[place].lower;
    size_ += 2 * std::abs(left_[input]) * magnitudes_[input];
    left_[input] = 0;
  }
}

// In a ball, y · x is at least y · centre less the dual norm of y times the lengths (Hölder).
void ShapeInBox::take_ball(const RegionShape::Ball& ball, std::span<Spoke> spokes) {
  for (std::size_t k = 0; k < spokes.size(); ++k)
    spokes[k].slope = left_[ball.axes[k].input] * ball.axes[k].length;
  ball.power == 1 ? minimise_in_diamond(spokes) : minimise_in_sphere(spokes);

  double largest = 0;
  double squares = 0;
  for (std::size_t k = 0; k < spokes.size(); ++k) {
    const BallAxis& axis = ball.axes[k];
    const double slope = spokes[k].taken / axis.length;
    const double reach = std::abs(slope) * axis.length;
    largest = std::max(largest, reach);
    squares += reach * reach;
    taken_ += slope * axis.centre;
    size_ += std::abs(slope) * (std::abs(axis.centre) + magnitudes_[axis.input]);
    left_[axis.input] -= slope;
    if (!axis.from) continue;
    size_ += std::abs(slope) * magnitudes_[*axis.from];
    left_[*axis.from] += slope;
  }
  // A square that underflows is below 1e-307, so all of them add less than this to the norm.
  constexpr double lost_squares = 1e-140;
  const double norm = ball.power == 1 ? largest : std::sqrt(squares) + lost_squares;
  taken_ -= norm;
  size_ += norm;
}

// This is a fractional knapsack: the steepest axes go to their ends until the radius is spent. The
// slope of the last one is the price of the radius.
void ShapeInBox::minimise_in_diamond(std::span<Spoke> spokes) {
  double room = 1;
  double price = 0;
  heap_.clear();
  for (std::uint32_t k = 0; k < spokes.size(); ++k) {
    Spoke& spoke = spokes[k];
    spoke.at = spoke.range.clamp(0);
    room -= std::abs(spoke.at);
    if (std::abs(spoke.slope) > 0 && least_end(spoke.slope, spoke.range) != spoke.at)
      heap_.emplace_back(std::abs(spoke.slope), k);
  }
  std::ranges::make_heap(heap_);
  for (auto end = heap_.end(); end != heap_.begin() && price == 0; --end) {
    std::pop_heap(heap_.begin(), end);
    Spoke& spoke = spokes[(end - 1)->second];
    const double way = std::abs(least_end(spoke.slope, spoke.range) - spoke.at);
    spoke.at -= std::copysign(std::clamp(room, 0.0, way), spoke.slope);
    if (way >= room) price = std::abs(spoke.slope);
    room -= way;
  }
  for (Spoke& spoke : spokes) {
    spoke.taken =
        spoke.at == 0 ? std::clamp(spoke.slope, -price, price) : std::copysign(price, -spoke.at);
  }
}

// The minimiser is -t · slope, clamped to the box, for the t at which its norm is 1. The square of
// that norm is piecewise linear in t², so Newton's method soon ends, and a bracket keeps it safe.
void ShapeInBox::minimise_in_sphere(std::span<Spoke> spokes) {
  constexpr int most_steps = 24;
  constexpr double tolerance = 1e-9;
  double steepness = 0;
  double corner = 0;
  for (Spoke& spoke : spokes) {
    spoke.at = spoke.slope == 0 ? spoke.range.clamp(0) : least_end(spoke.slope, spoke.range);
    spoke.taken = 0;
    steepness += spoke.slope * spoke.slope;
    corner += spoke.at * spoke.at;
  }
  if (corner <= 1 || !(steepness > 0)) return;

  Interval bracket{0, infinity};
  double t = 1 / std::sqrt(steepness);
  for (int step = 1;; ++step) {
    double clamped = 0;
    double free = 0;
    for (Spoke& spoke : spokes) {
      const double wanted = -t * spoke.slope;
      spoke.at = spoke.range.clamp(wanted);
      clamped += spoke.at == wanted ? 0 : spoke.at * spoke.at;
      free += spoke.at == wanted ? spoke.slope * spoke.slope : 0;
    }
    const double excess = clamped + t * t * free - 1;
    if (std::abs(excess) < tolerance || step == most_steps) break;
    (excess < 0 ? bracket.lower : bracket.upper) = t;
    const double newton = std::sqrt((1 - clamped) / free);
    if (bracket.lower < newton && newton < bracket.upper) {
      t = newton;
    } else {
      t = bracket.finite() ? bracket.middle() : 4 * t;
    }
  }
  for (Spoke& spoke : spokes) spoke.taken = -spoke.at / t;
}

std::span<const double> ShapeInBox::minimiser() {
  for (std::size_t j = 0; j < box_.size(); ++j) point_[j] = least_end(left_[j], box_[j]);
  auto costs = std::span(costs_);
  for (std::size_t k = 0; k < rows_.size(); ++k) {
    if (!takes_part(shape_->choices[k], rows_[k])) continue;
    const auto best = std::ranges::min_element(costs.first(rows_[k].size())) - costs.begin();
    shape_->choices[k].place(rows_[k][best], point_);
    costs = costs.subspan(rows_[k].size());
  }
  for (const bool of_differences : {false, true}) {
    for (std::size_t b = 0; b < spokes_.size(); ++b) {
      for (std::size_t k = 0; k < spokes_[b].size(); ++k) {
        const BallAxis& axis = shape_->balls[b].axes[k];
        if (axis.from.has_value() != of_differences) continue;
        const double base = axis.centre + (axis.from ? point_[*axis.from] : 0);
        point_[axis.input] = box_[axis.input].clamp(base + axis.length * spokes_[b][k].at);
      }
    }
  }
  for (const auto& [input, from, distance] : tethers_)
    point_[input] = box_[input].clamp(point_[from] + distance);
  return point_;
}

// A row is ruled out if it costs more than the bound leaves room for, as in reduced-cost fixing.
bool ShapeInBox::clip(double offset, std::span<Interval> box) {
  assert(std::ranges::equal(box, box_));
  if (least_ == -infinity || !std::isfinite(offset)) return true;
  const Interval error = Interval::ball(0, rounding_ * size_ + underflow_allowance);
  if (offset > -least_) return false;
  const double room = (error - Interval::point(offset) - Interval::point(least_)).upper;
  const Interval base = Interval::point(offset) + Interval::point(taken_) + error;
  if (!provenn::clip(box, left_, base.lower)) return false;
  auto cost = costs_.begin();
  for (std::size_t k = 0; k < rows_.size(); ++k) {
    if (!takes_part(shape_->choices[k], rows_[k])) continue;
    kept_.clear();
    for (const std::uint32_t row : rows_[k]) {
      if (!(*cost++ > room)) kept_.push_back(row);
    }
    if (kept_.size() < rows_[k].size()) shape_->choices[k].narrow(kept_, box);
  }
  return std::ranges::none_of(box, &Interval::empty);
}

// A point moves straight towards the point of the box that is nearest to a ball's centre.
void ShapeInBox::pull_into_balls(std::span<double> point,
                                 std::span<const RegionShape::Input> fixed) const {
  for (const RegionShape::Ball& ball : shape_->balls) {
    const auto own = [&](const BallAxis& axis) { return coordinate(axis, point); };
    const auto base = [&](const BallAxis& axis) {
      return axis.centre + (axis.from ? point[*axis.from] : 0);
    };
    const auto inner = [&](const BallAxis& axis) {
      return std::ranges::binary_search(fixed, axis.input) ? point[axis.input]
                                                           : box_[axis.input].clamp(base(axis));
    };
    const double margin = norm_over(ball, [&](const BallAxis& axis) {
      return float32_share * (2 * std::abs(base(axis)) / axis.length + std::abs(own(axis)));
    });
    const double reach = 1 - std::min(margin, 1e-3);
    const double norm = norm_over(ball, own);
    if (!(norm > reach)) continue;
    const double least = norm_over(
        ball, [&](const BallAxis& axis) { return (inner(axis) - base(axis)) / axis.length; });
    const double share = least < reach ? (reach - least) / (norm - least) : 0;
    for (const BallAxis& axis : ball.axes)
      point[axis.input] = inner(axis) + share * (point[axis.input] - inner(axis));
  }
}

void ShapeInBox::pull_in(std::span<double> point) const {
  pull_into_balls(point, {});
  for (const auto& [from, to, range] : shape_->bands) {
    const double distance = point[to] - point[from];
    if (range.contains(distance)) continue;
    point[to] = box_[to].clamp(point[from] + range.clamp(distance));
    point[from] = box_[from].clamp(point[to] - range.clamp(distance));
  }
}

void ShapeInBox::round(std::span<double> point) const {
  for (const RegionShape::Input input : shape_->integers) point[input] = std::round(point[input]);
  for (std::size_t k = 0; k < rows_.size(); ++k) {
    const RegionShape::Choice& choice = shape_->choices[k];
    if (!rows_[k].empty()) choice.place(choice.nearest(rows_[k], point), point);
  }
  if (!shape_->integers.empty()) pull_into_balls(point, shape_->integers);
}

std::vector<ShapeInBox::Cut> ShapeInBox::cuts_at(std::span<const double> point,
                                                 double slack) const {
  std::vector<Cut> cuts;
  for (const auto& [from, to, range] : shape_->bands) {
    const double distance = point[to] - point[from];
    const double little = negligible_break * (box_[from].width() + box_[to].width());
    if (std::abs(distance - range.clamp(distance)) > little)
      cuts.push_back({{{from, -1}, {to, 1}}, range});
  }
  for (std::size_t k = 0; k < rows_.size(); ++k) {
    if (takes_part(shape_->choices[k], rows_[k]))
      cut_choice(shape_->choices[k], rows_[k], point, cuts);
  }
  for (const RegionShape::Ball& ball : shape_->balls) cut_ball(ball, point, slack, cuts);
  return cuts;
}

}  // namespace provenn
