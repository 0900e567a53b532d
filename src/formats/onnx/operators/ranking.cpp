#include <bit>
#include <utility>

#include "formats/onnx/choice.hpp"
#include "formats/onnx/integers.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/steps.hpp"

// Operators that rank scores along an axis, and that turn an index into indicators.
namespace provenn::onnx {
namespace {

Tensor swap_with_last(const Tensor& x, std::size_t axis) {
  return swap_axes(x, axis, x.rank() - 1);
}

template <bool greatest>
Tensors lower_arg_extremum(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  const std::size_t axis = resolve_axis(call.integer("axis", 0), x.rank());
  Tensor scores = scores_to_rank(builder, swap_with_last(x, axis));
  if (!greatest) scores = builder.negate(scores);
  const Ties ties = call.flag("select_last_index") ? Ties::to_last : Ties::to_first;
  Tensor index = index_of(builder, winners(builder, scores, ties));
  index.shape.push_back(1);
  index = swap_with_last(index, axis);
  if (!call.flag("keepdims", true))
    index.shape.erase(index.shape.begin() + static_cast<std::ptrdiff_t>(axis));
  return {index};
}

Tensors lower_hardmax(const Call& call) {
  Builder& builder = call.builder;
  Tensor x = call.input(0);
  std::size_t axis = resolve_axis(call.integer("axis", call.opset >= 13 ? -1 : 1), x.rank());
  if (call.opset < 13) {
    // Older opsets rank over the axis and all those after it together.
    x.shape = {extent_of(x.shape, 0, axis), extent_of(x.shape, axis, x.rank())};
    axis = 1;
  }
  const Tensor scores = scores_to_rank(builder, swap_with_last(x, axis));
  const Tensor best = swap_with_last(winners(builder, scores, Ties::to_first), axis);
  return {with_type(reshape(best, call.input(0).shape), x.type)};
}

/// Puts the greater of each two places of the last axis in the first of them.
Tensor exchange_places(Builder& builder, const Tensor& x, const Integers& firsts,
                       const Integers& seconds) {
  const std::size_t axis = x.rank() - 1;
  const Tensor a = take(x, axis, firsts);
  const Tensor b = take(x, axis, seconds);
  const Tensor all = builder.concatenate({x, builder.maximum(a, b), builder.minimum(a, b)}, axis);
  Integers order = progression(0, x.shape[axis]);
  std::int64_t next = x.shape[axis];
  for (const std::int64_t place : firsts) order[place] = next++;
  for (const std::int64_t place : seconds) order[place] = next++;
  return take(all, axis, order);
}

/// Batcher's merge exchange (Knuth, algorithm 5.2.2M) needs only maxima and minima, so the sorted
/// scores have no jumps.
Tensor sort_descending(Builder& builder, Tensor x) {
  const auto count = static_cast<std::size_t>(x.shape.back());
  const std::size_t top = std::bit_ceil(count) / 2;
  for (std::size_t p = top; p > 0; p /= 2) {
    for (std::size_t q = top, r = 0, gap = p; gap > 0; gap = q - p, q /= 2, r = p) {
      Integers firsts;
      Integers seconds;
      for (std::size_t i = 0; i + gap < count; ++i) {
        if ((i & p) != r) continue;
        firsts.push_back(static_cast<std::int64_t>(i));
        seconds.push_back(static_cast<std::int64_t>(i + gap));
      }
      x = exchange_places(builder, x, firsts, seconds);
    }
  }
  return x;
}

/// The places of the `count` best scores, in order. A score's rank is the number of its lost duels.
Tensor best_places(Builder& builder, const Tensor& scores, std::int64_t count) {
  const std::size_t axis = scores.rank() - 1;
  if (count == 1) {
    Tensor best = index_of(builder, winners(builder, scores, Ties::to_first));
    best.shape.push_back(1);
    return best;
  }
  const Tensor losses = logical_not(builder, duels(builder, scores, Ties::to_first));
  const Tensor ranks = reshape(builder.reduce(Operation::add, losses, {axis + 1}), scores.shape);
  return index_of(builder, swap_axes(one_hot(builder, ranks, 0, count), axis, axis + 1));
}

Tensors lower_top_k(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  const std::size_t axis = resolve_axis(call.integer("axis", -1), x.rank());
  const std::int64_t count = call.opset < 10 ? call.attribute<std::int64_t>("k")
                                             : integers_of(reshape(call.input(1), {})).front();
  if (count < 1 || count > x.shape[axis])
    fail("it cannot pick {} from an axis of {}", count, x.shape[axis]);
  if (count > 1 && !call.flag("sorted", true))
    fail<Unsupported>("the order of its results is left open; export it with `sorted` set");
  const auto oriented = [&](const Tensor& y) {
    return call.flag("largest", true) ? y : builder.negate(y);
  };
  const Tensor scores = as_real(swap_with_last(x, axis));
  const std::size_t last = x.rank() - 1;
  const Tensor best =
      count == 1 ? builder.reduce(Operation::maximum, oriented(scores), {last})
                 : take(sort_descending(builder, oriented(scores)), last, progression(0, count));
  Tensors results{with_type(swap_with_last(oriented(best), axis), x.type)};
  if (call.has_output(1)) {
    const Tensor places = best_places(builder, oriented(scores_to_rank(builder, scores)), count);
    results.push_back(swap_with_last(places, axis));
  }
  return results;
}

Tensors lower_one_hot(const Call& call) {
  Builder& builder = call.builder;
  const auto whole = [&](const Tensor& x) {
    return apply_staircase(builder, functions::trunc, as_real(x));
  };
  Tensor index = whole(call.input(0));
  // Before opset 11 the specification gives a negative index no place, but onnxruntime does.
  if (call.opset < 11) {
    if (index.is_constant() && builder.facts().of(index).range.lower < 0)
      fail<Unsupported>("a negative index needs opset 11 or later");
    index = guarded(builder, index, {0, infinity});
  }
  const std::int64_t depth = integers_of(whole(reshape(call.input(1), {}))).front();
  if (depth < 1) fail("its depth must be positive");
  Tensor hot = one_hot(builder, index, 0, depth);
  if (builder.facts().of(index).range.lower < 0) {
    hot = limited(builder, builder.add(hot, one_hot(builder, index, -depth, depth)), {0, 1});
  }
  const Tensor levels = reshape(call.input(2), {2});
  const Tensor result = select(builder, hot, part(levels, 1), part(levels, 0));

  Integers order = progression(0, std::ssize(index.shape));
  const std::size_t axis = resolve_axis(call.integer("axis", -1), result.rank());
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(axis), std::ssize(index.shape));
  return {transpose(result, resolve_axes(order, result.rank()))};
}

}  // namespace

Operators ranking_operators() {
  constexpr std::string_view attributes = "axis keepdims select_last_index";
  return {
      {"ArgMax", lower_arg_extremum<true>, 1, attributes},
      {"ArgMin", lower_arg_extremum<false>, 1, attributes},
      {"Hardmax", lower_hardmax, 1, "axis"},
      {"OneHot", lower_one_hot, 3, "axis"},
      {"TopK", lower_top_k, 2, "axis k largest sorted"},
  };
}

}  // namespace provenn::onnx
