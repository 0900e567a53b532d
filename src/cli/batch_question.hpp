#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.hpp"
#include "formats/instance_table.hpp"

namespace provenn {

struct BatchRequest {
  std::string table{};
  std::string expected{};
  std::string results{};
  bool restart = false;
  bool timeout_given = false;
  bool goal_terminal = false;
  bool stall_is_unsafe = false;
};

/// A row of a table, with its files found and its limits settled.
struct Job {
  Instance instance{};
  Settings settings{};
  std::function<Result(const Options&)> ask{};
  std::string fault{};  ///< Why the row cannot be run, if it cannot.

  /// What the answer depends on, beside the row and the settings.
  std::vector<std::filesystem::path> files{};
  std::string semantics{};
};

Job prepare_job(const Instance& instance, const BatchRequest& request, const Settings& settings);

/// A hash of the files and options that an answer depends on. Empty if a file cannot be read.
std::string fingerprint(const Job& job);

/// The methods of every kind of question.
std::span<const std::string_view> all_methods();

}  // namespace provenn
