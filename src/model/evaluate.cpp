#include "model/evaluate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "model/evaluation_loop.hpp"
#include "model/log_add.hpp"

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
    case Operation::minimum:
      return min(left, right);
    case Operation::log_add:
      if constexpr (!std::is_same_v<Number, Rational>) return log_add(left, right);
      break;
    case Operation::input:
    case Operation::constant:
    case Operation::linear:
    case Operation::function:
    case Operation::matrix_product:
      break;
  }
  std::abort();  // These do not combine two operands.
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

/// The same sums for `nodes_at_once` nodes, each in its own lane of a vector.
template <bool fuses, typename Float>
void sum_nodes(std::span<const double> weights, std::size_t width, std::span<const Float> x,
               std::span<Float> results) {
  constexpr std::size_t at_once = 4;
  using Lanes = std::array<Float, nodes_at_once>;
  const std::size_t rows = weights.size() / width;
  const std::size_t nodes = x.size() / width;
  std::vector<Lanes> columns(width);
  for (std::size_t node = 0; node < nodes; ++node) {
    for (std::size_t k = 0; k < width; ++k) columns[k][node] = x[node * width + k];
  }
  for (std::size_t first = 0; first < rows; first += at_once) {
    std::array<const double*, at_once> row{};
    for (std::size_t i = 0; i < at_once; ++i)
      row[i] = &weights[std::min(first + i, rows - 1) * width];
    std::array<Lanes, at_once> sums{};
    for (std::size_t k = 0; k < width; ++k) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < at_once; ++i) {
        const auto weight = static_cast<Float>(row[i][k]);
        for (std::size_t node = 0; node < nodes_at_once; ++node) {
          Float& sum = sums[i][node];
          sum = fuses ? std::fma(weight, columns[k][node], sum) : sum + weight * columns[k][node];
        }
      }
    }
    for (std::size_t i = 0; i < at_once && first + i < rows; ++i) {
      for (std::size_t node = 0; node < nodes; ++node)
        results[node * rows + first + i] = sums[i][node];
    }
  }
}

template <typename Float>
struct FloatArithmetic {
  using Number = Float;
  Runtime runtime;

  static Float constant(const Coefficients& constants, std::size_t index) {
    return static_cast<Float>(constants.nearest()[index]);
  }
  void linear(const Coefficients& weights, std::size_t width, std::span<const Float> x,
              std::span<Float> results) const {
    const auto rows = weights.nearest();
    vectorised([&] {
      if (x.size() == width) {
        runtime.fuses ? sum_rows<true>(rows.data(), x, results)
                      : sum_rows<false>(rows.data(), x, results);
      } else {
        runtime.fuses ? sum_nodes<true>(rows, width, x, results)
                      : sum_nodes<false>(rows, width, x, results);
      }
    });
  }
  Float function(const Function& f, Float x) const {
    const auto y = static_cast<Float>(f.value(x));
    // IEEE 754 has a root rounded to nearest.
    const bool is_certain = &f == &functions::sqrt || f.staircase != nullptr || std::abs(y) == 1;
    return is_certain ? y : approximated(y);
  }
  Float binary(Operation operation, Float left, Float right) const {
    const Float y = apply_plainly(operation, left, right);
    return operation == Operation::log_add ? approximated(y) : y;
  }
  // A runtime takes the greatest logit from its row first. The log-sum-exp of the row as it stands
  // is rounded to the size of the logits, which a mask on all of them makes vast.
  void log_softmax(const Node& node, std::span<Float> values) const {
    for (std::size_t first = 0, end = 0; first < node.size; first = end) {
      Float greatest = values[node.left[first]];
      for (; end < node.size && node.right[end] == node.right[first]; ++end)
        greatest = std::max(greatest, values[node.left[end]]);
      const std::span row(&values[node.first + first], end - first);
      Float sum = 0;
      for (std::size_t i = 0; i < row.size(); ++i) {
        row[i] = values[node.left[first + i]] - greatest;
        sum += std::exp(row[i]);
      }
      const Float logarithm = approximated(std::log(sum));
      for (Float& result : row) result -= logarithm;
    }
  }
  Float approximated(Float y) const {
    using enum Runtime::Functions;
    constexpr Float error = 4 * std::numeric_limits<Float>::epsilon();
    if (runtime.functions == nearest) return y;
    const bool is_odd = (std::bit_cast<std::uint32_t>(static_cast<float>(y)) & 1U) != 0;
    const bool grows = runtime.functions == scattered ? is_odd : runtime.functions == above;
    return y * (grows ? 1 + error : 1 - error);
  }
};

