#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>

namespace provenn {

/// How far a running verification has come.
struct Progress {
  double proved = 0;  ///< The share of the search space that is proved safe, from 0 to 1.
  std::uint64_t nodes = 0;
  double seconds = 0;
};

/// How the methods `cleverest` and `cegar` merge neurons, and test the merged network.
struct MergingOptions {
  std::string abstraction = "attack";  ///< Or `saturation`, or `indicator`.
  int pgd_restarts = 10;
  int pgd_steps = 10;
  double pgd_step_size = 0.25;  ///< As a share of each input's range.
};

struct Options {
  double timeout = std::numeric_limits<double>::infinity();  ///< In seconds.
  double memory = 0;  ///< In GiB, for the whole process; 0 is most of the machine's memory.
  int threads = 0;    ///< 0 is all cores.
  std::uint64_t seed = 0;
  std::string method = "auto";
  MergingOptions merging{};
  /// For `verify`: `real`, `float32`, or `auto`, which is the type that the specification declares.
  std::string arithmetic = "auto";
  /// A file for the proof, which `provenn-check` can check. It is written only if the verdict is
  /// `holds`. Where there can be no proof, the question throws `InputError` before it searches.
  std::string proof{};

  /// Called a few times a second, from any thread but never from two at once.
  std::function<void(const Progress&)> on_progress;
  /// Once this is true, the verification ends with `unknown`. A signal handler may set it.
  const std::atomic<bool>* interrupt = nullptr;
};

}  // namespace provenn
