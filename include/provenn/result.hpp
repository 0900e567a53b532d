#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace provenn {

enum class Verdict : std::uint8_t { holds, violated, unknown, timed_out };

/// A tensor as a VNN-LIB 2 specification declares it.
struct DeclaredTensor {
  enum class Role : std::uint8_t { input, hidden, output };

  std::string name{};
  Role role = Role::input;
  std::string type{};
  std::vector<std::int64_t> shape{};
};

/// An input that meets every assertion of the specification, over the reals.
struct Counterexample {
  /// The tensors of each role in the order of their declarations, each flattened row-major.
  /// Inputs are the nearest doubles; the others are evaluated in floating point.
  std::vector<double> inputs{};
  std::vector<double> hidden{};
  std::vector<double> outputs{};
  /// Empty for VNN-LIB 1.
  std::vector<DeclaredTensor> tensors{};

  /// Fractions such as "1/3", where some input is no double; else empty.
  std::vector<std::string> exact_inputs{};
  /// The same for the outputs then, if they are rational and the network is small.
  std::vector<std::string> exact_outputs{};

  /// Rounded to the model's own type and run in it, the inputs still violate the property.
  bool survives_rounding = false;
  /// That type is float32, and the inputs need no rounding.
  bool float32 = false;
};

struct Result {
  Verdict verdict = Verdict::unknown;
  /// The verdict rests on no tolerance and no unchecked floating-point step.
  bool rigorous = true;
  /// What settled the question, or else the method that was asked for.
  std::string method{};
  double seconds = 0;
  std::vector<std::string> warnings{};
  /// Counts of work. Their names may change between versions.
  std::map<std::string, std::uint64_t> statistics{};

  /// For `unknown` and `timed_out`: why, and the share of the search space that was proved safe.
  std::string reason{};
  double proved = 0;

  std::optional<Counterexample> counterexample{};
};

/// `sat`, `unsat`, `unknown` or `timed-out`, then any counterexample, as `provenn verify` prints.
std::string to_text(const Result& result);

/// One JSON object on one line, as `provenn verify --json` prints.
std::string to_json(const Result& result);

}  // namespace provenn
