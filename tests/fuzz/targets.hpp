#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace provenn::fuzz {

std::vector<std::string> target_names();

/// Feeds bytes to one reader, as a file in a scratch copy of the examples that they may name.
class Target {
 public:
  /// Throws `std::invalid_argument` if there is no such target.
  Target(std::string_view name, double timeout);
  ~Target();
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

  /// Returns why the bytes were refused, or nothing if they were read. Any other exception than a
  /// refusal is a fault, and is let through.
  std::string feed(std::string_view bytes) const;

 private:
  std::size_t index_;
  double timeout_;
  std::filesystem::path folder_;
};

}  // namespace provenn::fuzz
