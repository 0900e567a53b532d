#include "model/system/translation.hpp"

#include <algorithm>
#include <cassert>
#include <stdexcept>

#include "model/proof.hpp"
#include "model/system/ball.hpp"

namespace provenn::systems {
namespace {

// A longer constant is left to the graph. That is just as exact, but its bounds are looser.
constexpr std::size_t longest_constant = 1 << 16;

constexpr auto no_flows = "a proof cannot speak of differential equations";

LinearSum whole_number(std::int64_t number) { return {{}, Rational(number)}; }

Formula equal(const LinearSum& left, const LinearSum& right) {
  return Formula::all({at_most(left, right), at_most(right, left)});
}

// A graph's coefficients must be near a double.
void require_moderate(const LinearSum& sum) {
  const auto is_vast = [](const Rational& number) { return abs(number) > 1e300; };
  if (is_vast(sum.constant) || std::ranges::any_of(sum.terms, is_vast, &Term::coefficient)) {
    throw Rejection("a number passes 1e300");
  }
}

}  // namespace

Formula at_most(LinearSum left, const LinearSum& right) {
  LinearSum excess = minus(std::move(left), right);
  require_moderate(excess);
  return Formula::of({std::move(excess.terms), std::move(excess.constant)});
}

Formula below(const LinearSum& left, const LinearSum& right) {
  return negation(at_most(right, left));
}

// If no whole number is in range, the choice is the one below. So k is chosen where k <= upper, and
// lower <= k or upper < k + 1.
Formula Fork::may_take(std::optional<std::int64_t> least, std::optional<std::int64_t> most) const {
  if (least && most && *least > *most) return Formula::constant(false);
  if (kind == Kind::cases) {
    std::vector<Formula> among;
    for (std::int64_t i = 0; i < std::ssize(cases); ++i) {
      if (i >= least.value_or(i) && i <= most.value_or(i)) among.push_back(cases[i]);
    }
    return Formula::any(std::move(among));
  }
  std::vector<Formula> ends;
  if (least) ends.push_back(at_most(whole_number(*least), upper));
  if (most) {
    ends.push_back(
        Formula::any({at_most(lower, whole_number(*most)), below(upper, whole_number(*most + 1))}));
  }
  return Formula::all(std::move(ends));
}

void Translation::enter(State state) {
  state_ = std::move(state);
  numbers_.clear();
  truths_.clear();
  calls_.clear();
  answers_.clear();
}

LinearSum Translation::add_input(const Rational& lower, const Rational& upper) {
  if (lower == upper) return {{}, lower};
  for (const Rational& end : {lower, upper}) require_moderate({{}, end});
  limits_.emplace_back(lower, upper);
  return LinearSum::of(graph_.add_inputs(1).front());
}

Value Translation::value(const LinearSum& sum) {
  context_->check();
  require_moderate(sum);
  return materialise(sum, graph_, one_);
}

LinearSum Translation::shorten(const LinearSum& sum) {
  const bool is_short = sum.is_constant() && bits_of(sum.constant) <= longest_constant;
  return is_short ? sum : LinearSum::of(value(sum));
}

const LinearSum& Translation::number(Id id) {
  if (const auto known = numbers_.find(id); known != numbers_.end()) return known->second;
  context_->check();
  LinearSum result = compute_number(id);
  return numbers_[id] = std::move(result);
}

const Formula& Translation::truth(Id id) {
  if (const auto known = truths_.find(id); known != truths_.end()) return known->second;
  context_->check();
  Formula result = compute_truth(system_->expressions[id]);
  return truths_[id] = std::move(result);
}

LinearSum Translation::compute_number(Id id) {
  const Expression& expression = system_->expressions[id];
  const Ids& operands = expression.operands;
  switch (expression.op) {
    case Op::constant:
      return {{}, expression.numbers[0]};
    case Op::state:
      return state_.at(expression.index);
    case Op::real_choice:
    case Op::integer_choice:
      return pick(id);
    case Op::sum: {
      LinearSum sum{{}, expression.numbers.back()};
      for (std::size_t i = 0; i < operands.size(); ++i) {
        context_->check();
        sum = plus(std::move(sum), expression.numbers[i], number(operands[i]));
      }
      return sum;
    }
    case Op::function: {
      LinearSum argument = number(operands[0]);
      if (expression.function == &functions::sqrt)
        argument = combine_numbers(Op::maximum, argument, {});
      const auto exact = exactly(*context_, [&](const BallArithmetic& arithmetic) {
        if (!argument.is_constant()) throw Undecidable();
        return std::vector{arithmetic.apply(*expression.function, {argument.constant})};
      });
      if (exact) return {{}, exact->front()};
      return LinearSum::of(graph_.add_function(*expression.function, {value(argument)}).front());
    }
    case Op::floor: {
      // That is the whole number which a choice from the operand to itself takes.
      const LinearSum& operand = number(operands[0]);
      if (operand.is_constant()) return {{}, floor_of(operand.constant)};
      return {{}, ask({Fork::Kind::integer, {id, 0}, {}, operand, operand})};
    }
    case Op::select: {
      const std::size_t count = operands.size() - 1;
      return number(operands[1 + index(operands[0], count) % count]);
    }
    case Op::indicator:
      return {{}, which_case(id, 0, {negation(truth(operands[0])), truth(operands[0])})};
    case Op::argmax:
      return {{}, argmax(id)};
    case Op::output:
      return outputs(operands[0])[expression.index];
    case Op::multiply:
    case Op::divide:
    case Op::maximum:
    case Op::minimum: {
      const LinearSum& left = number(operands[0]);
      return combine_numbers(expression.op, left, number(operands[1]));
    }
    case PROVENN_FLOW_OPS:
      throw Rejection(no_flows);
    case Op::call:
    case PROVENN_TRUTH_OPS:
      break;
  }
  throw std::logic_error("the expression is no number");
}

// A quotient by zero is never used: a check has ended the run.
LinearSum Translation::combine_numbers(Op op, const LinearSum& left, const LinearSum& right) {
  assert(op == Op::multiply || op == Op::divide || op == Op::maximum || op == Op::minimum);
  const auto is_factor = [](const LinearSum& sum) {
    return sum.is_constant() && bits_of(sum.constant) <= longest_constant;
  };
  Operation operation = op == Op::maximum ? Operation::maximum : Operation::minimum;
  if (op == Op::multiply) {
    if (is_factor(left)) return plus({}, left.constant, right);
    if (is_factor(right)) return plus({}, right.constant, left);
    operation = Operation::multiply;
  } else if (op == Op::divide) {
    if (right.is_constant())
      return right.constant == 0 ? right : plus({}, 1 / right.constant, left);
    operation = Operation::divide;
  } else if (const LinearSum lead = minus(left, right); lead.is_constant()) {
    return (lead.constant > 0) == (op == Op::maximum) ? left : right;
  }
  const Value first = value(left);
  return LinearSum::of(graph_.add_binary(operation, {first}, {value(right)}).front());
}

// A real choice is at its upper end if the range is empty. Else it is lower + min(input, width),
// which reaches the whole range if the input goes as far as the width can.
LinearSum Translation::pick(Id id) {
  const Expression& choice = system_->expressions[id];
  const LinearSum& lower = number(choice.operands[0]);
  const LinearSum& upper = number(choice.operands[1]);
  if (choice.op == Op::integer_choice)
    return {{}, ask({Fork::Kind::integer, {id, 0}, {}, lower, upper})};
  const LinearSum width = minus(upper, lower);
  if (!width.is_constant()) {
    const LinearSum input = add_input(0, ask({Fork::Kind::width, {id, 0}, {}, lower, upper}));
    return plus(lower, 1, combine_numbers(Op::minimum, input, width));
  }
  if (width.constant <= 0) return upper;
  if (lower.is_constant()) return add_input(lower.constant, upper.constant);
  return plus(lower, 1, add_input(0, width.constant));
}

std::size_t Translation::argmax(Id id) {
  const Ids& scores = system_->expressions[id].operands;
  std::vector<Formula> cases;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    context_->check();
    const LinearSum& own = number(scores[i]);
    std::vector<Formula> wins;
    wins.reserve(scores.size());
    for (std::size_t j = 0; j < scores.size(); ++j) {
      context_->check();
      wins.push_back(j < i ? below(number(scores[j]), own) : at_most(number(scores[j]), own));
    }
    cases.push_back(Formula::all(std::move(wins)));
  }
  return which_case(id, 0, std::move(cases));
}

