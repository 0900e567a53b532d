#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <variant>
#include <vector>

#include "provenn/system.hpp"

namespace provenn::python {

/// A question that runs on a thread of its own, which never touches Python. The caller waits in
/// Python on a file descriptor, so the interpreter itself releases its lock and handles Ctrl-C.
/// Jobs are made and destroyed with that lock held.
class Job {
 public:
  /// A text is a page, and a list has the names of properties.
  using Outcome = std::variant<Result, Simulation, std::string, std::vector<std::string>>;

  Job(Options options, std::function<Outcome(const Options&)> work);
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Becomes readable when the outcome is there.
  int descriptor() const { return descriptor_; }
  Progress progress() const;
  void interrupt() { interrupted_ = true; }
  /// Waits for the outcome, and throws what the work threw. May be called once.
  Outcome take() { return outcome_.get(); }

  /// Ends the jobs that daemon threads leave behind, before the process tears down what they use.
  static void stop_all();

 private:
  void stop();

  int descriptor_;
  pid_t process_;
  std::atomic<bool> interrupted_ = false;
  mutable std::mutex mutex_;
  Progress progress_;
  std::future<Outcome> outcome_;
  std::thread thread_;
};

}  // namespace provenn::python
