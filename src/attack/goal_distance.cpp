#include "attack/goal_distance.hpp"

#include <algorithm>
#include <cassert>

#include "exact/interval.hpp"

namespace provenn {

std::span<const double> GoalDistance::measure(const Goal::Open& open, std::span<const double> sums,
                                              std::size_t lanes) {
  assert(open.size() == goal_.parts().size() && sums.size() >= goal_.atoms().size() * lanes);
  open_ = &open;
  lanes_ = lanes;
  distances_.resize(goal_.parts().size() * lanes);
  measure_part(0, sums);
  return {distances_.data(), lanes};
}

// An atom on the inputs needs no margin, so once it holds it drops out of its conjunction.
void GoalDistance::measure_part(std::size_t part, std::span<const double> sums) {
  const Goal::Part& what = goal_.parts()[part];
  double* distance = &distances_[part * lanes_];
  if (what.kind == Formula::Kind::atom) {
    std::copy_n(&sums[what.atom * lanes_], lanes_, distance);
    if (goal_.on_inputs(what.atom)) {
      std::replace_if(distance, distance + lanes_, [](double sum) { return sum <= 0; }, -infinity);
    }
    return;
  }
  const bool all = what.kind == Formula::Kind::all;
  std::fill_n(distance, lanes_, all ? -infinity : infinity);
  goal_.for_open_children(part, *open_, [&](std::size_t child) {
    measure_part(child, sums);
    const double* other = &distances_[child * lanes_];
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      distance[lane] =
          all ? std::max(distance[lane], other[lane]) : std::min(distance[lane], other[lane]);
    }
  });
}

std::span<const double> GoalDistance::blame(std::span<const std::uint64_t> targets) {
  assert(open_ != nullptr && targets.size() == lanes_);
  weights_.assign(goal_.atoms().size() * lanes_, 0);
  for (std::size_t lane = 0; lane < lanes_; ++lane) blame_part(0, lane, 1, targets[lane]);
  return weights_;
}

// A conjunction pulls on all its false members at once, by their distances, which zigzags less than
// pulling on the worst alone. A target is read as a number in mixed radix, with one digit for each
// disjunction on the way down.
void GoalDistance::blame_part(std::size_t part, std::size_t lane, double weight,
                              std::uint64_t target) {
  const Goal::Part& what = goal_.parts()[part];
  const auto distance_of = [&](std::size_t index) { return distances_[index * lanes_ + lane]; };
  const double distance = distance_of(part);
  if (what.kind == Formula::Kind::atom) {
    weights_[what.atom * lanes_ + lane] += weight;
    return;
  }
  if (what.kind == Formula::Kind::all && distance > 0) {
    goal_.for_open_children(part, *open_, [&](std::size_t child) {
      if (distance_of(child) > 0) {
        blame_part(child, lane, weight * distance_of(child) / distance, target);
      }
    });
    return;
  }
  std::size_t chosen = 0;
  std::size_t cases = 0;
  goal_.for_open_children(part, *open_, [&](std::size_t child) {
    ++cases;
    if (distance_of(child) == distance) chosen = child;
  });
  if (target != 0 && distance > 0 && cases > 1) {
    std::size_t before = target % cases;
    target = target / cases + 1;
    goal_.for_open_children(part, *open_, [&](std::size_t child) {
      if (before-- == 0) chosen = child;
    });
  }
  if (chosen != 0) blame_part(chosen, lane, weight, target);
}

}  // namespace provenn
