#include <algorithm>
#include <numeric>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

// Lists of tensors, as `chunk`, `split` and `unbind` export them. Their lengths, and the positions
// in them, must be constant. An optional value that is present is just that value.
namespace provenn::onnx {
namespace {

const Tensors& items_of(const Tensor& sequence) {
  if (!sequence.is_sequence()) fail("it needs a sequence, but gets a tensor");
  return *sequence.items;
}

Tensor sequence_of(const Call& call, Tensors items) {
  std::int64_t size = 0;
  for (const Tensor& item : items) {
    if (item.is_sequence()) fail<Unsupported>("a sequence of sequences is not supported");
    size += element_count(item.shape) + 1;
  }
  call.builder.make_room({size});
  return {.type = Type::other, .items = std::make_shared<const Tensors>(std::move(items))};
}

/// A position from `-count` to `last`, or else `last` if the input is left out.
std::int64_t position_among(const Call& call, std::size_t input, std::int64_t count,
                            std::int64_t last) {
  const std::int64_t at =
      call.has_input(input) ? integers_of(reshape(call.input(input), {})).front() : last;
  if (at < -count || at > last) fail("a sequence of {} tensors has no position {}", count, at);
  return at < 0 ? at + count : at;
}

Tensors lower_sequence_construct(const Call& call) {
  Tensors items;
  items.reserve(call.inputs.size());
  for (std::size_t i = 0; i < call.inputs.size(); ++i) items.push_back(call.input(i));
  return {sequence_of(call, std::move(items))};
}

Tensors lower_sequence_at(const Call& call) {
  const Tensors& items = items_of(call.input(0));
  if (!call.has_input(1)) fail("its position is missing");
  return {items[position_among(call, 1, std::ssize(items), std::ssize(items) - 1)]};
}

Tensors lower_sequence_insert(const Call& call) {
  Tensors items = items_of(call.input(0));
  items.insert(items.begin() + position_among(call, 2, std::ssize(items), std::ssize(items)),
               call.input(1));
  return {sequence_of(call, std::move(items))};
}

Tensors lower_sequence_erase(const Call& call) {
  Tensors items = items_of(call.input(0));
  items.erase(items.begin() + position_among(call, 1, std::ssize(items), std::ssize(items) - 1));
  return {sequence_of(call, std::move(items))};
}

Tensors lower_sequence_length(const Call& call) {
  return {scalar(static_cast<double>(items_of(call.input(0)).size()), Type::int64)};
}

/// A single number is the size of every part but the last, and a vector has the size of each.
Integers part_sizes(const Call& call, std::int64_t extent) {
  Integers sizes = call.has_input(1) ? integers_of(call.input(1)) : Integers{1};
  if ((!call.has_input(1) || call.input(1).rank() == 0) && sizes.front() > 0) {
    const std::int64_t size = sizes.front();
    sizes.assign(extent / size, size);
    if (extent % size != 0) sizes.push_back(extent % size);
  }
  const auto fits = [&](std::int64_t size) { return size >= 0 && size <= extent; };
  if (!std::ranges::all_of(sizes, fits) || std::reduce(sizes.begin(), sizes.end()) != extent) {
    fail("an axis of {} cannot be split as {}", extent, describe(sizes));
  }
  return sizes;
}

Tensors lower_split_to_sequence(const Call& call) {
  const Tensor& x = call.input(0);
  const std::size_t axis = resolve_axis(call.integer("axis", 0), x.rank());
  const bool drops_axis = !call.has_input(1) && !call.flag("keepdims", true);
  if (call.has_input(1) && call.input(1).rank() == 0 && !call.flag("keepdims", true)) {
    fail<Unsupported>("runtimes disagree on `keepdims` beside a `split`");
  }
  Tensors items;
  std::int64_t start = 0;
  for (const std::int64_t size : part_sizes(call, x.shape[axis])) {
    call.builder.context().check();
    Tensor& item = items.emplace_back(take(x, axis, progression(start, size)));
    if (drops_axis) item.shape.erase(item.shape.begin() + static_cast<std::ptrdiff_t>(axis));
    start += size;
  }
  return {sequence_of(call, std::move(items))};
}

Tensors lower_concat_from_sequence(const Call& call) {
  Tensors items = items_of(call.input(0));
  if (items.empty()) fail("its sequence is empty");
  const bool stacks = call.flag("new_axis");
  const std::size_t rank = items.front().rank();
  const std::size_t axis =
      resolve_axis(call.attribute<std::int64_t>("axis"), rank + (stacks ? 1 : 0));
  for (Tensor& item : items) {
    if (item.rank() != rank) fail("its tensors differ in rank");
    if (stacks) item.shape.insert(item.shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  }
  return {call.builder.concatenate(items, axis)};
}

/// Runs the body on each position of its sequences. An input that is a tensor goes to every run.
Tensors lower_sequence_map(const Call& call) {
  const StoredGraph& body = *call.attribute<Subgraph>("body");
  const std::size_t length = items_of(call.input(0)).size();
  std::vector<Tensors> mapped(body.outputs.size());
  for (std::size_t position = 0; position < length; ++position) {
    Tensors arguments;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const Tensor& input = call.input(i);
      if (input.is_sequence() && input.items->size() != length)
        fail("its sequences differ in length");
      arguments.push_back(input.is_sequence() ? (*input.items)[position] : input);
    }
    Tensors results = call.run(body, std::move(arguments));
    for (std::size_t i = 0; i < mapped.size(); ++i) mapped[i].push_back(std::move(results[i]));
  }
  Tensors sequences;
  for (Tensors& items : mapped) sequences.push_back(sequence_of(call, std::move(items)));
  return sequences;
}

Tensors lower_present_optional(const Call& call) {
  if (!call.has_input(0)) fail<Unsupported>("an optional value that is absent is not supported");
  return {call.input(0)};
}

Tensors lower_has_element(const Call& call) {
  return {scalar(call.has_input(0) ? 1 : 0, Type::boolean)};
}

}  // namespace

bool takes_sequence(std::string_view name, std::size_t input) {
  if (name == "Loop") return input >= 2;
  return name == "SequenceMap" ||
         (input == 0 && is_listed_in(" ConcatFromSequence Identity Optional OptionalGetElement"
                                     " OptionalHasElement SequenceAt SequenceErase SequenceInsert"
                                     " SequenceLength ",
                                     name));
}

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", lower_concat_from_sequence, 1, "axis new_axis"},
      {"Optional", lower_present_optional, 1, "type"},
      {"OptionalGetElement", lower_present_optional},
      {"OptionalHasElement", lower_has_element},
      {"SequenceAt", lower_sequence_at, 2},
      {"SequenceConstruct", lower_sequence_construct, any_number},
      {"SequenceEmpty", lower_sequence_construct, 0, "dtype"},
      {"SequenceErase", lower_sequence_erase, 2},
      {"SequenceInsert", lower_sequence_insert, 3},
      {"SequenceLength", lower_sequence_length},
      {"SequenceMap", lower_sequence_map, any_number, "body"},
      {"SplitToSequence", lower_split_to_sequence, 2, "axis keepdims"},
  };
}

}  // namespace provenn::onnx
