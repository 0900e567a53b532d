#pragma once

#include <atomic>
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

/// A signal handler can reach nothing but a global.
inline std::atomic<bool> was_interrupted = false;

/// From now on, Ctrl-C and SIGTERM set that flag instead of ending the program.
void catch_interrupts();

}  // namespace provenn
