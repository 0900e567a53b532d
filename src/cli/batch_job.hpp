#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "formats/instance_table.hpp"
#include "formats/results_table.hpp"

namespace provenn {

struct BatchRequest {
  std::string table{};
  std::string expected{};
  std::string results{};
  bool restart = false;
  bool timeout_given = false;
};

/// A row of a table, with its files found and its limits settled.
struct Job {
  Instance instance{};
  std::map<std::string, std::string> networks{};
  std::filesystem::path specification{};
  Settings settings{};
  std::string fault{};  ///< Why the row cannot be run, if it cannot.
};

Job prepare_job(const Instance& instance, const BatchRequest& request, const Settings& settings);

struct Outcome {
  ResultRow row{};  ///< With the answer, the time, the method and the message.
  std::string json{};
  bool internal_error = false;
};

/// Runs the job in a process of its own, so that its memory, a crash or a call that must be cut
/// short costs no other row. Calls `keep_waiting` several times a second, and gives nothing once
/// that returns false.
std::optional<Outcome> run_job(const Job& job, const std::function<bool()>& keep_waiting);

/// The outcome that an earlier run recorded.
Outcome recall(const Job& job, const ResultRow& row);

}  // namespace provenn
