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
      Tensor& slice = scanned[i].emplace_back(std::move(results[carried.size() + i]));
      slice.shape.insert(slice.shape.begin(), 1);
    }
    results.resize(carried.size());
    carried = std::move(results);
  }

  carried.erase(carried.begin());
  for (const Tensors& slices : scanned) {
    if (slices.empty()) fail<Unsupported>("it never runs, so its scanned outputs have no shape");
    carried.push_back(call.builder.concatenate(slices, 0));
  }
  return carried;
}

}  // namespace

Operators control_flow_operators() {
  return {
      {"If", lower_if, 1, "else_branch then_branch"},
      {"Loop", lower_loop, any_number, "body"},
  };
}

}  // namespace provenn::onnx
