#include "model/expansion.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <utility>

#include "exact/floating_point.hpp"
#include "model/evaluate.hpp"
#include "model/evaluation_loop.hpp"
#include "model/live_values.hpp"
#include "model/log_add.hpp"
#include "model/staircases.hpp"
#include "model/system/ball.hpp"
#include "model/ties.hpp"

// Floating-point expansions (Priest 1991, Shewchuk 1997): a number is an unevaluated sum of several
// doubles, its words. The rounding error of a sum or a product of two doubles is a double itself,
// and a few operations find it, so each word can hand its errors on to the next. Only the last word
// loses anything, and a running bound on that loss goes into a radius. That makes a result rigorous
// whether or not its words happen to overlap, and it is a hundred times as fast as GMP.
namespace provenn {
namespace {

// A product's error is itself rounded below 1e-292. This covers any number of those.
constexpr double underflow_loss = 1e-280;
// This covers the roundings of a sum of up to 2^31 radii.
constexpr double radius_growth = 1 + 0x1p-20;

constexpr std::size_t vector_width = 4;
using Doubles = double __attribute__((vector_size(vector_width * sizeof(double))));
using Bits = std::int64_t __attribute__((vector_size(vector_width * sizeof(double))));

double fused(double a, double b, double c) { return std::fma(a, b, c); }
Doubles fused(Doubles a, Doubles b, Doubles c) {
  return Doubles{std::fma(a[0], b[0], c[0]), std::fma(a[1], b[1], c[1]), std::fma(a[2], b[2], c[2]),
                 std::fma(a[3], b[3], c[3])};
}
double absolute(double x) { return std::abs(x); }
Doubles absolute(Doubles x) { return (Doubles)((Bits)x & INT64_MAX); }

/// A real number within `radius` of the sum of its words. If any part is not finite, the number may
/// be undefined.
template <std::size_t Words, typename Double = double>
struct Expansion {
  std::array<Double, Words> words{};
  Double radius{};
};

/// A sum in the making, in one lane or in a vector of them.
template <std::size_t Words, typename Double = double>
struct Accumulator {
  Expansion<Words, Double> sum;
  Double rounded{};  ///< The sum of the last word's magnitude after each of its roundings.

  // Knuth's TwoSum leaves the rounded sum in a word, and its exact error for the next.
  void add(std::size_t level, Double x) {
    for (; level + 1 < Words; ++level) {
      const Double before = sum.words[level];
      const Double after = sum.words[level] = before + x;
      const Double taken = after - before;
      x = (before - (after - taken)) + (x - taken);
    }
    rounded += absolute(sum.words.back() += x);
  }
  void add_product(std::size_t level, Double a, Double b) {
    if (level + 1 >= Words) {
      rounded += absolute(sum.words.back() = fused(a, b, sum.words.back()));
      return;
    }
    const Double product = a * b;
    add(level, product);
    add(level + 1, fused(a, b, -product));
  }
  void add_multiple(std::size_t level, Double factor, const Expansion<Words, Double>& x) {
#pragma GCC unroll 2
    for (std::size_t k = 0; k < Words; ++k) add_product(level + k, factor, x.words[k]);
    sum.radius = fused(absolute(factor), x.radius, sum.radius);
  }
};

template <std::size_t Words>
class ExpansionArithmetic {
 public:
  using Number = Expansion<Words>;

  ExpansionArithmetic(TieBreaker& ties, Context& context)
      : ties_(ties), context_(context), balls_(53 * Words + 16, true, {}, context) {}

  static Number from(Rational rest) {
    Number number;
    for (double& word : number.words) {
      if (rest == 0) return number;
      word = round_down(rest);
      if (!std::isfinite(word)) return number;
      rest -= word;
    }
    number.radius = round_up(abs(rest));
    return number;
  }
  static Interval enclosure(const Number& x) {
    double rest = 0;
    double size = 0;
    for (std::size_t k = Words; k-- > 1;) {
      rest += x.words[k];
      size += std::abs(x.words[k]);
    }
    const double radius =
        (x.radius + rounding_share(Words) * size) * radius_growth + (size > 0 ? underflow_loss : 0);
    if (!std::isfinite(x.words[0] + radius)) return Interval::whole();
    return Interval::point(x.words[0]) + Interval{rest - radius, rest + radius};
  }

  static Number constant(const Coefficients& constants, std::size_t index) {
    return constants.all_doubles() ? Number{{constants.nearest()[index]}}
                                   : from(constants.exact(index));
  }

