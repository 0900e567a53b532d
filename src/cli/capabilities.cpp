#include "cli/capabilities.hpp"

#include "formats/network.hpp"

namespace provenn {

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
