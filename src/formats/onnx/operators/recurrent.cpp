#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/activation.hpp"

// RNN, GRU and LSTM, unrolled over time. The equations and the names are the specification's.
namespace provenn::onnx {
namespace {

struct Activation {
  std::string name;
  double alpha = 0;
  double beta = 0;
};

/// The weights of one direction, gate by gate.
struct Cell {
  Tensors input_weights;
  Tensors state_weights;
  Tensors input_biases;
  Tensors state_biases;
  Tensor peepholes;
  std::vector<Activation> activations;
};

/// The hidden state and, in an LSTM, the cell state.
using State = Tensors;

struct Layer {
  std::int64_t gates;
  std::size_t states;
  std::vector<std::string> default_activations;
  State (*step)(const Call&, const Cell&, const Tensor& x, const State&);
};

Tensor activate(const Call& call, const Activation& activation, const Tensor& x) {
  Builder& builder = call.builder;
  const std::string& name = activation.name;
  call.neuron_counts[name] += x.size();
  if (name == "Sigmoid") return builder.apply(functions::sigmoid, x);
  if (name == "Tanh") return builder.apply(functions::tanh, x);
  if (name == "Relu") return relu(builder, x);
  if (name == "Softsign") return softsign(builder, x);
  if (name == "LeakyRelu") return leaky_relu(builder, x, scalar(activation.alpha));
  return hard_sigmoid(builder, x, activation.alpha, activation.beta);
}

Tensor gate(const Call& call, const Activation& activation, const Tensor& sum) {
  if (!call.has("clip")) return activate(call, activation, sum);
  const double limit = call.real("clip", 0);
  return activate(call, activation, clip(call.builder, sum, scalar(-limit), scalar(limit)));
}

Tensor from_input(Builder& builder, const Cell& cell, std::size_t index, const Tensor& x) {
  return builder.add(builder.project(x, cell.input_weights[index]), cell.input_biases[index]);
}

Tensor from_state(Builder& builder, const Cell& cell, std::size_t index, const Tensor& hidden) {
  return builder.add(builder.project(hidden, cell.state_weights[index]), cell.state_biases[index]);
}

Tensor from_both(Builder& builder, const Cell& cell, std::size_t index, const Tensor& x,
                 const Tensor& hidden) {
  const Tensor first = from_input(builder, cell, index, x);
  return builder.add(first, from_state(builder, cell, index, hidden));
}

State rnn_step(const Call& call, const Cell& cell, const Tensor& x, const State& state) {
  return {gate(call, cell.activations[0], from_both(call.builder, cell, 0, x, state[0]))};
}

State gru_step(const Call& call, const Cell& cell, const Tensor& x, const State& state) {
  Builder& builder = call.builder;
  const Tensor& hidden = state[0];
  const Tensor update = gate(call, cell.activations[0], from_both(builder, cell, 0, x, hidden));
  const Tensor reset = gate(call, cell.activations[0], from_both(builder, cell, 1, x, hidden));
  const Tensor recalled = call.flag("linear_before_reset")
                              ? builder.multiply(reset, from_state(builder, cell, 2, hidden))
                              : from_state(builder, cell, 2, builder.multiply(reset, hidden));
  const Tensor candidate =
      gate(call, cell.activations[1], builder.add(from_input(builder, cell, 2, x), recalled));
  // This is (1 - z) h + z H with one product to relax instead of two.
  return {builder.add(candidate, builder.multiply(update, builder.subtract(hidden, candidate)))};
}

State lstm_step(const Call& call, const Cell& cell, const Tensor& x, const State& state) {
  Builder& builder = call.builder;
  const auto peeping_gate = [&](std::int64_t index, const Tensor& memory) {
    Tensor sum = from_both(builder, cell, index, x, state[0]);
    const Tensor peephole = part(cell.peepholes, index);
    if (!peephole.is_all(0)) sum = builder.add(sum, builder.multiply(memory, peephole));
    return gate(call, cell.activations[0], sum);
  };
  const Tensor input = peeping_gate(0, state[1]);
  const Tensor candidate =
      gate(call, cell.activations[1], from_both(builder, cell, 3, x, state[0]));
  Tensor memory = builder.multiply(input, candidate);
  if (!state[1].is_all(0)) {
    const Tensor forget =
        call.flag("input_forget") ? builder.subtract(scalar(1), input) : peeping_gate(2, state[1]);
    memory = builder.add(memory, builder.multiply(forget, state[1]));
  }
  const Tensor output = peeping_gate(1, memory);
  // As in onnxruntime, `clip` does not apply to the cell state.
  return {builder.multiply(output, activate(call, cell.activations[2], memory)), memory};
}

/// Reads the activations of all directions. One with parameters takes the next alpha and beta.
std::vector<Activation> read_activations(const Call& call, const Layer& layer,
                                         std::size_t directions) {
  const auto& defaults = layer.default_activations;
  std::vector<std::string> names = defaults;
  if (directions == 2) names.insert(names.end(), defaults.begin(), defaults.end());
  const std::size_t needed = names.size();
  if (call.has("activations")) names = call.attribute<std::vector<std::string>>("activations");
  if (names.size() < needed) fail("it needs {} `activations`, but has {}", needed, names.size());

  const auto next = [&](std::string_view list, std::size_t& used, float fallback) -> double {
    if (!call.has(list) || used >= call.reals(list).size()) return fallback;
    require_finite(call.reals(list));
    return call.attribute<std::vector<double>>(list)[used++];
  };
  std::size_t alphas = 0;
  std::size_t betas = 0;
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    Activation activation{name};
    if (name == "LeakyRelu") {
      activation.alpha = next("activation_alpha", alphas, 0.01F);
    } else if (name == "HardSigmoid") {
      activation.alpha = next("activation_alpha", alphas, 0.2F);
      activation.beta = next("activation_beta", betas, 0.5F);
    } else if (name != "Sigmoid" && name != "Tanh" && name != "Relu" && name != "Softsign") {
      fail<Unsupported>("the activation {} is not supported in a recurrent layer", name);
    }
    activations.push_back(std::move(activation));
  }
  return activations;
}

/// An input that must have this shape, or zeros if it is left out.
Tensor shaped_input(const Call& call, std::size_t index, const Shape& shape) {
  call.builder.make_room(shape);
  if (!call.has_input(index)) return broadcast(scalar(0), shape);
  if (call.input(index).shape != shape) {
    fail("its input `{}` has the shape {}, but should have {}", call.node.inputs[index],
         describe(call.input(index).shape), describe(shape));
  }
  return call.input(index);
}

std::vector<Cell> read_cells(const Call& call, const Layer& layer, std::int64_t directions,
                             std::int64_t features, std::int64_t size) {
  const std::int64_t gates = layer.gates;
  const Tensor input_weights = shaped_input(call, 1, {directions, gates * size, features});
  const Tensor state_weights = shaped_input(call, 2, {directions, gates * size, size});
  const Tensor biases = shaped_input(call, 3, {directions, 2 * gates * size});
  const Tensor peepholes = shaped_input(call, 7, {directions, 3 * size});
  const std::vector<Activation> activations = read_activations(call, layer, directions);

  std::vector<Cell> cells(directions);
  for (std::int64_t direction = 0; direction < directions; ++direction) {
    const auto block = [&](const Tensor& tensor, std::int64_t index) {
      return take(part(tensor, direction), 0, progression(index * size, size));
    };
    Cell& cell = cells[direction];
    for (std::int64_t index = 0; index < gates; ++index) {
      cell.input_weights.push_back(block(input_weights, index));
      cell.state_weights.push_back(block(state_weights, index));
      cell.input_biases.push_back(block(biases, index));
      cell.state_biases.push_back(block(biases, gates + index));
    }
    cell.peepholes = reshape(part(peepholes, direction), {3, size});
    const std::int64_t count = std::ssize(layer.default_activations);
    cell.activations.assign(activations.begin() + direction * count,
                            activations.begin() + (direction + 1) * count);
  }
  return cells;
}

Tensors unroll(const Call& call, const Layer& layer) {
  if (call.input(0).rank() != 3 || call.input(0).size() == 0 || call.input(1).rank() != 3 ||
      call.input(2).rank() != 3) {
    fail("its input and its weights must have three axes, none of them empty");
  }
  // With `layout` = 1 the batch comes first. All below has time, or the direction, first.
  const bool batch_first = call.flag("layout");
  const auto turn = [&](const Tensor& tensor) {
    return batch_first ? swap_axes(tensor, 0, 1) : tensor;
  };
  const Tensor x = turn(call.input(0));
  const std::int64_t steps = x.shape[0];
  if (steps > longest_horizon) fail<Unsupported>("it runs more than {} steps", longest_horizon);
  const std::int64_t batch = x.shape[1];
  const std::int64_t size = call.input(2).shape[2];
  if (call.integer("hidden_size", size) != size)
    fail("`hidden_size` differs from the weights' {}", size);
  if (call.has_input(4) && !call.input(4).is_all(static_cast<double>(steps))) {
    fail<Unsupported>("`sequence_lens` must be the full length for every sequence");
  }
  const std::string course = call.text("direction", "forward");
  if (course != "forward" && course != "reverse" && course != "bidirectional") {
    fail<Unsupported>("the `direction` {} is not supported", course);
  }
  const std::int64_t directions = course == "bidirectional" ? 2 : 1;
  const std::vector<Cell> cells = read_cells(call, layer, directions, x.shape[2], size);
  const Shape state_shape =
      batch_first ? Shape{batch, directions, size} : Shape{directions, batch, size};

  call.builder.make_room({steps, directions, batch, size});
  Tensors history(steps * directions);
  std::vector<Tensors> finals(layer.states);
  for (std::int64_t direction = 0; direction < directions; ++direction) {
    State state;
    for (std::size_t i = 0; i < layer.states; ++i) {
      state.push_back(part(turn(shaped_input(call, 5 + i, state_shape)), direction));
    }
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int64_t time = course == "reverse" || direction == 1 ? steps - 1 - step : step;
      state = layer.step(call, cells[direction], part(x, time), state);
      history[time * directions + direction] = state[0];
    }
    for (std::size_t i = 0; i < layer.states; ++i) finals[i].push_back(state[i]);
  }

  const Tensor sequence = reshape(call.builder.join(history), {steps, directions, batch, size});
  Tensors results{batch_first ? transpose(sequence, {2, 0, 1, 3}) : sequence};
  for (const Tensors& last : finals) {
    results.push_back(turn(reshape(call.builder.join(last), {directions, batch, size})));
  }
  return results;
}

Tensors lower_rnn(const Call& call) { return unroll(call, {1, 1, {"Tanh"}, rnn_step}); }

Tensors lower_gru(const Call& call) { return unroll(call, {3, 1, {"Sigmoid", "Tanh"}, gru_step}); }

Tensors lower_lstm(const Call& call) {
  return unroll(call, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step});
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"GRU", lower_gru, 6,
       "activation_alpha activation_beta activations clip direction hidden_size layout "
       "linear_before_reset output_sequence"},
      {"LSTM", lower_lstm, 8,
       "activation_alpha activation_beta activations clip direction hidden_size input_forget "
       "layout output_sequence"},
      {"RNN", lower_rnn, 6,
       "activation_alpha activation_beta activations clip direction hidden_size layout "
       "output_sequence"},
  };
}

}  // namespace provenn::onnx
