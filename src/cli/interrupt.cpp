#include "interrupt.hpp"

#include <csignal>

namespace provenn {

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { was_interrupted = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace provenn
