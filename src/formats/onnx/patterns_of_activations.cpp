// Finds GELU, SiLU and Mish however their products and constants are ordered, by multiplying the
// nodes out in rationals.
#include <algorithm>
#include <array>
#include <optional>

#include "formats/onnx/call.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/patterns.hpp"
#include "model/special_functions.hpp"

namespace provenn::onnx {
namespace {

/// No spelling has a longer path of nodes than this.
constexpr int deepest_spelling = 10;

/// The coefficients of 1, x, x² and x³.
using Cubic = std::array<Rational, 4>;

std::optional<Cubic> cubic_product(const Cubic& a, const Cubic& b) {
  Cubic product;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

Cubic operator-(Cubic cubic) {
  for (Rational& coefficient : cubic) coefficient = -coefficient;
  return cubic;
}

bool is_proportional(const Cubic& cubic) { return cubic[1] != 0 && cubic == Cubic{0, cubic[1]}; }

/// plain(x) + factor(x) · gate(argument(x))
struct Spelling {
  Cubic plain{};
  Cubic factor{};
  std::string gate{};  ///< The operators that are applied in turn; empty for a polynomial.
  Cubic argument{};
  std::size_t rank = 0;  ///< The most axes of a constant, which broadcasting adds to the result.

  bool is_number() const { return gate.empty() && plain == Cubic{plain[0]}; }
};

std::optional<Spelling> spelled_sum(Spelling a, Spelling b) {
  if (a.gate.empty()) std::swap(a, b);
  if (!b.gate.empty()) return std::nullopt;
  for (std::size_t i = 0; i < a.plain.size(); ++i) a.plain[i] += b.plain[i];
  a.rank = std::max(a.rank, b.rank);
  return a;
}

std::optional<Spelling> spelled_product(Spelling a, Spelling b) {
  if (a.gate.empty()) std::swap(a, b);
  const auto plain = cubic_product(a.plain, b.plain);
  const auto factor = cubic_product(a.factor, b.plain);
  if (!b.gate.empty() || !plain || !factor) return std::nullopt;
  return Spelling{*plain, *factor, a.gate, a.argument, std::max(a.rank, b.rank)};
}

std::optional<Spelling> spelled_gate(const std::string& name, Spelling operand) {
  if (operand.gate.empty()) return Spelling{{}, {1}, name, operand.plain, operand.rank};
  if (operand.plain != Cubic{} || operand.factor != Cubic{1}) return std::nullopt;
  operand.gate += name;
  return operand;
}

bool is_gate(const StoredNode& node) {
  return is_listed_in(" Erf Sigmoid Softplus Tanh ", node.operator_name) && node.inputs.size() == 1;
}

bool is_arithmetic(const StoredNode& node) {
  return is_listed_in(" Add Div Mul Pow Sub ", node.operator_name) && node.inputs.size() == 2;
}

class Speller {
 public:
  explicit Speller(const Origins& origins) : origins_(origins) {}

  /// A tensor as a function of the tensor `x` alone.
  std::optional<Spelling> spell(const std::string& tensor, const std::string& x, int depth) const {
    if (tensor == x) return Spelling{.plain = {0, 1}};
    if (const Tensor* stored = number(tensor))
      return Spelling{.plain = {stored->numbers->exact(0)}, .rank = stored->rank()};
    const StoredNode* node = step_to(tensor);
    if (node == nullptr || depth == 0) return std::nullopt;
    const auto left = spell(node->inputs[0], x, depth - 1);
    if (!left) return std::nullopt;
    if (is_gate(*node)) return spelled_gate(node->operator_name, *left);
    if (node->operator_name == "Neg") return spelled_product(*left, {.plain = {-1}});
    const auto right = spell(node->inputs[1], x, depth - 1);
    // Arithmetic among constants may be that of integers.
    if (!right || (left->is_number() && right->is_number())) return std::nullopt;
    return combine(node->operator_name, *left, *right);
  }

  /// The first operand of a tensor that is no number. In every spelling that leads back to x.
  const std::string* source_of(const std::string& tensor) const {
    const StoredNode* node = step_to(tensor);
    if (node == nullptr) return nullptr;
    return number(node->inputs.front()) == nullptr ? &node->inputs.front() : &node->inputs.back();
  }

 private:
  const StoredNode* step_to(const std::string& tensor) const {
    const StoredNode* node = origins_.node(tensor);
    if (node == nullptr || !node->attributes.empty() || node->outputs.size() != 1) return nullptr;
    const bool negates = node->operator_name == "Neg" && node->inputs.size() == 1;
    return negates || is_gate(*node) || is_arithmetic(*node) ? node : nullptr;
  }

  // A number that meets a float in arithmetic is a float, and a cast to one changes nothing. An
  // exponent may be an integer, but only whole ones are taken.
  const Tensor* number(const std::string& tensor) const {
    const StoredNode* node = origins_.node(tensor);
    const bool casts = node != nullptr && !node->inputs.empty() &&
                       is_listed_in(" Cast CastLike Identity ", node->operator_name);
    return origins_.stored_number(casts ? node->inputs.front() : tensor);
  }

  static std::optional<Spelling> combine(const std::string& name, const Spelling& left,
                                         Spelling right) {
    if (name == "Sub") {
      right.plain = -right.plain;
      right.factor = -right.factor;
    }
    if (name == "Add" || name == "Sub") return spelled_sum(left, right);
    if (name == "Mul") return spelled_product(left, right);
    const Rational operand = right.plain[0];
    if (!right.is_number() || operand == 0) return std::nullopt;
    if (name == "Div") return spelled_product(left, {.plain = {1 / operand}, .rank = right.rank});
    if (operand != 2 && operand != 3) return std::nullopt;
    std::optional<Spelling> power = Spelling{.plain = {1}, .rank = right.rank};
    for (int i = 0; power && i < operand; ++i) power = spelled_product(*power, left);
    return power;
  }

  const Origins& origins_;
};

/// outer · function(inner · x)
struct ScaledUnit {
  std::string_view operator_name;
  const Function* function;
  Rational inner;
  Rational outer;
};

std::optional<ScaledUnit> activation_of(Spelling spelling) {
  auto& [plain, factor, gate, argument, rank] = spelling;
  // These two are odd, and erfc(-t) is exported as 1 - erf(-t).
  if ((gate == "Erf" || gate == "Tanh") && plain == -factor) {
    factor = plain;
    argument = -argument;
  }
  if (!is_proportional(factor)) return std::nullopt;
  const Rational scale = functions::float32_gelu_scale;
  if (gate == "Tanh" && plain == factor &&
      argument == Cubic{0, scale, 0, scale * functions::float32_gelu_cubic}) {
    return ScaledUnit{"Gelu", &functions::gelu_tanh_float32, 1, 2 * factor[1]};
  }
  if (!is_proportional(argument)) return std::nullopt;
  const Rational ratio = factor[1] / argument[1];
  if (gate == "Erf" && plain == factor)
    return ScaledUnit{"Gelu", &functions::erf_unit, argument[1], 2 * ratio};
  if (plain != Cubic{}) return std::nullopt;
  if (gate == "Sigmoid") return ScaledUnit{"Swish", &functions::silu, argument[1], ratio};
  if (gate == "SoftplusTanh") return ScaledUnit{"Mish", &functions::mish, argument[1], ratio};
  return std::nullopt;
}

void replace_by(StoredNode& node, const std::string& x, const ScaledUnit& activation,
                std::size_t rank) {
  node.inputs = std::vector{x};
  node.operator_name = activation.operator_name;
  node.shortcut = [activation, rank](const Call& call) {
    const Tensor& operand = call.input(0);
    if (is_integer(operand.type)) fail<Unsupported>("its result is truncated to an integer");
    if (!operand.is_constant()) call.neuron_counts[call.node.operator_name] += operand.size();
    const auto times = [&](const Tensor& tensor, const Rational& number) {
      return call.builder.multiply(tensor,
                                   constant(Shape(rank, 1), std::vector{number}, operand.type));
    };
    return times(call.builder.apply(*activation.function, times(operand, activation.inner)),
                 activation.outer);
  };
}

}  // namespace

void shorten_activations(StoredGraph& graph, const Origins& origins) {
  if (std::ranges::none_of(graph.nodes, is_gate)) return;
  const Speller speller(origins);
  for (StoredNode& node : graph.nodes) {
    if (!is_arithmetic(node) || node.outputs.empty()) continue;
    const std::string& result = node.outputs.front();
    const std::string* x = speller.source_of(result);
    for (int depth = 0; x != nullptr && depth < deepest_spelling; ++depth) {
      const auto spelling = speller.spell(result, *x, deepest_spelling);
      if (const auto activation = spelling ? activation_of(*spelling) : std::nullopt) {
        replace_by(node, *x, *activation, spelling->rank);
        break;
      }
      x = speller.source_of(*x);
    }
  }
}

}  // namespace provenn::onnx