  void linear(const Coefficients& weights, std::size_t width, std::span<const Number> x,
              std::span<Number> results) const {
    const std::size_t rows = weights.size() / width;
    for (; !x.empty(); x = x.subspan(width), results = results.subspan(rows)) {
      if (weights.all_doubles()) {
        vectorised([&] { multiply(weights.nearest(), x.first(width), results.first(rows)); });
        continue;
      }
      for (std::size_t row = 0; row < rows; ++row) {
        context_.check();
        Sum sum;
        for (std::size_t k = 0; k < width; ++k)
          add_product(sum, constant(weights, row * width + k), x[k]);
        results[row] = finish(sum, underflow_loss);
      }
    }
  }

  // Ball arithmetic knows the smooth functions at any precision.
  Number function(const Function& function, const Number& x) const {
    const Number undefined{.radius = infinity};
    if (!enclosure(x).finite()) return undefined;
    if (function.staircase != nullptr) {
      if (const auto level = level_on(function, enclosure(x))) return {{*level}};
    }
    systems::Ball ball{0, x.radius};
    for (const double word : x.words) ball.centre += word;
    try {
      ball = balls_.apply(function, ball);
    } catch (const systems::Undecidable&) {
      return undefined;
    }
    Number result = from(ball.centre);
    if (ball.radius != 0) {
      result.radius =
          (result.radius + static_cast<double>(ball.radius)) * radius_growth + underflow_loss;
    }
    return result;
  }

  void break_ties(const Node& node, std::span<Number> values) const {
    for (Value i = 0; i < node.size; ++i) {
      Number& argument = values[node.left[i]];
      Number& result = values[node.first + i];
      if (!enclosure(argument).finite() || level_on(*node.function, enclosure(argument))) continue;
      const auto exact = ties_.exact_value(node.left[i]);
      if (!exact) continue;
      argument = from(*exact);
      if (const auto level = node.function->staircase->exact(*exact)) result = from(*level);
    }
  }

  Number binary(Operation operation, const Number& left, const Number& right) const {
    switch (operation) {
      case Operation::add:
        return add(left, 1, right);
      case Operation::subtract:
        return add(left, -1, right);
      case Operation::multiply:
        return product(left, right);
      case Operation::divide:
        return product(left, reciprocal(right));
      case Operation::maximum:
        return extremum(1, left, right);
      case Operation::minimum:
        return extremum(-1, left, right);
      case Operation::log_add: {
        const bool left_leads = enclosure(left).lower > enclosure(right).lower;
        const Number& leader = left_leads ? left : right;
        return add(leader, 1,
                   function(functions::softplus, add(left_leads ? right : left, -1, leader)));
      }
      case Operation::input:
      case Operation::constant:
      case Operation::linear:
      case Operation::function:
      case Operation::matrix_product:
        break;
    }
    std::abort();  // These do not combine two operands.
  }

 private:
  using Sum = Accumulator<Words>;

  // A sum whose last word is tiny was exact there, so it does not matter that its bound underflows.
  static Number finish(const Sum& sum, double loss) {
    return {sum.sum.words, (sum.sum.radius + unit_roundoff * sum.rounded) * radius_growth + loss};
  }

  static Number add(const Number& left, double sign, const Number& right) {
    Sum sum{left};
    for (std::size_t k = 0; k < Words; ++k) sum.add(k, sign * right.words[k]);
    sum.sum.radius += right.radius;
    return finish(sum, 0);
  }

  static void add_product(Sum& sum, const Number& left, const Number& right) {
    double size = right.radius;
    for (std::size_t k = 0; k < Words; ++k) {
      sum.add_multiple(k, left.words[k], right);
      size += std::abs(right.words[k]);
    }
    sum.sum.radius += left.radius * size;
  }
  static Number product(const Number& left, const Number& right) {
    Sum sum;
    vectorised([&] { add_product(sum, left, right); });
    return finish(sum, underflow_loss);
  }

  // Most divisors are a few constants, each broadcast over a channel.
  Number reciprocal(const Number& x) const {
    thread_local std::pair<Number, Number> last{{.radius = infinity}, {.radius = infinity}};
    if (x.words != last.first.words || x.radius != last.first.radius)
      last = {x, function(functions::reciprocal, x)};
    return last.second;
  }

  // Where neither operand clearly wins, the result is within their distance of either.
  static Number extremum(double sign, Number left, const Number& right) {
    const Interval lead = enclosure(add(left, -1, right));
    if (lead.lower >= 0 || lead.upper <= 0) return (lead.lower >= 0) == (sign > 0) ? left : right;
    left.radius = (left.radius + lead.magnitude()) * radius_growth;
    return left;
  }

