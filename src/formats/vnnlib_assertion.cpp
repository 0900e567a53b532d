#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "formats/vnnlib_declarations.hpp"
#include "formats/vnnlib_terms.hpp"
#include "model/evaluate.hpp"
#include "model/float32.hpp"
#include "model/linear_sum.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_comparison(std::string_view word) {
  return is_one_of(word, {"<=", ">=", "<", ">", "=", "==", "!=", "distinct"});
}

bool is_arithmetic(std::string_view word) { return is_one_of(word, {"+", "-", "*", "/"}); }

std::string_view advice_on(const Expression& expression) {
  const auto& items = expression.items;
  const bool infix =
      items.size() > 1 && (is_comparison(items[1].word) || is_arithmetic(items[1].word));
  return infix ? "; the operator comes first, as in (<= a b)" : "";
}

class AssertionReader {
 public:
  AssertionReader(const Document& document, std::shared_ptr<const Graph> graph, Lookup lookup,
                  bool in_float32, Context& context)
      : document_(document),
        nodes_(document, std::move(graph)),
        lookup_(std::move(lookup)),
        in_float32_(in_float32),
        context_(context) {}

  /// The given graph, or a copy that also computes the terms that are no exact sums.
  std::shared_ptr<const Graph> graph() const { return nodes_.graph(); }

  /// `left_out` is the truth of a comparison that is left out.
  Formula read(const Expression& condition, bool left_out) {
    context_.check();
    if (is_comparison(condition.head())) return read_comparison(condition, left_out);
    if (is_one_of(condition.head(), {"and", "or", "not", "=>"}))
      return read_connective(condition, left_out);
    if (is_one_of(condition.excerpt(), {"true", "false"})) {
      return Formula::constant(condition.word == "true");
    }
    document_.fail(condition.line,
                   "expected a comparison, 'and', 'or', 'not' or '=>', but found '{}'{}",
                   condition.excerpt(), advice_on(condition));
  }

 private:
  Formula read_connective(const Expression& list, bool left_out) {
    const std::string_view connective = list.head();
    std::vector<Formula> parts;
    for (const Expression& part : arguments(list, connective == "=>" ? 2 : 1)) {
      const bool is_negated =
          connective == "not" || (connective == "=>" && &part != &list.items.back());
      parts.push_back(read(part, left_out != is_negated));
    }
    if (connective == "and") return Formula::all(std::move(parts));
    if (connective == "not") {
      if (parts.size() > 1) document_.fail(list.line, "'not' takes one argument");
      return negation(parts.front());
    }
    if (connective == "=>") {
      for (std::size_t i = 0; i + 1 < parts.size(); ++i) parts[i] = negation(parts[i]);
    }
    return Formula::any(std::move(parts));
  }

  // As in SMT-LIB, (< a b c) compares neighbours, and (distinct a b c) compares every pair.
  Formula read_comparison(const Expression& list, bool left_out) {
    const std::string_view relation = list.head();
    std::vector<std::optional<LinearSum>> sides;
    sides.reserve(list.items.size());
    for (const Expression& side : arguments(list, 2)) sides.push_back(read_term(side));

    std::vector<Formula> parts;
    const bool strict = relation == "<" || relation == ">";
    const auto compare = [&](std::size_t i, std::size_t j, bool is_strict) {
      if (!sides[i] || !sides[j]) return Formula::constant(left_out);
      return at_most(*sides[i], *sides[j], is_strict, list.line);
    };
    for (std::size_t i = 1; i < sides.size(); ++i) {
      if (relation == "!=" || relation == "distinct") {
        context_.check();
        for (std::size_t j = 0; j < i; ++j) {
          parts.push_back(Formula::any({compare(j, i, true), compare(i, j, true)}));
        }
        continue;
      }
      if (relation[0] != '>') parts.push_back(compare(i - 1, i, strict));
      if (relation[0] != '<') parts.push_back(compare(i, i - 1, strict));
    }
    return parts.size() == 1 ? std::move(parts.front()) : Formula::all(std::move(parts));
  }

