#include "formats/whole_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "provenn/error.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

/// With the permissions of the file that it will replace, if there is one.
bool write_draft(const fs::path& path, const fs::path& target, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "wx");
  if (file == nullptr) return false;
  if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(fileno(file), old.st_mode);
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                       std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  return std::fclose(file) == 0 && written;
}

}  // namespace

void write_whole_file(const fs::path& path, const std::string& text) {
  const fs::path target = fs::weakly_canonical(path);  // A symbolic link stays one.
  const fs::path draft = fmt::format("{}.{}.partial", target.string(), getpid());
  if (write_draft(draft, target, text) && std::rename(draft.c_str(), target.c_str()) == 0) return;
  const int cause = errno;
  if (cause != EEXIST) unlink(draft.c_str());
  throw InputError(fmt::format("{}: cannot be written: {}", path.string(),
                               std::generic_category().message(cause)));
}

}  // namespace provenn
