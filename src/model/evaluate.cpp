#include "model/evaluate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <limits>

namespace provenn {
namespace {

template <typename Number>
Number apply_plainly(Operation operation, const Number& left, const Number& right) {
  using std::max;
  using std::min;
  switch (operation) {
    case Operation::add:
      return left + right;
    case Operation::subtract:
      return left - right;
    case Operation::multiply:
      return left * right;
    case Operation::divide:
      return left / right;
    case Operation::maximum:
      return max(left, right);
    default:
      assert(operation == Operation::minimum);
      return min(left, right);
  }
}

/// Sums each row from left to right. A term must wait for the one before it, so several rows go
/// side by side.
template <bool fuses, std::size_t at_once = 8, typename Float>
[[gnu::always_inline]] inline void sum_rows(const double* weights, std::span<const Float> x,
                                            std::span<Float> results) {
  for (; results.size() >= at_once; results = results.subspan(at_once)) {
    std::array<Float, at_once> sums{};
    for (std::size_t k = 0; k < x.size(); ++k) {
#pragma GCC unroll 8
      for (std::size_t row = 0; row < at_once; ++row) {
        const auto weight = static_cast<Float>(weights[row * x.size() + k]);
        sums[row] = fuses ? std::fma(weight, x[k], sums[row]) : sums[row] + weight * x[k];
      }
    }
    std::ranges::copy(sums, results.begin());
    weights += at_once * x.size();
  }
  if constexpr (at_once > 1) sum_rows<fuses, 1>(weights, x, results);
}

#ifdef __x86_64__
/// The same sums, with the processor's instruction in place of a call to `std::fma`.
template <typename Float>
[[gnu::target("fma")]] void fuse_rows_natively(const double* weights, std::span<const Float> x,
                                               std::span<Float> results) {
  sum_rows<true>(weights, x, results);
}
#endif

template <typename Float>
struct FloatArithmetic {
  using Number = Float;
  Runtime runtime;

  static Float constant(const Coefficients& constants, std::size_t index) {
    return static_cast<Float>(constants.nearest()[index]);
  }
  void linear(const Coefficients& weights, std::span<const Float> x,
              std::span<Float> results) const {
    const double* rows = weights.nearest().data();
    if (!runtime.fuses) return sum_rows<false>(rows, x, results);
#ifdef __x86_64__
    if (__builtin_cpu_supports("fma")) return fuse_rows_natively(rows, x, results);
#endif
    sum_rows<true>(rows, x, results);
  }
  Float function(const Function& f, Float x) const {
    using enum Runtime::Functions;
    constexpr Float error = 4 * std::numeric_limits<Float>::epsilon();
    const auto y = static_cast<Float>(f.value(x));
    // IEEE 754 has a root rounded to nearest.
    if (runtime.functions == nearest || &f == &functions::sqrt || std::abs(y) == 1) return y;
    const bool is_odd = (std::bit_cast<std::uint32_t>(static_cast<float>(y)) & 1U) != 0;
    const bool grows = runtime.functions == scattered ? is_odd : runtime.functions == above;
    return y * (grows ? 1 + error : 1 - error);
  }
  static Float binary(Operation operation, Float left, Float right) {
    return apply_plainly(operation, left, right);
  }
};

struct IntervalArithmetic {
  using Number = Interval;

  static Interval constant(const Coefficients& constants, std::size_t index) {
    return constants.enclosure(index);
  }
  static void linear(const Coefficients& weights, std::span<const Interval> x,
                     std::span<Interval> results) {
    for (std::size_t row = 0; row < results.size(); ++row)
      results[row] = dot(weights.nearest().subspan(row * x.size(), x.size()), x);
  }
  static Interval function(const Function& f, Interval x) {
    return x == Interval::whole() ? x : f.enclose(x);
  }
  static Interval binary(Operation operation, Interval left, Interval right) {
    return apply(operation, left, right);
  }
};

struct ExactArithmetic {
  using Number = std::optional<Rational>;
  Context* context;

