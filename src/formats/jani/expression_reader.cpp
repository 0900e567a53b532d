#include "formats/jani/expression_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "provenn/error.hpp"

namespace provenn::jani {
namespace {

constexpr std::size_t deepest_expression = 400;
constexpr Integer longest_array = 1 << 20;
constexpr Integer largest_exponent = 1024;
constexpr std::size_t most_bits = 1 << 16;
constexpr std::string_view too_large =
    "the expression is too large once its names and calls are replaced";

using Unary = Expression (*)(const Expression&);
using Binary = Expression (*)(const Expression&, const Expression&);

Expression ceiling(const Expression& x) { return -floor(-x); }
Expression maximum(const Expression& x, const Expression& y) { return -minimum(-x, -y); }
Expression is_negative(const Expression& x) { return less(x, number(0)); }

Unary unary_operator(std::string_view name) {
  using X = const Expression&;
  static const std::map<std::string_view, Unary> table{
      {"floor", [](X x) { return floor(x); }},
      {"ceil", ceiling},
      {"abs", [](X x) { return maximum(x, -x); }},
      {"sgn", [](X x) { return as_number(is_negative(-x)) - as_number(is_negative(x)); }},
      {"trc", [](X x) { return if_then_else(is_negative(x), ceiling(x), floor(x)); }}};
  return table.contains(name) ? table.at(name) : nullptr;
}

Binary binary_operator(std::string_view name) {
  using X = const Expression&;
  static const std::map<std::string_view, Binary> table{
      {"-", [](X x, X y) { return x - y; }},
      {"*", [](X x, X y) { return x * y; }},
      {"/", [](X x, X y) { return x / y; }},
      {"%", [](X x, X y) { return x - y * floor(x / y); }},
      {"min", minimum},
      {"max", maximum},
      {"<", less},
      {"≤", at_most},
      {">", [](X x, X y) { return less(y, x); }},
      {"≥", [](X x, X y) { return at_most(y, x); }}};
  return table.contains(name) ? table.at(name) : nullptr;
}

Expression sum_of(std::span<const Expression> terms) {
  if (terms.size() == 1) return terms.front();
  return sum_of(terms.first(terms.size() / 2)) + sum_of(terms.subspan(terms.size() / 2));
}

Expression power(const Expression& base, Integer exponent, const Json& place) {
  if (exponent < 0) return number(1) / power(base, -exponent, place);
  if (exponent == 0) return number(1);
  const Expression root = power(base, exponent / 2, place);
  check_size(root, place);
  return exponent % 2 == 0 ? root * root : root * root * base;
}

void check_alike(const Meaning& first, const Meaning& second, const Json& place) {
  if (first.cells.size() != second.cells.size()) {
    if (first.is_array() && second.is_array()) place.unsupported("an array whose length changes");
    place.fail("an array and a single value do not go together");
  }
  if (first.scalar.is_condition() != second.scalar.is_condition()) {
    place.fail("a number and a Boolean do not go together");
  }
}

Meaning select_among(const Expression& index, const std::vector<const Meaning*>& options,
                     const Json& place) {
  for (const Meaning* option : options) check_alike(*options.front(), *option, place);
  Meaning selected;
  for (std::size_t cell = 0; cell < options.front()->cells.size(); ++cell) {
    std::vector<const Meaning*> column;
    column.reserve(options.size());
    for (const Meaning* option : options) column.push_back(&option->cells[cell]);
    selected.cells.push_back(select_among(index, column, place));
  }
  if (selected.is_array()) return selected;
  Expressions scalars;
  for (const Meaning* option : options) scalars.push_back(option->scalar);
  return {select(index, std::move(scalars))};
}

Meaning access(const Meaning& array, const Expression& index, const Json& place) {
  if (!array.is_array()) place.fail("expected an array");
  if (const auto at = index.constant(); at && *at >= 0 && *at < std::ssize(array.cells)) {
    return array.cells[index->offset];
  }
  std::vector<const Meaning*> options;
  options.reserve(array.cells.size());
  for (const Meaning& cell : array.cells) options.push_back(&cell);
  return select_among(index, options, place);
}

}  // namespace

void check_cost(const Expression& expression, const Json& place) {
  if (is_too_costly(expression)) place.fail(too_large);
}

void check_size(const Expression& expression, const Json& place) {
  if (is_too_large(expression)) place.fail(too_large);
  const auto& fraction = expression->fraction;
  if (fraction &&
      mpz_sizeinbase(fraction->get_num_mpz_t(), 2) + mpz_sizeinbase(fraction->get_den_mpz_t(), 2) >
          most_bits) {
    place.fail("the number has too many digits");
  }
}

Expression checked_undefined(const Expression& expression, const Json& place) {
  Expression where = undefined(expression);
  check_cost(where, place);
  return where;
}

std::vector<std::pair<Expression, Expression>> pair_up(const Meaning& first, const Meaning& second,
                                                       const Json& place) {
  check_alike(first, second, place);
  if (!first.is_array()) return {{first.scalar, second.scalar}};
  std::vector<std::pair<Expression, Expression>> pairs;
  for (std::size_t i = 0; i < first.cells.size(); ++i) {
    std::ranges::move(pair_up(first.cells[i], second.cells[i], place), std::back_inserter(pairs));
  }
  return pairs;
}

Meaning either(const Expression& condition, const Meaning& yes, const Meaning& no,
               const Json& place) {
  check_alike(yes, no, place);
  Meaning chosen{if_then_else(condition, yes.scalar, no.scalar)};
  for (std::size_t i = 0; i < yes.cells.size(); ++i) {
    chosen.cells.push_back(either(condition, yes.cells[i], no.cells[i], place));
  }
  return chosen;
}

const Symbol& Scope::find(const Json& name) const {
  const auto found = symbols.find(name.string());
  if (found == symbols.end()) {
    if (outer == nullptr) name.fail("`{}` is not declared", name.text);
    return outer->find(name);
  }
  if (!found->second.error.empty()) throw InputError(found->second.error);
  return found->second;
}

Meaning ExpressionReader::read(const Json& json, const Scope& scope) {
  context_.check();
  if (json.type == Json::Type::boolean) return {truth(json.boolean())};
  if (json.type == Json::Type::number) {
    const auto value = parse_decimal(json.text);
    if (!value) json.fail("the number's exponent is too large");
    return {number(*value)};
  }
  if (json.type == Json::Type::string) return read_name(json, scope);
  if (json.type != Json::Type::object) json.fail("expected an expression");
  if (json.find("constant") != nullptr) json.unsupported("an irrational constant");
  if (json.find("distribution") != nullptr) json.unsupported("sampling from a distribution");
  if (depth_ == deepest_expression) {
    json.fail("expressions or calls are nested more than {} deep", depth_);
  }

  struct Level {
    std::size_t& depth;
    ~Level() { --depth; }
  };
  const Level level{++depth_};
  Meaning meaning = read_operation(json, scope);
  check_size(meaning.scalar, json);
  return meaning;
}

Expression ExpressionReader::condition(const Json& json, const Scope& scope) {
  const Meaning meaning = read(json, scope);
  if (meaning.is_array() || !meaning.scalar.is_condition()) json.fail("expected a Boolean");
  return meaning.scalar;
}

Expression ExpressionReader::numeric(const Json& json, const Scope& scope) {
  const Meaning meaning = read(json, scope);
  if (meaning.is_array() || meaning.scalar.is_condition()) json.fail("expected a number");
  return meaning.scalar;
}

Expression ExpressionReader::integral(const Json& json, const Scope& scope) {
  Expression value = numeric(json, scope);
  if (!value->integral) json.fail("expected an integer");
  return value;
}

Rational ExpressionReader::constant(const Json& json, const Scope& scope) {
  const auto value = numeric(json, scope).constant();
  if (!value) json.fail("expected a constant");
  return *value;
}

Integer ExpressionReader::small_constant(const Json& json, const Scope& scope) {
  const Rational value = constant(json, scope);
  if (value.get_den() != 1) json.fail("expected an integer");
  if (!value.get_num().fits_sint_p()) json.unsupported("an integer of more than 32 bits");
  return value.get_num().get_si();
}

Meaning ExpressionReader::read_name(const Json& name, const Scope& scope) {
  const Symbol& symbol = scope.find(name);
  if (symbol.role != Symbol::Role::transient || moment_ == Moment::state) return symbol.meaning;
  if (moment_ == Moment::declaration) {
    name.fail(
        "`{}` is transient, so no declaration, transient value or `restrict-initial` may read it",
        name.text);
  }
  transients_read_.push_back(&symbol);
  return moment_ == Moment::reward ? symbol.in_reward : symbol.in_transition;
}

Meaning ExpressionReader::read_operation(const Json& json, const Scope& scope) {
  const std::string& op = json["op"].string();
  if (op == "∧" || op == "∨" || op == "+") return {read_chain(json, scope)};
  if (op == "av" || op == "ac" || op == "aa") return read_array(json, scope);
  if (op == "call" || op == "let") return read_call(json, scope);
  if (op != "ite") return {read_scalar(json, scope)};

  // Reading only the branch that a constant chooses lets a recursion over constants end.
  const Expression test = condition(json["if"], scope);
  if (test.is_true() || test.is_false()) return read(json[test.is_true() ? "then" : "else"], scope);
  return either(test, read(json["then"], scope), read(json["else"], scope), json);
}

// Tools write a long conjunction or sum as a chain of pairs, which may be of any length.
Expression ExpressionReader::read_chain(const Json& json, const Scope& scope) {
  const std::string_view op = json.op();
  Expressions operands;
  for (std::vector<const Json*> pending{&json}; !pending.empty();) {
    const Json& next = *pending.back();
    pending.pop_back();
    if (next.op() == op) {
      pending.insert(pending.end(), {&next["right"], &next["left"]});
    } else {
      operands.push_back(op == "+" ? numeric(next, scope) : condition(next, scope));
    }
  }
  if (op == "+") return sum_of(operands);
  return op == "∧" ? all(std::move(operands)) : any(std::move(operands));
}

Expression ExpressionReader::read_scalar(const Json& json, const Scope& scope) {
  const std::string_view op = json.op();
  if (auto compared = read_comparison_of_root(json, scope)) return *compared;
  if (const Binary apply = binary_operator(op)) {
    const Expression left = numeric(json["left"], scope);
    return apply(left, numeric(json["right"], scope));
  }
  if (op == "=" || op == "≠") {
    Expressions equations;
    const Meaning left = read(json["left"], scope);
    for (const auto& [x, y] : pair_up(left, read(json["right"], scope), json)) {
      equations.push_back(equal(x, y));
    }
    return op == "=" ? all(std::move(equations)) : !all(std::move(equations));
  }
  if (op == "¬") return !condition(json["exp"], scope);
  if (op == "⇒") return any({!condition(json["left"], scope), condition(json["right"], scope)});
  if (op == "pow") return read_power(json, scope);
  if (const Unary apply = unary_operator(op)) return apply(numeric(json["exp"], scope));
  json.unsupported(fmt::format("the operator `{}`", op));
}

// A root may be irrational, but how it compares is not: for x and y that are not negative,
// x^(p/q) is to y as x^p is to y^q. It exceeds every negative y, and a negative x has none.
std::optional<Expression> ExpressionReader::read_comparison_of_root(const Json& json,
                                                                    const Scope& scope) {
  const std::string_view op = json.op();
  if (op != "<" && op != "≤" && op != "=" && op != "≠" && op != "≥" && op != ">") return {};
  for (const bool on_left : {true, false}) {
    const Json& root = json[on_left ? "left" : "right"];
    if (root.op() != "pow") continue;
    const Rational exponent = numeric(root["right"], scope).constant().value_or(0);
    const auto& [p, q] = std::tie(exponent.get_num(), exponent.get_den());
    if (q == 1 || p < 0 || p > largest_exponent || q > largest_exponent) continue;
    const Expression x = numeric(root["left"], scope);
    const Expression y = numeric(json[on_left ? "right" : "left"], scope);
    Expression left = power(x, p.get_si(), root) / as_number(!is_negative(x));
    Expression right = if_then_else(is_negative(y), number(-1), power(y, q.get_si(), root));
    if (!on_left) std::swap(left, right);
    if (const Binary compare = binary_operator(op)) return compare(left, right);
    return op == "=" ? equal(left, right) : !equal(left, right);
  }
  return {};
}

Expression ExpressionReader::read_power(const Json& json, const Scope& scope) {
  const Expression base = numeric(json["left"], scope);
  const Expression exponent = numeric(json["right"], scope);
  if (!exponent->integral)
    json.unsupported("a power whose exponent is no integer, except as one side of a comparison,");
  const Range range = range_on(exponent, domain_);
  if (!Range{-largest_exponent, largest_exponent}.contains(range)) {
    json.unsupported(fmt::format("an exponent that may pass {}", largest_exponent));
  }
  Expressions powers;
  for (Integer each = range.lower; each <= range.upper; ++each) {
    context_.check();
    powers.push_back(power(base, each, json));
  }
  return select(exponent - number(range.lower), std::move(powers));
}

Meaning ExpressionReader::read_array(const Json& json, const Scope& scope) {
  if (json.op() == "aa") {
    const Json& array = json["exp"];
    const Expression index = integral(json["index"], scope);
    // A named array may be long, so it is not copied.
    if (array.type == Json::Type::string && scope.find(array).role != Symbol::Role::transient) {
      return access(scope.find(array).meaning, index, json);
    }
    return access(read(array, scope), index, json);
  }
  Meaning array;
  if (json.op() == "av") {
    for (const Json* cell : json["elements"].elements()) array.cells.push_back(read(*cell, scope));
  } else {
    const Integer length = small_constant(json["length"], scope);
    if (length > longest_array) json.unsupported("an array of more than a million cells");
    Scope inner{.outer = &scope};
    for (Integer i = 0; i < length; ++i) {
      inner.symbols[json["var"].string()].meaning = {number(i)};
      array.cells.push_back(read(json["exp"], inner));
    }
  }
  if (!array.is_array()) json.unsupported("an empty array");
  return array;
}

Meaning ExpressionReader::read_call(const Json& json, const Scope& scope) {
  if (json.op() == "let") {
    if (!json.list("variables").empty()) json.unsupported("a `let` that declares variables");
    return read(json["expression"], scope);
  }
  const std::string& name = json["function"].string();
  const Scope* home = &scope;
  while (home != nullptr && !home->functions.contains(name)) home = home->outer;
  if (home == nullptr) json.fail("the function `{}` is not declared", name);

  const Json& function = *home->functions.at(name);
  const auto parameters = function.list("parameters");
  const auto arguments = json.list("args");
  if (arguments.size() != parameters.size()) {
    json.fail("`{}` takes {} arguments, not {}", name, parameters.size(), arguments.size());
  }
  Scope inner{.outer = home};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Json& parameter = (*parameters[i])["name"];
    const auto [entry, is_new] = inner.symbols.try_emplace(parameter.string());
    if (!is_new) parameter.fail("`{}` is declared twice", parameter.text);
    entry->second.meaning = read(*arguments[i], scope);
  }
  return read(function["body"], inner);
}

}  // namespace provenn::jani
