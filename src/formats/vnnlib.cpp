#include "formats/vnnlib.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "formats/vnnlib_assertion.hpp"
#include "formats/vnnlib_declarations.hpp"
#include "model/float32.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

using Role = DeclaredTensor::Role;

constexpr std::array version_1_commands{"declare-const", "declare-fun"};
constexpr std::array version_2_commands{"vnnlib-version", "declare-network"};
constexpr std::array closing_commands{"check-sat", "exit"};
constexpr std::array harmless_commands{"set-logic", "set-info",  "set-option",
                                       "get-model", "get-value", "get-info"};

bool is_among(const Expression& command, const auto& names) {
  return std::ranges::find(names, command.head()) != names.end();
}

bool is_version_2(const Document& document) {
  return std::ranges::any_of(document.commands(), [](const Expression& command) {
    return is_among(command, version_2_commands);
  });
}

void check_commands(const Document& document, const auto& declaring_commands) {
  bool closed = false;
  for (const Expression& command : document.commands()) {
    if (command.head() == "assert") {
      if (command.arguments().size() != 1) {
        document.fail(command.line, "'assert' takes one condition; join several with 'and'");
      }
      if (closed) {
        document.fail(command.line,
                      "an assertion follows (check-sat) or (exit); a file asks one question");
      }
    } else if (is_among(command, closing_commands)) {
      closed = true;
    } else if (!is_among(command, declaring_commands) && !is_among(command, harmless_commands)) {
      document.fail(command.line,
                    fmt::format("the command '{}' is not supported; expected 'assert' or '{}'",
                                command.items.front().excerpt(), declaring_commands.front()));
    }
  }
}

/// Whether the question is about float32 inference.
bool choose_arithmetic(const Document& document, const Declarations& declared,
                       std::string_view wanted, Context& context) {
  std::set<std::string> types;
  for (const DeclaredTensor& tensor : declared.tensors) types.insert(tensor.type);
  if (wanted == "auto" && types.contains("float32") && types.size() > 1) {
    throw InputError(fmt::format(
        "{}: it declares float32 beside another type; give --arithmetic real or float32",
        document.source()));
  }
  if (wanted == "float32" || (wanted == "auto" && types.contains("float32"))) return true;
  for (const std::string& type : types) {
    if (type == "real" || context.options().arithmetic == "real") continue;
    context.warn(fmt::format(
        "{0}: the type {1} is read as real: the answer is about the network over the reals, and "
        "unsat does not cover the rounding of {1} inference",
        document.source(), type));
  }
  return false;
}

void require_float32_model(const Declarations::Network& network) {
  std::string obstacle = network.file->float32_obstacle;
  if (obstacle.empty()) {
    const std::string curve = find_unmodelled(*network.file->graph);
    if (curve.empty()) return;
    obstacle = "it has " + curve;
  }
  throw InputError(fmt::format(
      "{}: float32 inference cannot be analysed: {}; --arithmetic real answers over the reals",
      network.source, obstacle));
}

/// Gives each hidden and output variable a value of its own. Two that are one over the reals, as x
/// and 1 · x are, may differ by a flush.
void set_results_apart(const Declarations& declared, Graph& graph, Values& values) {
  const auto is_result = [&](std::size_t i) { return declared.variables[i].role != Role::input; };
  Values results;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_result(i)) results.push_back(values[i]);
  }
  results = add_flushed_copies(graph, std::move(results));
  for (std::size_t i = 0, next = 0; i < values.size(); ++i) {
    if (is_result(i)) values[i] = results[next++];
  }
}

/// Sets the networks side by side in one graph. The k-th declared input takes the place of the
/// `leaders[k]`-th, which is no later one. Returns the value of each variable.
Values join_networks(const Declarations& declared, const std::vector<std::size_t>& leaders,
                     bool in_float32, Query& query) {
  const auto graph = std::make_shared<Graph>();
  std::vector<Values> moved;
  moved.reserve(declared.networks.size());
  for (const auto& network : declared.networks)
    moved.emplace_back(network.file->graph->value_count());

  std::size_t distinct = 0;
  for (std::size_t k = 0; k < leaders.size(); ++k) distinct += leaders[k] == k ? 1 : 0;
  const Values fresh = graph->add_inputs(distinct);
  Values inputs;
  for (const auto& variable : declared.variables) {
    if (variable.role != Role::input) continue;
    const std::size_t leader = leaders[inputs.size()];
    const bool leads = leader == inputs.size();
    inputs.push_back(leads ? fresh[query.input_names.size()] : inputs[leader]);
    if (leads) query.input_names.push_back(variable.name);
    moved[variable.network][variable.value] = inputs.back();
  }

  graph->float64 = true;
  for (std::size_t n = 0; n < moved.size(); ++n) {
    const Graph& network = *declared.networks[n].file->graph;
    Values arguments;
    for (const Value input : network.inputs()) arguments.push_back(moved[n][input]);
    if (in_float32) arguments = add_rounded_copies(*graph, std::move(arguments));
    moved[n] = graph->append(network, arguments);
    for (const Value output : network.outputs) graph->outputs.push_back(moved[n][output]);
    graph->float64 = graph->float64 && network.float64;
  }
  query.graph = graph;

  Values values;
  auto input = inputs.begin();
  for (const auto& variable : declared.variables) {
    values.push_back(variable.role == Role::input ? *input++
                                                  : moved[variable.network][variable.value]);
  }
  if (in_float32) set_results_apart(declared, *graph, values);
  return values;
}

