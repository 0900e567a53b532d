#include "base/context.hpp"

#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>
#include <utility>

#include "base/available_memory.hpp"
#include "base/parameters.hpp"
#include "provenn/result.hpp"

namespace provenn {
namespace {

constexpr Parameters usual_parameters;
constexpr double gibibyte = 1 << 30;
constexpr double poll_interval = 0.01;
constexpr double report_interval = 0.1;
// Shares are rounded as they add up, and a question that is still open has some left.
constexpr double nearly_all = 0.9999;

double page_bytes() { return static_cast<double>(sysconf(_SC_PAGESIZE)); }

double resident_bytes() {
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * page_bytes();
}

}  // namespace

int available_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

const char* Stopped::what() const noexcept {
  switch (cause_) {
    case Cause::timeout:
      return "the time limit was reached";
    case Cause::memory:
      return "the memory limit was reached";
    case Cause::interrupt:
      break;
  }
  return "interrupted";
}

Context::Context(Options options) : Context(std::move(options), usual_parameters) {}

Context::Context(Options options, const Parameters& parameters)
    : options_(std::move(options)),
      parameters_(parameters),
      memory_limit_(options_.memory * gibibyte),
      next_report_(report_interval) {}

int Context::threads() const { return options_.threads > 0 ? options_.threads : available_cores(); }

double Context::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

bool Context::has_room(double bytes) const {
  // Most questions end below this, and sooner than the default limit could be looked up.
  constexpr double always_granted = 16 << 20;
  constexpr double share_of_available = 0.9;
  if (memory_limit_ == 0 && bytes < always_granted / 16 && seconds() < poll_interval) return true;
  const double resident = resident_bytes();
  if (memory_limit_ == 0) {
    if (resident + bytes < always_granted) return true;
    memory_limit_ = resident + share_of_available * available_memory();
  }
  if (resident + bytes <= memory_limit_) return true;
  malloc_trim(0);  // What an earlier question has freed must not count against this one.
  return resident_bytes() + bytes <= memory_limit_;
}

void Context::check() {
  if (options_.interrupt != nullptr && *options_.interrupt) {
    throw Stopped(Stopped::Cause::interrupt);
  }
  const double now = seconds();
  if (now >= options_.timeout) throw Stopped(Stopped::Cause::timeout);
  if (now < next_poll_) return;

  const std::unique_lock lock(poll_mutex_, std::try_to_lock);
  if (!lock) return;
  if (!has_room(0)) throw Stopped(Stopped::Cause::memory);
  next_poll_ = now + poll_interval;
  if (now >= next_report_) report_progress();
}

// The caller holds `poll_mutex_`.
void Context::report_progress() {
  if (!options_.on_progress) return;
  Progress report = progress();
  report.proved = std::max(report.proved, share_of_starts_);
  report.starts = starts_;
  next_report_ = report.seconds + report_interval;
  options_.on_progress(report);
}

void Context::report_starts(ProvedStarts starts, double proved_share) {
  const std::lock_guard lock(poll_mutex_);
  starts_ = std::make_shared<const ProvedStarts>(std::move(starts));
  share_of_starts_ = std::min(proved_share, nearly_all);
  report_progress();
}

void Context::check_room(std::size_t bytes) const {
  constexpr std::size_t left_to_polling = 1 << 20;
  if (bytes > left_to_polling && !has_room(static_cast<double>(bytes))) {
    throw Stopped(Stopped::Cause::memory);
  }
}

void Context::add_progress(double proved, std::uint64_t nodes) {
  proved_ += proved;
  nodes_ += nodes;
}

Progress Context::progress() const {
  return {.proved = std::min(nearly_all, proved_.load()), .nodes = nodes_, .seconds = seconds()};
}

void Context::count(const std::string& statistic, std::uint64_t amount) {
  const std::lock_guard lock(record_mutex_);
  statistics_[statistic] += amount;
}

std::map<std::string, std::uint64_t> Context::statistics() const {
  const std::lock_guard lock(record_mutex_);
  auto statistics = statistics_;
  statistics["nodes"] = nodes_;
  return statistics;
}

void Context::warn(std::string message) {
  const std::lock_guard lock(record_mutex_);
  if (std::ranges::find(warnings_, message) == warnings_.end()) {
    warnings_.push_back(std::move(message));
  }
}

std::vector<std::string> Context::warnings() const {
  const std::lock_guard lock(record_mutex_);
  return warnings_;
}

}  // namespace provenn
