#pragma once

#include <atomic>

namespace provenn {

/// From now on, Ctrl-C and SIGTERM set the returned flag instead of ending the program.
const std::atomic<bool>& catch_interrupts();

}  // namespace provenn
