#include "formats/onnx/masks.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "formats/onnx/computed_masks.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators/softmax.hpp"

namespace provenn::onnx {
namespace {

/// With constant indices and conditions, these do nothing to their operands' values but move them,
/// or pass them to `Builder::combine`.
constexpr std::string_view mask_keeping_operators =
    " Add Attention CenterCropPad Clip Concat ConcatFromSequence DepthToSpace Div Dropout Expand"
    " Flatten Gather GatherElements GatherND GlobalMaxPool Identity If Loop Max MaxPool Min Mul Pad"
    " ReduceMax ReduceMin Relu Reshape Scan Scatter ScatterElements ScatterND SequenceConstruct"
    " SequenceInsert Shape Size Slice SpaceToDepth Split SplitToSequence Squeeze Sub Sum Tile"
    " LogCumSumExp ReduceLogSumExp Transpose Trilu Unsqueeze Where ";

bool is_mark(Value value) { return value >= first_conditional_mark; }

bool is_minus_infinity(const Tensor& x, std::size_t i) {
  return x.is_constant() ? x.numbers->nearest()[i] == -infinity
                         : x.values[i] == minus_infinity_mark;
}

[[noreturn]] void refuse_mask(const Tensor& x) {
  if (holds_conditional_marks(x)) {
    fail<Unsupported>(
        "whether it reads minus infinity depends on the input, which only a softmax can take; use "
        "a finite number, such as -1e4 for a mask");
  }
  if (std::ranges::count(x.values, not_a_number_mark) > 0) {
    fail<Unsupported>("it reads the softmax of a row that is masked throughout, which is NaN");
  }
  fail<Unsupported>(
      "it reads minus infinity{}; such a mask may only be moved, added, chosen by a constant "
      "condition or scaled by a positive constant, and must end in a softmax or a maximum",
      x.suspect.empty() ? "" : fmt::format(" from the tensor `{}`", x.suspect));
}

/// Refuses NaN, plus infinity and conditional marks.
void require_only_masks(const Tensor& x) {
  if (std::ranges::count(x.values, not_a_number_mark) > 0 || holds_conditional_marks(x))
    refuse_mask(x);
  if (!x.is_constant()) return;
  Integers others = progression(0, element_count(x.shape));
  std::erase_if(others, [&](std::int64_t i) { return is_minus_infinity(x, i); });
  require_finite(pick(x, others));
}

/// Puts a tensor together from parts, each of which fills some of its row-major places.
class Patchwork {
 public:
  Patchwork(Builder& builder, Shape shape)
      : builder_(&builder), shape_(std::move(shape)), sources_(element_count(shape_)) {}

  /// The part has an element for each place, or one for all.
  void fill(const Integers& places, Tensor part) {
    if (places.empty()) return;
    const std::int64_t step = part.size() == 1 ? 0 : 1;
    for (std::int64_t i = 0; i < std::ssize(places); ++i) sources_[places[i]] = count_ + i * step;
    count_ += element_count(part.shape);
    parts_.push_back(std::move(part));
  }

  Tensor finish(Type type) const {
    Tensor whole = reshape(pick(builder_->join(parts_), sources_), shape_);
    whole.type = type;
    return whole;
  }

