#include <algorithm>
#include <iterator>
#include <map>
#include <optional>

#include "formats/onnx/interpreter.hpp"
#include "formats/onnx/patterns.hpp"
#include "model/domain.hpp"

// `Where` computes both branches, so where(x > c, log(x), 0) would be undefined below zero, though
// the logarithm is not chosen there. Wherever the first branch is chosen, x equals max(x, c). So an
// element-wise branch may read that in the place of x, and the second one may read min(x, c).
namespace provenn::onnx {
namespace {

// These may be undefined or vast. A branch without one is left as it is.
constexpr std::string_view partial_operators =
    " Acos Acosh Asin Atanh Exp Log Pow Reciprocal Sqrt ";
constexpr std::string_view total_operators =
    " Abs Add Atan Cos Div Erf Identity Max Min Mul Neg Relu Sigmoid Sign Sin Softplus Sub Tanh ";
constexpr int deepest_branch = 8;

/// A condition that compares a tensor with a stored number.
struct Threshold {
  std::string tensor;
  std::string number;
  bool is_true_above = false;
};

std::optional<Threshold> threshold_of(const std::string& condition, const Origins& origins) {
  const StoredNode* negation = origins.plain_node(condition, "Not", 1);
  const StoredNode* test = origins.node(negation != nullptr ? negation->inputs[0] : condition);
  if (test == nullptr || test->inputs.size() != 2 ||
      !is_listed_in(" Greater GreaterOrEqual Less LessOrEqual ", test->operator_name))
    return std::nullopt;
  const bool is_greater = test->operator_name.starts_with("Greater") == (negation == nullptr);
  if (origins.stored_number(test->inputs[1]) != nullptr)
    return Threshold{test->inputs[0], test->inputs[1], is_greater};
  if (origins.stored_number(test->inputs[0]) != nullptr)
    return Threshold{test->inputs[1], test->inputs[0], !is_greater};
  return std::nullopt;
}

/// Copies of the element-wise nodes between a compared tensor and a branch, which read it clamped.
class ClampedBranch {
 public:
  ClampedBranch(const Origins& origins, const Threshold& threshold, bool is_above,
                std::string suffix)
      : origins_(origins), threshold_(threshold), suffix_(std::move(suffix)) {
    StoredNode clamp;
    clamp.operator_name = is_above ? "Max" : "Min";
    clamp.inputs = {threshold.tensor, threshold.number};
    clamp.name = threshold.tensor + suffix_;
    add(threshold.tensor, std::move(clamp));
  }

  /// Redirects the branch, and hands over the new nodes, if that keeps an operator from harm.
  void replace(std::string& branch, std::vector<StoredNode>& added, int opset,
               Context& context) && {
    const std::string copy = copy_of(branch, 0);
    if (!is_needed_ || !is_defined_at_threshold(opset, context)) return;
    branch = copy;
    std::ranges::move(nodes_, std::back_inserter(added));
  }

 private:
  // The whole other side will read the threshold, so clamping would spread a pole that lies on it,
  // as in where(x > 0, 1 / x, 0). Any tensor that is no stored number may have any value.
  bool is_defined_at_threshold(int opset, Context& context) const {
    Graph graph;
    Builder builder(graph, context);
    Interpreter interpreter(opset, builder);
    const Tensor& number = *origins_.stored_number(threshold_.number);
    Scope scope{{threshold_.tensor, number}};
    try {
      for (const StoredNode& node : nodes_) {
        for (const std::string& input : node.inputs) {
          if (scope.contains(input)) continue;
          const Tensor* stored = origins_.stored_number(input);
          scope[input] = stored != nullptr
                             ? *stored
                             : Tensor{.type = number.type, .values = graph.add_inputs(1)};
        }
        interpreter.run(node, scope);
      }
    } catch (const InputError&) {
      return false;
    }
    return is_defined_on(graph, std::vector(graph.inputs().size(), Interval::whole()));
  }

  std::string add(const std::string& original, StoredNode node) {
    node.outputs = {origins_.unused_name(original + suffix_)};
    return copies_[original] = nodes_.emplace_back(std::move(node)).outputs.front();
  }

  /// The tensor itself, unless it is an element-wise function of the compared one.
  std::string copy_of(const std::string& tensor, int depth) {
    if (const auto known = copies_.find(tensor); known != copies_.end()) return known->second;
    const StoredNode* node = origins_.node(tensor);
    if (node == nullptr || node->outputs.size() != 1 || depth > deepest_branch) return tensor;
    const bool is_partial = is_listed_in(partial_operators, node->operator_name);
    if (!is_partial && !is_listed_in(total_operators, node->operator_name)) return tensor;
    StoredNode copy = *node;
    for (std::string& input : copy.inputs) input = copy_of(input, depth + 1);
    if (copy.inputs == node->inputs) return copies_[tensor] = tensor;
    is_needed_ |=
        is_partial || (node->operator_name == "Div" && copy.inputs.back() != node->inputs.back());
    return add(tensor, std::move(copy));
  }

  const Origins& origins_;
  const Threshold& threshold_;
  std::string suffix_;
  std::map<std::string, std::string> copies_;
  std::vector<StoredNode> nodes_;
  bool is_needed_ = false;
};

}  // namespace

void clamp_branches(StoredGraph& graph, const Origins& origins, int opset, Context& context) {
  std::vector<StoredNode> added;
  for (StoredNode& node : graph.nodes) {
    if (node.operator_name != "Where" || node.inputs.size() != 3 || node.outputs.size() != 1 ||
        node.shortcut)
      continue;
    const std::optional<Threshold> threshold = threshold_of(node.inputs[0], origins);
    if (!threshold) continue;
    for (const bool outcome : {true, false}) {
      ClampedBranch(origins, *threshold, outcome == threshold->is_true_above,
                    (outcome ? " if true in " : " if false in ") + node.outputs.front())
          .replace(node.inputs[outcome ? 1 : 2], added, opset, context);
    }
  }
  std::ranges::move(added, std::back_inserter(graph.nodes));
}

}  // namespace provenn::onnx
