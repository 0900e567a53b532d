#include "systems/reach/reach_set.hpp"

#include <utility>

namespace provenn::systems {

ReachSet::Status ReachSet::move(Stepper& stepper, double& work, Context& context) {
  // This limits the numbers in memory. Tiling may cut each abstract state into 64, so it is allowed
  // fewer.
  const std::size_t size = stepper.slots().size();
  if (next_.size() * (size + 2) * (size + 16) > (tiling_.level() == 0 ? 3e7 : 1e6))
    return Status::crowded;
  if (waiting_.empty()) {
    std::erase_if(next_,
                  [&](const AbstractState& state) { return claim_.has_arrived(state, step_); });
    if (next_.empty()) return Status::safe;
    if (step_ == claim_.steps) return claim_.target == nullptr ? Status::safe : Status::astray;
    waiting_ = tiling_.cover(std::exchange(next_, {}), work, context);
    ++step_;
  }
  if (waiting_.empty()) return Status::moving;
  const AbstractState state = std::move(waiting_.back());
  waiting_.pop_back();
  context.count("zonotope steps");
  for (Transition& way : stepper.step(state, step_ - 1)) {
    if (way.end != Transition::End::onward) return Status::unsafe;
    work += 1e4 + 300 * static_cast<double>(size * way.after.bounds.symbols);
    next_.push_back(std::move(way.after));
  }
  return Status::moving;
}

}  // namespace provenn::systems
