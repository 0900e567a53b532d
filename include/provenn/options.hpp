#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>

namespace provenn {

/// Whether a .nnet file's header is applied: inputs clipped and normalised, outputs scaled back.
/// With `automatic`, a header that changes the units is applied if the question's inputs meet its
/// limits only in physical units. If they do in both readings or in neither, it is an error.
enum class NnetScaling : std::uint8_t { off, on, automatic };

struct ProvedStarts;

/// How far a running verification has come.
struct Progress {
  double proved = 0;  ///< The share of the search space that is proved safe, from 0 to 1.
  std::uint64_t nodes = 0;
  double seconds = 0;
  /// For a system, what `Result::starts` would be if it stopped now. It may lag, or be null.
  std::shared_ptr<const ProvedStarts> starts{};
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
  double memory = 0;  ///< In GiB, for the whole process; 0 is most of what is available.
  int threads = 0;    ///< 0 is all cores.
  std::uint64_t seed = 0;
  std::string method = "auto";
  MergingOptions merging{};
  /// For `verify`: `real`, `float32` or `auto`. The last is the type that the specification
  /// declares; where that is real, a failure that an attack sees in the model's own type counts
  /// too.
  std::string arithmetic = "auto";
  /// Sizes for symbolic axes of ONNX inputs, as in `time=10,width=32`.
  std::string axes{};
  /// A file for the proof, which `provenn-check` can check. It is written only if the verdict is
  /// `holds`, and an older proof of that name is removed in any case. Where there can be no proof,
  /// the question throws `InputError` before it searches.
  std::string proof{};

  /// Called a few times a second, from any thread but never from two at once.
  std::function<void(const Progress&)> on_progress{};
  /// Once this is true, the verification ends with `unknown`. A signal handler may set it.
  const std::atomic<bool>* interrupt = nullptr;

  /// What proposes counterexamples and bounds: `cpu`, `cuda`, or `auto`, which takes a GPU once a
  /// question has proved large enough. With `cuda` and no GPU, a search throws `InputError`.
  std::string device = "auto";
};

}  // namespace provenn
