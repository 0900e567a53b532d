#pragma once

#include <optional>
#include <vector>

#include "base/context.hpp"
#include "model/jani/model.hpp"
#include "model/jani/poller.hpp"

namespace provenn::checker {

/// Orders a policy's outputs in one state at a time. It runs the network in doubles, whose error
/// was bounded beforehand for the whole domain. A near tie goes to intervals, and then to
/// rationals.
class Ranking {
 public:
  /// The policy must outlive it.
  Ranking(const jani::Policy& policy, const jani::Ranges& domain, Context& context);

  /// The box must fix the network's inputs.
  void look_at(const jani::Ranges& box);
  /// Whether an output is larger than another, or equal and earlier. Only smooth functions can
  /// leave that open.
  jani::Truth beats(std::size_t output, std::size_t other);

 private:
  double rounding_error(const Node& node, std::size_t i, const std::vector<Interval>& ranges) const;
  void run(const Node& node, const std::vector<double>& columns);

  const jani::Policy& policy_;
  const Graph& graph_;
  Context& context_;
  jani::Poller poller_;
  std::vector<std::vector<double>> columns_;  // For each linear node, its matrix transposed.
  std::vector<double> errors_;  // This and the next three have an entry for each value.
  std::vector<double> values_;
  std::vector<Interval> enclosures_;  // These two are empty until a near tie needs them.
  std::vector<std::optional<Rational>> exact_;
  std::vector<double> inputs_;
};

}  // namespace provenn::checker
