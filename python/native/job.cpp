#include "job.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

#include "provenn/limits.hpp"

namespace provenn::python {

struct Job::State {
  State() {
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }
  ~State() { close(descriptor); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  void run(const Options& options, const std::function<Outcome(const Options&)>& work,
           const std::optional<Result>& blank) {
    try {
      std::optional<Watchdog> watchdog;
      if (blank) watchdog.emplace(options, [&](const Result& late) { answer_early(late, *blank); });
      Outcome found = work(watchdog ? watchdog->options() : options);
      watchdog.reset();
      if (!has_overrun) outcome.set_value(std::move(found));
    } catch (...) {
      if (!has_overrun) outcome.set_exception(std::current_exception());
    }
    eventfd_write(descriptor, 1);
  }

  void answer_early(Result late, const Result& blank) {
    has_overrun = true;
    late.kind = blank.kind;
    late.property = blank.property;
    if (late.kind == Result::Kind::radius) late.radius.emplace();
    outcome.set_value(std::move(late));
    eventfd_write(descriptor, 1);
  }

  void stop() {
    is_interrupted = true;
    if (!thread.joinable()) return;
    if (getpid() == process) {
      thread.join();
    } else {
      thread.detach();  // A forked process has the object, but not the thread.
    }
  }

  /// The states whose threads have not been joined. The interpreter's lock guards the set.
  static inline std::set<std::shared_ptr<State>> live;

  int descriptor = eventfd(0, EFD_CLOEXEC);
  pid_t process = getpid();
  std::atomic<bool> is_interrupted = false;
  std::atomic<bool> has_overrun = false;
  std::mutex mutex;
  Progress progress;
  std::promise<Outcome> outcome;
  std::thread thread;
};

Job::Job(Options options, std::function<Outcome(const Options&)> work, std::optional<Result> blank)
    : state_(std::make_shared<State>()), outcome_(state_->outcome.get_future()) {
  options.interrupt = &state_->is_interrupted;
  options.on_progress = [&state = *state_](const Progress& progress) {
    const std::lock_guard lock(state.mutex);
    state.progress = progress;
  };
  state_->thread =
      std::thread(&State::run, state_.get(), std::move(options), std::move(work), std::move(blank));
  State::live.insert(state_);
}

Job::~Job() {
  interrupt();
  if (state_->has_overrun) return;  // Its thread may take long yet, and `stop_all` waits for it.
  state_->stop();
  State::live.erase(state_);
}

int Job::descriptor() const { return state_->descriptor; }

Progress Job::progress() const {
  const std::lock_guard lock(state_->mutex);
  return state_->progress;
}

void Job::interrupt() { state_->is_interrupted = true; }

void Job::stop_all() {
  for (const auto& state : State::live) state->stop();
}

}  // namespace provenn::python
