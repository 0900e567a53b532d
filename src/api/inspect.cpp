#include "provenn/inspect.hpp"

#include "api/answer.hpp"
#include "formats/network.hpp"

namespace provenn {
namespace {

Inspection::Tensor summary_of(const TensorInfo& tensor) {
  return {tensor.name, tensor.type, tensor.shape, tensor.values.size()};
}

}  // namespace

Inspection inspect(const std::filesystem::path& file, NnetScaling scaling, const Options& options) {
  Inspection found;
  within_limits(options, [&](Context& context) {
    const NetworkFile network = inspect_network(
        file, {.nnet_scaling = scaling, .sizes = {.may_be_open = true}, .whole_products = true},
        context);
    if (network.physical) {
      context.warn(file.string() +
                   ": its header changes the units; a question's inputs decide whether it is "
                   "applied, or else --nnet-scaling or --no-nnet-scaling does");
    }
    found = {.format = network.format,
             .opset = network.opset,
             .operators = network.operator_counts,
             .neurons = network.neuron_counts,
             .warnings = context.warnings()};
    for (const TensorInfo& input : network.inputs) found.inputs.push_back(summary_of(input));
    for (const TensorInfo& output : network.outputs) found.outputs.push_back(summary_of(output));
    for (const auto& [name, tensor] : network.tensors) found.tensors.push_back(summary_of(tensor));
    for (const auto& [operator_name, node, reason] : network.unsupported) {
      found.unsupported.push_back({operator_name, node, reason});
    }
  });
  return found;
}

std::vector<Capability> capabilities() {
  return {
      {"onnx-opset-versions",
       "The oldest and the newest opset",
       {std::to_string(oldest_opset), std::to_string(newest_opset)}},
      {"onnx-element-types", "The types whose arithmetic is analysed soundly", {"real", "float32"}},
      {"onnx-operators", "The operators that can be read, with `real` after those of no other type",
       supported_operators()},
      {"vnnlib-versions", "The oldest and the newest version of VNN-LIB", {"1.0", "2.0"}},
      {"hidden-node-theories", "Whether hidden tensors may be named", {"NH", "H"}},
      {"multiple-input-output-theories", "Whether a network may have several", {"SIO", "MIO"}},
      {"multiple-network-theories",
       "Which networks one query may hold",
       {"SNET", "MENET", "MINET", "MNET"}},
      {"multiple-node-comparison-theories",
       "Whether one comparison may mix tensors",
       {"SNC", "MNC"}},
      {"arithmetic-complexity-theories",
       "Which terms may be compared",
       {"BND", "OUTC", "LIN", "POLY"}},
      {"optimised-disjunctive-reasoning", "Whether disjunctions stay unexpanded", {"true"}},
      {"serialise-assignments", "Whether counterexamples can be written as tensors", {"false"}},
  };
}

}  // namespace provenn
