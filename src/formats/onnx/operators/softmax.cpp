#include "formats/onnx/operators/softmax.hpp"

#include <utility>

#include "formats/onnx/layout.hpp"

// A softmax is written with `log_add`, which reads only the differences of the logits and never
// overflows. So it is defined and bounded for any logits, masks included, and needs no maximum.
namespace provenn::onnx {
namespace {

/// Up to this many classes, a single softmax has a unit for each pair of them.
constexpr std::int64_t few_classes = 32;

/// -log(1 + Σ_j exp(x_j - x_i)) for each x_i. It mentions no quantity twice, so its intervals are
/// exact, and the units of one class are nearly flat where that class leads. That suits the
/// confidence of a classifier.
Tensor by_pairs(Builder& builder, const Tensor& x) {
  const std::int64_t classes = x.shape.back();
  Tensor total = scalar(0, x.type);
  for (std::int64_t step = 1; step < classes; ++step) {
    Integers rivals;
    for (std::int64_t i = 0; i < classes; ++i) rivals.push_back((i + step) % classes);
    const Tensor gaps = builder.subtract(take(x, x.rank() - 1, rivals), x);
    total = builder.combine(Operation::log_add, gaps, total);
  }
  return builder.negate(total);
}

/// x_i - log Σ_j exp(x_j), with one unit for each logit. All of a row share the error of that
/// logarithm, which attention then cancels, since it knows that its weights sum to one.
Tensor by_total(Builder& builder, const Tensor& x) {
  return builder.subtract(x, builder.reduce(Operation::log_add, x, {x.rank() - 1}));
}

Tensor log_softmax_of_rows(Builder& builder, const Tensor& x) {
  const std::int64_t classes = x.shape.back();
  const bool is_small = std::cmp_equal(x.size(), classes) && classes <= few_classes;
  const Tensor rows = builder.as_variable(x);
  Tensor result = is_small ? by_pairs(builder, rows) : by_total(builder, rows);
  builder.graph().limit(result.values, {-infinity, 0});
  return result;
}

}  // namespace

Tensor softmax(Builder& builder, const Tensor& x, std::size_t axis) {
  if (x.shape[axis] <= 1) return broadcast(scalar(1, x.type), x.shape);
  const std::size_t last = x.rank() - 1;
  const Tensor shares =
      builder.apply(functions::exp, log_softmax_of_rows(builder, swap_axes(x, axis, last)));
  builder.graph().mark_shares(shares.values, x.shape[axis]);
  return swap_axes(shares, axis, last);
}

Tensor log_softmax(Builder& builder, const Tensor& x, std::size_t axis) {
  if (x.shape[axis] <= 1) return broadcast(scalar(0, x.type), x.shape);
  const std::size_t last = x.rank() - 1;
  return swap_axes(log_softmax_of_rows(builder, swap_axes(x, axis, last)), axis, last);
}

}  // namespace provenn::onnx
