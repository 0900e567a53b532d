#include "tensor/tensor_graph.hpp"

namespace provenn::tensor {

double TensorGraph::work(std::size_t node) const {
  constexpr double work_of_call = 100;
  const TensorNode& what = nodes_[node];
  if (what.product) return work_of_call + static_cast<double>(2 * what.product->terms());
  return work_of_call +
         (what.linear ? what.linear->work() : static_cast<double>(8 * what.layout.size()));
}

double TensorGraph::product_terms(std::size_t first) const {
  std::size_t terms = 0;
  for (const TensorNode& node : nodes().subspan(first))
    terms += node.product ? node.product->terms() : 0;
  return static_cast<double>(terms);
}

double TensorGraph::work() const {
  double total = 0;
  for (std::size_t node = 0; node < nodes_.size(); ++node) total += work(node);
  return total;
}

Graph TensorGraph::scalarise() const {
  Graph graph;
  std::vector<Values> values{graph.add_inputs(nodes_.front().layout.size())};
  for (const TensorNode& node : nodes().subspan(1)) {
    std::vector<Values> operands;
    operands.reserve(node.operands.size());
    for (const std::uint32_t operand : node.operands) operands.push_back(values[operand]);
    if (node.product) {
      values.push_back(graph.add_matrix_product(operands[0], operands[1], node.product->depth));
      continue;
    }
    values.push_back(node.linear ? node.linear->lower(graph, operands)
                                 : node.nonlinear->lower(graph, operands));
  }
  graph.outputs = values.back();
  return graph;
}

}  // namespace provenn::tensor