/// Σ w · middle and Σ |w| · radius, each summed in several lanes.
std::pair<double, double> sum_balls(const double* weights, std::span<const double> middles,
                                    std::span<const double> radii) {
  constexpr std::size_t lanes = 8;
  std::array<double, lanes> middle{};
  std::array<double, lanes> radius{};
  const auto add = [&](std::size_t lane, std::size_t k) {
    middle[lane] += weights[k] * middles[k];
    radius[lane] += std::abs(weights[k]) * radii[k];
  };
  std::size_t k = 0;
  for (; k + lanes <= middles.size(); k += lanes) {
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < lanes; ++lane) add(lane, k + lane);
  }
  for (; k < middles.size(); ++k) add(0, k);
  return {std::reduce(middle.begin(), middle.end()), std::reduce(radius.begin(), radius.end())};
}

struct IntervalArithmetic {
  using Number = Interval;

  static Interval constant(const Coefficients& constants, std::size_t index) {
    return constants.enclosure(index);
  }
  // Σ w · x lies within Σ |w| · radius of Σ w · middle. Each radius pays in advance for the
  // rounding of its term, and of its weight.
  static void linear(const Coefficients& weights, std::size_t width, std::span<const Interval> x,
                     std::span<Interval> results) {
    const std::size_t rows = weights.size() / width;
    const double rounding = rounding_share(width + 3);
    constexpr double smallest = std::numeric_limits<double>::min();
    std::vector<double> middles(width);
    std::vector<double> radii(width);
    for (; !x.empty(); x = x.subspan(width), results = results.subspan(rows)) {
      double reach = 1;
      for (std::size_t k = 0; k < width; ++k) {
        middles[k] = x[k].middle();
        const double size = x[k].magnitude();
        radii[k] = size == 0 ? 0 : x[k].width() / 2 + rounding * size + 4 * smallest;
        reach += 1 + size;
      }
      const double underflow = 4 * smallest * reach;
      vectorised([&] {
        for (std::size_t row = 0; row < rows; ++row) {
          const auto [middle, radius] = sum_balls(&weights.nearest()[row * width], middles, radii);
          results[row] = Interval::ball(middle, radius + underflow);
        }
      });
    }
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
  void linear(const Coefficients& weights, std::size_t width, std::span<const Number> x,
              std::span<Number> results) const {
    const std::size_t rows = weights.size() / width;
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = sum_row(weights, i % rows, x.subspan(i / rows * width, width));
    }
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
  static Number function(const Function& f, const Number& x) {
    return x && f.staircase != nullptr ? f.staircase->exact(*x) : std::nullopt;
  }
  static Number binary(Operation operation, const Number& left, const Number& right) {
    if (!left || !right || operation == Operation::log_add) return std::nullopt;
    if (operation == Operation::divide && *right == 0) return std::nullopt;
    return apply_plainly(operation, *left, *right);
  }
};

}  // namespace

std::vector<double> evaluate(const Graph& graph, std::span<const double> inputs, Runtime runtime) {
  return evaluate_in(FloatArithmetic<double>{runtime}, graph, inputs);
}

std::vector<float> evaluate(const Graph& graph, std::span<const float> inputs, Runtime runtime) {
  return evaluate_in(FloatArithmetic<float>{runtime}, graph, inputs);
}

std::vector<Interval> evaluate(const Graph& graph, std::span<const Interval> inputs,
                               Context* context) {
  return evaluate_in(IntervalArithmetic{}, graph, inputs, context);
}

void evaluate_rest(const Graph& graph, std::vector<Interval>& values) {
  values = evaluate_in(IntervalArithmetic{}, graph, std::span<const Interval>(), nullptr,
                       std::move(values));
}

std::vector<std::optional<Rational>> evaluate(const Graph& graph, std::span<const Rational> inputs,
                                              Context& context) {
  return evaluate_in(ExactArithmetic{&context}, graph, inputs, &context);
}

Rational apply_exactly(Operation operation, const Rational& left, const Rational& right) {
  return apply_plainly(operation, left, right);
}

Interval apply(Operation operation, Interval left, Interval right) {
  if (left == Interval::whole() || right == Interval::whole()) return Interval::whole();
  return apply_plainly(operation, left, right);
}

Interval enclose_result(const Node& node, std::size_t element, std::span<const Interval> left,
                        Interval right) {
  switch (node.operation) {
    case Operation::input:
    case Operation::matrix_product:
      return Interval::whole();
    case Operation::constant:
      return node.coefficients->enclosure(element);
    case Operation::linear:
      return dot(node.coefficients->nearest().subspan(element * left.size(), left.size()), left);
    case Operation::function:
      return IntervalArithmetic::function(*node.function, left[element]);
    case Operation::add:
    case Operation::subtract:
    case Operation::multiply:
    case Operation::divide:
    case Operation::maximum:
    case Operation::minimum:
    case Operation::log_add:
      break;
  }
  return apply(node.operation, left[element], right);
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
