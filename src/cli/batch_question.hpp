#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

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
  int dispatcher = 0;            ///< A socket to a cluster that runs the rows; 0 if there is none.
  std::filesystem::path root{};  ///< On a cluster's worker: where absolute paths begin.
};

/// A row of a table, with its files found and its limits settled.
struct Job {
  Instance instance{};
  Settings settings{};
  std::function<Result(const Options&)> ask{};
  std::string fault{};  ///< Why the row cannot be run, if it cannot.

  /// Has the readers open every file that the answer depends on.
  std::function<void(Context&)> read{};
  /// What else it depends on, beside the row and the settings.
  std::string semantics{};
};

/// `Job::read` for a question on networks.
std::function<void(Context&)> reader_of(std::map<std::string, std::string> networks,
                                        std::filesystem::path specification);

Job prepare_job(const Instance& instance, const BatchRequest& request, const Settings& settings);

/// An absolute path, moved below `root` if there is one. A relative path stays as it is.
std::filesystem::path below(const std::filesystem::path& root, const std::filesystem::path& path);

/// All that an answer depends on.
struct Sources {
  std::string fingerprint{};  ///< A hash of the files and options. Empty if a file cannot be read.
  /// Each file as it is named, and where it is: a model that is a link may have its data elsewhere.
  std::map<std::string, std::string> files{};
};

Sources sources_of(const Job& job);
inline std::string fingerprint(const Job& job) { return sources_of(job).fingerprint; }

/// The methods of every kind of question.
std::span<const std::string_view> all_methods();

}  // namespace provenn
