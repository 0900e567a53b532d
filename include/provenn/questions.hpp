#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "provenn/provenn.hpp"
#include "provenn/radius.hpp"

// Questions that compare two runs. A counterexample has the inputs of the first run and then those
// of the second, and likewise the outputs. Each function throws `InputError` as `verify` does.
namespace provenn {

/// The numbers that a question is about: every output, one `output`, or that less its `rival`.
struct Scores {
  std::optional<std::size_t> output{};
  std::optional<std::size_t> rival{};
};

/// As the `rising` features go up and the `falling` ones go down, with all others as they are, the
/// score never drops by more than the tolerance. There must be just one score.
struct MonotoneQuestion {
  Domain domain{};
  std::vector<std::size_t> rising{};
  std::vector<std::size_t> falling{};
  Scores scores{};
  double tolerance = 0;
};

/// When two runs agree. With neither number, they have the same class: the first of the outputs
/// with the highest score, or with the lowest.
struct Agreement {
  Scores scores{};
  /// No score differs by more than this.
  std::optional<double> tolerance{};
  /// Each score is above this in both runs, or in neither.
  std::optional<double> threshold{};
  bool lowest_wins = false;
};

/// Any two inputs that differ only in protected features agree.
struct FairQuestion {
  Domain domain{};
  /// A member of a one-hot group stands for the whole group.
  std::vector<std::size_t> protected_features{};
  Agreement agreement{};
  /// How far the other features may differ too: no number, one for all, or one for each feature.
  std::vector<double> similarity{};
};

/// Two networks agree on every input.
struct EquivalenceQuestion {
  Domain domain{};
  Agreement agreement{};
};

/// No score changes by more than a constant times the distance between two inputs.
struct LipschitzQuestion {
  Domain domain{};
  Norm norm = Norm::inf;
  /// The real features in which the two inputs may differ; by default, all.
  std::vector<std::size_t> features{};
  Scores scores{};
  /// The constant that the verdict is about. Without one, the least constant is bracketed.
  std::optional<double> constant{};
  /// The bracket is narrow enough once its ends differ by this share of the lower one.
  double precision = 0.01;
};

Result monotone(const Network& network, const MonotoneQuestion& question,
                const Options& options = {});
Result fair(const Network& network, const FairQuestion& question, const Options& options = {});
Result equivalent(const Network& first, const Network& second, const EquivalenceQuestion& question,
                  const Options& options = {});
/// Without a constant, `holds` says that `Result::lipschitz` is as narrow as the precision. At a
/// limit, the result has the bracket so far.
Result lipschitz(const Network& network, const LipschitzQuestion& question,
                 const Options& options = {});

/// The question in VNN-LIB 2, for `verify`, `to_html` and `to_vnnlib`. The networks of an
/// equivalence are named `f` and `g`. A Lipschitz question with no constant is stated with 0. These
/// also throw `LimitError`.
Specification specification_of(const Network& network, const MonotoneQuestion& question,
                               const Options& options = {});
Specification specification_of(const Network& network, const FairQuestion& question,
                               const Options& options = {});
Specification specification_of(const Network& first, const Network& second,
                               const EquivalenceQuestion& question, const Options& options = {});
Specification specification_of(const Network& network, const LipschitzQuestion& question,
                               const Options& options = {});

/// `to_vnnlib` for a specification that may speak of several networks.
std::string to_vnnlib(const Specification& specification,
                      const std::map<std::string, Network>& networks, const Options& options = {});

}  // namespace provenn
