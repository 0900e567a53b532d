#include "merging/pgd_test.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include "attack/forward_pass.hpp"
#include "attack/pgd.hpp"

namespace provenn {
namespace {

// The distance from a violation is minus the network's output.
class OutputObjective final : public Objective {
 public:
  /// Adds the points that it is given to `samples`, unless that is null, and its work to `work`.
  OutputObjective(const MergedNetwork& network, std::vector<Point>* samples, double& work)
      : skeleton_(skeleton_for_evaluation(network.layers())),
        pass_work_(network.pass_work()),
        samples_(samples),
        work_(work) {}

  std::span<const double> evaluate(std::span<double> points, std::size_t lanes) override {
    work_ += (samples_ != nullptr ? 2 : 1) * pass_work_ * static_cast<double>(lanes);
    for (std::size_t lane = 0; lane < lanes && samples_ != nullptr; ++lane) {
      Point& sample = samples_->emplace_back();
      for (std::size_t at = lane; at < points.size(); at += lanes) sample.push_back(points[at]);
    }
    pass_.start(skeleton_, skeleton_.all_weights(), lanes);
    std::ranges::copy(points, pass_.inputs().begin());
    pass_.run();
    distances_.resize(lanes);
    std::ranges::transform(pass_.sum_atoms(output), distances_.begin(), std::negate());
    return distances_;
  }

  std::span<const double> differentiate(std::span<const std::uint64_t> targets) override {
    weights_.assign(targets.size(), -1);
    return pass_.differentiate(output, weights_).first(pass_.inputs().size());
  }

 private:
  static constexpr std::array<std::uint32_t, 1> output{0};

  Skeleton skeleton_;
  double pass_work_;
  std::vector<Point>* samples_;
  double& work_;
  ForwardPass<double> pass_;
  std::vector<double> distances_;
  std::vector<double> weights_;
};

}  // namespace

PgdTest::PgdTest(Box box, std::span<const NormBall> balls, Context& context)
    : box_(std::move(box)),
      context_(context),
      options_(context.options().merging),
      random_(context.options().seed) {
  assert(options_.pgd_restarts > 0 && options_.pgd_steps > 0);
  for (const NormBall& ball : balls) shape_.balls.push_back(RegionShape::Ball::enclosing(ball));
}

PgdTest::Outcome PgdTest::run(const MergedNetwork& network) {
  std::normal_distribution<double> noise(0, 0.25);
  Descent descent;
  descent.start(box_, shape_.balls.empty() ? nullptr : &shape_, options_.pgd_restarts);
  for (std::size_t lane = 0; lane < descent.lanes(); ++lane) {
    descent.set_stride(lane, options_.pgd_step_size);
    for (std::size_t j = 0; j < box_.size(); ++j) {
      descent.set_coordinate(j, lane, box_[j].middle() + noise(random_) * box_[j].width());
    }
  }
  Outcome outcome;
  OutputObjective objective(network, &outcome.samples, work_);
  const auto moves = static_cast<std::size_t>(options_.pgd_steps - 1);
  const Candidate& best = descent.run(objective, {.steps = moves, .only_signs = true}, context_);
  if (best.distance <= 0) outcome.violation = best.point;
  return outcome;
}

std::optional<Point> PgdTest::violation_among(const MergedNetwork& network,
                                              std::span<const Point> points) {
  constexpr std::size_t most_lanes = 48;
  OutputObjective objective(network, nullptr, work_);
  std::vector<double> batch;
  for (std::size_t first = 0; first < points.size(); first += most_lanes) {
    context_.check();
    const auto some = points.subspan(first, std::min(most_lanes, points.size() - first));
    batch.clear();
    for (std::size_t j = 0; j < box_.size(); ++j) {
      for (const Point& point : some) batch.push_back(point[j]);
    }
    const auto distances = objective.evaluate(batch, some.size());
    const auto least = std::ranges::min_element(distances);
    if (*least <= 0) return some[least - distances.begin()];
  }
  return std::nullopt;
}

std::vector<Point> PgdTest::uniform_samples() {
  std::uniform_real_distribution<double> share;
  std::vector<Point> points(options_.pgd_restarts * options_.pgd_steps);
  ShapeInBox in_box;
  in_box.reset(shape_, box_);
  for (Point& point : points) {
    context_.check();
    for (const Interval range : box_) point.push_back(range.lower + share(random_) * range.width());
    in_box.pull_in(point);
    std::ranges::transform(box_, point, point.begin(), &Interval::clamp);
  }
  return points;
}

}  // namespace provenn
