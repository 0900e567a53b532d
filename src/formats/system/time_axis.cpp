#include "formats/system/time_axis.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "formats/onnx/interpreter.hpp"
#include "formats/onnx/layout.hpp"

namespace provenn::systems {
namespace {

using onnx::Call;
using onnx::Integers;
using onnx::resolve_axes;
using onnx::resolve_axis;
using onnx::Tensor;
using Labels = TimeAxis::Labels;
using AxisLabels = std::vector<Labels>;

/// Marks the time axis of a recurrent operator's result, even where the input has none.
constexpr Labels steps_label = Labels{1} << 63U;

// Names between spaces.
constexpr std::string_view elementwise_operators =
    " Acos Acosh Asin Asinh Atan Atanh Cosh Erf Gelu Mish Sinh Tan"
    " Abs Add Cast Celu Clip Cos Div Dropout Elu Exp Expand HardSigmoid HardSwish Identity"
    " LeakyRelu Log Max Mean Min Mul Neg PRelu Pow Reciprocal Relu Selu Sigmoid Sin Softplus"
    " Softsign Sqrt Sub Sum Swish Tanh Where And Ceil Equal Floor Greater GreaterOrEqual IsInf "
    "IsNaN"
    " Less LessOrEqual Mod Not Or Round Shrink Sign ThresholdedRelu Xor ";
constexpr std::string_view window_operators =
    " AveragePool Conv ConvTranspose GlobalAveragePool GlobalMaxPool InstanceNormalization "
    "MaxPool ";
constexpr std::string_view operators_along_some_axes =
    " BatchNormalization Concat LayerNormalization LogSoftmax Pad RMSNormalization Softmax Split"
    " Tile ";

Labels all_of(const AxisLabels& axes) {
  return std::accumulate(axes.begin(), axes.end(), Labels{0}, std::bit_or());
}

bool is_uniform_along(const Tensor& constant, std::size_t axis) {
  const Tensor first = onnx::broadcast(onnx::take(constant, axis, {0}), constant.shape);
  for (std::size_t i = 0; i < constant.size(); ++i) {
    if (first.numbers->nearest()[i] != constant.numbers->nearest()[i]) return false;
  }
  return true;
}

/// An axis gets the labels of those whose elements it shares. Axes of size 1 cannot be told apart,
/// so each gets the labels of all such axes at its place.
AxisLabels reshaped(const AxisLabels& axes, const Shape& from, const Shape& to) {
  // Exporters drop the axis of a recurrent operator's direction by a reshape.
  Shape squeezed;
  AxisLabels result;
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (from[i] == 1 && axes[i] == 0) continue;
    squeezed.push_back(from[i]);
    result.push_back(axes[i]);
  }
  if (from.size() == 4 && squeezed.size() == 3 && squeezed == to &&
      (all_of(axes) & steps_label) != 0)
    return result;

  result.assign(to.size(), 0);
  for (std::size_t i = 0; i < from.size(); ++i) {
    for (std::size_t j = 0; j < to.size(); ++j) {
      const std::int64_t a = onnx::extent_of(from, 0, i);
      const std::int64_t b = onnx::extent_of(to, 0, j);
      const bool overlap = std::max(a, b) < std::min(a * from[i], b * to[j]);
      if (overlap || (from[i] == 1 && to[j] == 1 && a == b)) result[j] |= axes[i];
    }
  }
  return result;
}

AxisLabels without(const AxisLabels& axes, const std::vector<std::size_t>& dropped) {
  AxisLabels kept;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (std::ranges::count(dropped, axis) == 0) kept.push_back(axes[axis]);
  }
  return kept;
}

/// The labels after an operator that only rearranges axes. Nothing for any other.
std::optional<AxisLabels> rearranged(const Call& call, const AxisLabels& axes, const Shape& shape) {
  const std::string& name = call.node.operator_name;
  if (name == "CastLike") return axes;
  if (name == "Transpose") {
    AxisLabels turned;
    const auto rank = std::ssize(axes);
    for (const std::size_t axis :
         resolve_axes(call.integers("perm", onnx::progression(rank - 1, rank, -1)), rank)) {
      turned.push_back(axes[axis]);
    }
    return turned;
  }
  const auto listed =
      name == "Squeeze" || name == "Unsqueeze" ? call.list("axes", 1) : std::nullopt;
  if (listed && name == "Unsqueeze") {
    std::vector<std::size_t> added = resolve_axes(*listed, shape.size());
    std::ranges::sort(added);
    AxisLabels wider = axes;
    for (const std::size_t axis : added) wider.insert(wider.begin() + axis, 0);
    return wider;
  }
  if (listed && !listed->empty()) return without(axes, resolve_axes(*listed, axes.size()));
  if (name != "Reshape" && name != "Flatten" && name != "Squeeze") return std::nullopt;
  return reshaped(axes, call.input(0).shape, shape);
}

