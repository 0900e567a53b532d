#include "formats/onnx/choice.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "formats/onnx/integers.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/steps.hpp"
#include "model/order.hpp"

namespace provenn::onnx {
namespace {

/// Up to this many scores, each pair is compared. That has the tightest bounds, at a cost that
/// grows with the square.
constexpr std::int64_t few_scores = 64;

Shape with_last_axis(Shape shape, std::int64_t extent) {
  shape.push_back(extent);
  return shape;
}

Tensor run_of(const Tensor& x, std::int64_t first, std::int64_t count, std::int64_t step = 1) {
  return take(x, x.rank() - 1, progression(first, count, step));
}

Tensor join_last_axes(Builder& builder, const Tensors& parts) {
  return builder.concatenate(parts, parts.front().rank() - 1);
}

/// Turns the truth values of `index > k`, for all places k but the last, into indicators.
Tensor indicators_from_steps(Builder& builder, const Tensor& is_above) {
  Shape edge = is_above.shape;
  const std::int64_t count = std::exchange(edge.back(), 1) + 1;
  const Tensor steps =
      join_last_axes(builder, {broadcast(as_real(scalar(1)), edge), as_real(is_above),
                               broadcast(as_real(scalar(0)), edge)});
  return limited(builder, builder.subtract(run_of(steps, 0, count), run_of(steps, 1, count)),
                 {0, 1});
}

/// For each place along the last axis, the greatest score up to it, by doubling (Hillis and
/// Steele).
Tensor running_maximum(Builder& builder, Tensor x) {
  const std::int64_t count = x.shape.back();
  for (std::int64_t gap = 1; gap < count; gap *= 2) {
    const Tensor later = builder.maximum(run_of(x, gap, count - gap), run_of(x, 0, count - gap));
    x = join_last_axes(builder, {run_of(x, 0, gap), later});
  }
  return x;
}

Relation later_wins(Ties ties) {
  return ties == Ties::to_first ? relations::greater : relations::greater_or_equal;
}

}  // namespace

Tensor clamped_indicators(Builder& builder, const Tensor& index, std::int64_t lowest,
                          std::int64_t highest) {
  const std::int64_t count = highest - lowest + 1;
  Tensor recorded{.shape = with_last_axis(index.shape, count), .type = Type::float64};
  builder.make_room(recorded.shape);
  for (const Value value : index.values) {
    const Values* own = builder.facts().indicators_of(value);
    if (own == nullptr || lowest != 0 || std::ssize(*own) != count) break;
    recorded.values.insert(recorded.values.end(), own->begin(), own->end());
  }
  if (std::ssize(recorded.values) == element_count(recorded.shape)) return recorded;
  const Tensor column = reshape(index, with_last_axis(index.shape, 1));
  return indicators_from_steps(
      builder, compare(builder, column, relations::greater, counting(lowest, count - 1)));
}

Tensor one_hot(Builder& builder, const Tensor& index, std::int64_t first, std::int64_t count) {
  const Fact fact = builder.facts().of(index);
  assert(fact.is_whole);
  builder.make_room(with_last_axis(index.shape, count));
  // One place more at each end takes the numbers outside, unless there are none.
  const Interval places{static_cast<double>(first - 1), static_cast<double>(first + count)};
  const auto lowest = static_cast<std::int64_t>(places.clamp(fact.range.lower));
  const auto highest = static_cast<std::int64_t>(places.clamp(fact.range.upper));
  const Tensor never = broadcast(as_real(scalar(0)), with_last_axis(index.shape, 1));
  const Tensor all =
      join_last_axes(builder, {clamped_indicators(builder, index, lowest, highest), never});
  Integers columns = progression(first - lowest, count);
  for (std::int64_t& column : columns) {
    if (column < 0 || column > highest - lowest) column = highest - lowest + 1;
  }
  return take(all, index.rank(), columns);
}

Tensor place_in_axis(Builder& builder, const Tensor& index, std::int64_t extent) {
  if (extent == 0) fail("it picks from an empty axis");
  if (!builder.facts().of(index).is_whole) fail("its indices are not integers");
  const auto size = static_cast<double>(extent);
  const Tensor valid = guarded(builder, as_real(index), {-size, size - 1});
  const Tensor is_negative = as_real(compare(builder, valid, relations::less, scalar(0)));
  const Tensor place = builder.add(valid, builder.multiply(is_negative, scalar(size)));
  return limited(builder, place, {0, size - 1});
}

Tensor indicators_in_axis(Builder& builder, const Tensor& index, std::int64_t extent) {
  return one_hot(builder, place_in_axis(builder, index, extent), 0, extent);
}

Tensor index_of(Builder& builder, const Tensor& indicators) {
  const std::int64_t count = indicators.shape.back();
  const Shape shape(indicators.shape.begin(), indicators.shape.end() - 1);
  if (count == 2) return with_type(reshape(run_of(indicators, 1, 1), shape), Type::int64);
  Tensor index = look_up(builder, indicators, counting(0, count));
  auto own = indicators.values.begin();
  for (const Value value : index.values) {
    builder.facts().record_indicators(value, Values(own, own + count));
    own += count;
  }
  return index;
}

Tensor look_up(Builder& builder, const Tensor& indicators, const Tensor& table) {
  assert(table.rank() > 0 && table.shape.front() == indicators.shape.back());
  Shape shape(indicators.shape.begin(), indicators.shape.end() - 1);
  shape.insert(shape.end(), table.shape.begin() + 1, table.shape.end());
  builder.make_room(shape);
  const Tensor rows = reshape(table, {table.shape[0], extent_of(table.shape, 1, table.rank())});
  const Tensor entries = builder.project(as_real(indicators), as_real(swap_axes(rows, 0, 1)));
  return limited(builder, with_type(reshape(entries, shape), table.type),
                 builder.facts().of(table).range);
}

Tensor look_up_each(Builder& builder, const Tensor& indicators, const Tensor& candidates) {
  const Tensor terms = builder.multiply(as_real(indicators), as_real(candidates));
  Tensor sums = builder.reduce(Operation::add, terms, {terms.rank() - 1});
  sums.shape.pop_back();
  return limited(builder, with_type(sums, candidates.type), builder.facts().of(candidates).range);
}

Tensor scores_to_rank(Builder& builder, const Tensor& scores) {
  const std::int64_t count = scores.shape.back();
  if (count == 0) fail("its axis is empty");
  Tensor earlier = as_real(scores);
  for (auto row = earlier.values.begin(); row != earlier.values.end(); row += count) {
    std::ranges::copy(earliest_in_order(builder.graph(), Values(row, row + count)), row);
  }
  return earlier;
}

Tensor duels(Builder& builder, const Tensor& scores, Ties ties) {
  const std::int64_t count = scores.shape.back();
  const std::int64_t pairs = count * (count - 1) / 2;
  const Shape shape = with_last_axis(scores.shape, count - 1);
  builder.make_room(shape);
  Integers earlier;
  Integers later;
  Integers outcomes(2 * pairs);
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t j = i + 1; j < count; ++j) {
      outcomes[j * (count - 1) + i] = std::ssize(later);
      outcomes[i * (count - 1) + j - 1] = pairs + std::ssize(later);
      earlier.push_back(i);
      later.push_back(j);
    }
  }
  const std::size_t axis = scores.rank() - 1;
  const Tensor wins = as_real(
      compare(builder, take(scores, axis, later), later_wins(ties), take(scores, axis, earlier)));
  const Tensor both = join_last_axes(builder, {wins, logical_not(builder, wins)});
  return reshape(take(both, axis, outcomes), shape);
}

Tensor winners(Builder& builder, const Tensor& scores, Ties ties) {
  const std::int64_t count = scores.shape.back();
  if (count == 1) return broadcast(as_real(scalar(1)), scores.shape);
  if (count <= few_scores) {
    const Tensor wins = duels(builder, scores, ties);
    return reshape(builder.reduce(Operation::minimum, wins, {scores.rank()}), scores.shape);
  }
  // The winner comes after place k if the best of the later scores beats the best of the others.
  const Tensor up_to = running_maximum(builder, run_of(scores, 0, count - 1));
  const Tensor from_end = running_maximum(builder, run_of(scores, count - 1, count - 1, -1));
  const Tensor after = run_of(from_end, count - 2, count - 1, -1);
  return indicators_from_steps(builder, compare(builder, after, later_wins(ties), up_to));
}

}  // namespace provenn::onnx
