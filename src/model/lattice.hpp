#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <unordered_map>

#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// The numbers offset + k · spacing, for every whole k. With no spacing that is one number.
struct Lattice {
  Rational offset;
  Rational spacing;
};

/// Finds the values of a graph that lie on a lattice wherever they are defined, since they are made
/// of staircases and constants: a count, the result of a comparison, a dequantized output.
///
/// It looks only at what it is asked about, and does a limited amount of work. So nothing means
/// only that no lattice was found.
class Lattices {
 public:
  explicit Lattices(const Graph& graph);

  std::optional<Lattice> of(Value value) { return of(value, 0); }
  /// The two numbers in rising order, if those are all that the value can be within the range.
  std::optional<std::array<Rational, 2>> two_values(Value value, Interval range);

  /// A formula with the same meaning, in which each atom whose sum lies on a lattice has its
  /// threshold midway between two of the lattice's numbers. No bound then has to meet it exactly.
  Formula between_points(const Formula& formula);

 private:
  std::optional<Lattice> of(Value value, int depth);
  std::optional<Lattice> of_result(const Node& node, std::size_t element, int depth);

  const Graph& graph_;
  std::size_t work_left_;
  std::unordered_map<Value, std::optional<Lattice>> known_;
};

}  // namespace provenn