  static Number constant(const Coefficients& constants, std::size_t index) {
    return constants.exact(index);
  }
  void linear(const Coefficients& weights, std::span<const Number> x,
              std::span<Number> results) const {
    for (std::size_t row = 0; row < results.size(); ++row) results[row] = sum_row(weights, row, x);
  }
  Number sum_row(const Coefficients& weights, std::size_t row, std::span<const Number> x) const {
    context->check();
    Rational sum;
    for (std::size_t k = 0; k < x.size(); ++k) {
      const Number& operand = x[k];
      if (!operand) return std::nullopt;
      if (*operand != 0) sum += weights.exact(row * x.size() + k) * *operand;
    }
    return sum;
  }
  static Number function(const Function& /*f*/, const Number& /*x*/) { return std::nullopt; }
  static Number binary(Operation operation, const Number& left, const Number& right) {
    if (!left || !right || (operation == Operation::divide && *right == 0)) return std::nullopt;
    return apply_plainly(operation, *left, *right);
  }
};

/// Goes on from the `values` that are given, which include either all inputs or none.
template <typename Arithmetic, typename Input>
auto evaluate_in(const Arithmetic& arithmetic, const Graph& graph, std::span<const Input> inputs,
                 std::vector<typename Arithmetic::Number> values = {}) {
  const std::size_t given = values.size();
  assert(given > 0 || inputs.size() == graph.inputs().size());
  values.resize(graph.value_count());
  std::vector<typename Arithmetic::Number> left;
  auto input = inputs.begin();
  for (const Node& node : graph.nodes()) {
    if (node.first < given) continue;
    left.clear();
    for (const Value operand : node.left) left.push_back(values[operand]);
    if (node.operation == Operation::linear) {
      arithmetic.linear(*node.coefficients, left, std::span(values).subspan(node.first, node.size));
      continue;
    }
    for (std::size_t i = 0; i < node.size; ++i) {
      auto& result = values[node.first + i];
      if (node.operation == Operation::input) {
        result = *input++;
      } else if (node.operation == Operation::constant) {
        result = arithmetic.constant(*node.coefficients, i);
      } else if (node.operation == Operation::function) {
        result = arithmetic.function(*node.function, left[i]);
      } else {
        result = arithmetic.binary(node.operation, left[i], values[node.right[i]]);
      }
    }
  }
  return values;
}

}  // namespace

std::vector<double> evaluate(const Graph& graph, std::span<const double> inputs, Runtime runtime) {
  return evaluate_in(FloatArithmetic<double>{runtime}, graph, inputs);
}

std::vector<float> evaluate(const Graph& graph, std::span<const float> inputs, Runtime runtime) {
  return evaluate_in(FloatArithmetic<float>{runtime}, graph, inputs);
}

std::vector<Interval> evaluate(const Graph& graph, std::span<const Interval> inputs) {
  return evaluate_in(IntervalArithmetic{}, graph, inputs);
}

void evaluate_rest(const Graph& graph, std::vector<Interval>& values) {
  values = evaluate_in(IntervalArithmetic{}, graph, std::span<const Interval>(), std::move(values));
}

std::vector<std::optional<Rational>> evaluate(const Graph& graph, std::span<const Rational> inputs,
                                              Context& context) {
  return evaluate_in(ExactArithmetic{&context}, graph, inputs);
}

Rational apply_exactly(Operation operation, const Rational& left, const Rational& right) {
  return apply_plainly(operation, left, right);
}

Interval apply(Operation operation, Interval left, Interval right) {
  if (left == Interval::whole() || right == Interval::whole()) return Interval::whole();
  return apply_plainly(operation, left, right);
}

Interval dot(std::span<const double> weights, std::span<const Interval> operands) {
  Interval sum;
  double size = 0;
  double reach = 1;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    const double a = weights[k] * operands[k].lower;
    const double b = weights[k] * operands[k].upper;
    sum.lower += std::min(a, b);
    sum.upper += std::max(a, b);
    size += std::abs(weights[k]) * operands[k].magnitude();
    reach += 1 + operands[k].magnitude();
  }
  // The second term covers products, and weights, that underflow.
  const double error =
      rounding_share(weights.size() + 1) * size + 4 * std::numeric_limits<double>::min() * reach;
  if (!std::isfinite(error) || !sum.finite()) return Interval::whole();
  return sum + Interval{-error, error};
}

}  // namespace provenn
