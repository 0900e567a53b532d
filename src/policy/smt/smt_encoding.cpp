#include "policy/smt/smt_encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "bounds/condense.hpp"
#include "policy/network/scorer.hpp"
#include "solvers/piecewise_linear.hpp"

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

// Writes a network as definitions in SMT-LIB. Each variable of the model is a defined real, so a
// matrix's results are named and not multiplied out into the next.
class SmtNetwork final : PiecewiseLinearModel {
 public:
  explicit SmtNetwork(std::size_t state) : state_(state) {}

  // `inputs` and `outputs` are names. Nothing if an output depends on a smooth function.
  std::optional<std::string> write(const Graph& network, std::span<const std::string> inputs,
                                   std::span<const std::string> outputs,
                                   std::span<const Interval> differences, Context& context) {
    std::vector<LinearSum> sums(inputs.size());
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] = add_variable("(to_real " + inputs[i] + ')');
    encode(network, std::move(sums), network.outputs, differences, context);
    if (is_smooth_) return std::nullopt;
    for (std::size_t i = 0; i < outputs.size(); ++i)
      define(outputs[i], text_of(sum_of(network.outputs[i])));
    return std::move(text_);
  }

 private:
  std::string name(Value variable) const { return fmt::format("n{}_{}", state_, variable); }

  void define(const std::string& symbol, const std::string& body) {
    text_ += fmt::format("(define-fun {} () Real {})\n", symbol, body);
  }

  LinearSum add_variable(const std::string& body) {
    define(name(variables_), body);
    return LinearSum::of(variables_++);
  }

  std::string text_of(const LinearSum& sum) const {
    if (sum.is_constant()) return real_literal(sum.constant);
    std::string text = "(+ " + real_literal(sum.constant);
    for (const auto& [variable, weight] : sum.terms) {
      text += fmt::format(" (* {} {})", real_literal(weight), name(variable));
    }
    return text + ')';
  }

  LinearSum encode_value(const Node& node, Value element) override {
    const LinearSum sum = PiecewiseLinearModel::encode_value(node, element);
    return sum.terms.size() > 1 ? add_variable(text_of(sum)) : sum;
  }

  LinearSum encode_extreme(const Extreme& extreme) override {
    const std::string left = text_of(extreme.left);
    const std::string right = text_of(extreme.right);
    return add_variable(extreme.is_maximum
                            ? fmt::format("(ite (>= {0} {1}) {0} {1})", left, right)
                            : fmt::format("(ite (>= {0} {1}) {1} {0})", left, right));
  }

  LinearSum encode_curve(const Node& node, Value element) override {
    is_smooth_ |= node.function != nullptr;
    if (is_smooth_) return {};
    return add_variable(fmt::format("({} {} {})", node.operation == Operation::divide ? '/' : '*',
                                    text_of(sum_of(node.left[element])),
                                    text_of(sum_of(node.right[element]))));
  }

  std::size_t state_;
  Value variables_ = 0;
  bool is_smooth_ = false;
  std::string text_;
};

}  // namespace

SmtState::SmtState(const SafetyTask& task, std::size_t number, Context& context)
    : task_(task), number_(number), context_(context), poller_(context) {
  for (Slot index = 0; index < task.width(); ++index) {
    slots_.push_back(fmt::format("s{}_{}", number, index));
  }
}

std::string SmtState::score(Output output) const { return fmt::format("y{}_{}", number_, output); }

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
    case Kind::all:
    case Kind::any:
      text = expression->kind == Kind::all ? "(and true" : "(or false";
      for (const Expression& each : expression->operands) text += ' ' + term(each);
      return text + ')';
  }
  throw std::logic_error("an expression has no known kind");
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
  const auto& [network, inputs, actions, filter, encoding] = *task_.policy;
  Box differences;
  if (box != nullptr) {
    std::vector<std::size_t> free(inputs.size());
    std::iota(free.begin(), free.end(), 0);
    auto bounds = condense(*network, input_box(inputs, *box), free, {}, context_);
    if (bounds) differences = std::move(bounds->differences);
  }
  std::vector<std::string> arguments(inputs.size());
  std::ranges::transform(inputs, arguments.begin(), [&](Slot input) { return slots_[input]; });
  std::vector<std::string> scores(network->outputs.size());
  for (Output output = 0; output < std::ssize(scores); ++output) scores[output] = score(output);
  return SmtNetwork(number_).write(*network, arguments, scores, differences, context_);
}

std::string SmtState::chooses(Output output) const {
  std::string text = "(and true";
  for (Output rival = 0; rival < std::ssize(task_.policy->network->outputs); ++rival) {
    if (rival == output) continue;
    const std::string is_out = task_.semantics.applicability_filter
                                   ? fmt::format("(not {})", term(task_.applicable[rival]))
                                   : "false";
    text += fmt::format(" (or {} ({} {} {}))", is_out, rival < output ? "<" : "<=", score(rival),
                        score(output));
  }
  return text + ')';
}

State SmtState::read(SmtSolver& solver) const {
  const std::vector<std::int64_t> values = solver.values(slots_);
  return {values.begin(), values.end()};
}

}  // namespace provenn::policy