Question build_question(const Document& document, const Declarations& declared,
                        const std::vector<std::size_t>& leaders, bool in_float32,
                        Context& context) {
  Question question{.query = {.graph = {}, .violation = {}, .source = document.source()},
                    .tensors = declared.tensors};
  const Values values = join_networks(declared, leaders, in_float32, question.query);
  if (in_float32) question.rounded = question.query.graph->value_count();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Role role = declared.variables[i].role;
    if (role == Role::input) question.inputs.push_back(values[i]);
    if (role == Role::hidden) question.hidden.push_back(values[i]);
    if (role == Role::output) question.outputs.push_back(values[i]);
  }

  const auto lookup = [&](const Expression& word) { return values[declared.find(word)]; };
  AssertionReader reader(document, question.query.graph, lookup, context);
  std::vector<Formula> assertions;
  for (const Expression& command : document.commands()) {
    if (command.head() == "assert") assertions.push_back(reader.read(command.items[1]));
  }
  question.query.violation = Formula::all(std::move(assertions));
  question.query.graph = reader.graph();
  return question;
}

/// Makes one of any two inputs that the formula always equates, and says whether there were such.
/// A search over boxes would otherwise have to close in on a diagonal that has no volume. In the
/// question given, the k-th input must be the value k.
bool merge_equal_inputs(const Question& question, std::vector<std::size_t>& leaders) {
  const auto leader_of = [&](std::size_t input) {
    while (leaders[input] != input) input = leaders[input] = leaders[leaders[input]];
    return input;
  };
  const Formula& formula = question.query.violation;
  if (formula.kind() != Formula::Kind::all) return false;

  bool merged = false;
  std::set<std::pair<Value, Value>> at_most;
  for (const Formula& child : formula.children()) {
    if (child.kind() != Formula::Kind::atom) continue;
    const auto& [terms, constant, strict] = child.atom();
    if (strict || terms.size() != 2 || constant != 0 || terms[1].value >= leaders.size() ||
        terms[0].coefficient != -terms[1].coefficient) {
      continue;
    }
    const std::size_t smaller = terms[0].coefficient > 0 ? 0 : 1;
    at_most.emplace(terms[smaller].value, terms[1 - smaller].value);
    if (!at_most.contains({terms[1 - smaller].value, terms[smaller].value})) continue;
    const std::size_t first = leader_of(terms[0].value);
    const std::size_t second = leader_of(terms[1].value);
    leaders[std::max(first, second)] = std::min(first, second);
    merged = true;
  }
  return merged;
}

}  // namespace

Question read_vnnlib(std::string_view text, const std::string& source,
                     const NamedNetworks& networks, Context& context, std::string_view arithmetic) {
  const Document document(text, source, context);
  const bool version_2 = is_version_2(document);
  check_commands(document, version_2 ? version_2_commands : version_1_commands);
  const Declarations declared = version_2 ? declare_vnnlib2(document, networks, context)
                                          : declare_vnnlib1(document, networks, context);
  const bool in_float32 = choose_arithmetic(document, declared, arithmetic, context);
  if (in_float32) std::ranges::for_each(declared.networks, require_float32_model);

  std::vector<std::size_t> leaders(
      std::ranges::count(declared.variables, Role::input, &Declarations::Variable::role));
  std::iota(leaders.begin(), leaders.end(), 0);
  Question question = build_question(document, declared, leaders, in_float32, context);
  if (merge_equal_inputs(question, leaders)) {
    question = build_question(document, declared, leaders, in_float32, context);
  }
  return question;
}

}  // namespace provenn