// `count` stands for a number that is no index.
std::size_t Translation::index(Id id, std::size_t count) {
  const LinearSum& position = number(id);
  if (position.is_constant()) {
    const Rational& whole = position.constant;
    return whole.get_den() != 1 || whole < 0 || whole >= count ? count : whole.get_num().get_ui();
  }
  std::vector<Formula> cases;
  cases.reserve(count + 1);
  for (std::size_t i = 0; i < count; ++i) {
    context_->check();
    cases.push_back(equal(position, {{}, i}));
  }
  cases.push_back(negation(Formula::any(cases)));
  return which_case(id, 1 + count, std::move(cases));
}

const std::vector<LinearSum>& Translation::outputs(Id id) {
  if (const auto known = calls_.find(id); known != calls_.end()) return known->second;
  const Expression& call = system_->expressions[id];
  const Graph& network = *system_->networks[call.index];
  std::vector<Ball> constants;
  for (const Id operand : call.operands) {
    if (number(operand).is_constant()) constants.push_back({number(operand).constant});
  }
  std::vector<LinearSum> results;
  if (constants.size() == call.operands.size() &&
      std::ranges::none_of(network.nodes(), &Node::function)) {
    const BallArithmetic arithmetic(longest_constant, true, {}, *context_);
    try {
      for (Ball& output : arithmetic.call(network, constants)) {
        if (output.radius != 0) throw Undecidable();
        results.push_back({{}, std::move(output.centre)});
      }
      return calls_[id] = std::move(results);
    } catch (const Undecidable&) {
      results.clear();
    }
  }
  Values arguments;
  for (const Id operand : call.operands) arguments.push_back(value(number(operand)));
  context_->check_room(network.value_count() * 3 * sizeof(Value));
  const Values places = graph_.append(network, arguments);
  for (const Value output : network.outputs) results.push_back(LinearSum::of(places[output]));
  return calls_[id] = std::move(results);
}

