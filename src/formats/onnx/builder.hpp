#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "formats/onnx/facts.hpp"
#include "formats/onnx/tensor.hpp"
#include "tensor/operators/operators.hpp"

namespace provenn::onnx {

/// Whether this is a constant whose numbers float32 inference neither rounds nor flushes to zero.
bool is_plain_constant(const Tensor& tensor);

/// Tensor arithmetic that adds nodes to a graph, or folds exactly where all operands are constant.
/// Every operator is written in these terms.
class Builder {
 public:
  /// Counts the operations on real constants that were done exactly here, and that a runtime
  /// rounds.
  struct Folds {
    std::size_t plain = 0;  ///< These round each element once, and read plain constants.
    std::size_t other = 0;
  };

  Builder(Graph& graph, Context& context) : graph_(&graph), context_(&context), facts_(graph) {}

  Graph& graph() const { return *graph_; }
  Context& context() const { return *context_; }
  Facts& facts() { return facts_; }
  /// For each mark of computed_masks.hpp, its value and its truth value.
  std::vector<std::pair<Value, Value>>& conditional_marks() { return conditional_marks_; }
  /// Gives the counts since the last call.
  Folds take_folds() { return std::exchange(folds_, {}); }
  /// Checks the limits, before a tensor is made that may be larger than its operands.
  void make_room(const Shape& shape) const;

  /// Adds a constant to the graph when it is first asked for. Refuses a masked tensor.
  Values values_of(const Tensor& tensor);
  Tensor as_variable(const Tensor& tensor);

  /// Works element by element, with broadcasting.
  Tensor combine(Operation operation, const Tensor& left, const Tensor& right);
  Tensor add(const Tensor& a, const Tensor& b) { return combine(Operation::add, a, b); }
  Tensor subtract(const Tensor& a, const Tensor& b) { return combine(Operation::subtract, a, b); }
  Tensor multiply(const Tensor& a, const Tensor& b) { return combine(Operation::multiply, a, b); }
  Tensor divide(const Tensor& a, const Tensor& b) { return combine(Operation::divide, a, b); }
  Tensor maximum(const Tensor& a, const Tensor& b) { return combine(Operation::maximum, a, b); }
  Tensor minimum(const Tensor& a, const Tensor& b) { return combine(Operation::minimum, a, b); }
  Tensor negate(const Tensor& x) { return multiply(x, scalar(-1, x.type)); }
  Tensor absolute(const Tensor& x) { return maximum(x, negate(x)); }
  Tensor apply(const Function& function, const Tensor& x);

  /// Rows of shape [..., k] times the transpose of a matrix of shape [n, k], giving [..., n].
  /// If one of the two is constant, that is a linear node for each row of the other.
  Tensor project(const Tensor& rows, const Tensor& matrix);

  /// Applies a linear map to elements with their channels last, giving [positions, channels].
  Tensor add_layer(tensor::LinearPointer linear, const Tensor& x);

  /// Joins consecutive runs of elements, of the given positive lengths, with an associative
  /// operation. Each run is a balanced tree, and each level of all the trees is one node.
  Tensor reduce_runs(Operation operation, Tensor elements, Integers lengths);
  /// Joins the elements along some axes in that way, and keeps those axes with an extent of 1.
  Tensor reduce(Operation operation, const Tensor& x, const std::vector<std::size_t>& axes);
  Tensor mean(const Tensor& x, const std::vector<std::size_t>& axes);

  /// The elements of the parts, one part after another, as a vector.
  Tensor join(const Tensors& parts);
  Tensor concatenate(const Tensors& parts, std::size_t axis);

  /// Whether a product of two matrices that both vary is one node; see `NetworkOptions`.
  bool keeps_products_whole = false;

 private:
  bool varies(const Tensor& tensor);

  Graph* graph_;
  Context* context_;
  Facts facts_;
  std::vector<std::pair<Value, Value>> conditional_marks_;
  Folds folds_;
  std::map<std::shared_ptr<const Coefficients>, Values> entered_;
};

}  // namespace provenn::onnx
