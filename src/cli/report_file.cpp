#include "cli/report_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "cli/interrupt.hpp"
#include "cli/watchdog.hpp"
#include "formats/whole_file.hpp"
#include "report/html/page.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

/// Drawing gets this long after a timeout or Ctrl-C. With the watchdog's grace, it is under half a
/// second.
constexpr double drawing_allowance = 0.15;

bool is_empty_or_report(const fs::path& file) {
  if (!fs::is_regular_file(file)) return false;
  std::string start(html::page_signature.size(), 0);
  std::ifstream(file).read(start.data(), std::ssize(start));
  return fs::is_empty(file) || start == html::page_signature;
}

/// Only a trial tells: permissions say nothing of a read-only disk, or of too long a name.
void require_writable(const fs::path& file, const fs::path& target) {
  const std::string draft = fmt::format("{}.{}.partial", target.string(), getpid());
  const bool is_protected = access(target.c_str(), W_OK) != 0 && errno != ENOENT;
  const int trial = is_protected ? -1 : open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (trial < 0) {
    throw InputError(fmt::format("{}: cannot be written: {}", file.string(),
                                 std::generic_category().message(errno)));
  }
  close(trial);
  unlink(draft.c_str());
}

fs::path resolved(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file)); }

}  // namespace

ReportFile::ReportFile(const Settings& settings, const fs::path& subject,
                       const fs::path& other_output)
    : settings_(settings), subject_(subject.filename()) {
  if (!wanted()) return;
  const std::string& file = settings.report;
  const fs::path target = resolved(file);
  if (fs::exists(target) && !is_empty_or_report(target)) {
    throw InputError(file + ": this is no report, so it is left alone; give --report another name");
  }
  for (const fs::path& other : {other_output, fs::path(settings.options.proof)}) {
    if (other.empty() || resolved(other) != target) continue;
    throw InputError(file + ": another option writes this file; give --report another name");
  }
  require_writable(file, target);
}

void ReportFile::write(const std::string& page) const { write_whole_file(settings_.report, page); }

std::vector<html::Chapter> ReportFile::outline() const {
  std::vector<html::Chapter> chapters;
  for (const Result& result : results_) {
    html::Chapter& chapter = chapters.emplace_back(result);
    chapter.subject = subject_;
    if (settings_.nnet_scaling)
      chapter.facts = html::fact("Scaling", "A .nnet file's header is applied.");
  }
  return chapters;
}

void ReportFile::add(const Result& result) {
  if (!wanted()) return;
  results_.push_back(result);
  if (!unanswered_.empty()) unanswered_.erase(unanswered_.begin());
  std::vector<html::Chapter> chapters = outline();
  for (html::Chapter& chapter : chapters)
    chapter.excuse("the program ended before they were drawn");
  write(html::page(chapters, unanswered_));
}

ExitStatus ReportFile::finish(
    ExitStatus status, const std::function<void(html::Chapter&, const Options&)>& illustrate) {
  if (!wanted()) return status;
  Options options = settings_.options;
  const double left = options.timeout * static_cast<double>(results_.size()) - clock_.seconds();
  const bool was_interrupted = catch_interrupts();
  options.timeout = drawing_allowance + (was_interrupted ? 0 : std::max(left, -drawing_allowance));
  if (!was_interrupted) options.interrupt = &catch_interrupts();

  const auto draw = [&](Options limits) {
    const Context drawing;
    std::vector<html::Chapter> chapters = outline();
    for (html::Chapter& chapter : chapters) {
      limits.timeout = std::max(0.0, options.timeout - drawing.seconds());
      illustrate(chapter, limits);
    }
    return chapters;
  };
  std::string page;
  // Only the watchdog's own result has a reason, and then the page from `add` stays.
  return ask_with_watchdog(
      options,
      [&](const Options& limits) {
        page = html::page(draw(limits));
        return Result();
      },
      [&](const Result& outcome) {
        if (outcome.reason.empty()) write(page);
        return status;
      });
}

}  // namespace provenn
