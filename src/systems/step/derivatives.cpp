#include "systems/step/derivatives.hpp"

#include <cassert>
#include <ranges>
#include <stdexcept>

namespace provenn::systems {
namespace {

// Calls `visit(operand, slope)` with the partial derivatives of a node's value number i.
void for_partials(const Node& node, std::size_t i, std::span<const double> values,
                  const auto& visit) {
  const auto both = [&](double by_left, double by_right) {
    visit(node.left[i], by_left);
    visit(node.right[i], by_right);
  };
  const auto left = [&] { return values[node.left[i]]; };
  const auto right = [&] { return values[node.right[i]]; };
  switch (node.operation) {
    case Operation::input:
    case Operation::constant:
      return;
    case Operation::linear: {
      const auto row = node.coefficients->nearest().subspan(i * node.left.size());
      for (std::size_t k = 0; k < node.left.size(); ++k) visit(node.left[k], row[k]);
      return;
    }
    case Operation::function:
      return visit(node.left[i], node.function->slope(left()));
    case Operation::log_add:
      return both(node.function->slope(left() - right()), node.function->slope(right() - left()));
    case Operation::matrix_product:
      throw std::logic_error("a system's networks have their products written out");
    case Operation::add:
      return both(1, 1);
    case Operation::subtract:
      return both(1, -1);
    case Operation::multiply:
      return both(right(), left());
    case Operation::divide:
      return both(1 / right(), -left() / (right() * right()));
    case Operation::maximum:
      return visit(left() > right() ? node.left[i] : node.right[i], 1);
    case Operation::minimum:
      return visit(left() > right() ? node.right[i] : node.left[i], 1);
  }
}

}  // namespace

void differentiate_backwards(const Graph& graph, std::span<const double> values,
                             std::span<double> adjoints) {
  assert(values.size() == graph.value_count() && adjoints.size() == values.size());
  for (const Node& node : std::views::reverse(graph.nodes())) {
    for (std::size_t i = 0; i < node.size; ++i) {
      const double adjoint = adjoints[node.first + i];
      if (adjoint == 0) continue;
      for_partials(node, i, values,
                   [&](Value operand, double slope) { adjoints[operand] += adjoint * slope; });
    }
  }
}

void differentiate_forwards(const Graph& graph, std::span<const double> values,
                            std::span<double> tangents, std::size_t width) {
  assert(values.size() == graph.value_count() && tangents.size() == values.size() * width);
  for (const Node& node : graph.nodes()) {
    for (std::size_t i = 0; i < node.size; ++i) {
      const auto row = tangents.subspan((node.first + i) * width, width);
      for_partials(node, i, values, [&](Value operand, double slope) {
        for (std::size_t k = 0; k < width; ++k) row[k] += slope * tangents[operand * width + k];
      });
    }
  }
}

}  // namespace provenn::systems
