#include "systems/method.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/system/influence.hpp"
#include "systems/step/run_enclosure.hpp"

namespace provenn::systems {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Replay replay_run(const Task& task, const Run& run) {
  task.context.count("replayed runs");
  return needs_integrator(task.system, task.property)
             ? enclose_run(task, run)
             : replay(task.system, task.property, run, task.context);
}

std::optional<Finding> confirm(const Task& task, const Run& run) {
  return finding_of(replay_run(task, run), run);
}

std::optional<Finding> finding_of(Replay replayed, const Run& run) {
  if (replayed.ending != Replay::Ending::broken && replayed.ending != Replay::Ending::fault) {
    return std::nullopt;
  }
  return Finding{.kind = Finding::Kind::failed, .replay = std::move(replayed), .run = run};
}

double proved_share(const ProvedStarts& starts) {
  double all = 0;
  double proved = 0;
  for (const StartRegion& region : starts.regions) {
    double volume = 1;
    for (std::size_t i = 0; i < region.lower.size(); ++i) {
      volume *= (region.upper[i] - region.lower[i]) /
                (starts.regions[0].upper[i] - starts.regions[0].lower[i]);
    }
    all += volume;
    proved += region.holds ? volume : 0;
  }
  return proved > 0 && std::isfinite(all) ? proved / all : 0;
}

std::size_t least_safe_steps(const ProvedStarts& starts) {
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const StartRegion& region : starts.regions) {
    if (!region.holds) least = std::min(least, region.safe_steps);
  }
  return least;
}

}  // namespace provenn::systems
