#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "provenn/result.hpp"
#include "report/html/markup.hpp"
#include "report/html/page.hpp"

namespace provenn::html {

/// What a page says of one question. It starts with what the result alone tells, and those who have
/// read the question improve on that part by part, so it can be shown whenever they are stopped.
struct Chapter {
  explicit Chapter(const Result& answer);

  /// Names an input, with its hash if it is stored.
  void add_file(const Html& role, const std::filesystem::path& file);
  void add_hashed(const Html& role, HashedFile file);
  /// Says why the question or its picture is missing, or incomplete.
  void excuse(const std::string& cause);

  const Result& result;
  Html subject;  ///< The files that the question is about.
  Html finding;  ///< What happens in the counterexample, in a sentence.
  Html question;
  Html picture;
  Html evidence;  ///< The counterexample or the run, in numbers.
  Html facts;     ///< What is to be said of the files and the options.
  std::vector<HashedFile> files;
};

/// `unanswered` are the properties that were asked about too.
std::string page(const std::vector<Chapter>& chapters,
                 const std::vector<std::string>& unanswered = {});

}  // namespace provenn::html
