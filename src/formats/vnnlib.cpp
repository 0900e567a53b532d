#include "formats/vnnlib.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "formats/vnnlib_assertion.hpp"
#include "formats/vnnlib_declarations.hpp"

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

/// Sets the networks side by side in one graph. The k-th declared input takes the place of the
/// `leaders[k]`-th, which is no later one. Returns the value of each variable.
Values join_networks(const Declarations& declared, const std::vector<std::size_t>& leaders,
                     Query& query) {
  const auto graph = std::make_shared<Graph>();
  std::vector<Values> moved;
  moved.reserve(declared.networks.size());
  for (const auto& network : declared.networks) moved.emplace_back(network->value_count());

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
    const Graph& network = *declared.networks[n];
    Values arguments;
    for (const Value input : network.inputs()) arguments.push_back(moved[n][input]);
    moved[n] = graph->append(network, arguments);
    for (const Value output : network.outputs) graph->outputs.push_back(moved[n][output]);
    graph->float64 = graph->float64 && network.float64;
  }
  query.graph = graph;

  Values values;
  for (const auto& variable : declared.variables) {
    values.push_back(moved[variable.network][variable.value]);
  }
  return values;
}

Question build_question(const Document& document, const Declarations& declared,
                        const std::vector<std::size_t>& leaders, Context& context) {
  Question question{.query = {.graph = {}, .violation = {}, .source = document.source()},
                    .tensors = declared.tensors};
  const Values values = join_networks(declared, leaders, question.query);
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
                     const NamedNetworks& networks, Context& context) {
  const Document document(text, source, context);
  const bool version_2 = is_version_2(document);
  check_commands(document, version_2 ? version_2_commands : version_1_commands);
  const Declarations declared = version_2 ? declare_vnnlib2(document, networks, context)
                                          : declare_vnnlib1(document, networks, context);

  std::vector<std::size_t> leaders(
      std::ranges::count(declared.variables, Role::input, &Declarations::Variable::role));
  std::iota(leaders.begin(), leaders.end(), 0);
  Question question = build_question(document, declared, leaders, context);
  if (merge_equal_inputs(question, leaders)) {
    question = build_question(document, declared, leaders, context);
  }
  return question;
}

}  // namespace provenn
