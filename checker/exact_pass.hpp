#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "knowledge.hpp"

namespace provenn::checker {

/// `RoundedPass` in rationals, for where a bound is met exactly.
class ExactPass {
 public:
  ExactPass(const Circuit& circuit, Context& context) : circuit_(circuit), context_(context) {}

  /// Whether a sum of atoms, with positive multipliers, shows that they cannot all hold. A neuron
  /// with no μ in `given` is exact if it is stated to be stable, and else has μ = 0.
  bool contradicts(std::span<const std::pair<const Atom*, Rational>> atoms,
                   const std::map<std::uint32_t, Rational>& given, const Knowledge& knowledge);

 private:
  void pass(const Node& node, Value i, const Rational& coefficient, const Knowledge& knowledge);
  void pass_neuron(const Node& node, Value i, const NeuronBounds& bounds, const Rational* given);
  const Rational* constant(Value value);
  const Rational* fixed(Value value, const Knowledge& knowledge);
  std::optional<Rational> compute_fixed(Value value, const Knowledge& knowledge) const;

  const Circuit& circuit_;
  Context& context_;
  std::vector<std::optional<Rational>> constants_;
  std::vector<ExactRange> inputs_;
  std::vector<std::optional<Rational>> fixed_;  // Of the first values, in the present branch.
  std::vector<Rational> coefficients_;
  Rational least_;
  bool bounded_ = true;
};

}  // namespace provenn::checker
