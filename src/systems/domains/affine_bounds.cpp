#include "systems/domains/affine_bounds.hpp"

#include <numeric>

namespace provenn::systems {

AffineBounds::AffineBounds(const Zonotope& start) : inputs_(start.rows.size()) {
  arithmetic_.reset(start);
  std::iota(inputs_.begin(), inputs_.end(), 0);
}

void AffineBounds::catch_up(const Graph& graph) {
  arithmetic_.evaluate(std::span(graph.nodes()).subspan(nodes_), inputs_, values_);
  inputs_.clear();
  nodes_ = graph.nodes().size();
}

AffineArithmetic::Number AffineBounds::sum(std::span<const Term> terms, const Rational& constant) {
  Interval range;
  std::vector<AffineArithmetic::Term> parts;
  for (const auto& [value, coefficient] : terms) {
    range = range + Interval::around(coefficient) * arithmetic_.range(values_[value]);
    parts.push_back({coefficient.get_d(), values_[value]});
  }
  const Interval offset = Interval::around(constant);
  return arithmetic_.sum(parts, offset, range + offset);
}

Interval AffineBounds::range(std::span<const Term> terms, const Rational& constant) {
  return arithmetic_.range(sum(terms, constant));
}

bool AffineBounds::assume(const Atom& atom) {
  const AffineArithmetic::Number number = sum(atom.terms, atom.constant);
  if (atom.strict && arithmetic_.range(number).lower == 0) return false;
  if (atom.terms.size() == 1) {
    const auto& [value, coefficient] = atom.terms.front();
    const Interval end = Interval::around(-atom.constant / coefficient);
    const Interval side =
        coefficient > 0 ? Interval{-infinity, end.upper} : Interval{end.lower, infinity};
    if (!arithmetic_.restrict(values_[value], side)) return false;
  }
  return arithmetic_.assume(number, {-infinity, 0});
}

// The transition keeps the guard exactly, so the set needs no facts.
Zonotope AffineBounds::project(const Values& values) {
  AffineArithmetic::Numbers numbers;
  for (const Value value : values) numbers.push_back(values_[value]);
  Zonotope set = arithmetic_.project(numbers);
  set.facts.clear();
  set.tidy();
  return set;
}

}  // namespace provenn::systems
