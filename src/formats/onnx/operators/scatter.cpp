#include "formats/onnx/operators/scatter.hpp"

#include <algorithm>
#include <cassert>
#include <map>
#include <utility>

#include "formats/onnx/choice.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/steps.hpp"

// Operators that read or write single elements and slices.
namespace provenn::onnx {
namespace {

std::int64_t index_within(std::int64_t index, std::int64_t extent) {
  if (index < -extent || index >= extent) {
    fail("the index {} is outside an axis of {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

/// The slices that GatherND reads, or ScatterND writes.
struct IndexedSlices {
  Shape shape;
  Integers positions;  ///< Row-major, for each of their elements.
};

IndexedSlices indexed_slices(const Builder& builder, const Shape& data, const Tensor& indices,
                             std::int64_t batch_axes) {
  const Integers numbers = integers_of(indices);
  if (batch_axes < 0 || batch_axes >= std::ssize(indices.shape) || indices.shape.back() < 1 ||
      batch_axes + indices.shape.back() > std::ssize(data) ||
      !std::equal(data.begin(), data.begin() + batch_axes, indices.shape.begin())) {
    fail("indices of shape {} do not fit data of shape {}", describe(indices.shape),
         describe(data));
  }
  const std::int64_t depth = indices.shape.back();
  IndexedSlices slices{.shape = {indices.shape.begin(), indices.shape.end() - 1}, .positions = {}};
  slices.shape.insert(slices.shape.end(), data.begin() + batch_axes + depth, data.end());
  builder.make_room(slices.shape);
  const std::int64_t length = extent_of(data, batch_axes + depth, data.size());
  const std::int64_t per_batch = extent_of(indices.shape, batch_axes, indices.rank());
  for (std::int64_t first = 0; first < std::ssize(numbers); first += depth) {
    std::int64_t slice = first / per_batch;
    for (std::int64_t i = 0; i < depth; ++i) {
      const std::int64_t extent = data[batch_axes + i];
      slice = slice * extent + index_within(numbers[first + i], extent);
    }
    for (std::int64_t i = 0; i < length; ++i) slices.positions.push_back(slice * length + i);
  }
  return slices;
}

Operation scatter_operation(std::string_view reduction) {
  if (reduction == "add" || reduction == "mean") return Operation::add;
  if (reduction == "mul") return Operation::multiply;
  if (reduction == "max") return Operation::maximum;
  if (reduction == "min") return Operation::minimum;
  fail<Unsupported>("the `reduction` {} is not supported", reduction);
}

bool are_alike(const Tensor& x, std::int64_t first, std::int64_t second) {
  if (!x.is_constant()) return x.values[first] == x.values[second];
  return x.numbers->all_doubles() ? x.numbers->nearest()[first] == x.numbers->nearest()[second]
                                  : x.numbers->exact(first) == x.numbers->exact(second);
}

void require_updates_of(const Shape& shape, const Tensor& updates) {
  if (updates.shape == shape) return;
  fail("its updates have the shape {}, but need {}", describe(updates.shape), describe(shape));
}

/// The places that some elements may stand at, and the indicators of those that they do stand at.
struct Candidates {
  Integers positions;
  Tensor indicators;  ///< With a row for each element.
};

/// Each element lies `stride` further for each step of its index than it does where that is 0.
Candidates candidates_from(const Builder& builder, const Integers& at_zero, std::int64_t stride,
                           const Tensor& indicators) {
  const std::int64_t count = indicators.shape.back();
  builder.make_room({std::ssize(at_zero), count});
  Candidates found{{}, reshape(indicators, {std::ssize(at_zero), count})};
  for (const std::int64_t first : at_zero) {
    for (std::int64_t i = 0; i < count; ++i) found.positions.push_back(first + i * stride);
  }
  return found;
}

bool is_known(const Tensor& indices) { return indices.values.empty(); }

Tensor zeros_like(const Tensor& x) { return broadcast(scalar(0, x.type), x.shape); }

Candidates element_candidates(Builder& builder, const Shape& data, const Tensor& indices,
                              std::size_t axis) {
  const Integers at_zero = element_positions(data, zeros_like(indices), axis);
  return candidates_from(builder, at_zero, extent_of(data, axis + 1, data.size()),
                         indicators_in_axis(builder, indices, data[axis]));
}

/// The indicators of the slice that each row of indices names, among those of its batch.
Tensor slice_indicators(Builder& builder, const Shape& data, const Tensor& indices,
                        std::size_t batch_axes) {
  const std::int64_t depth = indices.shape.back();
  const Tensor rows = reshape(indices, {element_count(indices.shape) / depth, depth});
  const Tensor columns = swap_axes(rows, 0, 1);
  Tensor slice = as_real(scalar(0));
  for (std::int64_t i = 0; i < depth; ++i) {
    const std::int64_t extent = data[batch_axes + i];
    const Tensor earlier = builder.multiply(slice, scalar(static_cast<double>(extent)));
    slice = builder.add(earlier, place_in_axis(builder, part(columns, i), extent));
  }
  return one_hot(builder, slice, 0, extent_of(data, batch_axes, batch_axes + depth));
}

Tensor look_up_slices(Builder& builder, const Tensor& x, const Tensor& indices,
                      std::size_t batch_axes) {
  const Tensor hot = slice_indicators(builder, x.shape, indices, batch_axes);
  const std::int64_t batches = extent_of(x.shape, 0, batch_axes);
  const std::int64_t slices = hot.shape.back();
  const Tensor rows = reshape(hot, {batches, hot.shape[0] / batches, slices});
  const Tensor tables = reshape(x, {batches, slices, element_count(x.shape) / batches / slices});
  Tensors results;
  results.reserve(batches);
  for (std::int64_t i = 0; i < batches; ++i)
    results.push_back(look_up(builder, part(rows, i), part(tables, i)));
  return builder.join(results);
}

/// Every update is written to all its candidates, in a way that changes nothing where it misses.
Tensor scatter_to_candidates(Builder& builder, const Tensor& x, const Candidates& candidates,
                             const Tensor& given, std::string_view reduction) {
  const auto& [positions, hits] = candidates;
  const Tensor data = as_real(x);
  const Tensor updates = reshape(as_real(given), {hits.shape[0], 1});
  const Tensor present = reshape(pick(data, positions), hits.shape);
  const auto write = [&](const Tensor& target, const Tensor& terms, std::string_view how) {
    return with_type(scatter(builder, target, positions, terms, how), x.type);
  };
  if (reduction != "none") {
    const Operation operation = scatter_operation(reduction);
    const Tensor idle =
        is_extremum(operation) ? present : scalar(operation == Operation::multiply ? 1 : 0);
    if (reduction == "mean") fail<Unsupported>("a mean needs constant indices");
    return write(data, select(builder, hits, updates, idle), reduction);
  }
  const auto is_like_first = [&](std::int64_t i) { return are_alike(updates, 0, i); };
  if (std::ranges::all_of(progression(0, hits.shape[0]), is_like_first)) {
    const Tensor is_hit = as_real(write(zeros_like(data), hits, "max"));
    return with_type(select(builder, is_hit, reshape(part(updates, 0), {}), data), x.type);
  }
  // Runtimes write in any order, so the result is undefined where two updates meet.
  const Tensor changes = builder.multiply(hits, builder.subtract(updates, present));
  const Tensor writers = as_real(write(zeros_like(data), hits, "add"));
  const Tensor result = write(data, changes, "add");
  return limited(builder, defined_where(builder, result, builder.subtract(scalar(2), writers)),
                 hull(builder.facts().of(data).range, builder.facts().of(updates).range));
}

Tensors lower_gather_elements(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  const std::size_t axis = resolve_axis(call.integer("axis", 0), x.rank());
  if (is_known(indices))
    return {reshape(pick(x, element_positions(x.shape, indices, axis)), indices.shape)};
  const auto [positions, hits] = element_candidates(call.builder, x.shape, indices, axis);
  const Tensor candidates = reshape(pick(x, positions), hits.shape);
  return {reshape(look_up_each(call.builder, hits, candidates), indices.shape)};
}

Tensors lower_gather_nd(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  const std::int64_t batch_axes = call.integer("batch_dims", 0);
  const auto [shape, positions] = indexed_slices(
      call.builder, x.shape, is_known(indices) ? indices : zeros_like(indices), batch_axes);
  if (is_known(indices)) return {reshape(pick(x, positions), shape)};
  return {reshape(look_up_slices(call.builder, x, indices, batch_axes), shape)};
}

Tensors lower_scatter_elements(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  const Tensor& updates = call.input(2);
  const std::size_t axis = resolve_axis(call.integer("axis", 0), x.rank());
  const std::string reduction = call.text("reduction", "none");
  require_updates_of(indices.shape, updates);
  if (is_known(indices))
    return {scatter(builder, x, element_positions(x.shape, indices, axis), updates, reduction)};
  return {scatter_to_candidates(builder, x, element_candidates(builder, x.shape, indices, axis),
                                updates, reduction)};
}

Tensors lower_scatter_nd(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  const Tensor& updates = call.input(2);
  const std::string reduction = call.text("reduction", "none");
  const auto [shape, positions] =
      indexed_slices(builder, x.shape, is_known(indices) ? indices : zeros_like(indices), 0);
  require_updates_of(shape, updates);
  if (is_known(indices) || positions.empty())
    return {scatter(builder, x, positions, updates, reduction)};

  const Tensor hot = slice_indicators(builder, x.shape, indices, 0);
  const std::int64_t length = std::ssize(positions) / hot.shape[0];
  const Shape each{hot.shape[0], length, hot.shape[1]};
  builder.make_room(each);
  const Tensor hits = broadcast(reshape(hot, {each[0], 1, each[2]}), each);
  return {scatter_to_candidates(builder, x, candidates_from(builder, positions, length, hits),
                                updates, reduction)};
}

/// Writes a run of steps into a cache, from an index of its own for each member of the batch.
Tensors lower_tensor_scatter(const Call& call) {
  const Tensor& cache = call.input(0);
  const Tensor& update = call.input(1);
  const std::size_t axis = resolve_axis(call.integer("axis", -2), cache.rank());
  const std::string mode = call.text("mode", "linear");
  if (mode != "linear" && mode != "circular") {
    fail<Unsupported>("the `mode` {} is not supported", mode);
  }
  const std::int64_t extent = cache.shape[axis];
  Shape shape = cache.shape;
  if (update.rank() == cache.rank()) shape[axis] = std::min(update.shape[axis], extent);
  require_updates_of(shape, update);
  const Integers starts = call.has_input(2) ? integers_of(call.input(2)) : Integers(shape[0]);
  if (axis == 0 || std::ssize(starts) != shape[0] ||
      std::ranges::any_of(starts, [](std::int64_t start) { return start < 0; })) {
    fail("it needs an index from 0 on for each member of the batch, and another axis to write on");
  }
  const std::int64_t inner = extent_of(shape, axis + 1, shape.size());
  const std::int64_t per_member = extent_of(shape, 1, shape.size());
  Integers positions = progression(0, element_count(shape));
  for (std::int64_t& at : positions) {
    const std::int64_t step = starts[at / per_member] + at / inner % shape[axis];
    const std::int64_t place = mode == "circular" ? step % extent : index_within(step, extent);
    at = (at / inner / shape[axis] * extent + place) * inner + at % inner;
  }
  return {scatter(call.builder, cache, positions, update, "none")};
}

}  // namespace

Integers element_positions(const Shape& shape, const Tensor& indices, std::size_t axis) {
  Integers positions = integers_of(indices);
  bool fits = indices.rank() == shape.size();
  for (std::size_t i = 0; fits && i < shape.size(); ++i) {
    fits = i == axis || indices.shape[i] <= shape[i];
  }
  if (!fits) {
    fail("indices of shape {} do not fit data of shape {}", describe(indices.shape),
         describe(shape));
  }
  for (std::int64_t element = 0; element < std::ssize(positions); ++element) {
    const std::int64_t index = index_within(std::exchange(positions[element], 0), shape[axis]);
    std::int64_t rest = element;
    std::int64_t stride = 1;
    for (std::size_t i = shape.size(); i-- > 0;) {
      positions[element] += stride * (i == axis ? index : rest % indices.shape[i]);
      rest /= indices.shape[i];
      stride *= shape[i];
    }
  }
  return positions;
}

Tensor scatter(Builder& builder, const Tensor& data, const Integers& positions,
               const Tensor& updates, std::string_view reduction) {
  assert(positions.size() == updates.size());
  const std::int64_t count = element_count(data.shape);
  const Tensor both = builder.join({data, updates});
  // For each element of the result, its place in the data, or in what is joined behind the data.
  Integers sources = progression(0, count);
  if (reduction == "none") {
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
      const std::int64_t earlier = std::exchange(sources[positions[i]], count + i);
      if (earlier >= count && !are_alike(updates, earlier - count, i)) {
        fail<Unsupported>("it writes to one place twice, and runtimes may do so in any order");
      }
    }
    return reshape(pick(both, sources), data.shape);
  }

  std::map<std::int64_t, Integers> writers;
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    writers[positions[i]].push_back(count + i);
  }
  Integers terms;
  Integers lengths;
  for (const auto& [position, members] : writers) {
    sources[position] = count + std::ssize(lengths);
    terms.push_back(position);
    terms.insert(terms.end(), members.begin(), members.end());
    lengths.push_back(std::ssize(members) + 1);
  }
  Tensor joined = builder.reduce_runs(scatter_operation(reduction), pick(both, terms), lengths);
  if (reduction == "mean") {
    if (is_integer(data.type)) fail<Unsupported>("it takes a mean of integers");
    const std::vector<double> divisors(lengths.begin(), lengths.end());
    joined = builder.divide(joined, constant(joined.shape, divisors, data.type));
  }
  return reshape(pick(builder.join({data, joined}), sources), data.shape);
}

Operators scatter_operators() {
  return {
      {"GatherElements", lower_gather_elements, 2, "axis"},
      {"GatherND", lower_gather_nd, 2, "batch_dims"},
      {"Scatter", lower_scatter_elements, 3, "axis"},
      {"ScatterElements", lower_scatter_elements, 3, "axis reduction"},
      {"ScatterND", lower_scatter_nd, 3, "reduction"},
      {"TensorScatter", lower_tensor_scatter, 3, "axis mode"},
  };
}

}  // namespace provenn::onnx
