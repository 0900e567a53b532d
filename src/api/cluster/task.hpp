#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "api/batch/job.hpp"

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

}  // namespace provenn
