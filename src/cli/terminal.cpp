#include "terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <utility>

#include "provenn/error.hpp"

namespace provenn {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void print_answer(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw InputError("the answer cannot be written: " + std::generic_category().message(errno));
  }
}

void tell(std::string line) {
  // Names from users' files must not steer the terminal, nor begin what looks like a new message.
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (static_cast<unsigned char>(line[i]) < ' ' && line.compare(i, 3, "\n  ") != 0) line[i] = ' ';
  }
  std::fputs((line + '\n').c_str(), stderr);
}

StatusLine::StatusLine(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) == 1) {}

void StatusLine::show(double share, std::string_view text) {
  if (!enabled_) return;
  constexpr std::size_t length = 20;
  const std::string filled(static_cast<std::size_t>(std::clamp(share, 0.0, 1.0) * length), '#');
  const std::string line = fmt::format("[{:<{}}] {}", filled, length, text);
  // A line that wraps could not be drawn over.
  std::fputs((erase_line + line.substr(0, terminal_width() - 1)).c_str(), stderr);
  drawn_ = true;
}

void StatusLine::clear() {
  if (std::exchange(drawn_, false)) std::fputs(erase_line, stderr);
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { was_interrupted = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace provenn
