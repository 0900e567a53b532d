#include "systems/reach/front.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "systems/reach/tiling.hpp"

namespace provenn::systems {

void Front::arrange(double& work, Context& context) {
  std::vector<double> pitches(next_[0].fixed.size());
  scales_.resize(pitches.size(), 1e-9);
  for (std::size_t i = 0; i < pitches.size() && precision_.level > 0; ++i) {
    Interval span = next_[0].bounds.rows[i].range;
    for (const Cell& cell : next_) span = hull(span, cell.bounds.rows[i].range);
    scales_[i] = std::max(scales_[i], std::min(span.width(), 1e50));
    pitches[i] = scales_[i] * std::pow(0.7, precision_.level + 2);
  }
  for (std::vector<Cell>& group :
       by_pattern(std::exchange(next_, {}), precision_.patterns, has_freed_)) {
    if (precision_.level == 0) {
      waiting_.push_back(join_all(group));
    } else {
      std::ranges::move(tile(std::move(group), pitches, work, context),
                        std::back_inserter(waiting_));
    }
  }
}

Front::Status Front::move(Stepper& stepper, double& work, Context& context) {
  // Tiling may cut each cell into 64.
  const std::size_t size = stepper.slots().size();
  if (next_.size() * (size + 2) * (size + 16) > (precision_.level == 0 ? 3e7 : 1e6))
    return Status::crowded;
  if (waiting_.empty()) {
    std::erase_if(next_, [&](const Cell& cell) { return claim_.has_arrived(cell, step_); });
    if (next_.empty()) return Status::safe;
    if (step_ == claim_.steps) return claim_.target == nullptr ? Status::safe : Status::astray;
    arrange(work, context);
    ++step_;
  }
  if (waiting_.empty()) return Status::moving;
  const Cell cell = std::move(waiting_.back());
  waiting_.pop_back();
  context.count("zonotope steps");
  for (Transition& way : stepper.step(cell, step_ - 1)) {
    if (way.end != Transition::End::onward) return Status::unsafe;
    work += 1e4 + 300 * static_cast<double>(size * way.after.bounds.symbols);
    next_.push_back(std::move(way.after));
  }
  return Status::moving;
}

}  // namespace provenn::systems
