// The non-linear operations of `AffineArithmetic`, and its walk through a graph.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>
#include <new>
#include <stdexcept>

#include "bounds/skeleton.hpp"
#include "model/log_add.hpp"
#include "systems/domains/affine_arithmetic.hpp"
#include "systems/domains/linearisation.hpp"

namespace provenn::systems {
namespace {

// Whether a range can be scaled to run from -1 to 1 with little rounding.
bool is_scalable(Interval range) {
  return range.width() > 1e-9 * range.magnitude() + 1e-50 && range.magnitude() < 1e50;
}

}  // namespace

// max(a, b) = b + relu(a - b), and min(a, b) = a - relu(a - b). For any λ from 0 to 1, relu(d) - λd
// lies between 0 and its greater value at the two ends (Singh et al. 2018).
AffineArithmetic::Number AffineArithmetic::extreme(bool greatest, Number left, Number right) {
  work_ += 40;
  const Interval a = range(left);
  const Interval b = range(right);
  if (a.lower >= b.upper) return greatest ? left : right;
  if (a.upper <= b.lower) return greatest ? right : left;
  const Interval known = greatest ? max(a, b) : min(a, b);
  const bool both_vary = a.lower < a.upper && b.lower < b.upper;
  const Interval lead = both_vary ? range(difference(left, right)) : a - b;
  if (!lead.straddles_zero()) {
    const Number winner = (lead.upper <= 0) == greatest ? right : left;
    restrict(winner, known);
    return winner;
  }
  if (!lead.finite()) return any_in(known);
  const double slope = std::clamp(lead.upper / lead.width(), 0.0, 1.0);
  const double most = std::max(-slope * lead.lower, (1 - slope) * lead.upper);
  const Interval gap{0, most * (1 + rounding_share(2)) + underflow_per_size};
  return relaxed(std::array{Term{greatest ? slope : 1 - slope, left},
                            Term{greatest ? 1 - slope : slope, right}},
                 greatest ? gap : -gap, known);
}

// Encloses s + sign · t, where s and t are the two numbers, each scaled to run from -1 to 1.
Interval AffineArithmetic::scaled_range(Number left, Number right, double sign) {
  const Interval a = use(left).range;
  const Interval b = use(right).range;
  assert(is_scalable(a) && is_scalable(b));
  const Mark before = mark();
  const Term s{2 / a.width(), left};
  const Term t{2 * sign / b.width(), right};
  // By `is_scalable`, the scales and the middles are off by far less than this.
  const Interval offset = Interval::ball(-s.factor * a.middle() - t.factor * b.middle(), 1e-5);
  const Interval found = range(sum(std::array{s, t}, offset, {-2, 2}));
  roll_back(before);
  return found;
}

// A factor that has no symbol yet is looked through, to its argument.
std::optional<AffineArithmetic::Number> AffineArithmetic::gate(Number left, Number right,
                                                               Interval known) {
  const auto factor = [&](Number& number) {
    const Form& form = forms_[number];
    if (!Gate::takes(form.function) || !is_scalable(range(form.argument)))
      return Gate::Factor{nullptr, form.range};
    number = form.argument;
    return Gate::Factor{form.function, range(number)};
  };
  Gate gate{factor(left), factor(right)};
  if (gate.left.function == nullptr && gate.right.function == nullptr) return std::nullopt;
  gate.sum = scaled_range(left, right, 1);
  gate.difference = scaled_range(left, right, -1);
  const Plane plane = linearise(gate);
  work_ += 25000;
  if (!(plane.gap.width() < known.width())) return any_in(known);
  if (const auto tighter = polynomial_gate(gate, left, right, plane.gap.width(), known))
    return tighter;
  return relaxed(std::array{Term{plane.left_slope, left}, Term{plane.right_slope, right}},
                 plane.gap, known);
}

// a · b = p · b + q · a - p · q + (a - p)(b - q), for any p and q. With both factors scaled, the
// last term is st = ((s + t)² - (s - t)²) / 4, which has one sign if the two move together.
AffineArithmetic::Number AffineArithmetic::product(Number left, Number right) {
  if (left == right) return apply(functions::square, left);
  work_ += 800;
  const Interval a = range(left);
  const Interval b = range(right);
  const Interval known = a * b;
  if (!a.finite() || !b.finite()) return any_in(known);
  const Interval p = Interval::point(a.middle());
  const Interval q = Interval::point(b.middle());
  Interval rest = (a - p) * (b - q);
  if (is_scalable(a) && is_scalable(b)) {
    if (const auto fused = gate(left, right, known)) return *fused;
    const double most = scaled_range(left, right, 1).magnitude();
    const double least = scaled_range(left, right, -1).magnitude();
    const double unit = a.width() * b.width() / 16;
    const double room = 1e-5 * unit;  // For the middles' rounding, as in `scaled_range`.
    rest = intersect(rest, {-least * least * unit - room, most * most * unit + room});
  }
  return relaxed(std::array{Term{p.lower, right}, Term{q.lower, left}}, rest - p * q, known);
}

AffineArithmetic::Number AffineArithmetic::quotient(Number left, Number right) {
  return product(left, apply(functions::reciprocal, right));
}

AffineArithmetic::Number AffineArithmetic::apply(const Function& function, Number operand) {
  work_ += Gate::takes(&function) ? 500 : 5000;
  const auto [slope, gap, known] = linearise(function, range(operand));
  if (monomials_.has_products && monomials_.fits_parabolas && Gate::takes(&function)) {
    if (const auto tighter = parabola(function, operand, gap.width(), known)) return *tighter;
  }
  // On a range of mere rounding errors a line is no narrower, but it keeps those from growing.
  const bool has_line = gap.finite() && gap.width() < known.width() + 1e-11 * known.magnitude();
  const Number result =
      has_line ? relaxed(std::array{Term{slope, operand}}, gap, known) : any_in(known);
  forms_[result].function = &function;
  forms_[result].argument = operand;
  return result;
}

AffineArithmetic::Number AffineArithmetic::compute(const Node& node, std::size_t element,
                                                   const Numbers& values) {
  const auto left = [&] { return values[node.left[element]]; };
  const auto right = [&] { return values[node.right[element]]; };
  switch (node.operation) {
    case Operation::constant: {
      const Coefficients& numbers = *node.coefficients;
      if (numbers.all_doubles()) return any_in(Interval::point(numbers.nearest()[element]));
      return any_in(node.size == 1 ? Interval::around(numbers.exact(0))
                                   : numbers.enclosure(element));
    }
    case Operation::function:
      return apply(*node.function, left());
    case Operation::add:
      return sum(std::array{Term{1, left()}, Term{1, right()}}, {}, range(left()) + range(right()));
    case Operation::subtract:
      return difference(left(), right());
    case Operation::multiply:
      return product(left(), right());
    case Operation::divide:
      return quotient(left(), right());
    case Operation::maximum:
    case Operation::minimum:
      return extreme(node.operation == Operation::maximum, left(), right());
    case Operation::log_add: {
      const auto excess = apply(*node.function, difference(left(), right()));
      return sum(std::array{Term{1, excess}, Term{1, right()}}, {},
                 log_add(range(left()), range(right())));
    }
    case Operation::input:
    case Operation::linear:
    case Operation::matrix_product:  // A system's networks have their products written out.
      break;
  }
  throw std::logic_error("the node is bounded as a whole");
}

// A small matrix goes term by term, which keeps a finite end beside an infinite one, and plain
// ties.
void AffineArithmetic::multiply(const Node& node, Numbers& values) {
  const std::size_t width = node.left.size();
  const auto is_bounded = [&](Value operand) {
    return std::isfinite(forms_[values[operand]].error);
  };
  if (std::max<std::size_t>(width, node.size) > 4 && std::ranges::all_of(node.left, is_bounded)) {
    return multiply_densely(node, values);
  }
  const Coefficients& weights = *node.coefficients;
  std::vector<Term>& terms = scratch_.terms;
  for (std::size_t row = 0, at = 0; row < node.size; ++row) {
    terms.clear();
    Interval known;
    for (const Value operand : node.left) {
      const Interval weight = weights.all_doubles() ? Interval::point(weights.nearest()[at])
                                                    : Interval::around(weights.exact(at));
      known = known + weight * range(values[operand]);
      if (weight != Interval{}) terms.push_back({weights.nearest()[at], values[operand]});
      ++at;
    }
    work_ += 300 * static_cast<double>(width);
    values.push_back(sum(terms, {}, known));
  }
}

// This is `sum` for all rows at once, with the same bound on rounding. Only the operands' weights
// need a matrix product: the symbol that is an operand's own gives one column.
void AffineArithmetic::multiply_densely(const Node& node, Numbers& values) {
  constexpr std::size_t vector_width = 8;
  const auto whole_vectors = [](std::size_t count) {
    return (count + vector_width - 1) / vector_width * vector_width;
  };
  const std::size_t width = node.left.size();
  auto& [unused_values, unused_terms, operands, constants, errors, lower, upper, rows, varying] =
      scratch_;
  for (auto* numbers : {&constants, &errors, &lower, &upper}) numbers->resize(width);
  const double share = rounding_share(width + 4);
  std::size_t shared = 0;
  std::size_t count = 0;
  double reach = 1;
  for (std::size_t k = 0; k < width; ++k) {
    const Form& form = use(values[node.left[k]]);
    errors[k] = form.error + share * (form.extent() + form.error) + underflow_per_size;
    lower[k] = form.range.lower;
    upper[k] = form.range.upper;
    reach += 1 + form.extent();
    shared = std::max<std::size_t>(shared, form.count);
    count = std::max(count, form.length());
  }

  // The constants are one more column.
  const std::size_t columns = whole_vectors(shared + 1);
  const std::size_t stride = std::max(columns, count);
  if (width * columns > std::numeric_limits<std::uint32_t>::max()) throw std::bad_alloc();
  operands.assign(width * columns, 0);
  varying.clear();
  for (std::size_t k = 0; k < width; ++k) {
    const Form& form = forms_[values[node.left[k]]];
    if (form.count == 0 && form.constant == 0) continue;
    double* const row = operands.data() + k * columns;
    for (std::size_t j = 0; j < form.count; ++j) row[j] = form.scale * pool_[form.first + j];
    row[shared] = form.constant;
    varying.push_back({static_cast<std::uint32_t>(k), static_cast<std::uint32_t>(k * columns)});
  }
  const std::uint32_t first = new_weights(node.size * stride);
  rows.clear();
  for (std::size_t i = 0; i < node.size; ++i) {
    rows.push_back({static_cast<std::uint32_t>(i * width), static_cast<std::uint32_t>(i * stride)});
  }
  const double* const matrix = node.coefficients->nearest().data();
  double* const result = pool_.data() + first;
  kernels::multiply_add({rows.data(), rows.size(), varying.data(), varying.size(), columns, matrix,
                         operands.data(), result});
  constants.resize(node.size);
  for (std::size_t i = 0; i < node.size; ++i)
    constants[i] = std::exchange(result[i * stride + shared], 0);
  for (std::size_t k = 0; k < width; ++k) {
    const Form& form = forms_[values[node.left[k]]];
    if (form.own_weight == 0) continue;
    const double weight = form.own_weight;
    double* const column = result + form.own;
    for (std::size_t i = 0; i < node.size; ++i)
      column[i * stride] += matrix[i * width + k] * weight;
    work_ += 8.0 * node.size;
  }

  const kernels::Kernels& loops = kernels::widest();
  for (std::size_t i = 0; i < node.size; ++i) {
    const auto at = static_cast<std::uint32_t>(first + i * stride);
    const auto sum = loops.sum_ranges(matrix + i * width, lower.data(), upper.data(), width);
    const double room = share * sum.size + underflow_per_size * reach;
    values.push_back(keep(
        {.first = at,
         .count = static_cast<std::uint32_t>(count),
         .constant = constants[i],
         .error =
             loops.sum_sizes(matrix + i * width, errors.data(), width) + underflow_per_size * reach,
         .spread = spread_of(at, count)},
        std::isfinite(room) ? Interval{sum.lower - room, sum.upper + room} : Interval::whole()));
  }
  work_ +=
      static_cast<double>(node.size * (100 + 3 * width + 2 * stride + varying.size() * columns) +
                          width * (100 + 4 * columns));
}

void AffineArithmetic::evaluate(std::span<const Node> nodes, std::span<const Number> inputs,
                                Numbers& values) {
  for (const Node& node : nodes) {
    assert(values.size() == node.first);
    if (node.operation == Operation::input) {
      assert(node.size <= inputs.size());
      values.insert(values.end(), inputs.begin(), inputs.begin() + node.size);
      inputs = inputs.subspan(node.size);
    } else if (node.operation == Operation::linear) {
      multiply(node, values);
    } else {
      for (std::size_t i = 0; i < node.size; ++i) values.push_back(compute(node, i, values));
    }
  }
}

// The symbols that arise inside a graph with one output reach nothing else, so one stands for all.
AffineArithmetic::Numbers AffineArithmetic::call(const Graph& graph,
                                                 std::span<const Number> inputs) {
  for (const Number input : inputs) use(input);
  const Mark before = mark();
  scratch_.values.clear();
  evaluate(graph.nodes(), inputs, scratch_.values);
  Numbers outputs;
  for (const Value output : graph.outputs) outputs.push_back(scratch_.values[output]);
  if (outputs.size() != 1 || lower_.size() <= before.symbols + 1) return outputs;

  const AffineForm result = form_of(outputs[0]).within(before.symbols);
  roll_back(before);
  const std::size_t count = result.weights.size();
  Form form{.first = new_weights(count),
            .count = static_cast<std::uint32_t>(count),
            .constant = result.constant,
            .error = result.error};
  std::copy_n(result.weights.begin(), count, pool_.begin() + form.first);
  form.spread = spread_of(form.first, count);
  form.wants_symbol = deserves_symbol(form.error, form.extent());
  return {keep(form, result.range)};
}

}  // namespace provenn::systems
