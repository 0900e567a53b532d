#include "policy/smt/smt_encoding.hpp"

#include <fmt/core.h>

#include <numeric>

#include "bounds/condense.hpp"
#include "policy/network/scorer.hpp"

namespace provenn::policy {
namespace {

std::string integer_literal(const mpz_class& value) {
  return value < 0 ? fmt::format("(- {})", mpz_class(-value).get_str()) : value.get_str();
}

std::string real_literal(const Rational& value) {
  if (value < 0) return fmt::format("(- {})", real_literal(-value));
  return fmt::format("(/ {}.0 {}.0)", value.get_num().get_str(), value.get_den().get_str());
}

std::string between(const std::string& term, Range range) {
  std::string text = "(<=";
  if (range.lower != -jani::unbounded) text += ' ' + integer_literal(range.lower);
  text += ' ' + term;
  if (range.upper != jani::unbounded) text += ' ' + integer_literal(range.upper);
  return text + ')';
}

}  // namespace

SmtState::SmtState(const Task& task, std::size_t number, Context& context)
    : task_(task), number_(number), context_(context), poller_(context) {
  for (Slot index = 0; index < task.width(); ++index) {
    slots_.push_back(fmt::format("s{}_{}", number, index));
  }
}

std::string SmtState::value(Value index) const { return fmt::format("n{}_{}", number_, index); }

std::string SmtState::declare(const Ranges& box) const {
  std::string text;
  for (Slot index = 0; index < box.size(); ++index) {
    text += fmt::format("(declare-const {} Int)(assert {})", slots_[index],
                        between(slots_[index], box[index]));
  }
  return text;
}

std::string SmtState::real_term(const Expression& number) const {
  return number->integral ? fmt::format("(to_real {})", term(number)) : term(number);
}

std::string SmtState::selection(const Expression& select, std::size_t first,
                                std::size_t end) const {
  if (end - first == 1) return select->integral ? term(select[end]) : real_term(select[end]);
  const std::size_t middle = (first + end) / 2;
  return fmt::format("(ite (< index {}) {} {})", middle, selection(select, first, middle),
                     selection(select, middle, end));
}

std::string SmtState::term(const Expression& expression) const {
  using jani::Kind;
  poller_.count(20 * static_cast<double>(1 + expression->sum.size()));
  const auto operand = [&](std::size_t i) {
    return expression->integral ? term(expression[i]) : real_term(expression[i]);
  };
  const auto with_zero = [&](std::string_view relation) {
    return fmt::format("({} {} {})", relation, operand(0), expression[0]->integral ? "0" : "0.0");
  };
  std::string text;
  switch (expression->kind) {
    case Kind::linear:
    case Kind::constraint:
      text = "(+ 0 " + integer_literal(expression->offset);
      for (const auto& [index, factor] : expression->sum) {
        text += fmt::format(" (* {} {})", integer_literal(factor), slots_[index]);
      }
      return expression.is_condition() ? between(text + ')', expression->range) : text + ')';
    case Kind::fraction:
      return expression->integral ? integer_literal(expression->fraction->get_num())
                                  : real_literal(*expression->fraction);
    case Kind::add:
      return fmt::format("(+ {} {})", operand(0), operand(1));
    case Kind::multiply:
      return fmt::format("(* {} {})", operand(0), operand(1));
    case Kind::divide:
      return fmt::format("(let ((y {})) (ite (= y 0.0) 0.0 (/ {} y)))", operand(1), operand(0));
    case Kind::floor:
      return fmt::format("(to_int {})", operand(0));
    case Kind::minimum:
      return fmt::format("(let ((x {}) (y {})) (ite (<= x y) x y))", operand(0), operand(1));
    case Kind::if_then_else:
      return fmt::format("(ite {} {} {})", term(expression[0]), operand(1), operand(2));
    case Kind::select:
      return fmt::format("(let ((index {})) {})", term(expression[0]),
                         selection(expression, 0, expression->operands.size() - 1));
    case Kind::negative:
      return with_zero("<");
    case Kind::not_positive:
      return with_zero("<=");
    case Kind::zero:
      return with_zero("=");
    default:
      text = expression->kind == Kind::all ? "(and true" : "(or false";
      for (const Expression& each : expression->operands) text += ' ' + term(each);
      return text + ')';
  }
}

std::string SmtState::member_of(const StateSet& set) const {
  poller_.count(20 * static_cast<double>(slots_.size()));
  std::string text = "(and " + term(jani::all(set.conditions()));
  for (Slot index = 0; index < slots_.size(); ++index) {
    text += ' ' + between(slots_[index], set.box()[index]);
  }
  return text + ')';
}

std::optional<std::string> SmtState::define_network(const Ranges* box) const {
  const auto& [network, inputs, actions, filter] = *task_.policy;
  std::optional<Condensed> bounds;
  if (box != nullptr) {
    std::vector<std::size_t> free(inputs.size());
    std::iota(free.begin(), free.end(), 0);
    bounds = condense(*network, input_box(inputs, *box), free, {}, context_);
  }

  std::string text;
  auto next_input = inputs.begin();
  for (const Node& node : network->nodes()) {
    for (std::uint32_t i = 0; i < node.size; ++i) {
      context_.check();
      const auto both = [&](std::string_view operation) {
        return fmt::format("({} {} {})", operation, value(node.left[i]), value(node.right[i]));
      };
      std::string body;
      switch (node.operation) {
        case Operation::input:
          body = fmt::format("(to_real {})", slots_[*next_input++]);
          break;
        case Operation::constant:
          body = real_literal(node.coefficients->exact(i));
          break;
        case Operation::linear:
          body = "(+ 0.0";
          for (std::size_t j = 0; j < node.left.size(); ++j) {
            const Rational weight = node.coefficients->exact(i * node.left.size() + j);
            body += fmt::format(" (* {} {})", real_literal(weight), value(node.left[j]));
          }
          body += ')';
          break;
        case Operation::add:
          body = both("+");
          break;
        case Operation::subtract:
          body = both("-");
          break;
        case Operation::multiply:
          body = both("*");
          break;
        case Operation::divide:
          body = both("/");
          break;
        case Operation::maximum:
        case Operation::minimum: {
          const bool is_maximum = node.operation == Operation::maximum;
          const std::string larger = value(is_maximum ? node.left[i] : node.right[i]);
          const std::string smaller = value(is_maximum ? node.right[i] : node.left[i]);
          const Interval excess = bounds ? bounds->differences[node.first + i] : Interval::whole();
          body = excess.lower >= 0 ? larger : smaller;
          if (excess.straddles_zero()) {
            body = fmt::format("(ite {} {} {})", both(">="), larger, smaller);
          }
          break;
        }
        case Operation::function:
          return std::nullopt;
      }
      text += fmt::format("(define-fun {} () Real {})\n", value(node.first + i), body);
    }
  }
  return text;
}

std::string SmtState::chooses(Output output) const {
  const Values& scores = task_.policy->network->outputs;
  std::string text = "(and true";
  for (Output rival = 0; rival < std::ssize(scores); ++rival) {
    if (rival == output) continue;
    const std::string is_out = task_.semantics.applicability_filter
                                   ? fmt::format("(not {})", term(task_.applicable[rival]))
                                   : "false";
    text += fmt::format(" (or {} ({} {} {}))", is_out,
                        rival < output ? "<" : "<=", value(scores[rival]), value(scores[output]));
  }
  return text + ')';
}

State SmtState::read(SmtSolver& solver) const {
  const std::vector<std::int64_t> values = solver.values(slots_);
  return {values.begin(), values.end()};
}

}  // namespace provenn::policy
