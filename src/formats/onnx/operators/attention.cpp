#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/masks.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/softmax.hpp"

// The fused layers of transformers. Their tensors have the axes [batch, head, step, feature].
namespace provenn::onnx {
namespace {

/// A tensor of three axes has all the heads of a step side by side, and an attribute counts them.
Tensor split_heads(const Call& call, const Tensor& x, std::string_view attribute) {
  if (x.rank() != 3 && x.rank() != 4) {
    fail("it needs three or four axes, but gets the shape {}", describe(x.shape));
  }
  if (x.size() == 0) fail<Unsupported>("an operand is empty");
  if (x.rank() == 4) return x;
  const std::int64_t heads = call.attribute<std::int64_t>(attribute);
  if (heads < 1) fail("`{}` must be positive", attribute);
  return swap_axes(reshape(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads}), 1, 2);
}

/// Gives a result as many axes as the node's first input has.
Tensor join_heads(const Call& call, const Tensor& x) {
  if (call.input(0).rank() == 4) return x;
  return reshape(swap_axes(x, 1, 2), {x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

/// In grouped-query attention, neighbouring heads of the queries share their keys and values.
Tensor share_heads(const Builder& builder, const Tensor& x, std::int64_t heads) {
  if (heads % x.shape[1] != 0) fail("{} heads cannot share {} others evenly", heads, x.shape[1]);
  builder.make_room({x.shape[0], heads, x.shape[2], x.shape[3]});
  Integers sources = progression(0, heads);
  for (std::int64_t& head : sources) head /= heads / x.shape[1];
  return take(x, 1, sources);
}

Tensor with_past(const Call& call, std::size_t present, std::size_t past) {
  const Tensor x = split_heads(call, call.input(present), "kv_num_heads");
  return call.has_input(past) ? call.builder.concatenate({call.input(past), x}, 2) : x;
}

Tensor scaled_scores(const Call& call, const Tensor& scores, std::int64_t features) {
  Builder& builder = call.builder;
  if (call.has("scale")) {
    const double scale = call.real("scale", 1);
    if (scale <= 0) fail<Unsupported>("runtimes disagree on a `scale` that is not positive");
    return builder.multiply(scores, scalar(scale, scores.type));
  }
  const auto count = static_cast<double>(features);
  const double root = std::round(std::sqrt(count));
  return builder.divide(scores, root * root == count
                                    ? scalar(root, scores.type)
                                    : builder.apply(functions::sqrt, scalar(count, scores.type)));
}

Tensor capped_scores(const Call& call, const Tensor& scores) {
  const double cap = call.real("softcap", 0);
  if (cap < 0) fail<Unsupported>("runtimes disagree on a negative `softcap`");
  if (cap == 0) return scores;
  Builder& builder = call.builder;
  const Tensor limit = scalar(cap, scores.type);
  return builder.multiply(builder.apply(functions::tanh, builder.divide(scores, limit)), limit);
}

/// The mask that is given as an input, as a term to add to the scores. It may leave out the last
/// keys, which are then masked.
Tensor given_mask(const Call& call, const Tensor& scores) {
  const Tensor hidden = minus_infinity(scores.type, call.node.inputs[3]);
  Tensor mask = call.input(3);
  if (mask.type == Type::boolean) {
    mask = lower_as(call, "Where", {mask, scalar(0, scores.type), hidden});
  }
  if (mask.rank() == 0 || mask.shape.back() >= scores.shape[3]) return mask;
  if (call.opset < 24 && mask.shape.back() == 1) {
    fail<Unsupported>("runtimes disagree on a mask with one column for several keys");
  }
  Shape rest = mask.shape;
  rest.back() = scores.shape[3] - mask.shape.back();
  call.builder.make_room(rest);
  return call.builder.concatenate({mask, broadcast(hidden, rest)}, mask.rank() - 1);
}

/// The mask of causality, of the sliding window and of padded keys.
Tensor implied_mask(const Call& call, const Tensor& scores) {
  const std::int64_t queries = scores.shape[2];
  const std::int64_t keys = scores.shape[3];
  const bool is_padded = call.has_input(6);
  if (is_padded && call.has_input(4)) fail("it has both past keys and `nonpad_kv_seqlen`");
  const Integers lengths = is_padded ? integers_of(call.input(6)) : Integers{keys};
  if (is_padded && std::ssize(lengths) != scores.shape[0]) {
    fail("it needs a length for each member of the batch");
  }
  const std::int64_t back = call.integer("left_window_size", -1);
  const std::int64_t window_ahead = call.integer("right_window_size", -1);
  if (back < -1 || window_ahead < -1) fail("the size of a window is below -1");
  const std::int64_t ahead = call.flag("is_causal") ? 0 : window_ahead;
  const std::int64_t past = call.has_input(4) ? call.input(4).shape[2] : 0;
  if (call.flag("is_causal") && past > 0 && queries == 1 && keys > past + 1) {
    fail<Unsupported>("runtimes disagree on which of several new keys a single query may see");
  }

  std::vector<double> terms;
  for (const std::int64_t length : lengths) {
    const std::int64_t first = is_padded ? length - queries : past;
    for (std::int64_t query = first; query < first + queries; ++query) {
      for (std::int64_t key = 0; key < keys; ++key) {
        const bool is_seen = key < length && (back < 0 || query - key <= back) &&
                             (ahead < 0 || key - query <= ahead);
        terms.push_back(is_seen ? 0 : -infinity);
      }
    }
  }
  Tensor mask = constant({std::ssize(lengths), 1, queries, keys}, std::move(terms), scores.type);
  mask.suspect = call.node.name + " (its mask)";
  return mask;
}

/// The fourth output shows the scores at the stage that an attribute names.
Tensor shown_scores(const Call& call, const Tensors& stages) {
  const std::int64_t stage = call.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages))
    fail("there is no `qk_matmul_output_mode` {}", stage);
  // Runtimes disagree on whether the first stages are capped, or masked.
  return stage == 0 && call.real("softcap", 0) != 0 ? Tensor{.type = Type::other} : stages[stage];
}

Tensors lower_attention(const Call& call) {
  Builder& builder = call.builder;
  if (call.has_input(4) != call.has_input(5)) fail("past keys and past values must come together");
  const Tensor queries = split_heads(call, call.input(0), "q_num_heads");
  const Tensor keys = with_past(call, 1, 4);
  const Tensor values = with_past(call, 2, 5);
  if (call.has("softmax_precision") && queries.type != Type::half &&
      type_of(call.integer("softmax_precision", 0)) == Type::half) {
    fail<Unsupported>("a softmax in half precision is not supported");
  }
  const std::int64_t heads = queries.shape[1];
  const Tensor products =
      lower_as(call, "MatMul", {queries, swap_axes(share_heads(builder, keys, heads), 2, 3)});
  const Tensor scores = scaled_scores(call, products, queries.shape[3]);
  const Tensor capped = capped_scores(call, scores);
  Tensor masked = builder.add(capped, implied_mask(call, scores));
  if (call.has_input(3)) masked = builder.add(masked, given_mask(call, scores));
  if (masked.shape != scores.shape) fail("its mask does not fit {}", describe(scores.shape));

  const Tensor zero = scalar(0, scores.type);
  const Tensor weights = normalize_unmasked(builder, masked, softmax, zero, zero);
  if (!weights.is_constant()) call.neuron_counts["Softmax"] += weights.size();
  const Tensor result = lower_as(call, "MatMul", {weights, share_heads(builder, values, heads)});
  return {join_heads(call, result), keys, values,
          shown_scores(call, {scores, capped, masked, weights})};
}

/// Turns pairs of features by angles whose cosines and sines are given for each step.
Tensors lower_rotary_embedding(const Call& call) {
  Builder& builder = call.builder;
  const Tensor x = split_heads(call, call.input(0), "num_heads");
  const std::int64_t given = call.integer("rotary_embedding_dim", 0);
  const std::int64_t turned = given == 0 ? x.shape[3] : given;
  if (turned < 0 || turned > x.shape[3] || turned % 2 != 0) {
    fail("it cannot turn {} of {} features in pairs", turned, x.shape[3]);
  }
  const std::int64_t pairs = turned / 2;
  const auto table = [&](std::size_t index) {
    const Tensor rows = call.has_input(3)
                            ? lower_as(call, "Gather", {call.input(index), call.input(3)})
                            : call.input(index);
    if (rows.rank() != 3 || rows.shape[2] != pairs) {
      fail("its angles of shape {} do not fit {} pairs", describe(rows.shape), pairs);
    }
    return broadcast(reshape(rows, {rows.shape[0], 1, rows.shape[1], pairs}),
                     {x.shape[0], 1, x.shape[2], pairs});
  };
  const Tensor cosines = table(1);
  const Tensor sines = table(2);
  const bool interleaves = call.flag("interleaved");
  Integers order = progression(0, x.shape[3]);
  const Tensor first = take(x, 3, progression(0, pairs, interleaves ? 2 : 1));
  const Tensor second =
      take(x, 3, interleaves ? progression(1, pairs, 2) : progression(pairs, pairs));
  for (std::int64_t i = 0; interleaves && i < turned; ++i) order[i] = i / 2 + i % 2 * pairs;

  const Tensor first_cosine = builder.multiply(first, cosines);
  const Tensor first_sine = builder.multiply(first, sines);
  const Tensors parts{builder.subtract(first_cosine, builder.multiply(second, sines)),
                      builder.add(first_sine, builder.multiply(second, cosines)),
                      take(x, 3, progression(turned, x.shape[3] - turned))};
  return {join_heads(call, take(builder.concatenate(parts, 3), 3, order))};
}

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", lower_attention, 7,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
       "right_window_size scale softcap softmax_precision"},
      {"RotaryEmbedding", lower_rotary_embedding, 4, "interleaved num_heads rotary_embedding_dim"},
  };
}

}  // namespace provenn::onnx
