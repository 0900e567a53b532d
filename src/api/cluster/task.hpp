#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "api/batch/job.hpp"
#include "provenn/cluster.hpp"

// What a task for another machine has, be it a row or a part. Both ends are one version of
// ProveNN, so none of it is a stable format.
namespace provenn {

using Message = nlohmann::json;

std::string line_of(const Message& message);

/// A task that has the job's options, and a fingerprint to check them and its files against.
Message task_for(const Job& job, const std::string& fingerprint);
Options options_of(const Message& task);

/// Throws `InputError` unless the job, as a worker made it again, is the one that was sent.
void check_arrival(const Message& task, const Job& job);

/// The worker's halves of `rows.cpp` and `split_and_conquer.cpp`. A copy of each file is below
/// `root`.
std::string work_on_row(const Message& task, const std::filesystem::path& root);
std::string work_on_part(const Message& task, const std::filesystem::path& root);

/// Has the jobs at the places `wanted` done on a cluster, and calls `finish` as each ends, in any
/// order. Gives up on the rest once `keep_waiting` returns false, or the cluster is lost.
void run_on_cluster(Dispatcher& dispatcher, const BatchRequest& request, std::span<const Job> jobs,
                    std::span<const std::size_t> wanted, const std::function<bool()>& keep_waiting,
                    const std::function<void(std::size_t, RowOutcome)>& finish);

}  // namespace provenn
