#include <fmt/format.h>
#include <fmt/ranges.h>

#include "provenn/inspect.hpp"

namespace provenn {
namespace {

std::string line(std::string_view label, std::string_view text) {
  return fmt::format("{:<13}{}\n", label, text);
}

std::string tensor_line(const Inspection::Tensor& tensor) {
  std::vector<std::string> sizes;
  sizes.reserve(tensor.shape.size());
  for (const auto size : tensor.shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return fmt::format("{} {} [{}]", tensor.name, tensor.type, fmt::join(sizes, ","));
}

/// A line for each tensor, with the names that VNN-LIB 1 gives its elements if its size is known.
std::string describe_all(std::string_view label, const std::vector<Inspection::Tensor>& tensors,
                         char letter) {
  std::string text;
  std::size_t first = 0;
  for (const Inspection::Tensor& tensor : tensors) {
    const std::size_t count = tensor.elements;
    std::string row = tensor_line(tensor);
    if (count > 0) row += fmt::format(", as {}_{}", letter, first);
    if (count > 1) row += fmt::format(" to {}_{}", letter, first + count - 1);
    text += line(label, row);
    first += count;
  }
  return text;
}

std::string describe(const std::map<std::string, std::size_t>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} {}", count, name));
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string to_text(const Inspection& network, bool list_tensors) {
  std::string text = line(
      "format", network.opset == 0 ? network.format
                                   : fmt::format("{}, opset {}", network.format, network.opset));
  text += describe_all("input", network.inputs, 'X');
  text += describe_all("output", network.outputs, 'Y');
  text += line("operators", describe(network.operators));
  text += line("neurons", describe(network.neurons));
  if (list_tensors) {
    for (const auto& tensor : network.tensors) text += line("tensor", tensor_line(tensor));
  }
  for (const auto& [operator_name, node, reason] : network.unsupported) {
    text += line("unsupported", fmt::format("{} ({}): {}", operator_name, node, reason));
  }
  if (network.unsupported.empty()) text += line("unsupported", "nothing");
  return text;
}

}  // namespace provenn
