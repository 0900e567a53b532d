#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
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

/// An input that meets every assertion of the specification, in the result's arithmetic.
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

/// A variable, a choice or an action at one step of a run.
struct NamedValue {
  std::string name{};
  std::variant<bool, std::int64_t, double, std::string, std::vector<double>> value{};
  /// Fractions such as "1/3", one for each element, if some element is no double; else empty.
  std::vector<std::string> exact{};
};

using Step = std::vector<NamedValue>;

/// Proved bounds.
struct Probability {
  double lower = 0;
  double upper = 1;
};

/// Proved bounds on an expected reward or number of steps. Either may be infinite.
struct Expectation {
  double lower = 0;
  double upper = 0;
};

/// The last step of an unsafe run at which other actions would have kept it safe.
struct LastChance {
  std::size_t step = 0;
  std::vector<std::string> actions{};
};

/// The class is the same up to `robust_at`, and changes within `violated_at`. The first is missing
/// if the point itself is not proved safe, and the second if no change was found.
struct Radius {
  std::optional<double> robust_at{};
  std::optional<double> violated_at{};
  /// The class; missing if a condition took its place.
  std::optional<std::size_t> label{};
};

/// An output is proved to lie from `lower` to `upper`. It reaches `lowest_seen` or less, and
/// `highest_seen` or more. What is not known is infinite.
struct OutputRange {
  double lower = 0;
  double lowest_seen = 0;
  double highest_seen = 0;
  double upper = 0;
};

/// No two inputs have a steeper slope between them than `upper`, and the result's counterexample is
/// a pair whose slope is at least `lower`.
struct LipschitzBracket {
  double lower = 0;
  double upper = 0;  ///< It is infinite if nothing is proved.
};

/// A box of starts, with one range for each of `ProvedStarts::names`.
struct StartRegion {
  std::vector<double> lower{};
  std::vector<double> upper{};
  /// Every run from a start in the box has the property.
  bool holds = false;
  /// Otherwise, no run from the box breaks the property before this step.
  std::size_t safe_steps = 0;
};

/// What is proved of each part of a system's start set.
struct ProvedStarts {
  /// The state numbers that have a start range, such as `th` or `g[1]`. There may be none.
  std::vector<std::string> names{};
  /// They tile the box of those ranges.
  std::vector<StartRegion> regions{};
};

struct Result {
  /// Which question this answers.
  enum class Kind : std::uint8_t { network, radius, range, system, policy, lipschitz };

  Kind kind = Kind::network;
  /// The property's name, for a system or a policy.
  std::string property{};
  Verdict verdict = Verdict::unknown;
  /// The verdict rests on no tolerance and no unchecked floating-point step.
  bool rigorous = true;
  /// What the verdict is about: the network over the `real` numbers, or `float32` or `float64`
  /// inference.
  std::string arithmetic = "real";
  /// What settled the question, or else the method that was asked for.
  std::string method{};
  double seconds = 0;
  std::vector<std::string> warnings{};
  /// Counts of work. Their names may change between versions.
  std::map<std::string, std::uint64_t> statistics{};

  /// For `unknown` and `timed_out`: why, and the share of the search space that was proved safe.
  std::string reason{};
  double proved = 0;
  /// For a system that is `unknown` or `timed_out`: which starts are proved, and for how long.
  std::optional<ProvedStarts> starts{};

  std::optional<Counterexample> counterexample{};
  /// The run that violates a system's or a policy's property, from step 0.
  std::vector<Step> trace{};
  /// For a system or a policy that holds: the argument in words, with any invariant.
  std::string argument{};
  std::optional<Probability> probability{};
  std::optional<Radius> radius{};
  std::vector<OutputRange> ranges{};

  /// It holds only because nothing is asked: no input meets the constraints on inputs, or no run
  /// reaches the end of the property's window. A gate should not pass it.
  bool vacuous = false;
  /// For a system: whether each of its networks, by name, remembers earlier steps.
  std::map<std::string, bool> remembers{};
  std::optional<LipschitzBracket> lipschitz{};
  std::optional<Expectation> expectation{};
  std::optional<LastChance> last_chance{};
};

/// The answer, then any counterexample or run, as the program prints it.
std::string to_text(const Result& result);

/// One JSON object on one line, as `--json` prints it.
std::string to_json(const Result& result);

}  // namespace provenn
