#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/onnx/builder.hpp"
#include "formats/onnx/model.hpp"

namespace provenn::onnx {

/// Whether `name` is among `operators`, a list with a space before and after each name.
bool is_listed_in(std::string_view operators, std::string_view name);

/// One node with its operands: all that an operator is given.
struct Call {
  const StoredNode& node;
  std::vector<const Tensor*> inputs;  ///< Null for one that is left out.
  int opset;
  Builder& builder;
  std::map<std::string, std::size_t>& neuron_counts;
  /// Lowers one of the node's subgraphs on these arguments, and gives its outputs.
  std::function<Tensors(const StoredGraph&, Tensors)> run;

  bool is_one_of(std::string_view operators) const;

  bool has_input(std::size_t index) const;
  const Tensor& input(std::size_t index) const;
  bool has_output(std::size_t index) const;

  bool has(std::string_view name) const { return node.attributes.contains(name); }

  template <typename Kind>
  const Kind& attribute(std::string_view name) const {
    const auto entry = node.attributes.find(name);
    if (entry == node.attributes.end()) fail("the attribute `{}` is missing", name);
    const Kind* value = std::get_if<Kind>(&entry->second);
    if (value == nullptr) fail("the attribute `{}` has the wrong type", name);
    return *value;
  }

  // Attributes with their defaults. ONNX stores reals as float32, and its defaults are rounded so.
  std::int64_t integer(std::string_view name, std::int64_t fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double real(std::string_view name, float fallback) const;
  std::string text(std::string_view name, std::string_view fallback) const;
  Integers integers(std::string_view name, Integers fallback) const;
  /// An attribute that lists reals, as a constant vector.
  Tensor reals(std::string_view name) const;

  /// A list that older opsets give as an attribute and newer ones as an input.
  std::optional<Integers> list(std::string_view name, std::size_t index) const;
};

}  // namespace provenn::onnx
