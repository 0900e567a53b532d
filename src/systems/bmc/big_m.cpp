#include "systems/bmc/big_m.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/cone.hpp"

namespace provenn::systems {
namespace {

constexpr double most_margin = 1e-2;

Condensed bound_values(const Graph& graph, std::span<const Interval> box, Context& context) {
  std::vector<std::size_t> free(box.size());
  std::iota(free.begin(), free.end(), 0);
  std::optional<Condensed> bounds;
  if (std::ranges::all_of(box, &Interval::finite)) bounds = condense(graph, box, free, {}, context);
  if (!bounds) throw NotEncodable("a value has no bounds, so there is no big M");
  return std::move(*bounds);
}

}  // namespace

BigM::Sum& BigM::Sum::add(double factor, const Sum& more) {
  for (const auto& [column, weight] : more.terms) terms[column] += factor * weight;
  constant += factor * more.constant;
  return *this;
}

BigM::BigM(const Graph& graph, std::span<const Interval> box, const Values& wanted,
           Context& context)
    : bounds_(bound_values(graph, box, context)), sums_(graph.value_count()) {
  add_column({least_margin, most_margin});
  for (std::size_t i = 0; i < box.size(); ++i) sums_[graph.inputs()[i]] = add_column(box[i]);
  const std::vector<bool> needed = read_by(graph, wanted);
  for (const Node& node : graph.nodes()) {
    for (std::size_t i = 0; i < node.size && node.operation != Operation::input; ++i) {
      context.check();
      if (needed[node.first + i]) sums_[node.first + i] = encode(node, i);
    }
  }
}

BigM::Sum BigM::add_column(Interval range, bool is_binary) {
  program_.columns.push_back({range, is_binary});
  return {{{program_.columns.size() - 1, 1}}};
}

std::size_t BigM::add_binary() { return add_column({0, 1}, true).terms.begin()->first; }

void BigM::add_row(const std::map<std::size_t, double>& terms, double limit, bool is_equation) {
  Milp::Row row{{}, limit, is_equation};
  std::ranges::copy_if(terms, std::back_inserter(row.terms),
                       [](const auto& term) { return term.second != 0; });
  program_.rows.push_back(std::move(row));
}

// The sum is at most 0, or is 0.
void BigM::require(const Sum& sum, bool is_equation) {
  add_row(sum.terms, -sum.constant, is_equation);
}

// Each affine map gets columns of its own, so that a step's rows read only that step and the last.
BigM::Sum BigM::encode(const Node& node, std::size_t element) {
  const Interval range = bounds_.ranges[node.first + element];
  if (node.operation == Operation::constant) return {{}, node.coefficients->nearest()[element]};
  if (range.width() <= 1e-12 * range.magnitude()) return {{}, range.middle()};
  if (node.operation >= Operation::maximum) return encode_extreme(node, element);
  if (node.operation == Operation::linear) {
    Sum sum;
    for (std::size_t k = 0; k < node.left.size(); ++k) {
      sum.add(node.coefficients->nearest()[element * node.left.size() + k], sums_[node.left[k]]);
    }
    if (sum.terms.size() <= 1) return sum;
    // The range is implied, and a solver should not meet it by rounding.
    const double room = 1e-4 * (1 + range.magnitude());
    Sum column = add_column(range + Interval{-room, room});
    require(sum.add(-1, column), true);
    return column;
  }
  if (node.operation != Operation::function) {
    Sum left = sums_[node.left[element]];
    const Sum& right = sums_[node.right[element]];
    if (node.operation == Operation::add) return left.add(1, right);
    if (node.operation == Operation::subtract) return left.add(-1, right);
    const bool times = node.operation == Operation::multiply;
    if (right.terms.empty()) return Sum().add(times ? right.constant : 1 / right.constant, left);
    if (left.terms.empty() && times) return Sum().add(left.constant, right);
  }
  throw NotEncodable("the system is not piecewise linear: it has " +
                     (node.function != nullptr ? std::string(node.function->name)
                                               : "a product or quotient of variables"));
}

// With d = a - b in [l, u], y = relu(d) is y >= d, y >= 0, y <= u·z and y <= d - l·(1 - z).
BigM::Sum BigM::encode_extreme(const Node& node, std::size_t element) {
  Sum left = sums_[node.left[element]];
  Sum right = sums_[node.right[element]];
  const bool greatest = node.operation == Operation::maximum;
  const Interval reach = bounds_.differences[node.first + element];
  if (!reach.straddles_zero()) return (reach.upper <= 0) == greatest ? right : left;
  const Sum difference = Sum(left).add(-1, right);
  const Sum excess = add_column({0, reach.upper});
  const Sum is_on = add_column({0, 1}, true);
  require(Sum(difference).add(-1, excess));
  require(Sum(excess).add(-reach.upper, is_on));
  require(Sum{excess.terms, reach.lower}.add(-1, difference).add(-reach.lower, is_on));
  return greatest ? right.add(1, excess) : left.add(-1, excess);
}

void BigM::imply(std::size_t binary, const Formula& formula) {
  if (formula.kind() == Formula::Kind::atom) {
    const Atom& atom = formula.atom();
    Sum sum{{}, round_nearest(atom.constant)};
    Interval range = Interval::around(atom.constant);
    for (const auto& [value, coefficient] : atom.terms) {
      sum.add(round_nearest(coefficient), sums_[value]);
      range = range + Interval::around(coefficient) * bounds_.ranges[value];
    }
    if (atom.strict) sum.terms[program_.objective] = 1;
    const double big = std::max(range.upper + (atom.strict ? most_margin : 0), 0.0);
    require(sum.add(big, {{{binary, 1}}, -1}));
  } else if (formula.kind() == Formula::Kind::all) {
    for (const Formula& child : formula.children()) imply(binary, child);
  } else {
    Sum some{{{binary, 1}}};
    for (const Formula& child : formula.children()) {
      const std::size_t chosen = add_binary();
      some.terms[chosen] = -1;
      imply(chosen, child);
    }
    require(some, true);
  }
}

}  // namespace provenn::systems
