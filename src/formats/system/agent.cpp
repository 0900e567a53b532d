#include "formats/system/agent.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "formats/file.hpp"
#include "formats/network.hpp"
#include "formats/onnx/interpreter.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/ports.hpp"
#include "formats/onnx/schedule.hpp"
#include "model/cone.hpp"

// Exporters bake the length of the time axis into reshapes and indices, and do not say which axis
// it is. So the model is lowered at its declared shape, but each recurrent operator takes only the
// last time step of the first sequence, from a memory that is a new input. What it would have given
// at other times, or for other sequences, is new inputs too. The outputs that read none of those
// are then the last output, and the rest of the graph is cut away.
namespace provenn::systems {
namespace {

using onnx::fail;
using onnx::Tensor;

// The model mixes time steps, at whatever size it is lowered.
class LooksBack : public InputError {
 public:
  using InputError::InputError;
};

bool is_recurrent(const onnx::StoredNode& node) {
  return node.operator_name == "RNN" || node.operator_name == "GRU" || node.operator_name == "LSTM";
}

std::vector<bool> computable_from(const Graph& graph, const Values& inputs) {
  std::vector<bool> known(graph.value_count());
  for (const Value value : inputs) known[value] = true;
  for (const Node& node : graph.nodes()) {
    for (std::size_t i = 0; i < node.size && node.operation != Operation::input; ++i) {
      bool all = true;
      for_operands(node, i, [&](Value operand) { all = all && known[operand]; });
      known[node.first + i] = all;
    }
  }
  return known;
}

// The part of a graph that computes the outputs from the inputs.
Graph cut_out(const Graph& graph, const Values& inputs, const Values& outputs) {
  const std::vector<bool> needed = read_by(graph, outputs);
  Graph part;
  Values places(graph.value_count());
  const auto settle = [&](const Values& old, const Values& added) {
    for (std::size_t i = 0; i < old.size(); ++i) places[old[i]] = added[i];
  };
  settle(inputs, part.add_inputs(inputs.size()));
  for (const Node& node : graph.nodes()) {
    const bool whole = node.coefficients != nullptr;
    Values results;
    Values left;
    Values right;
    for (Value i = 0; i < node.size; ++i) {
      if (whole || needed[node.first + i]) results.push_back(node.first + i);
      if (whole || !needed[node.first + i] || node.left.empty()) continue;
      left.push_back(places[node.left[i]]);
      if (!node.right.empty()) right.push_back(places[node.right[i]]);
    }
    if (node.operation == Operation::input ||
        std::ranges::none_of(results, [&](Value value) -> bool { return needed[value]; })) {
      continue;
    }
    if (node.operation == Operation::constant) {
      settle(results, part.add_constants(*node.coefficients));
    } else if (node.operation == Operation::linear) {
      for (const Value operand : node.left) left.push_back(places[operand]);
      settle(results, part.add_linear(node.coefficients, left));
    } else if (node.operation == Operation::function) {
      settle(results, part.add_function(*node.function, left));
    } else {
      settle(results, part.add_binary(node.operation, left, right));
    }
  }
  for (const Value output : outputs) part.outputs.push_back(places[output]);
  return part;
}

class CellLowering {
 public:
  CellLowering(const onnx::Model& model, Context& context)
      : stored_(model.graph), builder_(graph_, context), interpreter_(model.opset, builder_) {}

  Agent run(const Shape& shape, const std::vector<onnx::Port>& outputs) {
    const onnx::Port& port = stored_.inputs.front();
    builder_.make_room(shape);
    const Tensor input{.shape = shape,
                       .type = onnx::type_of(port.type_code),
                       .values = graph_.add_inputs(onnx::element_count(shape))};
    scope_ = stored_.initializers;
    scope_[port.name] = input;
    for (const onnx::StoredNode* node : onnx::schedule(stored_, outputs)) {
      try {
        is_recurrent(*node) ? take_one_step(*node) : interpreter_.run(*node, scope_);
      } catch (const InputError& error) {
        throw InputError(onnx::at_node(*node, error));
      }
    }

    Values inputs = last_of(input);
    inputs.insert(inputs.end(), before_.begin(), before_.end());
    Values results;
    for (const onnx::Port& output : outputs) {
      const Values values = builder_.values_of(scope_.at(output.name));
      const std::vector<bool> known = computable_from(graph_, inputs);
      const auto is_known = [&](Value value) -> bool { return known[value]; };
      if (std::ranges::none_of(values, is_known) || !std::ranges::all_of(after_, is_known)) {
        fail<LooksBack>("the output `{}` reads earlier time steps other than through the memory",
                        output.name);
      }
      std::ranges::copy_if(values, std::back_inserter(results), is_known);
    }
    results.insert(results.end(), after_.begin(), after_.end());
    Graph cell = cut_out(graph_, inputs, results);
    cell.float64 = input.type == onnx::Type::float64;
    return {std::make_shared<const Graph>(std::move(cell)), std::move(memory_)};
  }

