#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"

// Plain evaluation of a graph as it was read. Each function returns every value, indexed by
// `Value`.
namespace provenn {

/// The ways in which runtimes round differently. Each sums a neuron's terms from left to right.
struct Runtime {
  /// Smooth functions are approximated, each library in its own way. These move their results by a
  /// few last digits, unless they have saturated at 0 or ±1.
  enum class Functions : std::uint8_t { nearest, above, below, scattered };

  bool fuses = false;  ///< A product and the sum that takes it are rounded as one.
  Functions functions = Functions::nearest;
};

std::vector<double> evaluate(const Graph& graph, std::span<const double> inputs,
                             Runtime runtime = {});

/// With every coefficient and every operation rounded to float32.
std::vector<float> evaluate(const Graph& graph, std::span<const float> inputs,
                            Runtime runtime = {});

/// Enclosures over a box. A value that may be undefined there, as x / 0 is, gets the whole line.
std::vector<Interval> evaluate(const Graph& graph, std::span<const Interval> inputs,
                               Context* context = nullptr);

/// Completes enclosures of the first values, which must end with a node, with those of the rest.
void evaluate_rest(const Graph& graph, std::vector<Interval>& values);

/// Exact values; nothing where a smooth function or a division by zero is on the way.
std::vector<std::optional<Rational>> evaluate(const Graph& graph, std::span<const Rational> inputs,
                                              Context& context);

/// An enclosure of `left operation right`, for the element-wise operations.
Interval apply(Operation operation, Interval left, Interval right);
/// The exact result. A divisor must not be zero.
Rational apply_exactly(Operation operation, const Rational& left, const Rational& right);

/// An enclosure of one result of a node that is no input or matrix product, from enclosures of all
/// its left operands and of that result's right one.
Interval enclose_result(const Node& node, std::size_t element, std::span<const Interval> left,
                        Interval right);

/// An enclosure of Σ weights · operands, where each weight may be off by one rounding.
Interval dot(std::span<const double> weights, std::span<const Interval> operands);

}  // namespace provenn
