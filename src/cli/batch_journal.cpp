#include "cli/batch_journal.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/option_table.hpp"
#include "formats/file.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

/// FNV-1a. It guards against accidents, not forgery.
std::uint64_t hash_of(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

/// The files that an ONNX model keeps weights in. Each is named by an entry with the key
/// `location`, which protobuf writes in one way only, so the model need not be parsed.
std::set<std::string> external_data_files(std::string_view model) {
  constexpr std::string_view key = "\x0a\x08location\x12";
  std::set<std::string> files;
  for (auto at = model.find(key); at != std::string_view::npos; at = model.find(key, at)) {
    at += key.size();
    std::size_t length = 0;
    for (unsigned shift = 0; at < model.size() && shift < 21; shift += 7) {
      const auto byte = static_cast<unsigned char>(model[at++]);
      length |= (byte & 0x7fU) << shift;
      if (byte < 0x80) break;
    }
    files.emplace(model.substr(at, length));
  }
  return files;
}

std::string contents_of(const fs::path& file) {
  // A pipe would be used up by reading it here.
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) throw InputError("not a regular file");
  Context context;
  return read_file(file, context);
}

std::uint64_t hash_of_network(const fs::path& file) {
  const std::string model = contents_of(file);
  std::uint64_t hash = hash_of(model);
  for (const std::string& name : external_data_files(model)) {
    hash = hash_of(fmt::format("{} {}", hash, hash_of(contents_of(file.parent_path() / name))));
  }
  return hash;
}

std::string key_of(const ResultRow& row) {
  return Instance{.network = row.network, .specification = row.specification}.key();
}

}  // namespace

std::string fingerprint(const Job& job) {
  if (!job.fault.empty()) return "";
  std::string facts = fmt::format("{} {}", version(), job.settings.nnet_scaling);
  Options options = job.settings.options;
  for (const Option& option : network_option_table(options)) facts += ' ' + option.show();
  try {
    facts += fmt::format(" {}", hash_of(contents_of(job.specification)));
    for (const auto& [name, file] : job.networks) {
      facts += fmt::format(" {}={}", name, hash_of_network(file));
    }
  } catch (const InputError&) {
    return "";
  } catch (const Stopped&) {
    return "";
  }
  // The letter keeps a spreadsheet from taking it for a number.
  return fmt::format("h{:016x}", hash_of(facts));
}

Journal::Journal(fs::path file, std::span<const Job> jobs, bool restart) : file_(std::move(file)) {
  Context context;
  std::vector<ResultRow> found;
  if (fs::exists(file_)) found = read_results(file_, context);
  if (restart) found.clear();

  std::multimap<std::string, std::size_t> jobs_by_key;
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs_by_key.emplace(jobs[i].instance.key(), i);
  for (ResultRow& row : found) {
    if (row.answer == "error") continue;  // The table may have been mended since.
    const auto [first, last] = jobs_by_key.equal_range(key_of(row));
    if (first == last) {
      throw InputError(fmt::format(
          "{}: it holds the answer for {} and {}, which this table does not list; give --results "
          "another name, or --restart to discard it",
          file_.string(), row.network, row.specification));
    }
    for (auto job = first; job != last && !row.fingerprint.empty(); ++job) {
      row.row = job->second + 1;
      if (row.fingerprint == fingerprint(jobs[job->second])) rows_.emplace(row.row, row);
    }
  }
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
  std::vector<ResultRow> rows;
  rows.reserve(rows_.size());
  for (const auto& [number, row] : rows_) rows.push_back(row);
  write_results(file_, rows);
  saved_at_ = std::chrono::steady_clock::now();
  unsaved_ = false;
}

}  // namespace provenn
