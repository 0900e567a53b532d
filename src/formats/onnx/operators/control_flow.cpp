#include <algorithm>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/steps.hpp"

// Branches, and loops with constant conditions, which are unrolled. Keras writes a GRU as a loop.
namespace provenn::onnx {
namespace {

std::int64_t known(const Tensor& control) {
  if (!control.is_constant()) {
    fail<Unsupported>("its condition or count must not depend on the network's input");
  }
  return integers_of(reshape(control, {})).front();
}

/// Joins what a body gave in each iteration, along a new axis.
Tensor stack_iterations(Builder& builder, Tensors slices, std::int64_t given_axis) {
  if (slices.empty()) fail<Unsupported>("it never runs, so its scanned outputs have no shape");
  const std::size_t rank = slices.front().rank();
  const std::size_t axis = resolve_axis(given_axis, rank + 1);
  for (Tensor& slice : slices) {
    if (slice.is_sequence() || slice.rank() != rank) fail("its scanned outputs differ in kind");
    slice.shape.insert(slice.shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  }
  return builder.concatenate(slices, axis);
}

Tensors lower_if(const Call& call) {
  const auto branch = [&](bool truth) {
    return call.run(*call.attribute<Subgraph>(truth ? "then_branch" : "else_branch"), {});
  };
  if (call.input(0).is_constant()) return branch(known(call.input(0)) != 0);
  Tensors results = branch(true);
  const Tensors others = branch(false);
  if (results.size() != others.size()) fail("its branches differ in their number of outputs");
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].shape != others[i].shape || results[i].type == Type::other) {
      fail<Unsupported>(
          "its condition depends on the input, so its branches must give tensors of one shape");
    }
    results[i] = select(call.builder, reshape(call.input(0), {}), results[i], others[i]);
  }
  return results;
}

/// The body maps (iteration, condition, state...) to (condition, state..., scanned...). The loop
/// gives the last state, and each scanned output of all the iterations along a new first axis.
Tensors lower_loop(const Call& call) {
  const StoredGraph& body = *call.attribute<Subgraph>("body");
  const Tensor always = scalar(1, Type::boolean);
  Tensors carried{call.has_input(1) ? call.input(1) : always};
  for (std::size_t i = 2; i < call.inputs.size(); ++i) carried.push_back(call.input(i));
  if (body.outputs.size() < carried.size()) fail("its body has too few outputs");

  std::vector<Tensors> scanned(body.outputs.size() - carried.size());
  const std::int64_t limit = call.has_input(0) ? known(call.input(0)) : longest_horizon + 1;
  for (std::int64_t iteration = 0; iteration < limit; ++iteration) {
    call.builder.context().check();
    if (known(carried.front()) == 0) {
      // ONNX's specification ignores the body's condition here, but onnxruntime obeys it.
      if (!call.has_input(1)) fail<Unsupported>("its body ends a loop that has no condition");
      break;
    }
    if (iteration == longest_horizon)
      fail<Unsupported>("it runs more than {} times", longest_horizon);
    Tensors arguments{scalar(static_cast<double>(iteration), Type::int64)};
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    Tensors results = call.run(body, std::move(arguments));
    for (std::size_t i = 0; i < scanned.size(); ++i) {
      scanned[i].push_back(std::move(results[carried.size() + i]));
    }
    results.resize(carried.size());
    carried = std::move(results);
  }

  carried.erase(carried.begin());
  for (Tensors& slices : scanned) {
    carried.push_back(stack_iterations(call.builder, std::move(slices), 0));
  }
  return carried;
}

/// The body maps (state..., a slice of each scanned input...) to (state..., scanned outputs...).
Tensors lower_scan(const Call& call) {
  if (call.opset < 9) fail<Unsupported>("it is supported from opset 9 on");
  const StoredGraph& body = *call.attribute<Subgraph>("body");
  const std::int64_t scans = call.attribute<std::int64_t>("num_scan_inputs");
  if (scans < 1 || scans > std::ssize(call.inputs)) fail("`num_scan_inputs` is out of range");
  const std::size_t states = call.inputs.size() - scans;
  if (body.outputs.size() < states) fail("its body has too few outputs");
  std::vector<Tensors> scanned(body.outputs.size() - states);
  const auto listed = [&](std::string_view name, std::size_t count) {
    Integers numbers = call.integers(name, Integers(count));
    if (numbers.size() != count) fail("`{}` needs {} numbers", name, count);
    return numbers;
  };
  const Integers input_axes = listed("scan_input_axes", scans);
  const Integers reads_backwards = listed("scan_input_directions", scans);
  const Integers output_axes = listed("scan_output_axes", scanned.size());
  const Integers writes_backwards = listed("scan_output_directions", scanned.size());

  Tensors carried;
  for (std::size_t i = 0; i < states; ++i) carried.push_back(call.input(i));
  Tensors inputs;  // With their scanned axes in front.
  for (std::int64_t i = 0; i < scans; ++i) {
    const Tensor& x = call.input(states + i);
    std::vector<std::size_t> order{resolve_axis(input_axes[i], x.rank())};
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      if (axis != order.front()) order.push_back(axis);
    }
    inputs.push_back(transpose(x, order));
    if (inputs.back().shape[0] != inputs.front().shape[0]) fail("its inputs differ in length");
  }
  const std::int64_t length = inputs.front().shape[0];
  if (length > longest_horizon) fail<Unsupported>("it runs more than {} times", longest_horizon);
  for (std::int64_t step = 0; step < length; ++step) {
    call.builder.context().check();
    for (std::int64_t i = 0; i < scans; ++i) {
      carried.push_back(part(inputs[i], reads_backwards[i] != 0 ? length - 1 - step : step));
    }
    carried = call.run(body, std::move(carried));
    for (std::size_t i = 0; i < scanned.size(); ++i) {
      scanned[i].push_back(std::move(carried[states + i]));
    }
    carried.resize(states);
  }
  for (std::size_t i = 0; i < scanned.size(); ++i) {
    if (writes_backwards[i] != 0) std::ranges::reverse(scanned[i]);
    carried.push_back(stack_iterations(call.builder, std::move(scanned[i]), output_axes[i]));
  }
  return carried;
}

}  // namespace

Operators control_flow_operators() {
  return {
      {"If", lower_if, 1, "else_branch then_branch"},
      {"Loop", lower_loop, any_number, "body"},
      {"Scan", lower_scan, any_number,
       "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
       "scan_output_directions"},
  };
}

}  // namespace provenn::onnx
