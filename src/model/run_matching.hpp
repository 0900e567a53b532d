#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/formula.hpp"
#include "model/pairing.hpp"

namespace provenn {

/// Shows by a graph's structure that some values are one function of different inputs.
class RunMatching {
 public:
  explicit RunMatching(const Graph& graph) : graph_(graph) {}

  /// Writes the terms of an atom that are no inputs as Σ coefficient · (mate - value), and returns
  /// that sum's terms. Nothing if they are no such sum, and then the matching stays as it was.
  std::optional<std::vector<Term>> as_changes(const Atom& atom);

  /// For a value of the first run, what it is with each input replaced by that input's mate.
  const std::map<Value, Value>& mates() const { return mates_; }

 private:
  bool match(Value first, Value second);

  const Graph& graph_;
  std::map<Value, Value> mates_;
  RuleComparison rules_;
};

}  // namespace provenn
