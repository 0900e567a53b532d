#pragma once

#include <string>
#include <string_view>

namespace provenn {

/// Writes to stdout, which is for the answer. Throws `InputError` if that fails.
void print_answer(std::string_view text);

/// Writes a line to stderr, which is for people. It may go on in indented lines.
void tell(std::string line);

/// A line on stderr that is drawn over and over. It shows only on a terminal.
class StatusLine {
 public:
  explicit StatusLine(bool wanted);
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  /// A bar that is filled to `share`, then the text.
  void show(double share, std::string_view text);
  void clear();
  bool is_shown() const { return enabled_; }

 private:
  bool enabled_;
  bool drawn_ = false;
};

}  // namespace provenn
