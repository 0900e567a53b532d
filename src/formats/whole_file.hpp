#pragma once

#include <filesystem>
#include <string>

namespace provenn {

/// Throws `InputError`. `cause` is a value of `errno`.
[[noreturn]] void cannot_write(const std::filesystem::path& path, int cause);
/// The name under which this thread writes a file, until the file is whole.
std::string draft_of(const std::filesystem::path& path);

/// Writes a file whole or not at all. Throws `InputError` if it cannot.
void write_whole_file(const std::filesystem::path& path, const std::string& text);

/// A file that this process alone may write, for as long as the object lives.
class LockedFile {
 public:
  /// Makes the file if there is none. Throws `InputError` if another process has it.
  explicit LockedFile(std::filesystem::path path);
  ~LockedFile();
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// As `write_whole_file`. The new file is locked before it takes the old one's place.
  void write(const std::string& text);

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace provenn
