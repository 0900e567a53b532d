#include "systems/method.hpp"

namespace provenn::systems {

std::optional<Finding> confirm(const Task& task, const Run& run) {
  task.context.count("replayed runs");
  Replay replayed = replay(task.system, task.property, run, task.context);
  if (replayed.ending != Replay::Ending::broken && replayed.ending != Replay::Ending::fault) {
    return std::nullopt;
  }
  return Finding{.kind = Finding::Kind::failed, .replay = std::move(replayed)};
}

}  // namespace provenn::systems
