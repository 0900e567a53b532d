#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/context.hpp"
#include "provenn/limits.hpp"

namespace provenn {
namespace {

// A look allocates, and a child that was forked meanwhile would wait for ever for the lock of an
// allocator that does not prepare for forks, such as a sanitizer's. So a fork waits for the look.
void look_between_forks(Context& limits) {
  static std::mutex mutex;
  const auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int once = pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  const std::lock_guard lock(mutex);
  limits.check();
}

}  // namespace

struct Watchdog::State {
  static constexpr std::chrono::milliseconds look_interval{20};
  /// The engine gets this long to stop by itself, which gives the fuller result.
  static constexpr std::chrono::milliseconds grace{300};

  Options options;
  std::function<void(const Result&)> on_overrun;
  std::mutex mutex{};
  std::condition_variable wake{};
  bool is_over = false;  ///< The question has ended, or `on_overrun` has answered for it.
  Progress latest{};
  std::thread thread{};

  void watch() {
    Options silent = options;
    silent.on_progress = nullptr;
    Context limits(std::move(silent));
    std::unique_lock lock(mutex);
    const auto ends_within = [&](std::chrono::milliseconds time) {
      return wake.wait_for(lock, time, [this] { return is_over; });
    };
    try {
      while (!ends_within(look_interval)) look_between_forks(limits);
    } catch (const Stopped& stopped) {
      if (ends_within(grace)) return;
      is_over = true;
      const bool is_late = stopped.cause() == Stopped::Cause::timeout;
      Result owed{.verdict = is_late ? Verdict::timed_out : Verdict::unknown,
                  .method = options.method,
                  .seconds = limits.seconds(),
                  .reason = stopped.what(),
                  .proved = latest.proved};
      if (latest.starts) owed.starts = *latest.starts;
      on_overrun(owed);
    }
  }
};

Watchdog::Watchdog(const Options& options, std::function<void(const Result&)> on_overrun)
    : state_(new State{options, std::move(on_overrun)}) {
  state_->thread = std::thread(&State::watch, state_.get());
}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->is_over = true;
  }
  state_->wake.notify_one();
  state_->thread.join();
}

Options Watchdog::options() const {
  Options watched = state_->options;
  watched.on_progress = [&state = *state_](const Progress& progress) {
    const std::lock_guard lock(state.mutex);
    state.latest = progress;
    if (state.options.on_progress && !state.is_over) state.options.on_progress(progress);
  };
  return watched;
}

}  // namespace provenn
