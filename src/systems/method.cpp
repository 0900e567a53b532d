#include "systems/method.hpp"

#include <fmt/core.h>

namespace provenn::systems {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<Finding> confirm(const Task& task, const Run& run) {
  task.context.count("replayed runs");
  return finding_of(replay(task.system, task.property, run, task.context));
}

std::optional<Finding> finding_of(Replay replayed) {
  if (replayed.ending != Replay::Ending::broken && replayed.ending != Replay::Ending::fault) {
    return std::nullopt;
  }
  return Finding{.kind = Finding::Kind::failed, .replay = std::move(replayed)};
}

}  // namespace provenn::systems