/// Whether an operand only says how large the result is, or is checked by the operator's rule.
bool may_follow_lengths(const Call& call, std::size_t input) {
  if (is_recurrent(call.node)) return input == 4;
  return input > 0 && call.is_one_of(" CastLike Expand Gather Reshape Slice ");
}

}  // namespace

bool is_recurrent(const onnx::StoredNode& node) {
  return node.operator_name == "RNN" || node.operator_name == "GRU" || node.operator_name == "LSTM";
}

TimeAxis::TimeAxis(const std::string& input, const Shape& declared, Shape shape)
    : shape_(std::move(shape)), time_(steps_label) {
  if (declared.size() > 63) fail("its input has more than 63 axes");
  for (std::size_t axis = 0; axis < declared.size(); ++axis) {
    traces_[input].axes.push_back(Labels{1} << axis);
    if (declared[axis] < 0) symbolic_ |= Labels{1} << axis;
    if (declared[axis] == 1) single_ |= Labels{1} << axis;
  }
}

const TimeAxis::Trace& TimeAxis::trace_of(const std::string& name) const {
  static const Trace none;
  const auto found = traces_.find(name);
  return found == traces_.end() ? none : found->second;
}

std::int64_t TimeAxis::places_of(Labels labels) const {
  std::int64_t places = 1;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if ((labels >> axis & 1U) != 0) places *= std::max<std::int64_t>(shape_[axis], 1);
  }
  return places;
}

TimeAxis::Axes TimeAxis::axes_of(const Call& call, std::size_t input) const {
  Axes axes = trace_of(call.node.inputs[input]).axes;
  axes.resize(call.input(input).rank());
  return axes;
}

void TimeAxis::object(const Call& call, Labels labels, std::string_view cause) {
  if (labels != 0)
    objections_.push_back({labels, onnx::at_node(call.node, InputError(std::string(cause)))});
}

void TimeAxis::work_along(const Call& call, Labels labels) {
  object(
      call, labels,
      "it works along the time axis, so it reads earlier time steps other than through the memory");
}

// Weights fix the size of the axis. If that is 1, it cannot be the axis of a longer sequence.
void TimeAxis::weigh_along(const Call& call, std::size_t input, std::size_t axis) {
  if (call.input(input).shape[axis] > 1) work_along(call, axes_of(call, input)[axis]);
}

// In a sequence of one step, place 0 may mean the first step as well as the last. That is harmless
// only if the last step has been picked already, or if it is picked later on from another axis,
// which shows that this one was not time.
void TimeAxis::pick_first_of_one(const Call& call, Labels labels, Trace& trace) {
  if ((labels & ~trace.picked) == 0) return;
  trace.provisional.push_back(objections_.size());
  object(call, labels & ~trace.picked,
         "it picks time step 0, which is the last only in a sequence of one step; pick the last "
         "with -1");
}

void TimeAxis::pick_last(Labels labels, Trace& trace) {
  trace.picked |= labels;
  for (const std::size_t objection : trace.provisional) objections_[objection].labels &= ~labels;
}

void TimeAxis::require_stepwise() const {
  for (const auto& [labels, cause] : objections_) {
    if ((labels & time_) != 0) throw InputError(cause);
  }
}

bool TimeAxis::is_sequence(const std::string& name, const Shape& shape) const {
  const Axes& axes = trace_of(name).axes;
  for (std::size_t axis = 0; axis < std::min(axes.size(), shape.size()); ++axis) {
    if ((axes[axis] & time_) != 0 && shape[axis] > 1) return true;
  }
  return false;
}

