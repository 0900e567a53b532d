#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/batch_question.hpp"
#include "formats/results_table.hpp"

namespace provenn {

struct Outcome {
  ResultRow row{};  ///< With the answer, the time, the method and the message.
  std::string json{};
  bool internal_error = false;
};

Outcome failure(const Job& job, const std::string& message);

/// Runs the job in a process of its own, so that its memory, a crash or a call that must be cut
/// short costs no other row. Calls `keep_waiting` several times a second, and gives nothing once
/// that returns false.
std::optional<Outcome> run_job(const Job& job, const std::function<bool()>& keep_waiting);

bool is_vacuous(const ResultRow& row);

/// The outcome that an earlier run recorded.
Outcome recall(const Job& job, const ResultRow& row);

}  // namespace provenn
