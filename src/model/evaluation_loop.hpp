#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "base/hardware.hpp"
#include "base/team.hpp"
#include "model/cone.hpp"
#include "model/graph.hpp"

// The one walk that evaluates a graph as it was read, in any arithmetic. An arithmetic has a type
// `Number`, and these members:
//
//   constant(coefficients, index)        function(f, x)        binary(operation, left, right)
//   linear(weights, width, operands, results)
//
// `linear` gets `width` operands for each of up to `nodes_at_once` nodes that share their weights,
// as the positions of a convolution do. Several threads may call any member at once. If there is a
// member `break_ties(node, values)`, it may improve the results of each staircase, and a member
// `log_softmax(node, values)` may improve those of each logarithm of a softmax.
namespace provenn {

inline constexpr std::size_t nodes_at_once = 8;

/// Calls `job(index)` for each index below `count`. With a context it keeps to the limits, and
/// shares them out among the threads if `work`, in multiplications, pays for starting those.
template <typename Job>
void for_each_part(std::size_t count, std::size_t work, Context* context, const Job& job) {
  const auto checked = [&](std::size_t index, std::size_t /*member*/) {
    if (context != nullptr) context->check();
    job(index);
  };
  if (context != nullptr && work > 4'000'000)
    return for_each_index(context->threads(), count, checked);
  for (std::size_t index = 0; index < count; ++index) checked(index, 0);
}

/// The same for a job that costs little for each index.
template <typename Job>
void for_each_element(std::size_t count, Context* context, const Job& job) {
  constexpr std::size_t at_once = 4096;
  constexpr std::size_t work_of_one = 100;
  for_each_part(
      (count + at_once - 1) / at_once, count * work_of_one, context, [&](std::size_t part) {
        for (std::size_t i = part * at_once; i < std::min(count, (part + 1) * at_once); ++i) job(i);
      });
}

/// Makes room for a number for each value of a graph. Fresh pages take about as long to touch as a
/// pass takes to fill them, so the threads share that too.
template <typename Number>
void resize_for(const Graph& graph, std::vector<Number>& values, Context* context,
                const Number& fill = {}) {
  constexpr std::size_t page = 4096;
  const std::size_t bytes = graph.value_count() * sizeof(Number);
  if (context != nullptr && values.empty()) {
    context->check_room(bytes);
    values.reserve(graph.value_count());
    prefer_huge_pages(values.data(), bytes);
    auto* const memory = reinterpret_cast<volatile std::byte*>(values.data());
    for_each_part(bytes / (1024 * page), bytes, context, [&](std::size_t part) {
      for (std::size_t i = 0; i < 1024; ++i) memory[(part * 1024 + i) * page] = {};
    });
  }
  resize_large(values, graph.value_count(), fill);
}

/// The linear nodes at the front that share their weights and do not read each other.
inline std::span<const Node> sharing_weights(std::span<const Node> nodes) {
  const Node& first = nodes.front();
  const auto other = std::find_if(nodes.begin() + 1, nodes.end(), [&](const Node& node) {
    return node.coefficients != first.coefficients || node.size != first.size ||
           node.left.empty() || std::ranges::max(node.left) >= first.first;
  });
  return {nodes.begin(), other};
}

template <typename Arithmetic, typename Number>
void evaluate_linear(const Arithmetic& arithmetic, std::span<const Node> nodes,
                     std::span<Number> values, Context* context) {
  const Coefficients& weights = *nodes.front().coefficients;
  const std::size_t width = nodes.front().left.size();
  const std::size_t parts = (nodes.size() + nodes_at_once - 1) / nodes_at_once;
  for_each_part(parts, nodes.size() * weights.size(), context, [&](std::size_t part) {
    const std::size_t first = part * nodes_at_once;
    const auto some = nodes.subspan(first, std::min(nodes_at_once, nodes.size() - first));
    std::vector<Number> operands;
    operands.reserve(some.size() * width);
    for (const Node& node : some) {
      for (const Value operand : node.left) operands.push_back(values[operand]);
    }
    arithmetic.linear(weights, width, operands,
                      values.subspan(some[0].first, some.size() * some[0].size));
  });
}

/// Sums the terms of each result from left to right. The results of a row go side by side.
template <typename Arithmetic, typename Number>
void evaluate_matrix_product(const Arithmetic& arithmetic, const Node& node,
                             std::span<Number> values, Context* context) {
  const std::size_t columns = node.right.size() / node.depth;
  std::vector<Number> turned(node.right.size());
  for (std::size_t i = 0; i < turned.size(); ++i)
    turned[i % node.depth * columns + i / node.depth] = values[node.right[i]];
  constexpr std::size_t work_of_term = 10;
  const std::size_t work = work_of_term * node.size * node.depth;
  for_each_part(node.size / columns, work, context, [&](std::size_t row) {
    Number* const sums = &values[node.first + row * columns];
    for (std::size_t k = 0; k < node.depth; ++k) {
      const Number& factor = values[node.left[row * node.depth + k]];
      for (std::size_t j = 0; j < columns; ++j) {
        Number term = arithmetic.binary(Operation::multiply, factor, turned[k * columns + j]);
        sums[j] = k == 0 ? std::move(term) : arithmetic.binary(Operation::add, sums[j], term);
      }
    }
  });
}

/// Whether a node takes from each row of logits their log-sum-exp, as the reader writes a softmax.
/// A row is a run of results with the same right operand. A model's own subtraction has no limits.
inline bool is_log_softmax(const Graph& graph, const Node& node) {
  return node.operation == Operation::subtract && node.limits == Interval{-infinity, 0} &&
         node_of(graph, node.right.front()).operation == Operation::log_add;
}

/// Narrows enclosures to the limits of their nodes. One that may be undefined stays the whole line.
inline void apply_limits(std::span<const Node> nodes, std::span<Interval> ranges) {
  for (const Node& node : nodes) {
    if (node.limits == Interval::whole()) continue;
    for (Interval& range : ranges.subspan(node.first, node.size)) {
      if (range != Interval::whole())
        range = {node.limits.clamp(range.lower), node.limits.clamp(range.upper)};
    }
  }
}

/// Computes the `values` after the first `given` ones, which include either all inputs or none.
/// `on_progress(count)` hears how many are done. With a context it keeps to the limits, and large
/// layers use the threads.
template <typename Arithmetic, typename Input, typename Listener>
void evaluate_into(std::span<typename Arithmetic::Number> values, std::size_t given,
                   const Arithmetic& arithmetic, const Graph& graph, std::span<const Input> inputs,
                   Context* context, const Listener& on_progress) {
  assert(given > 0 || inputs.size() == graph.inputs().size());
  auto input = inputs.begin();
  const auto fill = [&](const Node& node, const auto& compute) {
    for_each_element(node.size, context,
                     [&](std::size_t i) { values[node.first + i] = compute(i); });
  };
  for (std::span rest = graph.nodes(); !rest.empty(); rest = rest.subspan(1)) {
    const Node& node = rest.front();
    if (node.first < given) continue;
    switch (node.operation) {
      case Operation::input:
        std::copy_n(input, node.size, &values[node.first]);
        input += node.size;
        break;
      case Operation::constant:
        fill(node, [&](std::size_t i) { return arithmetic.constant(*node.coefficients, i); });
        break;
      case Operation::linear: {
        const auto nodes = sharing_weights(rest);
        evaluate_linear(arithmetic, nodes, values, context);
        rest = rest.subspan(nodes.size() - 1);
        break;
      }
      case Operation::function:
        fill(node, [&](std::size_t i) {
          return arithmetic.function(*node.function, values[node.left[i]]);
        });
        if constexpr (requires { arithmetic.break_ties(node, values); }) {
          if (is_staircase(node.function)) arithmetic.break_ties(node, values);
        }
        break;
      case Operation::matrix_product:
        evaluate_matrix_product(arithmetic, node, values, context);
        break;
      case Operation::add:
      case Operation::subtract:
      case Operation::multiply:
      case Operation::divide:
      case Operation::maximum:
      case Operation::minimum:
      case Operation::log_add:
        fill(node, [&](std::size_t i) {
          return arithmetic.binary(node.operation, values[node.left[i]], values[node.right[i]]);
        });
        if constexpr (requires { arithmetic.log_softmax(node, values); }) {
          if (is_log_softmax(graph, node)) arithmetic.log_softmax(node, values);
        }
        break;
    }
    if constexpr (std::is_same_v<typename Arithmetic::Number, Interval>)
      apply_limits({&node, rest.data() + 1}, values);
    on_progress(rest.front().first + rest.front().size);
  }
}

/// Returns every value. It goes on from the `values` that are given.
template <typename Arithmetic, typename Input>
auto evaluate_in(const Arithmetic& arithmetic, const Graph& graph, std::span<const Input> inputs,
                 Context* context = nullptr, std::vector<typename Arithmetic::Number> values = {}) {
  const std::size_t given = values.size();
  resize_for(graph, values, context);
  evaluate_into(values, given, arithmetic, graph, inputs, context, [](std::size_t /*count*/) {});
  return values;
}

}  // namespace provenn