  // Each lane of a vector sums every fourth term. Two rows go side by side, since an addition must
  // wait for the one before it.
  void multiply(std::span<const double> weights, std::span<const Number> x,
                std::span<Number> results) const {
    const std::size_t whole = x.size() / vector_width;
    struct alignas(sizeof(Doubles)) Column : Expansion<Words, Doubles> {};
    std::vector<Column> columns(whole);
    for (std::size_t k = 0; k < whole * vector_width; ++k) {
      Column& column = columns[k / vector_width];
      for (std::size_t i = 0; i < Words; ++i) column.words[i][k % vector_width] = x[k].words[i];
      column.radius[k % vector_width] = x[k].radius;
    }
    for (std::size_t first = 0; first < results.size(); first += 2) {
      if (Words > 2) context_.check();
      const std::array rows{first, std::min(first + 1, results.size() - 1)};
      std::array<Accumulator<Words, Doubles>, 2> lanes{};
      for (std::size_t k = 0; k < whole; ++k) {
#pragma GCC unroll 2
        for (std::size_t i = 0; i < 2; ++i) {
          Doubles factors;
          std::memcpy(&factors, &weights[rows[i] * x.size() + k * vector_width], sizeof factors);
          lanes[i].add_multiple(0, factors, columns[k]);
        }
      }
#pragma GCC unroll 2
      for (std::size_t i = 0; i < 2; ++i) {
        Sum sum = join(lanes[i]);
        for (std::size_t k = whole * vector_width; k < x.size(); ++k) {
          sum.add_multiple(0, weights[rows[i] * x.size() + k], x[k]);
        }
        results[rows[i]] = finish(sum, underflow_loss);
      }
    }
  }

  static Sum join(const Accumulator<Words, Doubles> lanes) {
    Sum sum;
    for (std::size_t lane = 0; lane < vector_width; ++lane) {
      for (std::size_t k = 0; k < Words; ++k) sum.add(k, lanes.sum.words[k][lane]);
      sum.sum.radius += lanes.sum.radius[lane];
      sum.rounded += lanes.rounded[lane];
    }
    return sum;
  }

  TieBreaker& ties_;
  Context& context_;
  systems::BallArithmetic balls_;
};

template <std::size_t Words>
void narrow_with(const Graph& graph, std::span<const Rational> inputs,
                 std::vector<Interval>& ranges, Context& context) {
  using Arithmetic = ExpansionArithmetic<Words>;
  std::vector<Expansion<Words>> point(inputs.size());
  std::ranges::transform(inputs, point.begin(), Arithmetic::from);
  LiveValues<Expansion<Words>> values(graph);
  TieBreaker ties(graph, inputs, context, [&](Value value) {
    return values.is_released(value) ? ranges[value] : Arithmetic::enclosure(values.all()[value]);
  });
  const auto keep = [&](std::size_t first, std::span<const Expansion<Words>> numbers) {
    for_each_element(numbers.size(), &context, [&](std::size_t i) {
      ranges[first + i] = intersect(ranges[first + i], Arithmetic::enclosure(numbers[i]));
    });
  };
  evaluate_into(values.all(), 0, Arithmetic(ties, context), graph, std::span(std::as_const(point)),
                &context, [&](std::size_t done) { values.release(done, keep); });
  apply_limits(graph.nodes(), ranges);
}

// Whether doubles are worth a try: always if that is cheap, and else if a rough guess of how their
// errors grow leaves them some digits. About half of a layer's operands are ReLUs that are off.
bool may_do_with_doubles(const Graph& graph) {
  double growth = 1;
  std::size_t work = 0;
  const Coefficients* last = nullptr;
  for (const Node& node : graph.nodes()) {
    if (node.operation != Operation::linear) continue;
    work += node.coefficients->size();
    if (std::exchange(last, node.coefficients.get()) == node.coefficients.get()) continue;
    double sum = 0;
    for (const double weight : last->nearest().first(node.left.size())) sum += std::abs(weight);
    growth *= std::max(sum / 2, 1.0);
  }
  return work < 50'000'000 || growth < 1e10;
}

}  // namespace

// Sixteen words reach down to the smallest doubles, so more would gain nothing.
std::vector<Interval> enclose_at(const Graph& graph, std::span<const Rational> inputs,
                                 Context& context,
                                 const std::function<bool(std::span<const Interval>)>& is_enough) {
  const DefaultFloatingPoint floating_point;
  std::vector<Interval> ranges;
  if (may_do_with_doubles(graph)) {
    std::ranges::transform(inputs, std::back_inserter(ranges), Interval::around);
    ranges = evaluate(graph, ranges, &context);
  } else {
    resize_for(graph, ranges, &context, Interval::whole());
  }
  std::size_t wide_before = ranges.size() + 1;
  for (const auto narrow : {narrow_with<2>, narrow_with<4>, narrow_with<8>, narrow_with<16>}) {
    if (is_enough(ranges)) return ranges;
    const std::size_t wide = std::ranges::count_if(
        ranges, [](Interval range) { return !is_narrow(range, 32 * unit_roundoff); });
    if (wide == 0 || wide >= wide_before) return ranges;
    wide_before = wide;
    narrow(graph, inputs, ranges, context);
  }
  return ranges;
}

}  // namespace provenn
