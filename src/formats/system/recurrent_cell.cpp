#include "formats/system/recurrent_cell.hpp"

#include <algorithm>
#include <utility>

#include "formats/onnx/interpreter.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/ports.hpp"
#include "formats/onnx/schedule.hpp"
#include "formats/system/time_axis.hpp"
#include "model/cut_out.hpp"

// Exporters bake the length of the time axis into reshapes and indices. So the model is lowered at
// its declared shape, but each recurrent operator takes only the last time step of the first
// sequence, from a memory that is a new input. What it would have given at other times, or for
// other sequences, is new inputs too. `TimeAxis` shows that all steps are alike, so the outputs
// that read none of those are the last output, and the rest of the graph is cut away.
namespace provenn::systems {
namespace {

using onnx::Tensor;

class CellLowering {
 public:
  CellLowering(const onnx::Model& model, const Shape& shape, Context& context)
      : stored_(model.graph),
        opset_(model.opset),
        builder_(graph_, context),
        interpreter_(model.opset, builder_),
        time_axis_(stored_.inputs.front().name, onnx::declared_shape(stored_.inputs.front()),
                   shape) {}

  RecurrentCell run(const Shape& shape, const std::vector<onnx::Port>& outputs) {
    const onnx::Port& port = stored_.inputs.front();
    builder_.make_room(shape);
    const Tensor input{.shape = shape,
                       .type = onnx::type_of(port.type_code),
                       .values = graph_.add_inputs(onnx::element_count(shape))};
    scope_ = stored_.initializers;
    scope_[port.name] = input;
    for (const onnx::StoredNode* node : onnx::schedule(stored_, outputs)) visit(*node);
    time_axis_.require_stepwise();

    RecurrentCell cell{.shape = shape};
    split_into_steps(input, cell);
    Values inputs = cell.step_inputs.back();
    inputs.insert(inputs.end(), before_.begin(), before_.end());
    Values results = last_outputs(inputs, outputs, cell.last_outputs);
    results.insert(results.end(), after_.begin(), after_.end());
    Graph step = cut_out_with_guards(graph_, inputs, results);
    step.float64 = input.type == onnx::Type::float64;
    cell.agent = {std::make_shared<const Graph>(std::move(step)), std::move(memory_)};
    return cell;
  }

 private:
  void visit(const onnx::StoredNode& node) try {
    is_recurrent(node) ? take_one_step(node) : interpreter_.run(node, scope_);
    onnx::Call call{node, {}, opset_, builder_, unused_counts_, {}};
    for (const std::string& name : node.inputs) {
      call.inputs.push_back(name.empty() ? nullptr : &scope_.at(name));
    }
    const auto first = std::ranges::find_if_not(node.outputs, &std::string::empty);
    time_axis_.follow(call, scope_.at(*first));
  } catch (const InputError& error) {
    throw InputError(onnx::at_node(node, error));
  }

  // The input's values are the graph's first, so each is its own position.
  void split_into_steps(const Tensor& input, RecurrentCell& cell) const {
    Tensor sequence = input;
    std::vector<std::size_t> order;
    std::int64_t steps = 1;
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      if (time_axis_.is_time(axis)) {
        cell.time_axes.push_back(axis);
        steps *= input.shape[axis];
      } else if (time_axis_.is_batch(axis)) {
        cell.batch_axes.push_back(axis);
        sequence = onnx::take(sequence, axis, {0});
      }
      order.insert(time_axis_.is_time(axis) ? order.begin() : order.end(), axis);
    }
    if (steps != steps_ || sequence.size() * batch_ != input.size()) {
      fail("its recurrent operator does not read the input one time step at a time");
    }
    sequence = onnx::reshape(onnx::transpose(sequence, order),
                             {steps, std::ssize(sequence.values) / steps});
    for (std::int64_t step = 0; step < steps; ++step)
      cell.step_inputs.push_back(onnx::part(sequence, step).values);
  }

  // Every number of the last step and the first sequence must be there, so that none is renumbered.
  Values last_outputs(const Values& inputs, const std::vector<onnx::Port>& outputs,
                      std::vector<std::size_t>& positions) {
    Values results;
    std::size_t position = 0;
    for (const onnx::Port& output : outputs) {
      const Tensor& tensor = scope_.at(output.name);
      const Values values = builder_.values_of(tensor);
      const std::vector<bool> known = computable_from(graph_, inputs);
      const std::size_t before = results.size();
      for (const Value value : values) {
        if (known[value]) {
          results.push_back(value);
          positions.push_back(position);
        }
        ++position;
      }
      const std::int64_t copies =
          batch_ * (time_axis_.is_sequence(output.name, tensor.shape) ? steps_ : 1);
      if ((results.size() - before) * copies != values.size() ||
          !std::ranges::all_of(after_, [&](Value value) -> bool { return known[value]; })) {
        fail(
            "the output `{}` reads earlier time steps other than through the memory, or other "
            "sequences of the batch",
            output.name);
      }
    }
    return results;
  }

