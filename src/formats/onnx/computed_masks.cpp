#include "formats/onnx/computed_masks.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators/softmax.hpp"
#include "formats/onnx/steps.hpp"

namespace provenn::onnx {
namespace {

bool is_conditional(Value value) {
  return value >= first_conditional_mark && value < not_a_number_mark;
}

/// A tensor that is `numbers` where `kept` is 1, and minus infinity where that is 0.
struct PartlyKept {
  Tensor numbers;
  Tensor kept;
};

PartlyKept take_apart(Builder& builder, const Tensor& x) {
  if (!is_masked(x)) return {x, as_real(scalar(1))};
  Tensor numbers{.shape = x.shape, .type = x.type, .values = marked_values(builder, x)};
  const Value one = builder.values_of(scalar(1)).front();
  Tensor kept{.shape = x.shape, .type = Type::float64, .values = Values(x.size(), one)};
  for (std::size_t i = 0; i < x.size(); ++i) {
    Value& number = numbers.values[i];
    if (number == minus_infinity_mark) {
      number = kept.values[i] = builder.graph().zero();
    } else if (is_conditional(number)) {
      std::tie(number, kept.values[i]) =
          builder.conditional_marks()[number - first_conditional_mark];
    }
  }
  require_no_marks(numbers);
  return {std::move(numbers), std::move(kept)};
}

Tensor put_together(Builder& builder, const PartlyKept& parts, Type type) {
  const Shape shape = common_shape(parts.numbers.shape, parts.kept.shape);
  builder.make_room(shape);
  Tensor x = with_type(broadcast(builder.as_variable(parts.numbers), shape), type);
  const Values kept = broadcast(builder.as_variable(parts.kept), shape).values;
  auto& marks = builder.conditional_marks();
  if (marks.size() + kept.size() >= not_a_number_mark - first_conditional_mark)
    fail("its masks have more than two billion elements");
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const Interval truth = builder.facts().of(kept[i]).range;
    if (truth.upper == 0) {
      x.values[i] = minus_infinity_mark;
    } else if (truth.lower < 1) {
      marks.emplace_back(x.values[i], kept[i]);
      x.values[i] = first_conditional_mark + static_cast<Value>(marks.size() - 1);
    }
  }
  return x;
}

}  // namespace

bool holds_conditional_marks(const Tensor& tensor) {
  return std::ranges::any_of(tensor.values, is_conditional);
}

Tensor select_masked(Builder& builder, const Tensor& condition, const Tensor& if_true,
                     const Tensor& if_false) {
  const Shape shape = common_shape(condition.shape, common_shape(if_true.shape, if_false.shape));
  if (!builder.facts().of(condition).is_bit()) fail("its condition is not a truth value");
  const Tensor truth = as_real(condition);
  // A branch that is masked throughout has no numbers to choose from.
  const bool hides = if_true.is_all(-infinity);
  if (hides || if_false.is_all(-infinity)) {
    const PartlyKept other = take_apart(builder, hides ? if_false : if_true);
    const Tensor shown = hides ? logical_not(builder, truth) : truth;
    const Tensor kept = other.kept.is_all(1) ? shown : builder.minimum(other.kept, shown);
    return broadcast(put_together(builder, {other.numbers, kept}, other.numbers.type), shape);
  }
  const PartlyKept a = take_apart(builder, if_true);
  const PartlyKept b = take_apart(builder, if_false);
  return put_together(
      builder,
      {select(builder, truth, a.numbers, b.numbers), select(builder, truth, a.kept, b.kept)},
      if_true.type);
}

Tensor combine_conditionally(Builder& builder, Operation operation, const Tensor& left,
                             const Tensor& right) {
  const auto is_positive = [&](const Tensor& x) {
    return x.is_constant() && builder.facts().of(x).range.lower > 0;
  };
  const bool keeps_masks =
      operation == Operation::add || operation == Operation::minimum ||
      (operation == Operation::subtract && !is_masked(right)) ||
      (operation == Operation::multiply && (is_positive(left) || is_positive(right))) ||
      (operation == Operation::divide && is_positive(right));
  if (!keeps_masks) require_no_marks(holds_conditional_marks(left) ? left : right);
  const PartlyKept a = take_apart(builder, left);
  const PartlyKept b = take_apart(builder, right);
  const Tensor kept = !is_masked(left)    ? b.kept
                      : !is_masked(right) ? a.kept
                                          : builder.minimum(a.kept, b.kept);
  return put_together(builder, {builder.combine(operation, a.numbers, b.numbers), kept},
                      left.is_constant() ? right.type : left.type);
}

// Whatever numbers stand in for the masked logits, the others' shares keep their proportions, so to
// divide them by their sum is exact. With very low numbers that sum is all but 1, and costs the
// bounds nothing.
Tensor conditional_softmax(Builder& builder, const Tensor& x) {
  constexpr double stand_in = -0x1p14;
  const std::size_t axis = x.rank() - 1;
  const auto [numbers, kept] = take_apart(builder, x);
  const Tensor shares = softmax(builder, select(builder, kept, numbers, scalar(stand_in)), axis);
  const Tensor lost = builder.multiply(shares, logical_not(builder, kept));
  const Tensor sum = builder.subtract(scalar(1), builder.reduce(Operation::add, lost, {axis}));
  const Tensor result =
      limited(builder, builder.divide(builder.multiply(shares, kept), sum), {0, 1});
  return defined_where(builder, result, builder.reduce(Operation::add, kept, {axis}));
}

}  // namespace provenn::onnx
