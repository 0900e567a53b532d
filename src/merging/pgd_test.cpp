#include "merging/pgd_test.hpp"

#include <algorithm>

namespace provenn {
namespace {

std::optional<Point> highest_violation(const DensePass& pass, std::span<const Point> points) {
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (pass.output(i) >= (best ? pass.output(*best) : 0)) best = i;
  }
  return best ? std::optional(points[*best]) : std::nullopt;
}

}  // namespace

PgdTest::PgdTest(Box box, std::optional<Ball> ball, Context& context)
    : box_(std::move(box)),
      ball_(std::move(ball)),
      context_(context),
      options_(context.options().merging),
      random_(context.options().seed) {}

void PgdTest::confine(Point& point) const {
  if (ball_) ball_->project(point);
  for (std::size_t j = 0; j < point.size(); ++j) point[j] = box_[j].clamp(point[j]);
}

PgdTest::Outcome PgdTest::run(const MergedNetwork& network) {
  std::normal_distribution<double> noise(0, 0.25);
  std::vector<Point> points(options_.pgd_restarts);
  for (Point& point : points) {
    for (const Interval range : box_)
      point.push_back(range.middle() + noise(random_) * range.width());
  }
  Outcome outcome;
  for (int step = 0; step < options_.pgd_steps; ++step) {
    context_.check();
    work_ += 2 * network.pass_work() * static_cast<double>(points.size());
    for (Point& point : points) confine(point);
    DensePass pass(network.layers(), points);
    outcome.samples.insert(outcome.samples.end(), points.begin(), points.end());
    outcome.violation = highest_violation(pass, points);
    if (outcome.violation) break;

    pass.differentiate();
    for (std::size_t i = 0; i < points.size(); ++i) {
      for (std::size_t j = 0; j < box_.size(); ++j) {
        const double slope = pass.gradient(0, j, i);
        const double stride = options_.pgd_step_size * box_[j].width();
        if (slope > 0) points[i][j] += stride;
        if (slope < 0) points[i][j] -= stride;
      }
    }
  }
  return outcome;
}

std::optional<Point> PgdTest::violation_among(const MergedNetwork& network,
                                              std::span<const Point> points) {
  constexpr std::size_t lanes = 48;
  for (std::size_t first = 0; first < points.size(); first += lanes) {
    context_.check();
    const auto some = points.subspan(first, std::min(lanes, points.size() - first));
    work_ += network.pass_work() * static_cast<double>(some.size());
    if (auto found = highest_violation(DensePass(network.layers(), some), some)) return found;
  }
  return std::nullopt;
}

std::vector<Point> PgdTest::uniform_samples() {
  std::uniform_real_distribution<double> share;
  std::vector<Point> points(options_.pgd_restarts * options_.pgd_steps);
  for (Point& point : points) {
    context_.check();
    for (const Interval range : box_) point.push_back(range.lower + share(random_) * range.width());
    confine(point);
  }
  return points;
}

}  // namespace provenn
