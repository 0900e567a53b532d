#include "job.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <set>
#include <system_error>

namespace provenn::python {
namespace {

std::set<Job*> live_jobs;

}  // namespace

Job::Job(Options options, std::function<Outcome(const Options&)> work)
    : descriptor_(eventfd(0, EFD_CLOEXEC)), process_(getpid()) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  options.interrupt = &interrupted_;
  options.on_progress = [this](const Progress& progress) {
    const std::lock_guard lock(mutex_);
    progress_ = progress;
  };
  std::packaged_task<Outcome(const Options&)> task(std::move(work));
  outcome_ = task.get_future();
  try {
    thread_ = std::thread([this, run = std::move(task), given = std::move(options)]() mutable {
      run(given);
      eventfd_write(descriptor_, 1);
    });
  } catch (...) {
    close(descriptor_);
    throw;
  }
  live_jobs.insert(this);
}

Job::~Job() {
  live_jobs.erase(this);
  stop();
  close(descriptor_);
}

Progress Job::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

void Job::stop_all() {
  for (Job* job : live_jobs) job->stop();
}

void Job::stop() {
  interrupt();
  if (!thread_.joinable()) return;
  if (getpid() == process_) {
    thread_.join();
  } else {
    thread_.detach();  // A forked process has the object, but not the thread.
  }
}

}  // namespace provenn::python
