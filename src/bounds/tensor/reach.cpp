#include <algorithm>

#include "base/team.hpp"
#include "bounds/tensor/methods.hpp"
#include "tensor/pass.hpp"

// What depends on what. This only steers the work: a neuron that is wrongly taken not to matter
// keeps its intervals, and is charged as a remainder.
namespace provenn {
namespace {

// Walks back from the positions that are stored in a pass, and calls `visit(node, positions)` for
// all that they read. Each step starts from numbers that are unlikely to cancel.
void trace_back(const TensorBounds& bounds, tensor::Pass<float>& pass, std::size_t top,
                const auto& visit) {
  for (std::size_t node = top + 1; node-- > 0; pass.release(node)) {
    if (pass.is_zero_at(node)) continue;
    bounds.context().check();
    visit(node, pass[node].positions());
    pass[node].for_elements([](std::size_t element, float* number) {
      *number = 1 + static_cast<float>(element * 2654435761U % 1021) / 1021;
    });
    const tensor::TensorNode& what = bounds.graph()[node];
    if (const tensor::LinearOperator* linear = bounds.linear(node)) {
      pass.transpose(node, *linear, [](std::size_t /*operand*/) { return nullptr; });
    } else {
      for (const std::uint32_t operand : what.operands) pass[operand].add(pass[node]);
    }
  }
}

Reach reach_of(const TensorBounds& bounds, std::size_t top, std::size_t element) {
  const tensor::TensorGraph& graph = bounds.graph();
  tensor::Pass<float> pass(graph);
  pass.start(1);
  for (const std::uint32_t operand : graph[top].operands) pass[operand].touch_element(element);
  Reach reach;
  trace_back(bounds, pass, top, [&](std::size_t node, std::span<const std::uint32_t> positions) {
    const TensorBounds::OfNode& own = bounds[node];
    reach.work += graph.work(node) * static_cast<double>(positions.size()) /
                  static_cast<double>(graph[node].layout.positions);
    for (const std::uint32_t position : positions) {
      if (node == 0) reach.variables += own.moves[position];
      if (graph[node].nonlinear)
        reach.variables += own.first_units[position + 1] - own.first_units[position];
    }
  });
  return reach;
}

}  // namespace

void mark_what_matters(TensorBounds& bounds, std::span<const std::uint32_t> atoms) {
  const tensor::TensorGraph& graph = bounds.graph();
  tensor::Pass<float> pass(graph);
  pass.start(1);
  for (const std::uint32_t atom : atoms) {
    for (const auto& term : bounds.query().sums[atom].terms)
      pass[graph.last()].touch_element(term.element);
  }
  trace_back(bounds, pass, graph.last(),
             [&](std::size_t node, std::span<const std::uint32_t> positions) {
               if (!graph[node].nonlinear) return;
               for (const std::uint32_t position : positions) bounds[node].matters[position] = true;
             });
}

Positions positions_behind(const TensorBounds& bounds,
                           std::span<const std::vector<std::uint32_t>> elements) {
  const tensor::TensorGraph& graph = bounds.graph();
  tensor::Pass<float> pass(graph);
  pass.start(1);
  for (std::size_t node = 0; node < elements.size(); ++node) {
    for (const std::uint32_t element : elements[node]) pass[node].touch_element(element);
  }
  Positions behind(elements.size());
  trace_back(bounds, pass, graph.last(),
             [&](std::size_t node, std::span<const std::uint32_t> positions) {
               if (!graph[node].nonlinear) return;
               behind[node].resize(graph[node].layout.positions);
               for (const std::uint32_t position : positions) behind[node][position] = true;
             });
  return behind;
}

// The neuron two fifths of the way through a layer is seldom at the edge of an image.
std::vector<Reach> measure_reach(const TensorBounds& bounds) {
  std::vector<Reach> reach(bounds.graph().nodes().size());
  for_each_index(bounds.threads(), reach.size(), [&](std::size_t node, std::size_t /*member*/) {
    if (!bounds.graph()[node].nonlinear) return;
    const std::vector<std::uint32_t> unstable = bounds.unstable_in(node);
    if (unstable.empty()) return;
    reach[node] = reach_of(bounds, node, unstable[unstable.size() * 2 / 5]);
    reach[node].neurons = static_cast<double>(unstable.size());
  });
  return reach;
}

}  // namespace provenn
