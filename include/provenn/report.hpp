#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "provenn/accuracy.hpp"
#include "provenn/batch.hpp"
#include "provenn/policy.hpp"
#include "provenn/provenn.hpp"
#include "provenn/radius.hpp"
#include "provenn/system.hpp"

// Results as self-contained HTML pages in UTF-8, as `--report` writes them.
namespace provenn {

/// The verdict, what it rests on, and what can be drawn from the result alone. It reads no file.
std::string to_html(const Result& result);

/// These add the question in words and its picture, and so read the question's files again. The
/// question must be the one that the result answers; one of another kind is an `InputError`.
/// Drawing takes about half a second, within the options' timeout, memory and interrupt. If it is
/// cut short, or a file can no longer be read, the page has what was done, and says why.
///
/// The first is for `verify` and `output_range`, and with `specification_of` for two runs.
std::string to_html(const Result& result, const Network& network,
                    const Specification& specification, const Options& options = {});
std::string to_html(const Result& result, const std::map<std::string, Network>& networks,
                    const Specification& specification, const Options& options = {});
std::string to_html(const Result& result, const Network& network, const RadiusQuestion& question,
                    const Options& options = {});
/// For these two, the property is the result's.
std::string to_html(const Result& result, const SystemFile& system, const Options& options = {});
std::string to_html(const Result& result, const PolicyQuestion& question,
                    const Options& options = {});

/// These are overviews of many questions. Files are read only for their hashes, if they are there.
std::string to_html(const BatchSummary& summary, const std::string& table_name);
std::string to_html(const CertifiedAccuracy& accuracy, const std::string& network_name,
                    const RadiusQuestion& question);
std::string to_html(const CertifiedAccuracy& accuracy, const Network& network,
                    const RadiusQuestion& question);

/// The files that a client is about to have written. Those that it does not want are empty.
struct OutputFiles {
  std::filesystem::path report{};
  std::filesystem::path milp{};
  std::filesystem::path results{};
  std::filesystem::path proof{};
};

/// Lets a slip fail before the work, and not after it. Throws `InputError` if two of the files are
/// one, or if one cannot be written or would replace a file of another kind. Removes an older
/// proof.
void prepare_outputs(const OutputFiles& files);

/// Writes a page whole or not at all. Throws `InputError` if it cannot.
void write_report(const std::filesystem::path& file, const std::string& page);

/// One page on the answers to several properties of a file, which can be shown at any time.
class ReportDraft {
 public:
  /// `subject` is the file that the page is named after, and `properties` are those that will be
  /// asked about, if the question has any. The clock of `time_to_draw` starts now.
  ReportDraft(const std::filesystem::path& subject, std::vector<std::string> properties = {},
              NnetScaling scaling = NnetScaling::automatic);

  /// Adds the answer for the next property.
  void add(const Result& result);

  /// The page with what the results alone tell, of which there must be one. `cause` says why the
  /// questions and their pictures are left out.
  std::string without_pictures(const std::string& cause) const;

  /// The questions' options, with the time that they have left of their timeouts, or a moment if
  /// they have none or were interrupted.
  Options time_to_draw(Options options) const;

  /// The whole page, as `to_html` makes it. The options' timeout is for all its pictures together.
  std::string draw(const std::map<std::string, Network>& networks,
                   const Specification& specification, const Options& options) const;
  std::string draw(const Network& network, const RadiusQuestion& question,
                   const Options& options) const;
  std::string draw(const SystemFile& system, const Options& options) const;
  std::string draw(const PolicyQuestion& question, const Options& options) const;

 private:
  template <typename Complete>
  std::string page(const Complete& complete) const;
  template <typename... Question>
  std::string draw_each(const Options& options, const Question&... question) const;

  std::string subject_;
  std::vector<std::string> unanswered_;
  NnetScaling scaling_;
  std::vector<Result> results_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace provenn