void TimeAxis::follow(const Call& call, const Tensor& result) {
  const onnx::StoredNode& node = call.node;
  Trace trace;
  const auto varies = [&](const std::string& name) {
    return !trace_of(name).axes.empty() || trace_of(name).picked != 0;
  };
  const bool is_constant = call.is_one_of(" Shape Size ") ||
                           (std::ranges::none_of(node.inputs, varies) &&
                            std::ranges::none_of(node.captures, varies) && !is_recurrent(node));
  if (is_constant) {
    trace = follow_constant(call);
  } else {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Trace& operand = trace_of(node.inputs[i]);
      trace.picked |= operand.picked;
      if (i == 0) trace.provisional = operand.provisional;
      if (may_follow_lengths(call, i)) continue;
      object(call, operand.lengths,
             "it computes with the length of the sequence, so its time steps are not all alike");
    }
    for (const std::string& name : node.captures) {
      trace.picked |= trace_of(name).picked;
      work_along(call, all_of(trace_of(name).axes) | trace_of(name).lengths);
    }
    if (is_recurrent(node)) return follow_recurrent(call, trace.picked);
    trace.axes = follow_variable(call, result.shape, trace);
    Labels spans = node.operator_name == "Expand" ? trace_of(node.inputs[1]).lengths : 0;
    for (const std::string& name : node.inputs) spans |= trace_of(name).spans;
    object(call, spans & ~all_of(trace.axes), "it repeats a value for the length of the sequence");
  }
  for (const std::string& output : node.outputs) {
    if (!output.empty()) traces_[output] = trace;
  }
}

TimeAxis::Trace TimeAxis::follow_constant(const Call& call) const {
  const std::string& name = call.node.operator_name;
  Trace trace;
  if (name == "Shape" || name == "Size") {
    Axes sizes = axes_of(call, 0);
    for (Labels& labels : sizes) labels &= symbolic_;
    const auto rank = std::ssize(sizes);
    const auto bound = [&](std::int64_t axis) {
      return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const std::int64_t start = bound(call.integer("start", 0));
    sizes = Axes(sizes.begin() + start,
                 sizes.begin() + std::max(start, bound(call.integer("end", rank))));
    const Labels spans =
        trace_of(call.node.inputs[0]).spans | trace_of(call.node.inputs[0]).lengths;
    for (Labels& labels : sizes) labels |= spans;
    return {.lengths = all_of(sizes), .sizes = name == "Shape" ? sizes : Axes()};
  }
  for (std::size_t i = 0; i < call.node.inputs.size(); ++i) {
    const Trace& operand = trace_of(call.node.inputs[i]);
    // These repeat their numbers, so the length shows in their shape alone. Whatever sums, counts
    // or cuts along that shape brings it back into the numbers.
    if (name == "ConstantOfShape" || (i > 0 && (name == "Expand" || name == "Tile"))) {
      trace.spans |= operand.lengths;
      continue;
    }
    const bool keeps_numbers_apart = call.is_one_of(elementwise_operators) ||
                                     call.is_one_of(" CastLike Squeeze Transpose Unsqueeze ");
    (keeps_numbers_apart ? trace.spans : trace.lengths) |= operand.spans;
    if (name != "Gather" || i > 0 || operand.sizes.empty()) {
      trace.lengths |= operand.lengths;
      continue;
    }
    for (const std::size_t entry : onnx::integers_of(call.input(1))) {
      trace.lengths |= operand.sizes[(entry + operand.sizes.size()) % operand.sizes.size()];
    }
  }
  for (const std::string& captured : call.node.captures)
    trace.lengths |= trace_of(captured).lengths;
  return trace;
}

void TimeAxis::follow_recurrent(const Call& call, Labels picked) {
  const Axes x = axes_of(call, 0);
  const bool batch_first = call.flag("layout");
  const Labels time = x[batch_first ? 1 : 0] | steps_label;
  const Labels batch = x[batch_first ? 0 : 1] & ~time;
  // Where the operator's time axis has no label, any axis of size 1 may have lost its own on the
  // way.
  time_ |= time == steps_label ? single_ : time;
  batch_ |= batch;
  weigh_along(call, 0, 2);
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    if (call.has_input(i) && !call.input(i).is_constant()) {
      object(call, steps_label, "its weights and its initial state must be constants");
    }
  }
  object(call, time == steps_label && picked != 0 ? steps_label : picked,
         "it is fed from the last time step alone, and not one step at a time");

  const std::vector<std::string>& outputs = call.node.outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].empty()) continue;
    const Axes sequence = batch_first ? Axes{batch, time, 0, 0} : Axes{time, 0, batch, 0};
    const Axes last = batch_first ? Axes{batch, 0, 0} : Axes{0, batch, 0};
    traces_[outputs[i]] = i == 0 ? Trace{.axes = sequence, .picked = picked}
                                 : Trace{.axes = last, .picked = picked | time};
  }
}

