#include "formats/whole_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string_view>
#include <system_error>
#include <utility>

#include "formats/fail.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(descriptor, text.data(), text.size());
    if (count < 0) return false;
    text.remove_prefix(count);
  }
  return fsync(descriptor) == 0;
}

/// Puts a new file in the place of the old, with its permissions. Returns it open and locked.
int replace_file(const fs::path& path, const std::string& text) {
  const fs::path target = fs::weakly_canonical(path);  // A symbolic link stays one.
  const fs::path draft = draft_of(target);
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) cannot_write(path, errno);
  flock(descriptor, LOCK_EX | LOCK_NB);
  if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(descriptor, old.st_mode);
  if (write_all(descriptor, text) && std::rename(draft.c_str(), target.c_str()) == 0)
    return descriptor;
  const int cause = errno;
  close(descriptor);
  unlink(draft.c_str());
  cannot_write(path, cause);
}

bool is_still_at(int descriptor, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

void cannot_write(const fs::path& path, int cause) {
  fail("{}: cannot be written: {}", path.string(), std::generic_category().message(cause));
}

std::string draft_of(const fs::path& path) {
  return fmt::format("{}.{}.partial", path.string(), gettid());
}

void write_whole_file(const fs::path& path, const std::string& text) {
  close(replace_file(path, text));
}

// A lock belongs to a file and not to its name. If the name has moved on since the file was opened,
// the holder has just replaced it.
LockedFile::LockedFile(fs::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) cannot_write(path_, errno);
  const bool is_held = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (!is_held && is_still_at(descriptor_, path_)) return;
  close(descriptor_);
  fail("{}: another run is writing this file; wait until it ends, or give another name",
       path_.string());
}

LockedFile::~LockedFile() { close(descriptor_); }

void LockedFile::write(const std::string& text) {
  close(std::exchange(descriptor_, replace_file(path_, text)));
}

}  // namespace provenn
