#pragma once

#include <atomic>

namespace provenn {

/// A signal handler can reach nothing but a global.
inline std::atomic<bool> was_interrupted = false;

/// From now on, Ctrl-C and SIGTERM set that flag instead of ending the program.
void catch_interrupts();

}  // namespace provenn