TimeAxis::Axes TimeAxis::follow_variable(const Call& call, const Shape& shape, Trace& trace) {
  const std::string& name = call.node.operator_name;
  // Before opset 7, `axis` lines the operands up in another way.
  if (call.is_one_of(elementwise_operators) && !call.has("axis"))
    return element_by_element(call, shape);
  if (name == "MatMul" || name == "Gemm") return multiply_matrices(call, shape);
  if (name == "Gather") return gather(call, trace);
  if (name == "Slice") return slice(call, trace);
  if (name.starts_with("Reduce")) return reduce(call);
  if (call.is_one_of(operators_along_some_axes)) return work_along_some(call, shape);
  if (call.is_one_of(window_operators)) return slide_window(call);
  if (call.has_input(0)) {
    if (auto axes = rearranged(call, axes_of(call, 0), shape)) return std::move(*axes);
  }
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.has_input(i))
      object(call, all_of(axes_of(call, i)), "it cannot be shown to treat all time steps alike");
  }
  return Axes(shape.size());
}

// The operands' last axes line up with those of `shape`. One that varies along an axis where
// another has a label, as a positional encoding does, makes the places of that axis differ.
TimeAxis::Axes TimeAxis::broadcast(const Call& call, const std::vector<Operand>& operands,
                                   const Shape& shape) {
  Axes result(shape.size());
  const auto for_each_axis = [&](const auto& visit) {
    for (const auto& [tensor, axes] : operands) {
      for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        const std::size_t place = shape.size() - axes.size() + axis;
        if (tensor->shape[axis] == shape[place]) visit(*tensor, axis, axes[axis], place);
      }
    }
  };
  for_each_axis([&](const Tensor&, std::size_t, Labels labels, std::size_t place) {
    result[place] |= labels;
  });
  for_each_axis([&](const Tensor& tensor, std::size_t axis, Labels labels, std::size_t place) {
    // The recurrent operators' own label goes with that of the input's time axis.
    const Labels missing = result[place] & ~(labels == 0 ? 0 : labels | steps_label);
    if (missing == 0 || shape[place] < 2 ||
        (tensor.is_constant() && is_uniform_along(tensor, axis)))
      return;
    object(call, missing,
           "one of its operands differs from one time step to the next, so the steps are not all "
           "alike");
  });
  return result;
}

TimeAxis::Axes TimeAxis::element_by_element(const Call& call, const Shape& shape) {
  std::vector<Operand> operands;
  const bool has_one_operand = call.is_one_of(" Dropout Expand ");
  for (std::size_t i = 0; i < (has_one_operand ? 1 : call.inputs.size()); ++i) {
    // Clip's limits may be vectors of one number.
    if (call.has_input(i) && call.input(i).rank() <= shape.size())
      operands.push_back({call.inputs[i], axes_of(call, i)});
  }
  return broadcast(call, operands, shape);
}

TimeAxis::Axes TimeAxis::multiply_matrices(const Call& call, const Shape& shape) {
  Axes own;  // The rows of the left factor and the columns of the right, where they have such.
  std::vector<Operand> stacks;
  for (const std::size_t side : {0, 1}) {
    const Axes axes = axes_of(call, side);
    if (axes.size() == 1) {
      weigh_along(call, side, 0);
      continue;
    }
    const bool sums_last = (side == 0) != call.flag(side == 0 ? "transA" : "transB");
    const std::size_t matrix = axes.size() - 2;
    const std::size_t summed = sums_last ? matrix + 1 : matrix;
    if (call.input(1 - side).is_constant()) {
      weigh_along(call, side, summed);
    } else {
      work_along(call, axes[summed]);
    }
    own.push_back(axes[sums_last ? matrix : matrix + 1]);
    stacks.push_back({call.inputs[side], {axes.begin(), axes.end() - 2}});
  }
  const bool is_regular = std::ranges::all_of(
      stacks, [&](const Operand& stack) { return stack.axes.size() + own.size() <= shape.size(); });
  if (!is_regular) {
    work_along(call, all_of(axes_of(call, 0)) | all_of(axes_of(call, 1)));
    return Axes(shape.size());
  }
  Axes result = broadcast(call, stacks, {shape.begin(), shape.end() - std::ssize(own)});
  result.insert(result.end(), own.begin(), own.end());
  if (!call.has_input(2)) return result;
  const Tensor product{.shape = shape};
  return broadcast(call, {{&product, result}, {call.inputs[2], axes_of(call, 2)}}, shape);
}

