#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "provenn/options.hpp"

namespace provenn {

struct Parameters;
namespace device {
class Gpu;
}

/// The number of cores that this process may run on.
int available_cores();

/// Thrown by a context whose limit is reached. It unwinds to whoever owns the question.
class Stopped : public std::exception {
 public:
  enum class Cause : std::uint8_t { timeout, memory, interrupt };

  explicit Stopped(Cause cause) : cause_(cause) {}
  Cause cause() const { return cause_; }
  const char* what() const noexcept override;

 private:
  Cause cause_;
};

/// What travels with one question: options, limits, progress, statistics and warnings.
/// The clock starts at construction. Every member may be called from any thread.
class Context {
 public:
  explicit Context(Options options = {});
  /// With other tuning constants than the usual ones. They must outlive the context.
  Context(Options options, const Parameters& parameters);

  const Options& options() const { return options_; }
  const Parameters& parameters() const { return parameters_; }
  int threads() const;
  double seconds() const;

  /// Throws `Stopped` at a limit, and reports progress. It costs one reading of the clock; long
  /// loops call it at least every few milliseconds.
  void check();
  /// Throws `Stopped` if `bytes` more would pass the memory limit. Call before a large allocation.
  void check_room(std::size_t bytes) const;
  bool has_room(double bytes) const;

  void add_progress(double proved, std::uint64_t nodes);
  Progress progress() const;
  /// Reports progress at once. This and later reports have the starts, and at least their share.
  void report_starts(ProvedStarts starts, double proved_share);

  void count(const std::string& statistic, std::uint64_t amount = 1);
  std::map<std::string, std::uint64_t> statistics() const;

  /// Records a warning for the user, once.
  void warn(std::string message);
  std::vector<std::string> warnings() const;

  /// Readers call this, if it is set, before they open a file: with the path that names it, and the
  /// place where it is. The two differ only for the external data of a model that is a link.
  std::function<void(const std::filesystem::path&, const std::filesystem::path&)> on_open;

  /// The question's use of a GPU, which `make` returns at the first call. See `device::Gpu::of`.
  device::Gpu& gpu(const auto& make) {
    std::call_once(making_gpu_, [&] { gpu_ = make(); });
    return *gpu_;
  }

 private:
  void report_progress();

  Options options_;
  const Parameters& parameters_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  mutable std::atomic<double> memory_limit_;  // In bytes. The default is 0 until it is needed.
  std::atomic<double> next_poll_ = 0;
  std::atomic<double> proved_ = 0;
  std::atomic<std::uint64_t> nodes_ = 0;

  std::mutex poll_mutex_;
  double next_report_;
  std::shared_ptr<const ProvedStarts> starts_;
  double share_of_starts_ = 0;

  mutable std::mutex record_mutex_;
  std::map<std::string, std::uint64_t> statistics_;
  std::vector<std::string> warnings_;

  std::once_flag making_gpu_;
  std::shared_ptr<device::Gpu> gpu_;
};

}  // namespace provenn