  std::int64_t steps() const { return steps_; }

 private:
  // An axis of the input is time if the memory reads only its end, and the batch if only its start.
  Values last_of(const Tensor& input) const {
    const std::vector<bool> is_read = read_by(graph_, after_);
    const auto count = [&](const Tensor& part) {
      return std::ranges::count_if(part.values,
                                   [&](Value value) -> bool { return is_read[value]; });
    };
    Tensor rest = input;
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      const std::int64_t extent = input.shape[axis];
      const auto reads_only = [&](std::int64_t position) {
        return count(onnx::take(input, axis, {position})) == count(input);
      };
      if (extent == steps_ && reads_only(extent - 1)) {
        rest = onnx::take(rest, axis, {extent - 1});
      } else if (extent == batch_ && reads_only(0)) {
        rest = onnx::take(rest, axis, {0});
      }
    }
    if (rest.size() * steps_ * batch_ != input.size()) {
      fail<LooksBack>("its recurrent operator does not read the input one time step at a time");
    }
    return rest.values;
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
  Graph graph_;
  onnx::Builder builder_;
  onnx::Interpreter interpreter_;
  onnx::Scope scope_;
  std::map<std::string, std::size_t> unused_counts_;

  std::int64_t steps_ = 1;
  std::int64_t batch_ = 1;
  std::vector<Rational> memory_;
  Values before_;
  Values after_;
};

// A time axis of length 1 hides what looks back along it, so each such axis is tried longer. Most
// exports cannot be lowered then, since their reshapes have the length baked in.
void probe_longer(const onnx::Model& model, const Shape& shape,
                  const std::vector<onnx::Port>& outputs, Context& context) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) continue;
    Shape longer = shape;
    longer[axis] = 2;
    CellLowering lowering(model, context);
    try {
      lowering.run(longer, outputs);
    } catch (const LooksBack&) {
      if (lowering.steps() == 2) throw;
    } catch (const InputError&) {
      continue;
    }
  }
}

std::optional<Agent> read_cell(const onnx::Model& model, const std::string& source,
                               Context& context) {
  const onnx::StoredGraph& graph = model.graph;
  if (graph.inputs.size() != 1 || std::ranges::none_of(graph.nodes, is_recurrent)) return {};
  const std::vector<onnx::Port> outputs = onnx::numeric_outputs(graph, source, context);
  const auto lower = [&](std::int64_t symbolic) {
    const Shape expected(graph.inputs[0].shape.value_or(Shape{}).size(), symbolic);
    const Shape shape = onnx::resolve_input_shapes(graph, {expected}, source, context).front();
    CellLowering lowering(model, context);
    Agent agent = lowering.run(shape, outputs);
    if (lowering.steps() == 1) probe_longer(model, shape, outputs, context);
    return agent;
  };
  // Only a time axis longer than 1 shows what looks back along it. A batch may have to be 1.
  try {
    return lower(2);
  } catch (const LooksBack&) {
    throw;
  } catch (const InputError&) {
    return lower(1);
  }
}

}  // namespace

Agent read_agent(const std::filesystem::path& path, Context& context) {
  // An operator's name is stored as plain text, after its length. Few other files have one.
  std::string bytes = read_file(path, context);
  const auto mentions = [&](std::string_view name) {
    return bytes.find(name) != std::string::npos;
  };
  if (mentions("\003RNN") || mentions("\003GRU") || mentions("\004LSTM")) {
    try {
      auto cell =
          read_cell(onnx::parse_model(std::move(bytes), path, context), path.string(), context);
      if (cell) return std::move(*cell);
    } catch (const InputError& error) {
      fail("{}: {}", path.string(), error.what());
    }
  }
  return {read_network(path, {}, context).graph};
}

}  // namespace provenn::systems