  // One step's result at its place in a tensor of unknowns.
  Tensor among_unknowns(const Tensor& step, Shape shape, std::int64_t offset) {
    builder_.make_room(shape);
    Tensor whole{.type = step.type, .values = graph_.add_inputs(onnx::element_count(shape))};
    whole.shape = std::move(shape);
    std::ranges::copy(builder_.values_of(step), whole.values.begin() + offset);
    return whole;
  }

  Tensor recall(const std::string& initial, const Tensor& x, std::int64_t size) {
    builder_.make_room({size});
    if (initial.empty()) {
      memory_.resize(memory_.size() + size);
    } else {
      const Tensor& start = scope_.at(initial);
      if (!start.is_constant() || std::cmp_not_equal(start.size(), batch_ * size)) {
        fail("its initial state `{}` must be a constant, with a row for each sequence", initial);
      }
      onnx::require_finite(start);
      for (std::int64_t i = 0; i < size; ++i) memory_.push_back(start.numbers->exact(i));
    }
    const Values values = graph_.add_inputs(size);
    before_.insert(before_.end(), values.begin(), values.end());
    return {.shape = {1, 1, size}, .type = x.type, .values = values};
  }

  void take_one_step(const onnx::StoredNode& original) {
    onnx::StoredNode node = original;
    const std::size_t states = node.operator_name == "LSTM" ? 2 : 1;
    node.inputs.resize(std::max(node.inputs.size(), 5 + states));
    const onnx::Call call{original, {}, 0, builder_, unused_counts_, {}};
    if (call.text("direction", "forward") != "forward") {
      fail("a reverse or bidirectional operator reads the future, so a system cannot call it");
    }
    if (node.inputs[0].empty() || node.inputs[2].empty()) fail("one of its inputs is missing");
    const Tensor x = scope_.at(node.inputs[0]);
    if (x.rank() != 3 || x.size() == 0 || scope_.at(node.inputs[2]).rank() != 3) {
      fail("its input and its weights must have three axes, none of them empty");
    }
    const std::int64_t size = scope_.at(node.inputs[2]).shape[2];
    const bool batch_first = call.flag("layout");
    const std::size_t time = batch_first ? 1 : 0;
    if (!before_.empty() && (steps_ != x.shape[time] || batch_ != x.shape[1 - time])) {
      fail("its sequences are not those of the recurrent operator before it");
    }
    steps_ = x.shape[time];
    batch_ = x.shape[1 - time];
    if (!node.inputs[4].empty() && !scope_.at(node.inputs[4]).is_all(static_cast<double>(steps_))) {
      fail("`sequence_lens` must be the full length for every sequence");
    }
    node.inputs[4].clear();

    // No exporter's names begin with a line break.
    scope_[node.inputs[0] = "\nx"] = onnx::take(onnx::take(x, time, {steps_ - 1}), 1 - time, {0});
    node.outputs = {"\ny", "\nh", "\nc"};
    node.outputs.resize(1 + states);
    for (std::size_t i = 0; i < states; ++i) {
      const Tensor state = recall(node.inputs[5 + i], x, size);
      scope_[node.inputs[5 + i] = node.outputs[1 + i] + "0"] = state;
    }
    interpreter_.run(node, scope_);

    const Shape sequence =
        batch_first ? Shape{batch_, steps_, 1, size} : Shape{steps_, 1, batch_, size};
    const Shape last = batch_first ? Shape{batch_, 1, size} : Shape{1, batch_, size};
    for (std::size_t i = 0; i <= states; ++i) {
      const Tensor result = scope_.at(node.outputs[i]);
      if (i > 0) std::ranges::copy(builder_.values_of(result), std::back_inserter(after_));
      if (i >= original.outputs.size() || original.outputs[i].empty()) continue;
      scope_[original.outputs[i]] =
          i > 0
              ? among_unknowns(result, last, 0)
              : among_unknowns(result, sequence, (steps_ - 1) * (batch_first ? 1 : batch_) * size);
    }
  }

  const onnx::StoredGraph& stored_;
  int opset_;
  Graph graph_;
  onnx::Builder builder_;
  onnx::Interpreter interpreter_;
  TimeAxis time_axis_;
  onnx::Scope scope_;
  std::map<std::string, std::size_t> unused_counts_;

  std::int64_t steps_ = 1;
  std::int64_t batch_ = 1;
  std::vector<Rational> memory_;
  Values before_;
  Values after_;
};

}  // namespace

RecurrentCell lower_cell(const onnx::Model& model, const Shape& shape,
                         const std::vector<onnx::Port>& outputs, Context& context) {
  return CellLowering(model, shape, context).run(shape, outputs);
}

}  // namespace provenn::systems
