#include "model/jani/circuit.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include "model/staircases.hpp"
#include "provenn/error.hpp"

namespace provenn::jani {
namespace {

// A steeper ramp, over an operand with more values than this, would drown in rounding.
constexpr double most_ramp_levels = 0x1p44;
constexpr double largest_coefficient = 1e100;

// The greatest number of which both are whole multiples.
std::optional<Rational> common_grain(const std::optional<Rational>& a,
                                     const std::optional<Rational>& b) {
  if (!a || !b) return std::nullopt;
  return Rational(gcd(a->get_num(), b->get_num()), lcm(a->get_den(), b->get_den()));
}

// A number of which each value is a whole multiple.
std::optional<Rational> unit_of(const Quantity& x) { return common_grain(x.grain, x.lower); }

Quantity whole_quantity(LinearSum sum, const Rational& lower, const Rational& upper) {
  return lower == upper ? Quantity::constant(lower) : Quantity{std::move(sum), lower, upper, 1};
}

Quantity complement(const Quantity& bit) { return Quantity::constant(1) - bit; }

// A sum that is known to equal one of the cases, each of which has what is known of it.
Quantity one_of_cases(LinearSum sum, std::span<const Quantity> cases) {
  Quantity whole = cases.front();
  for (const Quantity& each : cases) {
    whole.grain = common_grain(common_grain(whole.grain, each.grain), each.lower - whole.lower);
    whole.lower = std::min(whole.lower, each.lower);
    whole.upper = std::max(whole.upper, each.upper);
  }
  if (sum.is_constant()) return Quantity::constant(sum.constant);
  if (whole.lower == whole.upper) return Quantity::constant(whole.lower);
  whole.sum = std::move(sum);
  return whole;
}

}  // namespace

Quantity operator+(const Quantity& left, const Quantity& right) {
  LinearSum sum = plus(left.sum, 1, right.sum);
  if (sum.is_constant()) return Quantity::constant(sum.constant);
  return {std::move(sum), left.lower + right.lower, left.upper + right.upper,
          common_grain(left.grain, right.grain)};
}

Quantity operator-(const Quantity& left, const Quantity& right) { return left + -1 * right; }

// Both ends lie on the grid of the values, so either can be its origin.
Quantity operator*(const Rational& factor, Quantity operand) {
  if (factor == 0) return {};
  operand.sum.scale(factor);
  operand.lower *= factor;
  operand.upper *= factor;
  if (factor < 0) std::swap(operand.lower, operand.upper);
  if (operand.grain) *operand.grain *= abs(factor);
  return operand;
}

Circuit::Circuit(const Ranges& inputs, Context& context) : inputs_(inputs), context_(context) {
  assert(std::ranges::none_of(inputs, &Range::empty));
}

Quantity Circuit::input(std::size_t index) const {
  return whole_quantity(LinearSum::of(index), inputs_[index].lower, inputs_[index].upper);
}

LinearSum Circuit::add(Gate gate) {
  context_.check();
  for (const LinearSum* operand : {&gate.left, &gate.right}) {
    for (const Term& term : operand->terms) {
      if (term.value < inputs_.size()) continue;
      gate.depth = std::max(gate.depth, gates_[term.value - inputs_.size()].depth + 1);
    }
  }
  gates_.push_back(std::move(gate));
  return LinearSum::of(inputs_.size() + gates_.size() - 1);
}

// Since relu(-x) = relu(x) - x, all the multiples of an argument share one gate.
Quantity Circuit::relu(const Quantity& x) {
  if (x.upper <= 0) return {};
  if (x.lower >= 0) return x;
  const Rational factor = x.sum.terms.front().coefficient;
  LinearSum argument = x.sum;
  argument.scale(1 / factor);
  const auto [entry, is_new] = relus_.try_emplace({argument.terms, argument.constant});
  if (is_new) entry->second = add({.left = std::move(argument)});
  return {plus(factor < 0 ? x.sum : LinearSum{}, abs(factor), entry->second), 0, x.upper,
          unit_of(x)};
}

Quantity Circuit::minimum(const Quantity& left, const Quantity& right) {
  Quantity least = one_of_cases((left - relu(left - right)).sum, std::array{left, right});
  if (least.is_constant()) return least;
  least.upper = std::min(left.upper, right.upper);
  return least.lower == least.upper ? Quantity::constant(least.lower) : least;
}

// The distance to the range, in grains, is 0 inside it and at least 1 outside. A bit that is itself
// a ReLU keeps bounds near 0 and 1 however wide the box is, as a difference of two does not.
Quantity Circuit::is_within(const Quantity& x, const std::optional<Rational>& lower,
                            const std::optional<Rational>& upper) {
  if ((lower && x.upper < *lower) || (upper && x.lower > *upper)) return {};
  if (x.is_constant()) return Quantity::constant(1);
  const auto from = [](const Rational& end) { return Quantity::constant(end); };
  Quantity distance;
  if (x.has_few_values(most_ramp_levels)) {
    const Quantity level = 1 / *x.grain * (x - from(x.lower));
    if (lower) distance = relu(from(-jani::floor((x.lower - *lower) / *x.grain)) - level);
    if (upper) distance = distance + relu(level - from(jani::floor((*upper - x.lower) / *x.grain)));
  } else {
    if (lower) distance = is_positive(from(*lower) - x);
    if (upper) distance = distance + is_positive(x - from(*upper));
  }
  return relu(complement(distance));
}

Quantity Circuit::is_positive(const Quantity& x) {
  if (x.upper <= 0 || x.lower > 0) return Quantity::constant(x.lower > 0 ? 1 : 0);
  if (x.has_few_values(most_ramp_levels)) return complement(is_within(x, std::nullopt, 0));
  return whole_quantity(add({Operation::function, x.sum, {}, &functions::step}), 0, 1);
}

Quantity Circuit::is_zero(const Quantity& x) { return is_within(x, 0, 0); }

// bit · x = bit · lower + relu(x - lower - (1 - bit) · width), as x - lower is from 0 to the width.
Quantity Circuit::masked(const Quantity& bit, const Quantity& x) {
  if (bit.is_constant()) return bit.lower * x;
  const Quantity excess = x - Quantity::constant(x.lower);
  return x.lower * bit + relu(excess - excess.upper * complement(bit));
}

Quantity Circuit::if_then_else(const Quantity& condition, const Quantity& yes, const Quantity& no) {
  assert(condition.lower >= 0 && condition.upper <= 1);
  if (condition.is_constant()) return condition.lower == 1 ? yes : no;
  return one_of_cases((no + masked(condition, yes - no)).sum, std::array{yes, no});
}

// The first case, plus the change to each further one that x reaches. Where the changes are
// constants, this is the linear interpolation of a table, with one ReLU for each bend.
Quantity Circuit::by_cases(const Quantity& x,
                           const std::function<Quantity(const Rational&)>& value_at) {
  assert(x.grain);
  std::vector<Quantity> cases{value_at(x.lower)};
  LinearSum sum = cases.front().sum;
  for (Rational before = x.lower; before < x.upper; before += *x.grain) {
    context_.check();
    const Rational level = before + *x.grain;
    cases.push_back(value_at(level));
    const Quantity change = cases.back() - cases[cases.size() - 2];
    if (!change.is_constant()) {
      sum.add(1, masked(is_within(x, level, std::nullopt), change).sum);
    } else if (change.lower != 0) {
      const Rational slope = change.lower / *x.grain;
      sum.add(slope, relu(x - Quantity::constant(before)).sum);
      sum.add(-slope, relu(x - Quantity::constant(level)).sum);
    }
  }
  return one_of_cases(std::move(sum), cases);
}

Quantity Circuit::floor(const Quantity& x) {
  if (x.is_whole()) return x;
  const Rational first = jani::floor(x.lower);
  const Rational last = jani::floor(x.upper);
  if (last - first >= most_cases || !x.has_few_values(most_ramp_levels)) {
    return whole_quantity(add({Operation::function, x.sum, {}, &functions::floor}), first, last);
  }
  LinearSum sum{{}, first};
  for (Rational level = first + 1; level <= last; ++level) {
    sum.add(1, is_within(x, level, std::nullopt).sum);
  }
  return whole_quantity(std::move(sum), first, last);
}

Quantity Circuit::multiply(const Quantity& left, const Quantity& right) {
  if (left.is_constant()) return left.lower * right;
  if (right.is_constant()) return right.lower * left;
  const auto levels = [](const Quantity& x) -> Rational { return (x.upper - x.lower) / *x.grain; };
  const bool by_left = left.grain && (!right.grain || levels(left) <= levels(right));
  const Quantity& few = by_left ? left : right;
  const Quantity& other = by_left ? right : left;
  if (few.has_few_values(most_cases)) {
    // In a square, each case fixes the other factor too.
    const Rational ratio = other.sum.terms.front().coefficient / few.sum.terms.front().coefficient;
    const Quantity rest = other - ratio * few;
    return by_cases(few, [&](const Rational& level) {
      return level * (rest.is_constant() ? rest + Quantity::constant(ratio * level) : other);
    });
  }
  const auto [lower, upper] =
      std::minmax<Rational>({left.lower * right.lower, left.lower * right.upper,
                             left.upper * right.lower, left.upper * right.upper});
  Quantity product{add({Operation::multiply, left.sum, right.sum}), lower, upper, std::nullopt};
  if (left.grain && right.grain) product.grain = *unit_of(left) * *unit_of(right);
  return product;
}

// A divisor b that is a multiple of u and is not 0 has b² ≥ u². So a / b = a · b / max(b², u²),
// which is 0 where b is, and whose own divisor never is.
Quantity Circuit::divide(const Quantity& left, const Quantity& right) {
  if (right.has_few_values(most_cases)) {
    return by_cases(right,
                    [&](const Rational& by) { return by == 0 ? Quantity{} : 1 / by * left; });
  }
  std::optional<Rational> least = unit_of(right);
  if (right.lower > 0 || right.upper < 0) least = right.lower > 0 ? right.lower : -right.upper;
  if (!least) throw InputError("an input divides by a quotient that may be 0; multiply instead");
  const Quantity least_square = Quantity::constant(*least * *least);
  const Quantity divisor = least_square + relu(multiply(right, right) - least_square);
  const Rational size = std::max<Rational>(abs(left.lower), abs(left.upper)) / *least;
  return {add({Operation::divide, multiply(left, right).sum, divisor.sum}), -size, size,
          std::nullopt};
}

// The quotients by all divisors have no common grain worth the name, so each is rounded by itself.
Quantity Circuit::floor_of_quotient(const Quantity& left, const Quantity& right) {
  if (!right.has_few_values(most_cases)) return floor(divide(left, right));
  return by_cases(right,
                  [&](const Rational& by) { return floor(divide(left, Quantity::constant(by))); });
}

Quantity Circuit::select(const Quantity& index, std::span<const Quantity> cells) {
  const Rational last = std::ssize(cells) - 1;
  const Quantity nearest = minimum(relu(index), Quantity::constant(last));
  return by_cases(whole_quantity(nearest.sum, nearest.lower, nearest.upper),
                  [&](const Rational& cell) { return cells[cell.get_num().get_ui()]; });
}

// The ReLUs of one depth make one node, which bounds treat as a layer.
Values Circuit::write(std::span<const Quantity> results, Graph& graph) const {
  assert(graph.nodes().empty());
  std::vector<bool> is_needed(inputs_.size() + gates_.size());
  const auto need = [&](const LinearSum& sum) {
    for (const Term& term : sum.terms) is_needed[term.value] = true;
  };
  for (const Quantity& result : results) need(result.sum);
  std::map<std::size_t, std::vector<std::size_t>> layers;
  for (std::size_t gate = gates_.size(); gate-- > 0;) {
    if (!is_needed[inputs_.size() + gate]) continue;
    need(gates_[gate].left);
    need(gates_[gate].right);
    layers[gates_[gate].depth].push_back(gate);
  }

  Values wires = graph.add_inputs(inputs_.size());
  wires.resize(is_needed.size());
  std::optional<Value> one;
  const auto value_of = [&](LinearSum sum) {
    context_.check();
    bool fits = abs(sum.constant) < largest_coefficient;
    for (Term& term : sum.terms) {
      term.value = wires[term.value];
      fits = fits && abs(term.coefficient) < largest_coefficient;
    }
    if (!fits) throw InputError("an input may be too large to compute with");
    merge_terms(sum.terms);
    return materialise(sum, graph, one);
  };
  for (const auto& [depth, gates] : layers) {
    Values arguments;
    std::vector<std::size_t> rectified;
    for (const std::size_t index : gates) {
      const auto& [operation, left, right, function, its_depth] = gates_[index];
      const Value argument = value_of(left);
      Value& wire = wires[inputs_.size() + index];
      if (operation == Operation::maximum) {
        arguments.push_back(argument);
        rectified.push_back(inputs_.size() + index);
      } else if (operation == Operation::function) {
        wire = graph.add_function(*function, {argument}).front();
      } else {
        wire = graph.add_binary(operation, {argument}, {value_of(right)}).front();
      }
    }
    const Values relus = graph.add_relu(std::move(arguments));
    for (std::size_t i = 0; i < relus.size(); ++i) wires[rectified[i]] = relus[i];
  }
  Values written;
  for (const Quantity& result : results) written.push_back(value_of(result.sum));
  return written;
}

}  // namespace provenn::jani
