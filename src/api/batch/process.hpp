#pragma once

#include <functional>
#include <optional>
#include <string>

#include "api/batch/job.hpp"

// The outcomes here have a row's answer, time, method and message, and the batch adds the rest.
namespace provenn {

/// Runs the job in a process of its own. Calls `keep_waiting` several times a second, and gives
/// nothing once that returns false.
std::optional<RowOutcome> run_job(const Job& job, const std::function<bool()>& keep_waiting);

RowOutcome failure(const Job& job, const std::string& message);

/// The outcome that an earlier run recorded.
RowOutcome recall(const Job& job, const ResultRow& row);

bool is_vacuous(const ResultRow& row);

/// An outcome as the text that a child process or a cluster's worker sends, and back.
std::string encode_outcome(const RowOutcome& outcome);
RowOutcome decode_outcome(const std::string& text);

}  // namespace provenn