  // A file may have a million of these, and each copy or move of a rational allocates.
  Formula at_most(const LinearSum& left, const LinearSum& right, bool strict, std::size_t line) {
    std::vector<Term> terms = left.terms;
    for (const auto& [value, coefficient] : right.terms) terms.push_back({value, -coefficient});
    Formula formula = Formula::of({std::move(terms), left.constant - right.constant, strict});
    if (formula.kind() != Formula::Kind::atom) return formula;
    const Atom& atom = formula.atom();
    if (TermNodes::is_absolute(atom.terms.back()))
      return resolve_absolutes({atom.terms, atom.constant}, strict, line);
    nodes_.check_size(atom.constant, line);
    for (const Term& term : atom.terms) nodes_.check_size(term.coefficient, line);
    return formula;
  }

  // That a sum with absolute values is at most zero. One or two are taken apart by their signs, so
  // that |x - c| <= r is a pair of plain bounds.
  Formula resolve_absolutes(LinearSum sum, bool strict, std::size_t line) {
    if (std::ranges::count_if(sum.terms, TermNodes::is_absolute) > 2)
      return at_most(nodes_.with_nodes(std::move(sum), line), {}, strict, line);
    const Term last = sum.terms.back();
    sum.terms.pop_back();
    std::vector<Formula> cases;
    for (const int sign : {1, -1}) {
      const LinearSum& argument = nodes_.argument_of(last);
      cases.push_back(at_most(plus(sum, sign * last.coefficient, argument), {}, strict, line));
    }
    return last.coefficient > 0 ? Formula::all(std::move(cases)) : Formula::any(std::move(cases));
  }

  std::optional<LinearSum> read_absolute(const Expression& list) {
    if (list.arguments().size() != 1) document_.fail(list.line, "'abs' takes one argument");
    std::optional<LinearSum> argument = read_term(list.items[1]);
    if (!argument) return std::nullopt;
    if (argument->is_constant()) return LinearSum{.constant = abs(argument->constant)};
    if (in_float32_) {
      const LinearSum value = LinearSum::of(argument->terms.front().value);
      const LinearSum negated = round_operation('*', value, {.constant = -1}, list.line);
      return LinearSum::of(
          nodes_.extended()
              .add_binary(Operation::maximum, {value.terms[0].value}, {negated.terms[0].value})
              .front());
    }
    return nodes_.absolute(std::move(*argument), list.line);
  }

  std::optional<LinearSum> read_derivative(const Expression& list) {
    if (list.arguments().size() != 2 || list.items[2].is_list()) {
      document_.fail(list.line,
                     "'derivative' takes a term and an input, as in (derivative Y_0 X_1)");
    }
    const std::optional<LinearSum> term = read_term(list.items[1]);
    const std::optional<LinearSum> by = read_word(list.items[2]);
    if (!term || !by) return std::nullopt;
    const Values& inputs = nodes_.graph()->inputs();
    if (by->is_constant() || !std::ranges::binary_search(inputs, by->terms[0].value)) {
      document_.fail(list.line, "a derivative is by an input, and '{}' is none",
                     list.items[2].excerpt());
    }
    LinearSum derivative;
    for (const auto& [value, coefficient] : nodes_.with_nodes(*term, list.line).terms) {
      try {
        derivative.add(coefficient, LinearSum::of(nodes_.partial(value, by->terms[0].value)));
      } catch (const InputError& error) {
        document_.fail(list.line, "'{}': {}", list.items[1].excerpt(), error.what());
      }
    }
    return derivative;
  }

