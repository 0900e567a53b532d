#include "base/available_memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace provenn {
namespace {

namespace fs = std::filesystem;

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// Where one version of Linux's control groups keeps its figures.
struct Controller {
  std::string_view mount;
  std::string_view limit;
  /// The key in `memory.stat` of the memory in use, less the cache, which the kernel gives up.
  std::string_view used;
};

constexpr Controller version_1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"};
constexpr Controller version_2{"sys/fs/cgroup", "memory.max", "anon"};

std::optional<double> figure_after(std::string_view key, const fs::path& file) {
  std::ifstream words(file);
  for (std::string word; words >> word;) {
    if (double figure = 0; word == key && words >> figure) return figure;
  }
  return std::nullopt;
}

/// Every group above this one limits it too. In a container, only the topmost may be there.
double room_in_group(const fs::path& root, const Controller& controller, fs::path group) {
  double room = unlimited;
  for (;; group = group.parent_path()) {
    const fs::path folder = root / controller.mount / group.relative_path();
    if (double limit = 0; std::ifstream(folder / controller.limit) >> limit) {
      const double used = figure_after(controller.used, folder / "memory.stat").value_or(0);
      room = std::min(room, limit - used);
    }
    if (!group.has_relative_path()) return room;
  }
}

}  // namespace

double available_memory(const fs::path& root) {
  double room = 1024 * figure_after("MemAvailable:", root / "proc/meminfo").value_or(unlimited);
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH, and that of version 2 names no controller.
  for (std::string number, names, group; std::getline(groups, number, ':') &&
                                         std::getline(groups, names, ':') &&
                                         std::getline(groups, group);) {
    if (!names.empty() && names.find("memory") == std::string::npos) continue;
    room = std::min(room, room_in_group(root, names.empty() ? version_2 : version_1, group));
  }
  return std::max(room, 0.0);
}

}  // namespace provenn
