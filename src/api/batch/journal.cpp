#include "api/batch/journal.hpp"

#include <fmt/core.h>

#include <utility>

#include "formats/fail.hpp"
#include "formats/results_table.hpp"

namespace provenn {

namespace fs = std::filesystem;
namespace {

// The answers may have taken days, and be stale only by a slip, such as a share that is not
// mounted.
void keep_a_copy(const fs::path& file, std::size_t stale, Context& context) {
  fs::path copy;
  for (int number = 1; copy.empty() || fs::exists(copy); ++number) {
    copy = fs::path(file).replace_extension(
        fmt::format(".old{}{}", number, file.extension().string()));
  }
  fs::copy_file(file, copy);
  context.warn(
      fmt::format("files, options or ProveNN's version have changed for {} of the stored "
                  "answers; {} keeps them",
                  stale, copy.string()));
}

}  // namespace

Journal::Journal(fs::path file, std::span<const Job> jobs, bool restart, Context& context)
    : file_(std::move(file)) {
  Context unlimited;
  std::vector<ResultRow> found = read_results(file_.path(), unlimited);
  if (restart) found.clear();

  std::multimap<std::string, std::size_t> jobs_by_key;
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs_by_key.emplace(jobs[i].instance.key(), i);
  std::size_t stale = 0;
  for (ResultRow& row : found) {
    if (row.answer == "error") continue;  // The table may have been mended since.
    const auto [first, last] =
        jobs_by_key.equal_range(Instance::key_of(row.network, row.specification, row.options));
    if (first == last) {
      fail(
          "{}: it holds the answer for {} and {}, which this table does not list; give --results "
          "another name, or --restart to discard it",
          file_.path().string(), row.network, row.specification);
    }
    bool is_reused = false;
    for (auto job = first; job != last && !row.fingerprint.empty(); ++job) {
      row.row = job->second + 1;
      if (row.fingerprint != sources_of(jobs[job->second]).fingerprint) continue;
      rows_.emplace(row.row, row);
      is_reused = true;
    }
    if (!is_reused) ++stale;
  }
  if (stale > 0) keep_a_copy(file_.path(), stale, context);
  save();  // A file that cannot be written should fail before the work, not after it.
}

std::optional<ResultRow> Journal::earlier(std::size_t row) const {
  const auto found = rows_.find(row);
  return found == rows_.end() ? std::nullopt : std::optional(found->second);
}

void Journal::record(const ResultRow& row) {
  rows_[row.row] = row;
  unsaved_ = true;
}

void Journal::save_now_and_then() {
  if (unsaved_ && std::chrono::steady_clock::now() - saved_at_ > std::chrono::seconds(1)) save();
}

void Journal::save() {
  std::string text = results_header();
  for (const auto& [number, row] : rows_) text += results_line(row);
  file_.write(text);
  saved_at_ = std::chrono::steady_clock::now();
  unsaved_ = false;
}

}  // namespace provenn
