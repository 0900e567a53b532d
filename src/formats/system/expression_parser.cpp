#include "formats/system/expression_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/spelling.hpp"
#include "formats/system/number_table.hpp"
#include "model/cut_out.hpp"
#include "model/domain.hpp"
#include "model/staircases.hpp"
#include "provenn/error.hpp"

namespace provenn::systems {
namespace {

bool is_relation(const Token& token) {
  return token.is("<") || token.is("<=") || token.is(">") || token.is(">=") || token.is("==") ||
         token.is("!=");
}

/// The condition that a value does not meet a need.
Id failure_of(DomainCondition::Need need, Id value, Composer& composer) {
  using enum DomainCondition::Need;
  switch (need) {
    case not_negative:
    case positive:
      return composer.less(value, composer.constant(0), need == not_negative);
    case at_least_one:
      return composer.less(value, composer.constant(1), true);
    case at_most_one_in_size:
    case below_one_in_size:
      return composer.any(
          {composer.less(value, composer.constant(-1), need == at_most_one_in_size),
           composer.less(composer.constant(1), value, need == at_most_one_in_size)});
    case cosine_not_zero:
      return composer.equal(composer.apply(functions::cos, value), composer.constant(0));
    case fits_float32: {
      const Id limit = composer.constant(float32_overflow);
      return composer.any({composer.less(value, composer.constant(-float32_overflow), false),
                           composer.less(limit, value, false)});
    }
    case not_zero:
      break;
  }
  return composer.equal(value, composer.constant(0));
}

}  // namespace

std::filesystem::path file_named(const Token& string, const std::filesystem::path& folder) {
  return folder / string.text.substr(1, string.text.size() - 2);
}

ExpressionParser::Nesting::Nesting(ExpressionParser& parser)
    : parser_(parser), guards_(parser.operations_.guards.size()) {
  constexpr std::size_t most = 400;
  if (++parser.draft_.depth > most) parser.cursor_.peek().fail("this is nested too deeply");
}

ExpressionParser::Nesting::~Nesting() {
  --parser_.draft_.depth;
  parser_.operations_.guards.resize(guards_);
}

Operations& ExpressionParser::at(const Token& token) {
  operations_.place = &token;
  return operations_;
}

Array ExpressionParser::expression() {
  return cursor_.peek().is("if") ? conditional() : implication();
}

Array ExpressionParser::conditional() {
  const Nesting nesting(*this);
  Composer& composer = draft_.composer;
  const Token& word = cursor_.take();
  ++open_ifs_;
  const Array test = expression();
  at(word);
  const Id condition = test.as_truth("`if`");
  const Id otherwise = composer.negation(condition);
  cursor_.expect("then");
  operations_.guards.push_back(condition);
  const Array first = expression();
  cursor_.expect("else");
  operations_.guards.back() = otherwise;
  const Array second = expression();
  --open_ifs_;
  if (first.is_truth && second.is_truth) {
    return Array::truth(composer.any({composer.all({condition, first.elements[0]}),
                                      composer.all({otherwise, second.elements[0]})}));
  }
  return at(word).select(composer.indicator(otherwise), {first, second});
}

Array ExpressionParser::implication() {
  const Nesting nesting(*this);
  Array left = connective("or");
  if (!cursor_.peek().is("implies")) return left;
  const Token& word = cursor_.take();
  at(word);
  const Id premise = left.as_truth("`implies`");
  operations_.guards.push_back(premise);
  const Array right = implication();
  at(word);
  return Array::truth(
      draft_.composer.any({draft_.composer.negation(premise), right.as_truth("`implies`")}));
}

Array ExpressionParser::connective(std::string_view word) {
  const Nesting nesting(*this);
  const bool is_and = word == "and";
  const auto operand = [&] { return is_and ? negation() : connective("and"); };
  Array first = operand();
  if (!cursor_.peek().is(word)) return first;
  const std::string user = fmt::format("`{}`", word);
  at(cursor_.peek());
  Ids parts{first.as_truth(user)};
  while (cursor_.peek().is(word)) {
    const Token& token = cursor_.take();
    operations_.guards.push_back(is_and ? parts.back() : draft_.composer.negation(parts.back()));
    const Array next = operand();
    at(token);
    parts.push_back(next.as_truth(user));
  }
  return Array::truth(is_and ? draft_.composer.all(parts) : draft_.composer.any(parts));
}

Array ExpressionParser::negation() {
  if (opens_temporal(cursor_.peek())) return temporal();
  if (!cursor_.peek().is("not")) return comparison();
  const Nesting nesting(*this);
  const Token& word = cursor_.take();
  const Array operand = negation();
  at(word);
  return Array::truth(draft_.composer.negation(operand.as_truth("`not`")));
}

Array ExpressionParser::comparison() {
  Array left = sum();
  if (!is_relation(cursor_.peek())) return left;
  const Nesting nesting(*this);
  Ids links;
  while (is_relation(cursor_.peek())) {
    const Token& relation = cursor_.take();
    Array right = sum();
    links.push_back(at(relation).compare(relation.text, left, right).elements[0]);
    operations_.guards.push_back(links.back());
    left = std::move(right);
  }
  return Array::truth(draft_.composer.all(links));
}

Array ExpressionParser::sum() {
  std::vector<Array> terms{product()};
  std::vector<Rational> signs{1};
  const Token& first_sign = cursor_.peek();
  while (cursor_.peek().is("+") || cursor_.peek().is("-")) {
    signs.emplace_back(cursor_.take().is("+") ? 1 : -1);
    terms.push_back(product());
  }
  return terms.size() == 1 ? std::move(terms[0]) : at(first_sign).sum(terms, signs);
}

Array ExpressionParser::product() {
  Array left = unary();
  while (cursor_.peek().is("*") || cursor_.peek().is("/") || cursor_.peek().is("@")) {
    const Token& sign = cursor_.take();
    const Array right = unary();
    left = sign.is("@") ? at(sign).matrix_product(left, right)
                        : at(sign).combine(sign.is("*") ? Op::multiply : Op::divide, left, right,
                                           fmt::format("`{}`", sign.text));
  }
  return left;
}

Array ExpressionParser::unary() {
  const Nesting nesting(*this);
  if (cursor_.peek().is("-")) {
    const Token& sign = cursor_.take();
    const Array operand = unary();
    return at(sign).sum({operand}, {-1});
  }
  Array base = postfix();
  if (!cursor_.peek().is("^")) return base;
  const Token& sign = cursor_.take();
  const Array exponent = unary();
  return at(sign).power(std::move(base), exponent);
}

Array ExpressionParser::postfix() {
  const auto whole = [&](std::size_t number) {
    return Array::number(draft_.composer.constant(number));
  };
  Array array = primary();
  while (cursor_.accept("[")) {
    const Token& place = cursor_.peek();
    const Array first = place.is(":") ? whole(0) : expression();
    if (cursor_.accept(":")) {
      const Array end =
          cursor_.peek().is("]") ? whole(array.shape.empty() ? 0 : array.shape[0]) : expression();
      array = at(place).slice(array, first, end);
    } else {
      array = at(place).element(array, first);
    }
    cursor_.expect("]");
  }
  return array;
}

std::vector<Array> ExpressionParser::list(std::string_view closer) {
  std::vector<Array> items;
  while (!cursor_.accept(closer)) {
    items.push_back(expression());
    if (!cursor_.peek().is(closer) && !cursor_.accept(",")) {
      cursor_.fail(fmt::format("`,` or `{}`", closer));
    }
  }
  return items;
}

Array ExpressionParser::primary() {
  const Token& token = cursor_.peek();
  at(token);
  if (token.kind == Token::Kind::number) {
    const auto number = parse_decimal(cursor_.take().text);
    if (!number) token.fail("this number's exponent is too large");
    return Array::number(draft_.composer.constant(*number));
  }
  if (cursor_.accept("(")) {
    Array enclosed = in_property_ && draft_.version > 1 ? until() : expression();
    if (in_property_ && draft_.version == 1 && cursor_.peek().is("until"))
      cursor_.peek().fail("an `until` in brackets needs `version 2` as the first statement");
    cursor_.expect(")");
    return enclosed;
  }
  if (cursor_.accept("[")) {
    const std::vector<Array> rows = list("]");
    at(token);
    return Operations::stack(rows);
  }
  if (token.is("true") || token.is("false")) {
    return Array::truth(draft_.composer.constant_truth(cursor_.take().is("true")));
  }
  if (token.is("step") || (token.is("time") && draft_.has_period)) return clock(cursor_.take());
  if (token.is("pi") && draft_.version > 1) return Array::number(at(cursor_.take()).pi());
  if (token.is("load")) return load(cursor_.take());
  if (draft_.is_function(token.text)) {
    cursor_.take();
    cursor_.expect("(");
    std::vector<Array> arguments = list(")");
    return at(token).call(token.text, std::move(arguments));
  }
  if (token.is("during") && draft_.version > 1)
    token.fail("`during` follows `always` or `eventually`");
  if (token.is("if")) token.fail("an `if` needs brackets round it to be an operand");
  if (token.kind != Token::Kind::name || draft_.is_reserved(token.text)) cursor_.fail("a value");
  return named(cursor_.take());
}

Declaration& ExpressionParser::look_up(const Token& name) const {
  const auto found = draft_.names.find(name.text);
  if (found != draft_.names.end()) return found->second;
  std::vector<std::string_view> known;
  for (const auto& [other, declaration] : draft_.names) {
    if (declaration.kind != Declaration::Kind::property) known.emplace_back(other);
  }
  std::ranges::copy(Operations::function_names(draft_.version), std::back_inserter(known));
  known.insert(known.end(), {"step", "true", "false", "always", "eventually", "integers"});
  const std::string hint = draft_.version_hint(name.text);
  name.fail("`{}` is not declared above{}", name.text,
            hint.empty() ? suggestion(name.text, known) : hint);
}

Array ExpressionParser::named(const Token& name) {
  using Kind = Declaration::Kind;
  if (const auto argument = arguments_.find(name.text); argument != arguments_.end())
    return argument->second(scope_);
  Declaration& declaration = look_up(name);
  if (declaration.kind == Kind::network) return call_network(name, declaration);
  if (declaration.kind == Kind::definition) return use_definition(name, declaration.definition);
  if (declaration.kind == Kind::property) name.fail("`{}` is a property, not a value", name.text);
  if (cursor_.peek().is("(")) {
    name.fail("`{}` is no network or function; a product needs `*`", name.text);
  }
  if (scope_ == Scope::flow && declaration.kind == Kind::state &&
      draft_.moving_names.contains(name.text)) {
    Array value = declaration.value;
    for (Id& element : value.elements) element = draft_.moving(element);
    return value;
  }
  if (declaration.kind == Kind::constant || scope_ >= Scope::step) return declaration.value;
  if (scope_ == Scope::start && declaration.kind == Kind::state) return declaration.start;
  name.fail("`{}` changes during a run, and only {} can stand here", name.text,
            scope_ == Scope::start ? "states and constants" : "constants");
}

Array ExpressionParser::clock(const Token& name) {
  if (scope_ < Scope::step)
    name.fail("`{}` changes during a run, so it cannot stand here", name.text);
  if (name.is("step")) return Array::number(draft_.clock());
  return Array::number(scope_ == Scope::flow ? draft_.moving(draft_.time()) : draft_.time());
}

Array ExpressionParser::load(const Token& name) {
  cursor_.expect("(");
  const Token& file = cursor_.expect(Token::Kind::string, "a file's name in double quotes");
  cursor_.expect(")");
  NumberTable table;
  try {
    draft_.system.files.push_back(file_named(file, folder_).string());
    table = read_number_table(draft_.system.files.back(), draft_.context);
  } catch (const InputError& error) {
    file.fail(error.what());
  }
  at(name);
  Array array{.shape = std::move(table.shape)};
  for (const Rational& number : table.numbers)
    array.elements.push_back(draft_.composer.constant(number));
  return array;
}

Array ExpressionParser::call_network(const Token& name, Declaration& declaration) {
  const std::vector<Agent>& agents = declaration.agents;
  if (scope_ == Scope::flow) {
    name.fail(
        "a `der` or a `during` cannot call `{}`; call it in a `let`, whose value is held through "
        "the step",
        name.text);
  }
  if (in_definition_ && !agents[0].memory.empty())
    name.fail("`{}` remembers, so a `define` cannot call it; call it in a `let`", name.text);
  Id index = draft_.composer.constant(0);
  if (declaration.is_list) {
    cursor_.expect("[");
    const Token& place = cursor_.peek();
    const Array position = expression();
    at(place);
    index = position.as_number("an index");
    operations_.check_index(index, agents.size());
    cursor_.expect("]");
  }
  cursor_.expect("(");
  const std::vector<Array> arguments = list(")");
  at(name);
  Ids inputs;
  for (const Array& argument : arguments) {
    std::ranges::copy(argument.as_numbers("a network"), std::back_inserter(inputs));
  }
  if (inputs.size() != agents[0].inputs()) {
    name.fail("`{}` takes {} number{}{}, but gets {}", name.text, agents[0].inputs(),
              agents[0].inputs() == 1 ? "" : "s", agents[0].memory.empty() ? "" : " at each step",
              inputs.size());
  }
  if (!agents[0].memory.empty()) {
    if (scope_ != Scope::let || open_ifs_ > 0 || !operations_.guards.empty()) {
      name.fail(
          "`{}` remembers, so it must be called at every step: in a `let`, and outside any `if` or "
          "the right side of a condition",
          name.text);
    }
    if (std::exchange(declaration.is_called, true)) {
      name.fail("`{}` remembers, so it is called only once; reuse that `let`", name.text);
    }
  }
  std::vector<Array> results;
  results.reserve(agents.size());
  for (const Agent& agent : agents) {
    const std::size_t position = results.size();
    const Ids arguments_and_memory = with_memory(name, agent, inputs);
    check_domain(name, agent, arguments_and_memory, index, position);
    results.push_back(
        Array::vector(call_agent(agent, declaration.network + position, arguments_and_memory)));
  }
  return operations_.select(index, results);
}

Ids ExpressionParser::with_memory(const Token& name, const Agent& agent, Ids inputs) {
  for (std::size_t i = 0; i < agent.memory.size(); ++i) {
    inputs.push_back(draft_.add_slot(fmt::format("{}.memory[{}]", name.text, i),
                                     draft_.composer.constant(agent.memory[i])));
  }
  return inputs;
}

Ids ExpressionParser::call_graph(std::size_t network, const Ids& inputs) {
  Composer& composer = draft_.composer;
  const Id call = composer.add({.op = Op::call, .operands = inputs, .index = network});
  Ids outputs;
  for (std::size_t i = 0; i < draft_.system.networks[network]->outputs.size(); ++i) {
    outputs.push_back(composer.add({.op = Op::output, .operands = {call}, .index = i}));
  }
  return outputs;
}

// A network that is undefined on a run is a modelling error, as the system's own root or quotient
// is. Each condition has a network of its own, which stops short of the node that needs it.
void ExpressionParser::check_domain(const Token& name, const Agent& agent, const Ids& inputs,
                                    Id index, std::size_t position) {
  Composer& composer = draft_.composer;
  for (const DomainCondition& condition : domain_conditions(*agent.graph)) {
    auto& networks = draft_.system.networks;
    networks.push_back(std::make_shared<const Graph>(
        cut_out(*agent.graph, agent.graph->inputs(), condition.values)));
    draft_.system.signatures.push_back({std::string(name.text), agent.inputs()});
    Ids failures;
    for (const Id value : call_graph(networks.size() - 1, inputs))
      failures.push_back(failure_of(condition.need, value, composer));
    const Id is_chosen = composer.equal(index, composer.constant(position));
    operations_.add_fault(composer.all({is_chosen, composer.any(failures)}),
                          fmt::format("the network `{}` {}", name.text, condition.failure()));
  }
}

// The memory's slots are the last that were added.
Ids ExpressionParser::call_agent(const Agent& agent, std::size_t network, const Ids& inputs) {
  Ids outputs = call_graph(network, inputs);
  std::copy(outputs.begin() + agent.outputs(), outputs.end(),
            draft_.system.step.next.end() - std::ssize(agent.memory));
  Composer& composer = draft_.composer;
  const Id call = composer.add({.op = Op::call, .operands = inputs, .index = network});
  Ids results;
  for (const auto& [kind, first, count] : agent.numbers()) {
    const auto from = outputs.begin() + static_cast<std::ptrdiff_t>(first);
    const Ids read(from, from + static_cast<std::ptrdiff_t>(count));
    switch (kind) {
      case Agent::Number::Kind::output:
        results.push_back(read.front());
        break;
      case Agent::Number::Kind::first_argmax:
        results.push_back(composer.argmax(read));
        break;
      case Agent::Number::Kind::last_argmax:
        results.push_back(composer.last_argmax(read));
        break;
      case Agent::Number::Kind::absent:
        results.push_back(draft_.is_trial ? composer.add({.op = Op::output,
                                                          .operands = {call},
                                                          .index = outputs.size() + results.size()})
                                          : composer.constant(0));
        break;
    }
  }
  return results;
}

}  // namespace provenn::systems
