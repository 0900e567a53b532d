#include "model/lattice.hpp"

#include "model/cone.hpp"
#include "model/staircases.hpp"
#include "model/system/ball.hpp"

namespace provenn {
namespace {

using systems::floor_of;

constexpr std::size_t most_lattice_work = 1'000'000;
constexpr int deepest_lattice = 200;

// The greatest number of which both are whole multiples.
Rational common_measure(const Rational& a, const Rational& b) {
  return Rational(gcd(a.get_num(), b.get_num())) / lcm(a.get_den(), b.get_den());
}

void add_multiple(Lattice& sum, const Rational& factor, const Lattice& term) {
  sum.offset += factor * term.offset;
  sum.spacing = common_measure(sum.spacing, factor * term.spacing);
}

std::optional<Lattice> combine_lattices(Operation operation, Lattice left, const Lattice& right) {
  if (operation == Operation::add || operation == Operation::subtract) {
    add_multiple(left, operation == Operation::add ? 1 : -1, right);
    return left;
  }
  if (is_extremum(operation)) {
    return Lattice{left.offset, common_measure(common_measure(left.spacing, right.spacing),
                                               left.offset - right.offset)};
  }
  if (operation == Operation::multiply) {
    return Lattice{left.offset * right.offset,
                   common_measure(common_measure(left.offset, left.spacing) * right.spacing,
                                  left.spacing * right.offset)};
  }
  if (operation != Operation::divide || right.spacing != 0 || right.offset == 0)
    return std::nullopt;
  return Lattice{left.offset / right.offset, left.spacing / abs(right.offset)};
}

}  // namespace

Lattices::Lattices(const Graph& graph)
    : graph_(graph), work_left_(has_staircase(graph) ? most_lattice_work : 0) {}

std::optional<Lattice> Lattices::of(Value value, int depth) {
  if (work_left_ == 0 || depth > deepest_lattice) return std::nullopt;
  --work_left_;
  if (const auto entry = known_.find(value); entry != known_.end()) return entry->second;
  const Node& node = node_of(graph_, value);
  std::optional<Lattice> lattice = of_result(node, value - node.first, depth + 1);
  return known_[value] = std::move(lattice);
}

std::optional<Lattice> Lattices::of_result(const Node& node, std::size_t element, int depth) {
  if (node.operation == Operation::constant) return Lattice{node.coefficients->exact(element), 0};
  if (has_whole_levels(node.function))
    return Lattice{0, node.function == &functions::guard ? 0 : 1};
  if (node.operation == Operation::linear) {
    Lattice sum;
    for (std::size_t k = 0; k < node.left.size(); ++k) {
      const auto term = of(node.left[k], depth);
      if (!term) return std::nullopt;
      add_multiple(sum, node.coefficients->exact(element * node.left.size() + k), *term);
    }
    return sum;
  }
  if (!is_elementwise_pair(node.operation)) return std::nullopt;
  const auto left = of(node.left[element], depth);
  const auto right = left ? of(node.right[element], depth) : std::nullopt;
  return left && right ? combine_lattices(node.operation, *left, *right) : std::nullopt;
}

std::optional<std::array<Rational, 2>> Lattices::two_values(Value value, Interval range) {
  const auto lattice = range.finite() ? of(value) : std::nullopt;
  if (!lattice || lattice->spacing == 0) return std::nullopt;
  const auto& [offset, spacing] = *lattice;
  const Rational last = offset + spacing * floor_of((range.upper - offset) / spacing);
  if (last - 2 * spacing >= range.lower) return std::nullopt;
  return std::array<Rational, 2>{last - spacing, last};
}

Formula Lattices::between_points(const Formula& formula) {
  return replace_atoms(formula, [&](Atom atom) {
    Lattice sum{atom.constant, 0};
    for (const auto& [value, coefficient] : atom.terms) {
      const auto term = of(value);
      if (!term) return Formula::of(std::move(atom));
      add_multiple(sum, coefficient, *term);
    }
    if (sum.spacing == 0) return Formula::of(std::move(atom));
    Rational last = sum.offset + sum.spacing * floor_of(-sum.offset / sum.spacing);
    if (last == 0 && atom.strict) last -= sum.spacing;
    atom.constant -= last + sum.spacing / 2;
    return Formula::of(std::move(atom));
  });
}

}  // namespace provenn
