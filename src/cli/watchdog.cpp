#include "cli/watchdog.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/context.hpp"
#include "cli/terminal.hpp"

namespace provenn {
namespace {

using Deliver = std::function<ExitStatus(const Result&)>;

constexpr std::chrono::milliseconds look_interval{20};
/// Time for the engine to stop by itself, which gives the fuller result.
constexpr std::chrono::milliseconds grace{300};

Options without_progress(Options options) {
  options.on_progress = nullptr;
  return options;
}

class Watchdog {
 public:
  Watchdog(const Options& options, const Deliver& deliver)
      : limits_(without_progress(options)), deliver_(deliver), thread_([this] { watch(); }) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  ~Watchdog() {
    {
      const std::lock_guard lock(mutex_);
      finished_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  /// Passes progress on, but never while the answer is being delivered.
  void report(const Progress& progress, const std::function<void(const Progress&)>& show) {
    const std::lock_guard lock(mutex_);
    proved_ = progress.proved;
    if (show) show(progress);
  }

 private:
  void watch() {
    std::unique_lock lock(mutex_);
    const auto finishes_within = [&](std::chrono::milliseconds time) {
      return wake_.wait_for(lock, time, [this] { return finished_; });
    };
    while (!finishes_within(look_interval)) {
      try {
        limits_.check();
      } catch (const Stopped& stopped) {
        if (!finishes_within(grace)) std::_Exit(static_cast<int>(answer_instead(stopped)));
      }
    }
  }

  ExitStatus answer_instead(const Stopped& stopped) const {
    const bool timed_out = stopped.cause() == Stopped::Cause::timeout;
    try {
      return deliver_({.verdict = timed_out ? Verdict::timed_out : Verdict::unknown,
                       .method = limits_.options().method,
                       .seconds = limits_.seconds(),
                       .reason = stopped.what(),
                       .proved = proved_});
    } catch (const InputError& error) {
      tell(std::string("error: ") + error.what());
      return ExitStatus::bad_input;
    }
  }

  Context limits_;
  const Deliver& deliver_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool finished_ = false;
  double proved_ = 0;
  std::thread thread_;
};

}  // namespace

ExitStatus ask_with_watchdog(Options options, const std::function<Result(const Options&)>& ask,
                             const Deliver& deliver,
                             const std::function<ExitStatus(ExitStatus)>& wind_up) {
  const Deliver deliver_last = [&](const Result& last) {
    const ExitStatus status = deliver(last);
    return wind_up ? wind_up(status) : status;
  };
  Result result;
  {
    Watchdog watchdog(options, deliver_last);
    options.on_progress = [&watchdog, show = options.on_progress](const Progress& progress) {
      watchdog.report(progress, show);
    };
    result = ask(options);
  }
  return deliver(result);
}

}  // namespace provenn
