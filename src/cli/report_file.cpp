#include "cli/report_file.hpp"

#include <algorithm>
#include <array>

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

}  // namespace

ReportFile::ReportFile(const Settings& settings, const fs::path& subject,
                       const Output& other_output)
    : settings_(settings), subject_(subject.filename()) {
  guard_outputs(std::array{Output{Output::Kind::report, settings.report}, other_output,
                           Output{Output::Kind::proof, settings.options.proof}});
}

void ReportFile::write(const std::string& page) const { write_whole_file(settings_.report, page); }

std::vector<html::Chapter> ReportFile::outline() const {
  std::vector<html::Chapter> chapters;
  for (const Result& result : results_) {
    html::Chapter& chapter = chapters.emplace_back(result);
    chapter.subject = subject_;
    if (settings_.nnet.on)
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
