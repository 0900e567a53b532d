#include "systems/bmc/big_m.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

namespace provenn::systems {
namespace {

// The margin's column needs an upper end, which every strict atom's big M has to cover.
constexpr double most_margin = 1e-2;
// As a share of a value's size, a range this narrow is far below a solver's tolerance.
constexpr double constant_width = 1e-12;
// An affine map's range is implied, so its column gets room: rounding must not cut off a solution.
constexpr double column_room = 1e-4;

constexpr const char* no_big_m = "a value has no bounds, so there is no big M";

Condensed bound_values(const Graph& graph, std::span<const Interval> box, Context& context) {
  std::vector<std::size_t> free(box.size());
  std::iota(free.begin(), free.end(), 0);
  std::optional<Condensed> bounds;
  if (std::ranges::all_of(box, &Interval::finite)) bounds = condense(graph, box, free, {}, context);
  if (!bounds) throw NotEncodable(no_big_m);
  return std::move(*bounds);
}

}  // namespace

BigM::BigM(const Graph& graph, std::span<const Interval> box, const Values& wanted,
           Context& context)
    : bounds_(bound_values(graph, box, context)) {
  add_column({least_margin, most_margin});
  std::vector<LinearSum> inputs(box.size());
  for (std::size_t i = 0; i < box.size(); ++i) inputs[i] = add_column(box[i]);
  encode(graph, std::move(inputs), wanted, bounds_.differences, context);
}

LinearSum BigM::add_column(Interval range, bool is_binary) {
  program_.columns.push_back({range, is_binary});
  return LinearSum::of(program_.columns.size() - 1);
}

Value BigM::add_binary() { return add_column({0, 1}, true).terms.front().value; }

void BigM::add_row(const LinearSum& sum, bool is_equation) {
  Milp::Row row{{}, round_nearest(-sum.constant), is_equation};
  for (const auto& [column, weight] : sum.terms)
    row.terms.emplace_back(column, round_nearest(weight));
  program_.rows.push_back(std::move(row));
}

// A value that only rounding keeps from being constant becomes one. Each affine map gets columns of
// its own, so that a step's rows read only that step and the last.
LinearSum BigM::encode_value(const Node& node, Value element) {
  const Interval range = bounds_.ranges[node.first + element];
  if (range.finite() && range.width() <= constant_width * range.magnitude() &&
      node.operation != Operation::constant)
    return {.constant = range.middle()};
  LinearSum sum = PiecewiseLinearModel::encode_value(node, element);
  if (node.operation != Operation::linear || sum.terms.size() <= 1) return sum;
  const double room = column_room * (1 + range.magnitude());
  LinearSum column = add_column(range + Interval{-room, room});
  require_zero(minus(std::move(sum), column));
  return column;
}

// With d in [l, u] and a binary z, y = relu(d) is y >= d, y >= 0, y <= u·z and y <= d - l·(1 - z).
LinearSum BigM::encode_extreme(const Extreme& extreme) {
  if (!extreme.difference.finite()) throw NotEncodable(no_big_m);
  const auto [lower, upper] = extreme.difference;
  const LinearSum relu = add_column({0, upper});
  const LinearSum is_on = add_column({0, 1}, true);
  const LinearSum above_argument = minus(relu, minus(extreme.left, extreme.right));
  add_row(minus({}, above_argument));
  add_row(plus(relu, -upper, is_on));
  add_row(plus(above_argument, lower, minus({.constant = 1}, is_on)));
  return extreme.in_terms_of(relu);
}

LinearSum BigM::encode_curve(const Node& node, Value /*element*/) {
  throw NotEncodable("the system is not piecewise linear: it has " +
                     (node.function != nullptr ? std::string(node.function->name)
                                               : "a product or quotient of variables"));
}

// An atom s <= 0 becomes s <= M · (1 - binary), where M is the most that s can be. A disjunction
// hands the binary on to exactly one of its cases.
void BigM::imply(Value binary, const Formula& formula) {
  if (formula.kind() == Formula::Kind::atom) {
    const Atom& atom = formula.atom();
    LinearSum sum = sum_of(atom);
    Interval range = Interval::around(atom.constant);
    for (const auto& [value, coefficient] : atom.terms) {
      range = range + Interval::around(coefficient) * bounds_.ranges[value];
    }
    if (atom.strict) sum.add(1, LinearSum::of(program_.objective));
    const double big = std::max(range.upper + (atom.strict ? most_margin : 0), 0.0);
    if (!std::isfinite(big)) throw NotEncodable(no_big_m);
    add_row(plus(std::move(sum), big, {{{binary, 1}}, -1}));
  } else if (formula.kind() == Formula::Kind::all) {
    for (const Formula& child : formula.children()) imply(binary, child);
  } else {
    LinearSum unchosen = LinearSum::of(binary);
    for (const Formula& child : formula.children()) {
      const Value chosen = add_binary();
      unchosen.add(-1, LinearSum::of(chosen));
      imply(chosen, child);
    }
    require_zero(unchosen);
  }
}

}  // namespace provenn::systems