Formula Translation::compute_truth(const Expression& expression) {
  const Ids& operands = expression.operands;
  switch (expression.op) {
    case Op::negative:
      return below(number(operands[0]), {});
    case Op::nonpositive:
      return at_most(number(operands[0]), {});
    case Op::zero:
      return equal(number(operands[0]), {});
    case Op::is_index:
      return Formula::constant(index(operands[0], expression.index) < expression.index);
    case Op::negation:
      return negation(truth(operands[0]));
    case Op::all:
    case Op::any:
      break;
    case Op::event:
      throw Rejection(no_flows);
    case Op::temporal:
    case PROVENN_NUMBER_OPS:
      throw std::logic_error("the expression is no truth value");
  }
  const bool all = expression.op == Op::all;
  std::vector<Formula> parts;
  for (const Id operand : operands) {
    parts.push_back(truth(operand));
    if (all ? parts.back().is_false() : parts.back().is_true()) break;
  }
  return all ? Formula::all(std::move(parts)) : Formula::any(std::move(parts));
}

const Rational& Translation::ask(Fork fork) {
  if (const auto known = answers_.find(fork.key); known != answers_.end()) return known->second;
  fork_ = std::move(fork);
  throw Forked();
}

std::size_t Translation::which_case(Id id, std::size_t count, std::vector<Formula> cases) {
  const auto certain = std::ranges::find_if(cases, &Formula::is_true);
  if (certain != cases.end()) return certain - cases.begin();
  return ask({Fork::Kind::cases, {id, count}, std::move(cases)}).get_num().get_ui();
}

}  // namespace provenn::systems
