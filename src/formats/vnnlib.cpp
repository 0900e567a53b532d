#include "formats/vnnlib.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "formats/fail.hpp"
#include "formats/foreign_files.hpp"
#include "formats/input_box.hpp"
#include "formats/integer_inputs.hpp"
#include "formats/nnet.hpp"
#include "formats/vnnlib_declarations.hpp"
#include "model/float32.hpp"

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
      document.fail(command.line, "the command '{}' is not supported; expected 'assert' or '{}'",
                    command.items.front().excerpt(), declaring_commands.front());
    }
  }
}

const Expression* find_derivative(std::span<const Expression> expressions) {
  for (const Expression& expression : expressions) {
    if (expression.head() == "derivative") return &expression;
    if (const Expression* inner = find_derivative(expression.items)) return inner;
  }
  return nullptr;
}

enum class Arithmetic : std::uint8_t {
  real,
  float32_inference,  ///< On real variables, so the specification's own terms are exact.
  float32_variables,  ///< Constants, terms and inputs are float32 too.
};

Arithmetic choose_arithmetic(const Document& document, const Declarations& declared,
                             std::string_view wanted, Context& context) {
  std::set<std::string> types;
  for (const DeclaredTensor& tensor : declared.tensors) {
    if (tensor.type == "real" || tensor.type.find("float") != std::string::npos)
      types.insert(tensor.type);
  }
  if (wanted == "real") return Arithmetic::real;
  if (!wanted.empty() && types == std::set<std::string>{"float32"})
    return Arithmetic::float32_variables;
  if (wanted == "float32") return Arithmetic::float32_inference;
  if (wanted == "auto" && types.contains("float32")) {
    fail("{}: it declares float32 beside another type; give --arithmetic real or float32",
         document.source());
  }
  types.erase("real");
  if (wanted == "auto" && !types.empty()) {
    fail(
        "{}: the rounding of {} cannot be analysed; declare the type real, or give --arithmetic "
        "real, for an answer over the reals",
        document.source(), *types.begin());
  }
  for (const std::string& type : types) {
    if (context.options().arithmetic == "real") continue;
    context.warn(fmt::format(
        "{0}: the type {1} is read as real: the answer is about the network over the reals, and "
        "does not cover the rounding of {1} inference",
        document.source(), type));
  }
  return Arithmetic::real;
}

void require_float32_model(const Declarations::Network& network) {
  std::string obstacle = network.file->float32_obstacle;
  if (obstacle.empty()) {
    const std::string curve = find_unmodelled(*network.file->graph);
    if (curve.empty()) return;
    obstacle = "it has " + curve;
  }
  fail("{}: float32 inference cannot be analysed: {}; --arithmetic real answers over the reals",
       network.source, obstacle);
}

/// Gives each hidden and output variable a value of its own. Two that are one over the reals, as x
/// and 1 · x are, may differ in a runtime that flushes subnormal numbers to zero.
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

/// Whether joining would only copy a graph, which for a large network takes hundreds of megabytes.
bool is_one_network_as_it_stands(const Declarations& declared,
                                 const std::vector<std::size_t>& leaders) {
  Value next = 0;
  for (const auto& variable : declared.variables) {
    if (variable.role != Role::input) continue;
    if (variable.value != next || leaders[next] != next) return false;
    ++next;
  }
  return declared.networks.size() == 1 &&
         next == declared.networks.front().file->graph->inputs().size();
}

