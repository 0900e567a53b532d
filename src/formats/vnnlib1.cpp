#include <fmt/core.h>

#include <charconv>
#include <optional>
#include <set>

#include "formats/fail.hpp"
#include "formats/vnnlib_declarations.hpp"

namespace provenn {
namespace {

using Role = DeclaredTensor::Role;

/// The i of `X_i`, if `prefix` is `X_`.
std::optional<std::size_t> index_after(std::string_view prefix, const Expression& word) {
  if (!word.word.starts_with(prefix) || !word.brackets.empty()) return std::nullopt;
  const std::string_view digits = word.word.substr(prefix.size());
  std::size_t index = 0;
  const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), index);
  if (read.ec != std::errc() || read.ptr != digits.data() + digits.size()) return std::nullopt;
  return index;
}

struct Indices {
  std::set<std::size_t> inputs;
  std::set<std::size_t> outputs;
  /// Those that are declared `Int`.
  std::set<std::size_t> integer_inputs;
  std::set<std::size_t> integer_outputs;
};

void read_declaration(const Document& document, const Expression& command, Indices& declared) {
  const auto parts = command.arguments();
  const bool is_constant = command.head() == "declare-const"
                               ? parts.size() == 2
                               : parts.size() == 3 && parts[1].is_list() && parts[1].items.empty();
  if (!is_constant || (parts.back().excerpt() != "Real" && parts.back().excerpt() != "Int")) {
    document.fail(command.line,
                  "a declaration must have the form (declare-const X_0 Real), or Int");
  }
  const Expression& name = parts.front();
  const auto input = index_after("X_", name);
  const auto output = index_after("Y_", name);
  if (!input && !output) {
    document.fail(
        name.line,
        "'{}' is neither an input nor an output; they are named X_0, X_1, ... and Y_0, Y_1, ...",
        name.excerpt());
  }
  if (!(input ? declared.inputs.insert(*input) : declared.outputs.insert(*output)).second) {
    document.fail(name.line, "{} is declared twice", name.word);
  }
  if (parts.back().excerpt() != "Int") return;
  input ? declared.integer_inputs.insert(*input) : declared.integer_outputs.insert(*output);
}

/// To declare a real output `Int` would ask only about the inputs at which it happens to be whole.
void check_integer_outputs(const Document& document, const Indices& declared,
                           const NetworkFile& file, const std::string& network) {
  std::size_t first = 0;
  for (const TensorInfo& output : file.outputs) {
    const auto index = declared.integer_outputs.lower_bound(first);
    first += output.values.size();
    if (output.integers || index == declared.integer_outputs.end() || *index >= first) continue;
    fail("{}: Y_{} is declared Int, but {} computes a real number there; declare it Real",
         document.source(), *index, network);
  }
}

/// Outputs may go undeclared, since they do not change the question. Inputs may not.
void check_counts(const Document& document, const Indices& declared, const Graph& graph,
                  const std::string& network, Context& context) {
  const auto describe = [&](const std::set<std::size_t>& indices, std::size_t count,
                            std::string_view kind, char letter) {
    const std::string last =
        indices.empty() ? "" : fmt::format(" (up to {}_{})", letter, *indices.rbegin());
    return fmt::format(
        "{}: it declares {} {}{}{}, but {} has {} ({}_0 to {}_{}); check that the two files "
        "belong together",
        document.source(), indices.size(), kind, indices.size() == 1 ? "" : "s", last, network,
        count, letter, letter, count - 1);
  };
  const std::size_t inputs = graph.inputs().size();
  if (declared.inputs.size() != inputs || (inputs > 0 && *declared.inputs.rbegin() >= inputs)) {
    throw InputError(describe(declared.inputs, inputs, "input", 'X'));
  }
  const std::size_t outputs = graph.outputs.size();
  if (!declared.outputs.empty() && *declared.outputs.rbegin() >= outputs) {
    throw InputError(describe(declared.outputs, outputs, "output", 'Y'));
  }
  if (declared.outputs.size() < outputs) {
    context.warn(describe(declared.outputs, outputs, "output", 'Y'));
  }
}

NetworkCache& only_network(const Document& document, const NamedNetworks& networks) {
  if (networks.size() == 1) return *networks.begin()->second;
  fail("{}: VNN-LIB 1 speaks of one network, but {} were given", document.source(),
       networks.size());
}

/// The assertions may name every input, and the outputs in `named`.
Declarations declare(const Document& document, Declarations::Network network,
                     std::set<std::size_t> named) {
  const Graph& graph = *network.file->graph;
  const auto integers = network.file->integer_inputs();
  Declarations declared{.networks = {std::move(network)}};
  const std::size_t inputs = graph.inputs().size();
  for (std::size_t i = 0; i < inputs; ++i) {
    declared.variables.push_back(
        {fmt::format("X_{}", i), Role::input, 0, graph.inputs()[i], integers[i]});
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    declared.variables.push_back({fmt::format("Y_{}", i), Role::output, 0, graph.outputs[i]});
  }
  declared.find = [&document, inputs, outputs = std::move(named)](const Expression& word) {
    if (const auto i = index_after("X_", word); i && *i < inputs) return *i;
    if (const auto i = index_after("Y_", word); i && outputs.contains(*i)) return inputs + *i;
    document.fail(word.line, "'{}' is not declared", word.excerpt());
  };
  return declared;
}

}  // namespace

Declarations declare_vnnlib1(const Document& document, const NamedNetworks& networks,
                             Context& context) {
  NetworkCache& network = only_network(document, networks);
  Indices indices;
  for (const Expression& command : document.commands()) {
    if (command.head().starts_with("declare-")) read_declaration(document, command, indices);
  }
  const auto file = network.read({.count = indices.inputs.size()}, context);
  check_counts(document, indices, *file->graph, network.source(), context);
  check_integer_outputs(document, indices, *file, network.source());
  Declarations declared = declare(document, {file, network.source()}, std::move(indices.outputs));
  for (const std::size_t input : indices.integer_inputs) {
    std::optional<Interval>& integers = declared.variables[input].integers;
    if (!integers) integers = Interval::whole();
  }
  return declared;
}

Declarations declare_all(const Document& document, const NamedNetworks& networks,
                         std::size_t inputs, Context& context) {
  for (const Expression& command : document.commands()) {
    if (command.head() == "assert") continue;
    document.fail(command.line, "beside a box there are only assertions, and no declarations");
  }
  NetworkCache& network = only_network(document, networks);
  const auto file = network.read({.count = inputs}, context);
  std::set<std::size_t> outputs;
  for (std::size_t i = 0; i < file->graph->outputs.size(); ++i) outputs.insert(outputs.end(), i);
  return declare(document, {file, network.source()}, std::move(outputs));
}

}  // namespace provenn