// The first axis is a batch. A convolution with one tap, no stride and no padding treats the places
// of a spatial axis alike too. Any other has a lag, even where the sequence is too short to show
// it.
TimeAxis::Axes TimeAxis::slide_window(const Call& call) {
  Axes axes = axes_of(call, 0);
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    if (call.has_input(i)) work_along(call, all_of(axes_of(call, i)));
  }
  // Without weights, the channels are treated alike.
  if (call.has_input(1)) {
    weigh_along(call, 0, 1);
    axes[1] = 0;
  }
  const std::size_t spatial = axes.size() - 2;
  const Integers strides = call.integers("strides", Integers(spatial, 1));
  const Integers pads = call.integers("pads", Integers(2 * spatial, 0));
  for (std::size_t i = 0; i < spatial; ++i) {
    const bool is_pointwise = call.node.operator_name == "Conv" &&
                              call.input(1).shape[2 + i] == 1 && strides[i] == 1 && pads[i] == 0 &&
                              pads[spatial + i] == 0;
    if (!is_pointwise) work_along(call, axes[2 + i]);
  }
  return axes;
}

TimeAxis::Axes TimeAxis::reduce(const Call& call) {
  Axes axes = axes_of(call, 0);
  Integers listed = call.list("axes", 1).value_or(Integers{});
  if (listed.empty() && !call.flag("noop_with_empty_axes"))
    listed = onnx::progression(0, std::ssize(axes));
  const std::vector<std::size_t> reduced = resolve_axes(listed, axes.size());
  for (const std::size_t axis : reduced) work_along(call, std::exchange(axes[axis], 0));
  return call.flag("keepdims", true) ? axes : without(axes, reduced);
}

// A place that is counted from the start is the last only of an axis whose size is fixed, or if it
// was computed from that size.
TimeAxis::Axes TimeAxis::gather(const Call& call, Trace& trace) {
  Axes axes = axes_of(call, 0);
  const std::size_t axis = resolve_axis(call.integer("axis", 0), axes.size());
  const Labels labels = axes[axis];
  const Labels lengths = trace_of(call.node.inputs[1]).lengths;
  const Integers places = onnx::integers_of(call.input(1));
  const std::int64_t extent = call.input(0).shape[axis];
  const bool counts_from_start =
      (labels & symbolic_ & ~lengths) == 0 && places == Integers{extent - 1};
  if (places != Integers{-1} && !counts_from_start) work_along(call, labels);
  object(call, lengths & ~labels, "it picks a place by the length of the sequence");
  if (extent == 1 && places == Integers{0} && lengths == 0) pick_first_of_one(call, labels, trace);
  if (extent > 1 || places == Integers{-1}) pick_last(labels, trace);
  axes.erase(axes.begin() + axis);
  axes.insert(axes.begin() + axis, call.input(1).rank(), labels);
  return axes;
}

