#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "provenn/provenn.hpp"

namespace provenn {

/// Carries tasks to workers, and their outputs back. It need not know what they mean: it copies a
/// task's files, has `work_on_task` called there, and repeats the task if that machine is lost.
class Dispatcher {
 public:
  struct Reply {
    std::size_t id = 0;
    std::string output{};
    std::string failure{};  ///< Why there is no output, if there is none.
  };

  Dispatcher() = default;
  virtual ~Dispatcher() = default;
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  /// `files` gives, for each path that the task opens, where its contents are on this machine.
  virtual void start(std::size_t id, const std::string& task,
                     const std::map<std::string, std::string>& files) = 0;
  /// The task's output is no longer needed, though its reply may still come.
  virtual void cancel(std::size_t id) = 0;
  /// The next reply, if one comes within that time.
  virtual std::optional<Reply> receive(std::chrono::milliseconds wait) = 0;
  /// Whether the cluster has gone, so that no further reply will come.
  virtual bool lost() const = 0;
};

/// Does a task, and returns its output. The working folder stands for the sender's, and `root` for
/// the sender's root folder. A row of a batch runs in a forked process, as `BatchRun` says. Throws
/// `InputError` if the version of ProveNN or the files differ from the sender's.
std::string work_on_task(const std::string& task, const std::filesystem::path& root);

/// A question for `verify`, by its files, since those travel to the workers.
struct ClusterQuestion {
  std::map<std::string, std::string> networks{};  ///< A lone network may have the empty name.
  std::string specification{};
  NnetScaling nnet_scaling = NnetScaling::automatic;
  double patience = 1;  ///< The seconds after which the whole query is cut.
};

/// Answers as `verify` does, by cutting a query that stalls into parts for the workers. A
/// counterexample is replayed here, but the workers' `holds` is trusted. There can be no proof.
Result verify_on_cluster(const ClusterQuestion& question, Dispatcher& dispatcher,
                         const Options& options = {});

}  // namespace provenn
