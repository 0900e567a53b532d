#include "formats/onnx/float32_audit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>

namespace provenn::onnx {
namespace {

// These only choose or move elements, and so round nothing.
constexpr std::string_view moving_operators =
    " Cast CastLike CenterCropPad Concat ConcatFromSequence Constant ConstantOfShape DepthToSpace"
    " Dropout Expand EyeLike Flatten Gather GatherElements GatherND Identity If Loop MaxUnpool"
    " Optional OptionalGetElement OptionalHasElement Pad Reshape ReverseSequence Scan Scatter"
    " SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength"
    " SequenceMap Shape Size Slice SpaceToDepth Split SplitToSequence Squeeze TensorScatter Tile"
    " Transpose Trilu Unsqueeze Where"
    " ai.onnx.ml.ArrayFeatureExtractor ai.onnx.ml.ZipMap ";
// Each of these is one IEEE operation, so a folded result is off by one rounding at most.
constexpr std::string_view elementary_operators = " Abs Add Div Mul Neg Sub ";
// The bounds on float32 inference cover the rounding of these, as they are lowered.
constexpr std::string_view modelled_operators =
    " AveragePool BatchNormalization Clip Conv ConvTranspose Gemm GlobalAveragePool GlobalMaxPool"
    " HardSigmoid LeakyRelu MatMul Max MaxPool Mean Min PRelu RNN ReduceL1 ReduceMax ReduceMean"
    " ReduceMin ReduceSum Relu Sum ai.onnx.ml.LinearClassifier ai.onnx.ml.LinearRegressor"
    " ai.onnx.ml.Scaler ";
constexpr std::string_view jumping_operators =
    " Ceil Equal Floor Greater GreaterOrEqual Less LessOrEqual Round Sign ";

bool is_whole(const Tensor& tensor) { return is_discrete(tensor.type); }

bool is_computed_whole(const Tensor& tensor) { return is_whole(tensor) && !tensor.is_constant(); }

bool is_other_float(const Tensor& tensor) {
  return tensor.type == Type::float64 || tensor.type == Type::half;
}

template <typename Test>
bool some_input(const Call& call, const Test& test) {
  return std::ranges::any_of(call.inputs,
                             [&](const Tensor* input) { return input != nullptr && test(*input); });
}

/// Some operators only move elements in one of their modes.
bool only_moves(const Call& call) {
  if (call.is_one_of(" Resize Upsample ")) return call.text("mode", "nearest") == "nearest";
  if (call.is_one_of(" ScatterElements ScatterND ")) {
    return call.text("reduction", "none") == "none";
  }
  return call.is_one_of(moving_operators);
}

bool computes_in_other_type(const Call& call, const Tensors& results) {
  const std::string& name = call.node.operator_name;
  if (name == "Constant") return false;
  const bool converts_constant = name.starts_with("Cast") && call.input(0).is_constant();
  return std::ranges::any_of(results, is_other_float) ||
         (!converts_constant && some_input(call, is_other_float));
}

// The bounds allow for one rounding of a folded constant. That covers an elementary operator,
// Gemm's product of `beta` and its bias, and BatchNormalization's sum of the variance and
// `epsilon`. Any other fold is a partial result that a runtime need not form.
bool folds_too_much(const Call& call, Builder::Folds folds) {
  if (folds.plain + folds.other == 0) return false;
  if (folds.plain > 1 || folds.other > 0) return true;
  if (call.node.operator_name == "BatchNormalization") return call.input(0).is_constant();
  return call.node.operator_name != "Gemm" && !call.is_one_of(elementary_operators);
}

// BatchNormalization multiplies by scale / sqrt(variance + epsilon). The bounds rely on these
// limits to rule out overflow and underflow while a runtime works out that factor.
bool has_extreme_statistics(const Call& call) {
  const auto some_number = [&](std::size_t index, const auto& test) {
    const Tensor& input = call.input(index);
    return input.is_constant() && std::ranges::any_of(input.numbers->nearest(), test);
  };
  const double epsilon = call.real("epsilon", 1e-5F);
  return some_number(1, [](double scale) { return std::abs(scale) > 0x1p30; }) ||
         some_number(4, [&](double variance) { return variance + epsilon < 0x1p-59; });
}

// A runtime may round a partial result differently for each element that it is broadcast to. The
// graph has one value for it, and so the bounds would allow only one rounding error.
bool shares_a_partial_result(const Call& call) {
  const std::string& name = call.node.operator_name;
  if (name == "Gemm") {
    return call.has_input(2) && !call.input(2).is_constant() && call.real("beta", 1) != 1;
  }
  return (name == "Sum" || name == "Mean") && call.inputs.size() > 2 &&
         some_input(call, [&](const Tensor& input) { return input.shape != call.input(0).shape; });
}

}  // namespace

bool is_modelled_in_float32(std::string_view name) {
  // The default activation of an RNN is Tanh, whose rounding is not modelled.
  return name != "RNN" &&
         (is_listed_in(moving_operators, name) || is_listed_in(elementary_operators, name) ||
          is_listed_in(modelled_operators, name));
}

bool overflows_as_lowered(std::string_view name) {
  // A subgraph may hold any operator.
  return is_listed_in(moving_operators, name)
             ? !is_listed_in(" If Loop Scan SequenceMap ", name)
             : is_listed_in(elementary_operators, name) ||
                   is_listed_in(
                       " Clip Conv Exp Gemm Log MatMul Max Min Reciprocal Relu Sigmoid Sqrt Tanh ",
                       name);
}

std::string find_float32_obstacle(const Call& call, const Tensors& results, Builder::Folds folds) {
  if (computes_in_other_type(call, results)) return "it computes in another type than float32";
  if (some_input(call, is_computed_whole) || std::ranges::any_of(results, is_computed_whole))
    return "it works with integers or truth values that depend on the input";
  if (call.is_one_of(jumping_operators) && some_input(call, std::not_fn(&Tensor::is_constant)))
    return "its result jumps at a value that inference rounds";
  if (call.is_one_of(jumping_operators) ||
      (call.is_one_of(" Cast CastLike ") && is_whole(results.front()))) {
    const bool is_sure = !some_input(
        call, [](const Tensor& input) { return !is_whole(input) && !is_plain_constant(input); });
    return is_sure ? "" : "its result jumps at a constant that inference may round or flush";
  }
  if (only_moves(call) || !some_input(call, std::not_fn(is_whole))) return "";
  if (!call.is_one_of(elementary_operators) && !call.is_one_of(modelled_operators)) {
    return "the rounding of this operator is not modelled";
  }
  if (folds_too_much(call, folds)) {
    return "it computes with constants that inference would round; fold them before the export";
  }
  if (call.node.operator_name == "BatchNormalization" && has_extreme_statistics(call)) {
    return "a scale is above 2^30, or a variance below 2^-59";
  }
  return shares_a_partial_result(call)
             ? "it sums operands of several shapes, or scales a bias that is not constant"
             : "";
}

}  // namespace provenn::onnx
