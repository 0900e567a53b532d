#include "cli/interrupt.hpp"

#include <csignal>

namespace provenn {

const std::atomic<bool>& catch_interrupts() {
  static std::atomic<bool> interrupted = false;  // A signal handler can reach nothing else.
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  return interrupted;
}

}  // namespace provenn