TimeAxis::Axes TimeAxis::slice(const Call& call, Trace& trace) {
  constexpr std::int64_t to_the_end = onnx::largest_size;
  Axes axes = axes_of(call, 0);
  const Integers starts = call.list("starts", 1).value_or(Integers{});
  const Integers ends = call.list("ends", 2).value_or(Integers{});
  const auto cut = resolve_axes(
      call.list("axes", 3).value_or(onnx::progression(0, std::ssize(starts))), axes.size());
  const Integers steps = call.list("steps", 4).value_or(Integers(cut.size(), 1));
  const auto lengths_in = [&](std::size_t i) {
    return call.has_input(i) ? trace_of(call.node.inputs[i]).lengths : 0;
  };
  Labels all_cut = 0;
  for (std::size_t i = 0; i < cut.size(); ++i) {
    const Labels labels = axes[cut[i]];
    const std::int64_t extent = call.input(0).shape[cut[i]];
    const auto knows_size = [&](std::size_t input) {
      return (labels & symbolic_ & ~lengths_in(input)) == 0;
    };
    const bool reaches_end = steps[i] == 1 && ends[i] >= (knows_size(2) ? extent : to_the_end);
    const bool is_whole = starts[i] == 0 && lengths_in(1) == 0;
    const bool is_last = starts[i] == -1 || (knows_size(1) && starts[i] == extent - 1);
    // Time may be flattened with the features. A tail no longer than one step is then a part of the
    // last step, unless it reads an earlier one, which the cell's outputs show.
    const bool is_tail = reaches_end && lengths_in(1) == 0 && starts[i] < -1 &&
                         starts[i] >= -(extent / places_of(labels));
    if (is_tail) {
      axes[cut[i]] = 0;
    } else if (!reaches_end || !(is_whole || is_last)) {
      work_along(call, labels);
    }
    if (extent == 1 && is_whole && ends[i] == 1 && lengths_in(2) == 0)
      pick_first_of_one(call, labels, trace);
    if (!is_whole) pick_last(labels, trace);
    all_cut |= labels;
  }
  object(call, (lengths_in(1) | lengths_in(2) | lengths_in(4)) & ~all_cut,
         "it picks places by the length of the sequence");
  return axes;
}

// These keep their operands' axes, and work along some of them.
TimeAxis::Axes TimeAxis::work_along_some(const Call& call, const Shape& shape) {
  const std::string& name = call.node.operator_name;
  const auto rank = std::ssize(shape);
  const auto from = [&](std::int64_t axis) {
    const auto first = static_cast<std::int64_t>(resolve_axis(axis, rank));
    return onnx::progression(first, rank - first);
  };
  const bool normalizes_layer = call.is_one_of(" LayerNormalization RMSNormalization ");
  Integers along;
  if (name == "BatchNormalization") {
    if (rank > 1 && shape[1] > 1) along = {1};
  } else if (normalizes_layer) {
    along = from(call.integer("axis", -1));
  } else if (name.ends_with("Softmax")) {
    along = call.opset >= 13 ? Integers{call.integer("axis", -1)} : from(call.integer("axis", 1));
  } else if (name == "Pad") {
    const Integers pads = call.list("pads", 1).value_or(Integers{});
    const Integers listed = call.list("axes", 3).value_or(from(0));
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (pads[i] != 0 || pads[listed.size() + i] != 0) along.push_back(listed[i]);
    }
  } else if (name == "Tile") {
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      if (shape[axis] != call.input(0).shape[axis]) along.push_back(axis);
    }
  } else if (call.node.inputs.size() > 1 || call.node.outputs.size() > 1) {
    along = {call.integer("axis", 0)};
  }

  const std::vector<std::size_t> worked = resolve_axes(along, rank);
  // The parts of a concatenation agree on which axis is which. So where a reshape has left it open
  // whether an axis of size 1 is time, another part may show that it is not.
  Labels elsewhere = 0;
  for (std::size_t i = 0; name == "Concat" && !worked.empty() && i < call.inputs.size(); ++i) {
    elsewhere |= all_of(axes_of(call, i)) & ~axes_of(call, i)[worked.front()];
  }
  Axes kept(
      shape.size());  // The sizes of these axes may change, and their labels must not be lost.
  std::vector<Operand> operands;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.has_input(i)) continue;
    Axes axes = axes_of(call, i);
    const bool lines_up = i == 0 || name == "Concat";
    if (!lines_up) work_along(call, all_of(axes));
    // The scale and the bias of a layer's normalisation may have further axes.
    if (!lines_up && !normalizes_layer) continue;
    for (std::size_t k = 0; lines_up && k < worked.size(); ++k) {
      Labels& labels = axes[worked[k]];
      if (call.input(i).shape[worked[k]] == 1) labels &= ~elsewhere;
      work_along(call, labels);
      kept[worked[k]] |= labels;
    }
    operands.push_back({call.inputs[i], std::move(axes)});
  }
  Axes result = broadcast(call, operands, shape);
  for (const std::size_t axis : worked) result[axis] |= kept[axis];
  return result;
}

}  // namespace provenn::systems
