#include "attack/pgd.hpp"

#include <algorithm>
#include <cmath>

namespace provenn {

void Pgd::choose_starts(std::span<const Interval> box, std::span<const double> from,
                        std::size_t steps) {
  const auto uniform = [&] { return static_cast<double>(random_() >> 11) * 0x1p-53; };
  const std::size_t lanes = probe_.lanes();
  targets_.resize(lanes);
  strides_.resize(lanes);
  decays_.resize(lanes);
  momenta_.assign(box.size() * lanes, 0);
  const std::uint64_t first_target = random_() >> 1;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    targets_[lane] = lane % 4 == 0 || !from.empty() ? 0 : first_target + lane - lane / 4;
    strides_[lane] =
        from.empty() ? 0.4 * std::exp2(-3 * uniform()) : std::exp2(-2 - 10 * uniform());
    decays_[lane] = std::exp2(-(3 + 5 * uniform()) / static_cast<double>(steps));
    // Extremes often lie on the faces of the box, so some lanes start there.
    const double spread = lane % 2 == 0 ? 1 : 2;
    for (Variable j = 0; j < box.size(); ++j) {
      const double drawn = box[j].middle() + spread * (uniform() - 0.5) * box[j].width();
      probe_.input(j, lane) = box[j].clamp(from.empty() ? drawn : from[j]);
    }
  }
}

void Pgd::keep_best(std::size_t inputs) {
  for (std::size_t lane = 0; lane < probe_.lanes(); ++lane) {
    if (!(probe_.distance(lane) < best_.distance)) continue;
    best_.distance = probe_.distance(lane);
    for (Variable j = 0; j < inputs; ++j) best_.point[j] = probe_.input(j, lane);
  }
}

void Pgd::step(std::span<const Interval> box) {
  const std::size_t lanes = probe_.lanes();
  probe_.differentiate(targets_);
  for (Variable j = 0; j < box.size(); ++j) {
    const Interval range = box[j];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      double& momentum = momenta_[j * lanes + lane];
      momentum = 0.5 * momentum + probe_.gradient(j, lane);
      const double sign = static_cast<double>(momentum > 0) - static_cast<double>(momentum < 0);
      double& input = probe_.input(j, lane);
      input = range.clamp(input - sign * strides_[lane] * range.width());
    }
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) strides_[lane] *= decays_[lane];
}

void Pgd::step_within(const Ball& ball, std::span<const Interval> box) {
  probe_.differentiate(targets_);
  for (std::size_t lane = 0; lane < probe_.lanes(); ++lane) {
    const auto slope = [&](Variable j) {
      const double gradient = probe_.gradient(j, lane);
      const bool blocked = probe_.input(j, lane) == (gradient > 0 ? box[j].lower : box[j].upper);
      return blocked ? 0 : gradient;
    };
    double squares = 0;
    for (Variable j = 0; j < box.size(); ++j) squares += slope(j) * slope(j);
    const double scale = 4 * strides_[lane] * ball.radius / std::sqrt(squares);
    for (Variable j = 0; j < box.size() && std::isfinite(scale); ++j) {
      probe_.input(j, lane) -= scale * slope(j);
    }
    strides_[lane] *= decays_[lane];
  }
}

void Pgd::confine(const Ball& ball, std::span<const Interval> box) {
  point_.resize(box.size());
  for (std::size_t lane = 0; lane < probe_.lanes(); ++lane) {
    for (Variable j = 0; j < box.size(); ++j) point_[j] = box[j].clamp(probe_.input(j, lane));
    ball.project(point_);
    for (Variable j = 0; j < box.size(); ++j) probe_.input(j, lane) = box[j].clamp(point_[j]);
  }
}

const Candidate& Pgd::attack(const Skeleton& skeleton, const Goal::Open& open, Effort effort,
                             Context& context, std::span<const double> from) {
  constexpr std::size_t widening_steps = 10;
  constexpr double wide_margin = 0.01;
  const auto box = skeleton.box();
  const Ball* ball = skeleton.ball();
  goal_.list_atoms(open, atoms_);
  probe_.start(skeleton, open, atoms_, effort.starts);
  choose_starts(box, from, effort.steps);
  best_.distance = infinity;
  best_.point.resize(box.size());

  for (std::size_t done = 0, last = effort.steps;; ++done) {
    context.check();
    if (ball != nullptr) confine(*ball, box);
    probe_.run();
    keep_best(box.size());
    if (best_.distance <= 0) last = std::min(last, done + widening_steps);
    if (done == last || best_.distance < -wide_margin) return best_;
    if (ball != nullptr) {
      step_within(*ball, box);
    } else {
      step(box);
    }
  }
}

}  // namespace provenn
