#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"
#include "tensor/operators/matrix_product.hpp"
#include "tensor/operators/operators.hpp"

namespace provenn::tensor {

/// One tensor, and the operator that computes it. Only the input has no operator.
struct TensorNode {
  LinearPointer linear{};
  NonlinearPointer nonlinear{};
  std::optional<MatrixProduct> product{};
  std::vector<std::uint32_t> operands{};
  Layout layout{};
  /// The last node that reads this one, after which a forward pass may forget it.
  std::uint32_t last_reader = 0;

  /// For a nonlinear node or a product, the scalar graph's value for each element of the result and
  /// of the two operands. The result's is the neuron's name, which is the same on every box and in
  /// a skeleton.
  Values names{};
  Values left{};
  Values right{};
  /// The `limits` that the scalar graph has for all of a nonlinear node's results, and for all of
  /// its left operand.
  Interval limits = Interval::whole();
  Interval left_limits = Interval::whole();
};

/// A graph as operators on whole tensors. The first node is all its inputs, and the last one is the
/// values that were wanted; both have a position for each value.
///
/// The layers that a reader lowered are taken as they are, and share their weights with the scalar
/// graph. Each other scalar node is one operator, whose layout follows its operand's, so that
/// patches survive. Constants are folded, and chains of scalings, as in BatchNorm, become one.
class TensorGraph {
 public:
  /// Bounds are about changes, from which offsets drop out. So a graph `for_changes` has no node
  /// that only adds a constant, and must not be evaluated.
  enum class Use : std::uint8_t { any, for_changes };

  TensorGraph(const Graph& graph, const Values& wanted, Context& context, Use use = Use::any);

  const Values& wanted() const { return wanted_; }

  std::span<const TensorNode> nodes() const { return nodes_; }
  const TensorNode& operator[](std::size_t node) const { return nodes_[node]; }
  std::size_t last() const { return nodes_.size() - 1; }

  /// The terms of all matrix products from a node on.
  double product_terms(std::size_t first = 0) const;
  /// The multiplications of one node, and of all, for one lane at every position.
  double work(std::size_t node) const;
  double work() const;

  /// A scalar graph of the same function, with the wanted values for its outputs. Folded constants
  /// are rounded in it.
  Graph scalarise() const;

 private:
  Values wanted_;
  std::vector<TensorNode> nodes_;
};

}  // namespace provenn::tensor
