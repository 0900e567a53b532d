#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "formats/onnx/tensor.hpp"

namespace provenn::onnx {

/// What holds of a number whatever the inputs are, wherever the number is defined.
struct Fact {
  Interval range = Interval::whole();
  bool is_whole = false;

  bool lies_in(Interval limits) const {
    return limits.lower <= range.lower && range.upper <= limits.upper;
  }
  /// Whether it is 0 or 1.
  bool is_bit() const { return is_whole && lies_in({0, 1}); }
};

/// A value as slope · root + offset. The slope of a constant is zero.
struct Line {
  Value root = 0;
  Rational slope = 1;
  Rational offset = 0;
};

/// A static analysis of a graph that is still growing. It visits only the nodes that a question
/// leads to, and stops at real weights, so a network without steps pays nothing for it.
class Facts {
 public:
  explicit Facts(const Graph& graph) : graph_(&graph) {}

  Fact of(Value value);
  /// What holds of every element.
  Fact of(const Tensor& tensor);
  /// Adds what the nodes alone do not show, such as that an input is an integer.
  void declare(const Values& values, Fact fact);

  /// Follows a value back through sums and products with constants.
  Line line_of(Value value);
  /// The argument, if the value is this function of one.
  std::optional<Value> argument_of(const Function& function, Value value);

  /// Records that `index` is k exactly where `indicators[k]` is 1, and that the others are 0 there.
  void record_indicators(Value index, Values indicators);
  /// Null if none were recorded.
  const Values* indicators_of(Value index) const;

 private:
  /// For each row of a matrix, the sums of its negative and of its positive weights. It is empty
  /// unless all are whole and the sums exact.
  using RowSums = std::vector<Interval>;

  std::size_t place_of(Value value);
  Fact& known(Value value);
  void analyse(std::size_t place);
  std::vector<Fact> of_node(const Node& node);
  Fact of_known(const Values& values);
  const RowSums& row_sums(const Node& node);
  std::vector<Fact> of_linear(const Node& node);
  Fact of_matrix_product(const Node& node);
  Fact of_element(const Node& node, std::size_t element);
  std::optional<Rational> number_of(Value value);

  const Graph* graph_;
  std::size_t last_place_ = 0;
  std::vector<std::vector<Fact>> facts_;  ///< By node; empty for one that is not yet analysed.
  std::map<std::pair<const Coefficients*, std::size_t>, RowSums> row_sums_;
  std::unordered_map<Value, Values> indicators_;
};

}  // namespace provenn::onnx
