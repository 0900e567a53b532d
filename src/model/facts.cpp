#include "model/facts.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "exact/elementary.hpp"
#include "model/cone.hpp"
#include "model/log_add.hpp"

namespace provenn {
namespace {

// A walk down the graph gives up after this many steps, since sums may share their terms.
constexpr std::size_t most_walked = 1 << 16;

// One value, with the node that computes it.
struct Computed {
  Computed(const Graph& graph, Value value) : node(node_of(graph, value)), i(value - node.first) {}

  bool is(Operation operation) const { return node.operation == operation; }
  bool is(const Function& function) const {
    return is(Operation::function) && node.function == &function;
  }
  Value left() const { return node.left[i]; }
  Value right() const { return node.right[i]; }

  const Node& node;
  Value i;
};

std::optional<Rational> constant_at(const Graph& graph, Value value) {
  const Computed computed(graph, value);
  if (!computed.is(Operation::constant)) return std::nullopt;
  return computed.node.coefficients->exact(computed.i);
}

// The value in terms of its operands, if it is a constant, a sum, or a constant multiple.
std::optional<LinearSum> as_sum(const Graph& graph, const Computed& value) {
  if (value.is(Operation::constant))
    return LinearSum{.constant = value.node.coefficients->exact(value.i)};
  if (value.is(Operation::add) || value.is(Operation::subtract)) {
    return plus(LinearSum::of(value.left()), value.is(Operation::add) ? 1 : -1,
                LinearSum::of(value.right()));
  }
  if (value.is(Operation::linear)) {
    LinearSum sum;
    const Values& operands = value.node.left;
    for (std::size_t k = 0; k < operands.size(); ++k)
      sum.terms.push_back(
          {operands[k], value.node.coefficients->exact(value.i * operands.size() + k)});
    merge_terms(sum.terms);
    return sum;
  }
  if (!value.is(Operation::multiply) && !value.is(Operation::divide)) return std::nullopt;
  if (const auto number = constant_at(graph, value.right()); number && *number != 0) {
    return plus({}, value.is(Operation::divide) ? 1 / *number : *number,
                LinearSum::of(value.left()));
  }
  const auto number =
      value.is(Operation::multiply) ? constant_at(graph, value.left()) : std::nullopt;
  return number ? std::optional(plus({}, *number, LinearSum::of(value.right()))) : std::nullopt;
}

// Writes a sum in earlier and earlier values, the last first so that terms can cancel. It leaves
// the terms that `keeps(value, coefficient)` accepts, and fails at any other that is no sum.
std::optional<LinearSum> expand(const Graph& graph, LinearSum sum, const auto& keeps) {
  std::map<Value, Rational> open;
  for (Term& term : sum.terms) open[term.value] = std::move(term.coefficient);
  sum.terms.clear();
  for (std::size_t walked = 0; !open.empty();) {
    const auto last = open.extract(std::prev(open.end()));
    const Rational& coefficient = last.mapped();
    if (coefficient == 0) continue;
    const Computed value(graph, last.key());
    if (keeps(value, coefficient)) {
      sum.terms.push_back({last.key(), coefficient});
      continue;
    }
    const std::optional<LinearSum> inner = as_sum(graph, value);
    if (!inner) return std::nullopt;
    walked += inner->terms.size();
    if (walked > most_walked) return std::nullopt;
    sum.constant += coefficient * inner->constant;
    for (const Term& term : inner->terms) open[term.value] += coefficient * term.coefficient;
  }
  std::ranges::reverse(sum.terms);
  return sum;
}

bool is_square(const Computed& value) {
  return value.is(Operation::multiply) && value.left() == value.right();
}

// The value as positive multiples of squares, plus a constant that is not negative.
std::optional<LinearSum> as_squares(const Graph& graph, Value value) {
  auto sum = expand(graph, LinearSum::of(value), [](const Computed& term, const Rational& factor) {
    return factor > 0 && is_square(term);
  });
  return sum && sum->constant >= 0 && !sum->is_constant() ? sum : std::nullopt;
}

// The values whose squares are under a root that the divisor is not below, with limits on their
// quotients by it.
struct Norm {
  Values members;
  Interval limits;
};

std::optional<Norm> norm_below(const Graph& graph, Value divisor) {
  const Computed outer(graph, divisor);
  const bool is_padded = outer.is(Operation::maximum) ||
                         (outer.is(Operation::add) && constant_at(graph, outer.right()) > 0);
  const Computed root(graph, is_padded ? outer.left() : divisor);
  const auto squares = root.is(functions::sqrt) ? as_squares(graph, root.left()) : std::nullopt;
  if (!squares) return std::nullopt;
  LinearSum total;
  double share = infinity;
  for (const auto& [square, weight] : squares->terms) {
    total.terms.push_back({Computed(graph, square).left(), 1});
    share = std::min(share, round_down(weight));
  }
  merge_terms(total.terms);
  Norm norm;
  for (Term& term : total.terms) {
    norm.members.push_back(term.value);
    term.coefficient = 1;
  }
  // The terms of centred numbers cancel before the walk reaches a matrix.
  bool meets_matrix = false;
  const auto rest = expand(graph, total, [&](const Computed& term, const Rational& /*factor*/) {
    return meets_matrix |= term.is(Operation::linear);
  });
  const bool sum_to_zero = rest && rest->is_constant() && rest->constant == 0;
  norm.limits = limits_of_standardized(norm.members.size(), share, sum_to_zero);
  return norm;
}

// The divisor of a quotient, which may be written as a product with a reciprocal.
std::optional<Value> divisor_of(const Graph& graph, const Computed& value) {
  if (value.is(Operation::divide)) return value.right();
  const Computed factor(graph, value.right());
  if (!factor.is(Operation::divide) || constant_at(graph, factor.left()) != 1) return std::nullopt;
  return factor.right();
}

void limit_quotients(Graph& graph, const Node& node, Context& context) {
  std::map<Value, std::optional<Norm>> norms;
  Interval limits;
  for (Value i = 0; i < node.size; ++i) {
    const std::optional<Value> divisor = divisor_of(graph, {graph, node.first + i});
    if (!divisor) return;
    const auto [entry, is_new] = norms.try_emplace(*divisor);
    std::optional<Norm>& norm = entry->second;
    if (is_new) {
      context.check();
      norm = norm_below(graph, *divisor);
    }
    if (!norm || !std::ranges::binary_search(norm->members, node.left[i])) return;
    limits = hull(limits, norm->limits);
  }
  graph.limit(node, limits);
}

void limit_squares(Graph& graph, const Node& node, Context& context) {
  double least = infinity;
  for (Value i = 0; i < node.size; ++i) {
    context.check();
    const std::optional<LinearSum> squares = as_squares(graph, node.first + i);
    if (!squares) return;
    least = std::min(least, round_down(squares->constant));
  }
  graph.limit(node, {least, infinity});
}

// The range of a function that never reaches its ends.
std::optional<Interval> open_range(const Computed& value) {
  if (value.is(functions::sigmoid)) return Interval{0, 1};
  if (value.is(functions::tanh)) return Interval{-1, 1};
  if (value.is(functions::exp) || value.is(functions::softplus)) return Interval{0, infinity};
  return std::nullopt;
}

// What a sum of terms is at least, and whether it is above that.
struct Floor {
  Rational least;
  bool is_strict = false;
};

// The end of a value's range at which its term is least. It is infinite if there is none.
std::pair<double, bool> lowest_end(const Computed& value, const Rational& coefficient) {
  const auto end_of = [&](Interval range) { return coefficient > 0 ? range.lower : range.upper; };
  const auto open = open_range(value);
  const double end = end_of(intersect(value.node.limits, open.value_or(Interval::whole())));
  return {end, open && end == end_of(*open)};
}

// Shares are positive and sum to one, so a sum of multiples of them is a mean of the coefficients,
// with zero for those that are missing.
void add_shares(Floor& floor, std::span<const Term> terms, std::size_t run) {
  Rational least = terms.size() < run ? Rational() : terms.front().coefficient;
  Rational most = least;
  for (const Term& term : terms) {
    least = std::min(least, term.coefficient);
    most = std::max(most, term.coefficient);
  }
  floor.least += least;
  floor.is_strict |= least < most;
}

}  // namespace

// If n numbers sum to zero, the squares of the others sum to at least x² / (n - 1).
Interval limits_of_standardized(std::size_t count, double share, bool sum_to_zero) {
  const auto n = static_cast<double>(count);
  const Interval part = Interval::point(sum_to_zero ? n - 1 : n) / Interval::point(n);
  const double most = sqrt(part / Interval::point(share)).upper;
  return {-most, most};
}

void find_limits(Graph& graph, Context& context) {
  for (const Node& node : graph.nodes()) {
    if (node.function == &functions::sqrt || node.function == &functions::log) {
      const Node& operand = node_of(graph, node.left.front());
      if (operand.limits == Interval::whole()) limit_squares(graph, operand, context);
    }
    if ((node.operation == Operation::divide || node.operation == Operation::multiply) &&
        node.limits == Interval::whole())
      limit_quotients(graph, node, context);
  }
}

bool is_impossible(const Graph& graph, const Atom& atom) {
  bool meets_matrix = false;
  const auto sum = expand(
      graph, {atom.terms, atom.constant}, [&](const Computed& value, const Rational& coefficient) {
        const bool has_end = std::isfinite(lowest_end(value, coefficient).first);
        meets_matrix |= !has_end && value.is(Operation::linear);
        return has_end || meets_matrix;
      });
  if (!sum || meets_matrix) return false;
  Floor floor{sum->constant};
  for (auto term = sum->terms.begin(); term != sum->terms.end();) {
    const Computed value(graph, term->value);
    if (const std::size_t run = value.node.shares; run > 0) {
      const std::size_t end_of_run = term->value - value.i % run + run;
      const auto end =
          std::ranges::lower_bound(term, sum->terms.end(), end_of_run, {}, &Term::value);
      add_shares(floor, {term, end}, run);
      term = end;
      continue;
    }
    const auto [end, is_open] = lowest_end(value, term->coefficient);
    floor.least += term++->coefficient * end;
    floor.is_strict |= is_open;
  }
  return floor.least > 0 || (floor.least == 0 && (atom.strict || floor.is_strict));
}

}  // namespace provenn
