#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "base/context.hpp"
#include "formats/instance_table.hpp"
#include "provenn/batch.hpp"

namespace provenn {

/// A row of a table, with its files found and its limits set.
struct Job {
  Instance instance{};
  Options options{};
  NnetScaling nnet_scaling = NnetScaling::automatic;
  std::function<Result(const Options&)> ask{};
  std::string fault{};  ///< Why the row cannot be run, if it cannot.

  /// Has the readers open every file that the answer depends on.
  std::function<void(Context&)> read{};
  /// What else the answer depends on, beside the row and the options, in words.
  std::string semantics{};
};

/// On a cluster's worker, `root` is the folder that stands for the sender's root folder.
Job prepare_job(const Instance& instance, const BatchRequest& request, const Options& options,
                const std::filesystem::path& root = {});

/// `Job::read` for a question on networks.
std::function<void(Context&)> reader_of(std::map<std::string, std::string> networks,
                                        std::filesystem::path specification);

/// An absolute path, moved below `root` if there is one. A relative path stays as it is.
std::filesystem::path below(const std::filesystem::path& root, const std::filesystem::path& path);

/// All that an answer depends on.
struct Sources {
  std::string fingerprint{};  ///< A hash of the files and options. Empty if a file cannot be read.
  /// Each file as it is named, and where it is: a model that is a link may have its data elsewhere.
  std::map<std::string, std::string> files{};
};

Sources sources_of(const Job& job);

}  // namespace provenn
