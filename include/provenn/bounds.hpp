#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "provenn/radius.hpp"

// Proved bounds on linear expressions of a network's outputs.
namespace provenn {

/// Σ weight · output + Σ weight · input + constant. Each list has a weight for every output or
/// input, or is empty. A weight among the `decimals` may also be a fraction, such as "1/3".
struct LinearExpression {
  ExactNumbers outputs{};
  ExactNumbers inputs{};
  ExactNumbers constant{};
};

struct BoundsQuestion {
  /// The inputs from `lower` to `upper`. Each has no number, one for all inputs, or one for each.
  std::vector<double> lower{};
  std::vector<double> upper{};
  /// If there is a centre, only those that are at most `radius` from it, by any norm but `zero`.
  std::vector<double> centre{};
  double radius = 0;
  Norm norm = Norm::inf;
  /// In place of all that: what a specification says of the inputs alone.
  std::optional<Specification> region{};

  /// By default, each output.
  std::vector<LinearExpression> expressions{};
  /// How near each bound must be to a value that is attained. By default, one pass is all.
  double precision = std::numeric_limits<double>::infinity();
};

/// The result's `ranges` has an entry for each expression, and its verdict is `holds` if they are
/// as precise as was asked. At a limit they are true but wider, and missing if the network was not
/// yet read. On an empty region, `lower` is above `upper`. Throws `InputError` as `verify` does.
Result bounds(const Network& network, const BoundsQuestion& question, const Options& options = {});

/// The same for a batch, several at once, within one time limit. The ranges of each question follow
/// those of the one before.
Result bounds(const Network& network, std::span<const BoundsQuestion> questions,
              const Options& options = {});

}  // namespace provenn
