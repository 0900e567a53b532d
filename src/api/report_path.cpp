#include "api/report_path.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "provenn/error.hpp"
#include "report/html/page.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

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

void require_report_path(const std::string& file, std::span<const fs::path> others) {
  const fs::path target = resolved(file);
  if (fs::exists(target) && !is_empty_or_report(target)) {
    throw InputError(file + ": this is no report, so it is left alone; give --report another name");
  }
  for (const fs::path& other : others) {
    if (other.empty() || resolved(other) != target) continue;
    throw InputError(file + ": another option writes this file; give --report another name");
  }
  require_writable(file, target);
}

}  // namespace provenn