 private:
  Builder* builder_;
  Shape shape_;
  Integers sources_;
  Tensors parts_;
  std::int64_t count_ = 0;
};

/// Whether the left operand is the result as it stands, at a place where one of the two is minus
/// infinity. Otherwise the right one is.
bool left_prevails(Operation operation, const Tensor& left, const Tensor& right, std::size_t i) {
  const bool is_left = is_minus_infinity(left, i);
  const Tensor& other = is_left ? right : left;
  const bool other_is_positive = other.is_constant() && other.numbers->nearest()[i] > 0;
  if (operation == Operation::maximum || operation == Operation::log_add) return !is_left;
  if (operation == Operation::add || operation == Operation::minimum ||
      (operation == Operation::subtract && !is_minus_infinity(right, i)) ||
      (operation == Operation::multiply && other_is_positive) ||
      (operation == Operation::divide && other_is_positive && is_left)) {
    return is_left;
  }
  refuse_mask(is_left ? left : right);
}

Tensor lower_masked_softmax(const Call& call) {
  const Tensor& given = call.input(0);
  const std::size_t axis =
      resolve_axis(call.integer("axis", call.opset >= 13 ? -1 : 1), given.rank());
  // Older opsets normalise over the axis and all those after it together.
  Shape shape = given.shape;
  if (call.opset < 13) {
    shape[axis] = extent_of(given.shape, axis, given.rank());
    shape.resize(axis + 1);
  }
  const Tensor rows = swap_axes(reshape(given, shape), axis, shape.size() - 1);
  const Tensor undefined{.type = given.type, .values = {not_a_number_mark}};
  const Tensor result =
      call.is_one_of(" Softmax ")
          ? normalize_unmasked(call.builder, rows, softmax, scalar(0, given.type), undefined)
          : normalize_unmasked(call.builder, rows, log_softmax,
                               minus_infinity(given.type, given.suspect), undefined);
  if (!given.is_constant()) call.neuron_counts[call.node.operator_name] += given.size();
  return reshape(swap_axes(result, axis, shape.size() - 1), given.shape);
}

Tensor lower_masked_exp(const Call& call) {
  const Tensor& x = call.input(0);
  require_only_masks(x);
  Integers masked;
  Integers others;
  for (std::int64_t i = 0; std::cmp_less(i, x.size()); ++i) {
    (is_minus_infinity(x, i) ? masked : others).push_back(i);
  }
  Patchwork result(call.builder, x.shape);
  result.fill(masked, scalar(0, x.type));
  if (!others.empty()) result.fill(others, call.builder.apply(functions::exp, pick(x, others)));
  return result.finish(x.type);
}

/// Minus infinity equals itself, and is below every real number.
Tensor lower_masked_comparison(const Operator& definition, const Call& call) {
  const Shape shape = common_shape(call.input(0).shape, call.input(1).shape);
  call.builder.make_room(shape);
  const Tensor left = broadcast(call.input(0), shape);
  const Tensor right = broadcast(call.input(1), shape);
  require_only_masks(left);
  require_only_masks(right);
  const std::string& name = call.node.operator_name;
  Integers holding;
  Integers failing;
  Integers real;
  for (std::int64_t i = 0; std::cmp_less(i, left.size()); ++i) {
    const bool first = is_minus_infinity(left, i);
    const bool second = is_minus_infinity(right, i);
    const bool holds =
        first == second ? name.ends_with("Equal") : name.starts_with(first ? "Less" : "Greater");
    (!first && !second ? real : holds ? holding : failing).push_back(i);
  }
  Patchwork result(call.builder, shape);
  result.fill(holding, scalar(1, Type::boolean));
  result.fill(failing, scalar(0, Type::boolean));
  if (!real.empty()) {
    result.fill(real, lower_as(call, definition.name, {pick(left, real), pick(right, real)}));
  }
  return result.finish(Type::boolean);
}

Tensor lower_test_for_marks(const Call& call) {
  const Tensor& x = call.input(0);
  const bool seeks_nan = call.is_one_of(" IsNaN ");
  const bool seeks_any = seeks_nan || call.flag("detect_negative", true);
  if (!seeks_nan && holds_conditional_marks(x)) refuse_mask(x);
  call.builder.graph().has_steps = true;
  const Value sought = seeks_nan ? not_a_number_mark : minus_infinity_mark;
  std::vector<double> found;
  found.reserve(x.size());
  for (const Value value : x.values) found.push_back(seeks_any && value == sought ? 1 : 0);
  return constant(x.shape, std::move(found), Type::boolean);
}

/// Zero and minus infinity are the same in every type of float. Marks stand among computed values,
/// which a cast to float16 would round.
Tensors lower_masked_cast(const Operator& definition, const Call& call) {
  Tensor x = call.input(0);
  x.type = call.has_input(1) ? call.input(1).type : type_of(call.attribute<std::int64_t>("to"));
  const bool is_exact =
      x.is_constant() && std::ranges::all_of(x.numbers->nearest(), [](double number) {
        return number == 0 || number == -infinity;
      });
  if (x.type == Type::float32 || x.type == Type::float64 || (x.type == Type::half && is_exact)) {
    return {x};
  }
  require_no_marks(x);
  return definition.lower(call);
}

bool has_computed_choice(const Call& call) {
  return std::ranges::any_of(call.inputs, [](const Tensor* input) {
    return input != nullptr && !input->is_constant() &&
           (is_integer(input->type) || input->type == Type::boolean);
  });
}

}  // namespace

bool holds_marks(const Tensor& tensor) { return std::ranges::any_of(tensor.values, is_mark); }

bool is_masked(const Tensor& tensor) {
  if (!tensor.is_constant()) return holds_marks(tensor);
  return !tensor.suspect.empty() && std::ranges::count(tensor.numbers->nearest(), -infinity) > 0;
}

void require_no_marks(const Tensor& tensor) {
  if (holds_marks(tensor)) refuse_mask(tensor);
}

Tensor minus_infinity(Type type, std::string name) {
  Tensor mask = scalar(-infinity, type);
  mask.suspect = name.empty() ? "unnamed" : std::move(name);
  return mask;
}

Values marked_values(Builder& builder, const Tensor& tensor) {
  if (!tensor.is_constant()) return tensor.values;
  if (!is_masked(tensor)) return builder.values_of(tensor);
  Integers real = progression(0, element_count(tensor.shape));
  std::erase_if(real, [&](std::int64_t i) { return is_minus_infinity(tensor, i); });
  const Values entered = builder.values_of(pick(tensor, real));
  Values values(tensor.size(), minus_infinity_mark);
  for (std::size_t i = 0; i < real.size(); ++i) values[real[i]] = entered[i];
  return values;
}

Tensor combine_masked(Builder& builder, Operation operation, const Tensor& left,
                      const Tensor& right) {
  assert(left.shape == right.shape);
  if (left.size() == 0) return left;
  if (holds_conditional_marks(left) || holds_conditional_marks(right))
    return combine_conditionally(builder, operation, left, right);
  require_only_masks(left);
  require_only_masks(right);
  Integers real;
  Integers from_left;
  Integers from_right;
  for (std::int64_t i = 0; std::cmp_less(i, left.size()); ++i) {
    if (is_minus_infinity(left, i) || is_minus_infinity(right, i)) {
      (left_prevails(operation, left, right, i) ? from_left : from_right).push_back(i);
    } else {
      real.push_back(i);
    }
  }
  Patchwork result(builder, left.shape);
  result.fill(from_left, pick(left, from_left));
  result.fill(from_right, pick(right, from_right));
  if (!real.empty()) {
    result.fill(real, builder.combine(operation, pick(left, real), pick(right, real)));
  }
  return result.finish(left.is_constant() ? right.type : left.type);
}

// Rows with equally many unmasked elements make one matrix, which is normalised as a whole.
Tensor normalize_unmasked(Builder& builder, const Tensor& x, Normalizer normalize,
                          const Tensor& masked, const Tensor& all_masked) {
  if (!is_masked(x)) return normalize(builder, x, x.rank() - 1);
  if (normalize == softmax && holds_conditional_marks(x)) return conditional_softmax(builder, x);
  require_only_masks(x);
  const std::int64_t width = x.shape.back();
  std::map<std::int64_t, Integers> by_length;
  Integers masked_places;
  Integers in_masked_rows;
  for (std::int64_t first = 0; std::cmp_less(first, x.size()); first += width) {
    Integers kept;
    Integers dropped;
    for (std::int64_t i = first; i < first + width; ++i) {
      (is_minus_infinity(x, i) ? dropped : kept).push_back(i);
    }
    std::ranges::copy(dropped, std::back_inserter(kept.empty() ? in_masked_rows : masked_places));
    if (!kept.empty()) std::ranges::copy(kept, std::back_inserter(by_length[std::ssize(kept)]));
  }
  Patchwork result(builder, x.shape);
  result.fill(masked_places, masked);
  result.fill(in_masked_rows, all_masked);
  for (const auto& [length, places] : by_length) {
    const Tensor rows = reshape(pick(x, places), {std::ssize(places) / length, length});
    result.fill(places, normalize(builder, rows, 1));
  }
  return result.finish(x.type);
}

Tensors lower_with_masks(const Operator& definition, const Call& call) {
  const auto masked = std::ranges::find_if(
      call.inputs, [](const Tensor* input) { return input != nullptr && is_masked(*input); });
  if (masked == call.inputs.end()) return definition.lower(call);

  if (call.is_one_of(" LogSoftmax Softmax ")) return {lower_masked_softmax(call)};
  if (call.is_one_of(" Exp ")) return {lower_masked_exp(call)};
  if (call.is_one_of(" Equal Greater GreaterOrEqual Less LessOrEqual ") && !call.has("axis") &&
      (holds_marks(call.input(0)) || holds_marks(call.input(1)))) {
    return {lower_masked_comparison(definition, call)};
  }
  if (call.is_one_of(" IsInf IsNaN ") && !call.input(0).is_constant()) {
    return {lower_test_for_marks(call)};
  }
  if (call.is_one_of(" Cast CastLike ")) return lower_masked_cast(definition, call);
  if (call.is_one_of(" Where ") && !call.input(0).is_constant()) {
    return {select_masked(call.builder, call.input(0), call.input(1), call.input(2))};
  }
  if (call.is_one_of(mask_keeping_operators)) {
    if (has_computed_choice(call) && !call.is_one_of(" Attention ")) {
      fail<Unsupported>(
          "whether it gives minus infinity depends on the input; use a finite number, such as -1e4 "
          "for a mask");
    }
    return definition.lower(call);
  }
  // To any other operator, minus infinity in a constant is a limit, or else a damaged weight.
  for (const Tensor* input : call.inputs) {
    if (input != nullptr) require_no_marks(*input);
  }
  Tensors results = definition.lower(call);
  if (std::ranges::any_of(results, holds_marks)) require_finite(**masked);
  return results;
}

}  // namespace provenn::onnx
