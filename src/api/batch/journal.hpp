#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <span>

#include "api/batch/job.hpp"
#include "formats/whole_file.hpp"

namespace provenn {

/// The results file of a batch, from which a later run resumes.
class Journal {
 public:
  /// Takes over the rows of an earlier run whose files and options are unchanged. Throws
  /// `InputError` rather than replace a file that is not the results of these jobs, or that
  /// another batch is writing. If some rows are stale, the context gets a warning.
  Journal(std::filesystem::path file, std::span<const Job> jobs, bool restart, Context& context);

  /// The answer of an earlier run to the job with this number, counted from 1.
  std::optional<ResultRow> earlier(std::size_t row) const;

  void record(const ResultRow& row);
  /// Saving rewrites the whole file, so this does it at most once a second.
  void save_now_and_then();
  void save();

 private:
  LockedFile file_;
  std::map<std::size_t, ResultRow> rows_;
  std::chrono::steady_clock::time_point saved_at_;
  bool unsaved_ = false;
};

}  // namespace provenn
