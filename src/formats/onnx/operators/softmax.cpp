#include "formats/onnx/operators/softmax.hpp"

#include "formats/onnx/layout.hpp"

namespace provenn::onnx {
namespace {

/// Up to this many classes, a softmax is written in the differences of its logits.
constexpr std::int64_t few_classes = 32;

/// For each x_i along the axis, Σ_j exp(x_j - x_i), which is 1 / softmax. Unlike exp(x_i) / Σ exp,
/// it mentions no quantity twice and ignores a shift common to all logits, so its bounds are tight.
Tensor inverse_softmax(Builder& builder, const Tensor& x, std::size_t axis) {
  const std::int64_t classes = x.shape[axis];
  if (classes <= 1) return broadcast(scalar(1, x.type), x.shape);
  Integers own;
  Integers rivals;
  for (std::int64_t i = 0; i < classes; ++i) {
    for (std::int64_t j = 0; j < classes; ++j) {
      if (i == j) continue;
      own.push_back(i);
      rivals.push_back(j);
    }
  }
  Shape paired = x.shape;
  paired.insert(paired.begin() + static_cast<std::ptrdiff_t>(axis) + 1, classes - 1);
  builder.make_room(paired);
  const Tensor gaps = reshape(builder.subtract(take(x, axis, rivals), take(x, axis, own)), paired);
  const Tensor sums =
      builder.reduce(Operation::add, builder.apply(functions::exp, gaps), {axis + 1});
  return builder.add(reshape(sums, x.shape), scalar(1));
}

}  // namespace

Tensor softmax(Builder& builder, const Tensor& x, std::size_t axis) {
  if (x.shape[axis] <= few_classes) {
    return builder.apply(functions::reciprocal, inverse_softmax(builder, x, axis));
  }
  const Tensor powers = builder.apply(functions::exp, x);
  return builder.divide(powers, builder.reduce(Operation::add, powers, {axis}));
}

Tensor log_softmax(Builder& builder, const Tensor& x, std::size_t axis) {
  if (x.shape[axis] <= few_classes) {
    return builder.negate(builder.apply(functions::log, inverse_softmax(builder, x, axis)));
  }
  const Tensor total = builder.reduce(Operation::add, builder.apply(functions::exp, x), {axis});
  return builder.subtract(x, builder.apply(functions::log, total));
}

}  // namespace provenn::onnx
