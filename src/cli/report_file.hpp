#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "api/report.hpp"
#include "base/context.hpp"
#include "cli/commands.hpp"
#include "formats/output_path.hpp"

namespace provenn {

/// The page that `--report` asks for. Without that option, no member does anything.
class ReportFile {
 public:
  /// Guards all the command's outputs: the report, the proof and `other_output`. `subject` is the
  /// command's first file.
  ReportFile(const Settings& settings, const std::filesystem::path& subject,
             const Output& other_output = {});

  bool wanted() const { return !settings_.report.empty(); }
  void write(const std::string& page) const;

  /// Names the properties that are going to be asked about.
  void expect(const std::vector<std::string>& properties) { unanswered_ = properties; }
  /// Writes the page at once, with what the results alone tell: the watchdog may end the process.
  void add(const Result& result);

  /// Writes it again with the questions and their pictures, in the time that the questions have
  /// left. Returns `status`.
  ExitStatus finish(ExitStatus status,
                    const std::function<void(html::Chapter&, const Options&)>& illustrate);

 private:
  std::vector<html::Chapter> outline() const;

  Settings settings_;
  std::string subject_;
  Context clock_;
  std::vector<Result> results_;
  std::vector<std::string> unanswered_;
};

}  // namespace provenn