  /// This and `read_word` give nothing for a term with a variable that is left out.
  std::optional<LinearSum> read_term(const Expression& term) {
    if (!term.is_list()) return read_word(term);
    const std::string_view operation = term.head();
    if (operation == "abs") return read_absolute(term);
    if (operation == "derivative") return read_derivative(term);
    if (!is_arithmetic(operation)) {
      document_.fail(term.line,
                     "expected a number, a variable, '+', '-', '*', '/', 'abs' or 'derivative', "
                     "but found '{}'{}",
                     term.excerpt(), advice_on(term));
    }

    const auto operands = arguments(term, operation == "/" ? 2 : 1);
    std::optional<LinearSum> result = read_term(operands.front());
    if (result && operation == "-" && operands.size() == 1) result->scale(-1);
    for (const Expression& operand : operands.subspan(1)) {
      context_.check();
      std::optional<LinearSum> next = read_term(operand);
      if (!result || !next) {
        result.reset();
      } else if (operation == "/" && (!next->is_constant() || next->constant == 0)) {
        document_.fail(operand.line, "a divisor must be a constant other than zero");
      } else if (in_float32_) {
        result = round_operation(operation.front(), *result, *next, term.line);
      } else if (operation == "*") {
        nodes_.multiply(*result, std::move(*next), term.line);
      } else if (operation == "/") {
        result->scale(1 / next->constant);
      } else {
        // The terms are merged once, at the end, so that their order does not matter to the time.
        if (operation == "-") next->scale(-1);
        std::ranges::move(next->terms, std::back_inserter(result->terms));
        result->constant += next->constant;
      }
    }
    if (result) merge_terms(result->terms);
    return result;
  }

  std::optional<LinearSum> read_word(const Expression& word) const {
    if (std::string_view("+-.0123456789").find(word.word.front()) == std::string_view::npos) {
      const std::optional<Value> value = lookup_(word);
      return value ? std::optional(LinearSum::of(*value)) : std::nullopt;
    }
    auto number = parse_decimal(word.word);
    if (!number || !word.brackets.empty()) {
      document_.fail(word.line,
                     "'{}' is not a number; write a decimal with a point, such as -0.5 or 1e-3, or "
                     "a term such as (- X_0)",
                     word.excerpt());
    }
    return LinearSum{.constant =
                         in_float32_ ? round_constant(*number, word.line) : std::move(*number)};
  }

  // Each operand is a constant, or one value with a sign: negation alone is exact.
  LinearSum round_operation(char operation, const LinearSum& left, const LinearSum& right,
                            std::size_t line) {
    const Operation kind = operation == '+'   ? Operation::add
                           : operation == '-' ? Operation::subtract
                           : operation == '*' ? Operation::multiply
                                              : Operation::divide;
    if (left.is_constant() && right.is_constant()) {
      return {.constant = round_constant(apply_exactly(kind, left.constant, right.constant), line)};
    }

    Graph& graph = nodes_.extended();
    const auto constant = [&](const Rational& number) {
      return graph.add_constants(Coefficients(std::vector{number}));
    };
    const auto value_of = [&](const LinearSum& operand) {
      if (operand.is_constant()) return constant(operand.constant);
      const auto& [value, sign] = operand.terms.front();
      return sign == 1 ? Values{value}
                       : graph.add_binary(Operation::multiply, {value}, constant(sign));
    };
    Values first = value_of(left);
    return LinearSum::of(graph.add_binary(kind, std::move(first), value_of(right)).front());
  }

  Rational round_constant(const Rational& number, std::size_t line) const {
    const float rounded = round_to_float32(number);
    if (std::isinf(rounded))
      document_.fail(line, "a number here is beyond 3.4e38, the largest float32");
    return rounded;
  }

  std::span<const Expression> arguments(const Expression& list, std::size_t least) const {
    if (list.arguments().size() < least) {
      document_.fail(list.line, "'{}' needs at least {}", list.head(),
                     least == 1 ? "one argument" : "two arguments");
    }
    return list.arguments();
  }

  const Document& document_;
  TermNodes nodes_;
  Lookup lookup_;
  bool in_float32_;
  Context& context_;
};

}  // namespace

void read_assertions(const Document& document, Lookup lookup, bool in_float32,
                     std::shared_ptr<const Graph>& graph, std::vector<Formula>& assertions,
                     Context& context) {
  AssertionReader reader(document, graph, std::move(lookup), in_float32, context);
  for (const Expression& command : document.commands()) {
    if (command.head() == "assert") assertions.push_back(reader.read(command.items[1], true));
  }
  graph = reader.graph();
}

}  // namespace provenn