/// Sets the networks side by side in one graph. The k-th declared input takes the place of the
/// `leaders[k]`-th, which is no later one. Returns the value of each variable.
Values join_networks(const Declarations& declared, const std::vector<std::size_t>& leaders,
                     bool in_float32, Query& query) {
  if (!in_float32 && is_one_network_as_it_stands(declared, leaders)) {
    query.graph = declared.networks.front().file->graph;
    Values values;
    for (const auto& variable : declared.variables) {
      values.push_back(variable.value);
      if (variable.role == Role::input) query.input_names.push_back(variable.name);
    }
    return values;
  }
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
    assert(leader <= inputs.size());
    const bool leads = leader == inputs.size();
    inputs.push_back(leads ? fresh[query.input_names.size()] : inputs[leader]);
    if (leads) query.input_names.push_back(variable.name);
    moved[variable.network][variable.value] = inputs.back();
  }

  graph->float64 = true;
  graph->overflows_as_run = true;
  for (std::size_t n = 0; n < moved.size(); ++n) {
    const Graph& network = *declared.networks[n].file->graph;
    Values arguments;
    for (const Value input : network.inputs()) arguments.push_back(moved[n][input]);
    if (in_float32) arguments = add_rounded_copies(*graph, std::move(arguments));
    moved[n] = graph->append(network, arguments);
    for (const Value output : network.outputs) graph->outputs.push_back(moved[n][output]);
    graph->float64 = graph->float64 && network.float64;
    graph->overflows_as_run &= network.overflows_as_run;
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

/// Among float32 numbers a strict bound on an input is the next one's closed bound. So every
/// bound is a float32, and a region that holds none is seen to be empty.
Formula close_bounds(const Formula& formula, const Graph& graph) {
  return replace_atoms(formula, [&](Atom atom) {
    const Term& term = atom.terms.front();
    if (atom.strict && atom.terms.size() == 1 && term.value < graph.inputs().size() &&
        abs(term.coefficient) == 1) {
      const float next =
          std::nextafter(round_to_float32(atom.constant), std::numeric_limits<float>::infinity());
      if (std::isfinite(next)) atom = {atom.terms, next, false};
    }
    return Formula::of(std::move(atom));
  });
}

Question build_question(const Document& document, const Declarations& declared,
                        const std::vector<std::size_t>& leaders, Arithmetic arithmetic,
                        const Reading& reading, bool inputs_alone, Context& context) {
  const bool is_typed = arithmetic == Arithmetic::float32_variables;
  Question question{.query = {.graph = {},
                              .violation = {},
                              .source = document.source(),
                              .float32_inputs = is_typed,
                              .must_be_defined = true},
                    .tensors = declared.tensors,
                    .own_type = declared.networks.front().file->own_type};
  const Values values =
      join_networks(declared, leaders, arithmetic != Arithmetic::real, question.query);
  question.of_networks = question.query.graph->value_count();
  for (const auto& network : declared.networks) {
    if (network.file->own_type != question.own_type) question.own_type.clear();
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Role role = declared.variables[i].role;
    if (role == Role::input) question.inputs.push_back(values[i]);
    if (role == Role::hidden) question.hidden.push_back(values[i]);
    if (role == Role::output) question.outputs.push_back(values[i]);
  }

  // The variable decides, and not its value: an output that copies an input has that input's.
  const auto lookup = [&](const Expression& word) -> std::optional<Value> {
    const std::size_t variable = declared.find(word);
    if (inputs_alone && declared.variables[variable].role != Role::input) return std::nullopt;
    return values[variable];
  };
  std::vector<Formula> assertions;
  if (reading.box != nullptr)
    assertions = bounds_of(*reading.box, question.inputs, document.source(), context);
  Query& query = question.query;
  read_assertions(document, lookup, is_typed, query.graph, assertions, context);
  query.violation = Formula::all(std::move(assertions));
  if (is_typed) query.violation = close_bounds(query.violation, *query.graph);
  std::vector<std::optional<Interval>> integers;
  for (const auto& variable : declared.variables) {
    if (variable.role == Role::input) integers.push_back(variable.integers);
  }
  restrict_to_integers(integers, !reading.point.empty(), question);
  if (arithmetic != Arithmetic::real) {
    question.rounded = is_typed ? query.graph->value_count() : question.of_networks;
  }
  return question;
}

std::vector<Interval> box_of(std::span<const double> point) {
  std::vector<Interval> box(point.size());
  std::ranges::transform(point, box.begin(), Interval::point);
  return box;
}

/// Ends the choice of units for each .nnet file that has one open. `box` has a range for each
/// declared input.
void choose_all_units(Declarations& declared, std::span<const Interval> box, Context& context) {
  for (std::size_t n = 0; n < declared.networks.size(); ++n) {
    auto& [file, source] = declared.networks[n];
    const auto own = box.first(file->graph->inputs().size());
    box = box.subspan(own.size());
    if (!file->physical ||
        !choose_units(*file->physical, {{own.begin(), own.end()}}, source, context))
      continue;
    const NetworkFile& physical = *file->physical->network;
    for (Declarations::Variable& variable : declared.variables) {
      if (variable.network != n || variable.role == Role::input) continue;
      const Values& outputs = file->graph->outputs;
      const auto output = std::ranges::find(outputs, variable.value);
      if (output != outputs.end())
        variable.value = physical.graph->outputs[output - outputs.begin()];
    }
    file = file->physical->network;
  }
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
                     const NamedNetworks& networks, Context& context, const Reading& reading) {
  refuse_marabou_property(text, source);
  const Document document(text, source, context);
  const bool version_2 = is_version_2(document);
  check_commands(document, version_2 ? version_2_commands : version_1_commands);
  Declarations declared = reading.box != nullptr
                              ? declare_all(document, networks, size_of(*reading.box), context)
                          : version_2 ? declare_vnnlib2(document, networks, context)
                                      : declare_vnnlib1(document, networks, context);
  const Arithmetic arithmetic = choose_arithmetic(document, declared, reading.arithmetic, context);
  const Expression* derivative = find_derivative(document.commands());
  if (derivative != nullptr && arithmetic != Arithmetic::real) {
    document.fail(derivative->line,
                  "a derivative is of the network over the reals; give --arithmetic real");
  }

  std::vector<std::size_t> leaders(
      std::ranges::count(declared.variables, Role::input, &Declarations::Variable::role));
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto build = [&](bool inputs_alone) {
    Question question =
        build_question(document, declared, leaders, arithmetic, reading, inputs_alone, context);
    // A derivative moves one input alone, even if another is equal to it.
    if (derivative != nullptr || !merge_equal_inputs(question, leaders)) return question;
    return build_question(document, declared, leaders, arithmetic, reading, inputs_alone, context);
  };
  if (std::ranges::any_of(declared.networks,
                          [](const auto& each) { return each.file->physical.has_value(); })) {
    const bool has_point = reading.point.size() == leaders.size();
    choose_all_units(declared, has_point ? box_of(reading.point) : input_box(build(true)), context);
    std::iota(leaders.begin(), leaders.end(), 0);
  }
  if (arithmetic != Arithmetic::real)
    std::ranges::for_each(declared.networks, require_float32_model);
  return build(reading.inputs_alone);
}

std::vector<Interval> input_box(const Question& question) {
  const std::map<Value, Interval> bounds = plain_bounds(question.query.violation);
  std::vector<Interval> box;
  for (const Value input : question.inputs) {
    box.push_back(bounds.contains(input) ? bounds.at(input) : Interval::whole());
  }
  return box;
}

Question read_network_at(NetworkCache& network, std::span<const double> point, Context& context) {
  auto file = network.read({.count = point.size()}, context);
  const std::size_t inputs = file->graph->inputs().size();
  if (inputs != point.size()) {
    fail("the point has {} coordinates, but {} has {} inputs", point.size(), network.source(),
         inputs);
  }
  if (const std::int64_t rows = file->batch_size(); rows > 1) {
    fail(
        "{} takes a batch of {} points, each with a class of its own; ask about one point at a "
        "time, of a model with a batch of 1",
        network.source(), rows);
  }
  if (file->physical && choose_units(*file->physical, {box_of(point)}, network.source(), context)) {
    file = file->physical->network;
  }
  file->check_integers(point);
  Question question{.query = {.graph = file->graph, .violation = {}, .must_be_defined = true},
                    .inputs = file->graph->inputs(),
                    .outputs = file->graph->outputs};
  restrict_to_integers(file->integer_inputs(), true, question);
  return question;
}

}  // namespace provenn
