#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "model/coefficients.hpp"
#include "model/function.hpp"

namespace provenn {

namespace tensor {
class LinearOperator;
}

/// Names one real number that a graph computes. A tensor is a list of these, so reshaping, slicing,
/// joining and broadcasting need no node.
using Value = std::uint32_t;
using Values = std::vector<Value>;

enum class Operation : std::uint8_t {
  input,
  constant,  ///< `coefficients`
  linear,    ///< `coefficients`, a row-major matrix with a row for each result, times `left`
  function,  ///< `function` of each of `left`
  /// Each row of `left` times each row of `right`, which are both row-major and `depth` wide. No
  /// value stands for a single product, since attention has billions of them.
  matrix_product,
  // The rest combine `left` and `right`, element by element. A ReLU is a maximum with zero.
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  log_add,  ///< log(exp(left) + exp(right)). Its `function` is softplus: see `log_add.hpp`.
};

// Operations have no order, and a switch over them has no default. So each place that tells them
// apart fails to compile until it knows a new one.
bool operator<(Operation, Operation) = delete;
bool operator<=(Operation, Operation) = delete;
bool operator>(Operation, Operation) = delete;
bool operator>=(Operation, Operation) = delete;

/// Whether a node picks one of its two operands.
constexpr bool is_extremum(Operation operation) {
  return operation == Operation::maximum || operation == Operation::minimum;
}

/// Computes the values from `first` to `first + size - 1`, out of earlier ones.
struct Node {
  Operation operation = Operation::input;
  Value first = 0;
  std::uint32_t size = 0;
  Values left{};
  Values right{};
  std::shared_ptr<const Coefficients> coefficients{};
  const Function* function = nullptr;
  /// Every result lies in this wherever it is defined, for a reason that the node alone does not
  /// show: a softmax is at most 1.
  Interval limits = Interval::whole();
  /// If this is not zero, each run of so many results is positive and sums to one.
  std::uint32_t shares = 0;
  std::uint32_t depth = 0;  ///< Of a matrix product.

  /// The two rows whose product is one result of a matrix product.
  std::span<const Value> left_row(std::size_t result) const {
    return std::span(left).subspan(result / (right.size() / depth) * depth, depth);
  }
  std::span<const Value> right_row(std::size_t result) const {
    return std::span(right).subspan(result % (right.size() / depth) * depth, depth);
  }
};

/// A tensor operator that was lowered to several nodes, as a convolution is to a small linear node
/// for each position. Every other node is an operator on whole tensors as it stands.
struct LoweredLayer {
  std::shared_ptr<const tensor::LinearOperator> linear;
  Values operand;  ///< These two list the channels of each position in turn.
  Values results;
  Value first = 0;  ///< Its nodes compute the values from this one to before `end`.
  Value end = 0;
};

/// Two nodes in a row, with the same operation and size, whose results are expected to be close:
/// one layer of neurons in two runs, or in two networks. That is only a hint for bounds.
struct TwinNodes {
  Value first = 0;  ///< The first result of each.
  Value second = 0;
};

/// A function on the reals, as a list of nodes in the order of evaluation.
/// Proofs name values by their numbers, so the way that an operator is lowered must not change.
class Graph {
 public:
  /// Each of these adds a node and returns its values.
  Values add_inputs(std::size_t count);
  Values add_constants(Coefficients constants);
  Values add_linear(std::shared_ptr<const Coefficients> weights, Values operands);
  Values add_function(const Function& function, Values operands);
  Values add_binary(Operation operation, Values left, Values right);
  Values add_relu(Values operands);
  Values add_matrix_product(Values left, Values right, std::size_t depth);

  /// Sets the `limits` of the last node, whose values must be the given ones.
  void limit(const Values& values, Interval limits);
  /// Sets the `limits` of any node of this graph.
  void limit(const Node& node, Interval limits) { nodes_[&node - nodes_.data()].limits = limits; }
  /// Records that the values of the last node are those of a softmax over so many classes.
  void mark_shares(const Values& values, std::size_t classes);

  /// Records where the last nodes came from; see `tensor::add_layer`.
  void record(LoweredLayer layer) { layers_.push_back(std::move(layer)); }

  /// The constant 0, made on first use.
  Value zero();

  /// Adds a node that is no input, as it stands but for the numbers of its results.
  Values add_copy(Node node);
  /// Copies `other` in, with `arguments` for its inputs. Returns where each of its values went.
  Values append(const Graph& other, const Values& arguments);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<LoweredLayer>& layers() const { return layers_; }
  std::size_t value_count() const { return value_count_; }
  const Values& inputs() const { return inputs_; }

  Values outputs;
  std::vector<TwinNodes> twins;  ///< In rising order. Only `pair_runs` gives a graph any.
  /// The model is stored, and run by its users, in float64 and not float32. Only replay cares.
  bool float64 = false;
  /// Each node is an operator of the model, or rounds as one, so it overflows where a runtime does.
  /// A runtime computes the likes of LogSoftmax in a way that does not. Only replay cares.
  bool overflows_as_run = false;
  /// The model compares or rounds computed values. Its reader may have settled such a test by
  /// taking the operand to be defined, so an output can rest on a value that it does not read.
  bool has_steps = false;

 private:
  Values add(Node node, std::size_t size);

  std::vector<Node> nodes_;
  std::vector<LoweredLayer> layers_;
  std::size_t value_count_ = 0;
  Values inputs_;
  Values zero_;
};

}  // namespace provenn
