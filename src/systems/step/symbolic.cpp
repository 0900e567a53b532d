#include "systems/step/symbolic.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <utility>

#include "model/system/ball.hpp"
#include "systems/step/unrolling.hpp"

namespace provenn::systems {

Symbolic::Symbolic(const Setting& setting, const AbstractState& state, PathEnumerator& paths)
    : setting_(setting),
      system_(setting.task.system),
      state_(state),
      paths_(paths),
      bounds_(state.bounds) {
  graph_.add_inputs(state.fixed.size());
}

const LinearSum& Symbolic::number(Id id) {
  if (const auto known = numbers_.find(id); known != numbers_.end()) return known->second;
  work_ += 1e4;
  const bool was_open = std::exchange(leaves_open_, false);
  LinearSum result = compute_number(system_.expressions[id]);
  leaves_open_ = was_open;
  return numbers_[id] = std::move(result);
}

const Formula& Symbolic::truth(Id id) {
  if (const auto known = truths_.find(id); known != truths_.end()) return known->second;
  setting_.task.context.check();
  work_ += 1e4;
  Formula result = compute_truth(system_.expressions[id]);
  return truths_[id] = std::move(result);
}

const Formula& Symbolic::truth(Id id, bool left_open) {
  leaves_open_ = left_open;
  const Formula& formula = truth(id);
  leaves_open_ = false;
  return formula;
}

Value Symbolic::value(Id id) {
  if (const auto known = values_.find(id); known != values_.end()) return known->second;
  const Value result = materialise(number(id));
  return values_[id] = result;
}

Value Symbolic::materialise(const LinearSum& sum) {
  return provenn::materialise(sum, graph_, one_);
}

Value Symbolic::binary(Operation operation, Value left, Value right) {
  return graph_.add_binary(operation, {left}, {right}).front();
}

LinearSum Symbolic::compute_number(const Expression& expression) {
  const Ids& operands = expression.operands;
  switch (expression.op) {
    case Op::constant:
      return {{}, expression.numbers[0]};
    case Op::state: {
      const auto& slots = setting_.slots;
      if (!std::ranges::binary_search(slots, expression.index)) return {};  // It cannot matter.
      const Value position = std::ranges::lower_bound(slots, expression.index) - slots.begin();
      return state_.fixed[position] ? LinearSum{{}, *state_.fixed[position]}
                                    : LinearSum::of(position);
    }
    case Op::real_choice:
    case Op::integer_choice:
      return choose(expression);
    case Op::sum: {
      LinearSum sum{{}, expression.numbers.back()};
      for (std::size_t i = 0; i < operands.size(); ++i) {
        sum = plus(std::move(sum), expression.numbers[i], number(operands[i]));
      }
      return sum;
    }
    case Op::function:
      return smooth(*expression.function, operands[0]);
    case Op::floor:
      return floor(operands[0]);
    case Op::arrival:
      return arrivals(operands[0])[expression.index];
    case Op::select:
      return number(operands[1 + index(operands[0], operands.size() - 1).value_or(0)]);
    case Op::indicator:
      return {{}, fork({negation(truth(operands[0])), truth(operands[0])})};
    case Op::argmax:
      return {{}, argmax(operands)};
    case Op::output:
      return outputs(operands[0])[expression.index];
    case Op::multiply:
      return product(operands[0], operands[1]);
    case Op::divide:
      return quotient(operands[0], operands[1]);
    case Op::maximum:
    case Op::minimum:
      return extreme(expression.op == Op::maximum, operands[0], operands[1]);
    case Op::call:
    case Op::flow:
    case Op::watch:
    case Op::moving:
    case PROVENN_TRUTH_OPS:
      break;
  }
  throw std::logic_error("the expression is no number");
}

LinearSum Symbolic::extreme(bool greatest, Id a, Id b) {
  const LinearSum& left = number(a);
  const LinearSum& right = number(b);
  if (const LinearSum lead = minus(left, right); lead.is_constant())
    return (lead.constant > 0) == greatest ? left : right;
  const Value first = value(a);
  const Value result = binary(greatest ? Operation::maximum : Operation::minimum, first, value(b));
  // An absolute value is never below the mean of its two cases, which intervals do not see.
  if (const LinearSum both = plus(left, 1, right); greatest && both.is_constant()) {
    presume(Formula::of({{{result, -2}}, both.constant}));
  }
  return LinearSum::of(result);
}

LinearSum Symbolic::product(Id a, Id b) {
  const LinearSum& left = number(a);
  const LinearSum& right = number(b);
  const auto is_factor = [](const LinearSum& sum) {
    return sum.is_constant() && bits_of(sum.constant) <= 2 * most_folded_bits;
  };
  if (is_factor(left)) return plus({}, left.constant, right);
  if (is_factor(right)) return plus({}, right.constant, left);
  const Value first = value(a);
  return LinearSum::of(binary(Operation::multiply, first, value(b)));
}

// A quotient by zero is never used: a check has ended the run.
LinearSum Symbolic::quotient(Id a, Id b) {
  const LinearSum& left = number(a);
  const LinearSum& right = number(b);
  if (right.is_constant())
    return right.constant == 0 ? LinearSum{} : plus({}, 1 / right.constant, left);
  // The graph knows nothing of the guard that keeps the divisor from zero, so it is told.
  Value divisor = value(b);
  const auto [lower, upper] = range(right);
  if (lower > 0) divisor = binary(Operation::maximum, divisor, materialise({{}, lower}));
  if (upper < 0) divisor = binary(Operation::minimum, divisor, materialise({{}, upper}));
  return LinearSum::of(binary(Operation::divide, value(a), divisor));
}

LinearSum Symbolic::smooth(const Function& function, Id operand) {
  if (const LinearSum& argument = number(operand); argument.terms.empty()) {
    const auto exact = exactly(setting_.task.context, [&](const BallArithmetic& arithmetic) {
      return std::vector{arithmetic.apply(function, {argument.constant})};
    });
    if (exact) return {{}, exact->front()};
  }
  Value argument = value(operand);
  if (&function == &functions::sqrt) argument = graph_.add_relu({argument}).front();
  return LinearSum::of(graph_.add_function(function, {argument}).front());
}

Value Symbolic::add_choice(const Rational& lower, const std::optional<Rational>& upper) {
  const Value input = graph_.add_inputs(1).front();
  bounds_.add_input({round_down(lower), upper ? round_up(*upper) : infinity});
  choices_.push_back(Formula::of({{{input, -1}}, lower}));
  if (upper) choices_.push_back(Formula::of({{{input, 1}}, -*upper}));
  return input;
}

// A range that moves is reached as lower + min(input, width), which needs no guard.
LinearSum Symbolic::choose(const Expression& choice) {
  LinearSum lower = number(choice.operands[0]);
  LinearSum upper = number(choice.operands[1]);
  if (choice.op == Op::integer_choice) {
    for (LinearSum* end : {&lower, &upper}) {
      if (!end->terms.empty()) continue;
      end->constant = end == &lower ? ceiling_of(end->constant) : floor_of(end->constant);
    }
    const double least = std::min(std::ceil(range(lower).lower), std::floor(range(upper).lower));
    const double count = std::floor(range(upper).upper) - least + 1;
    // Among reals, a range that moves at both ends would never be found empty.
    const auto is_literal = [&](Id id) { return system_.expressions[id].op == Op::constant; };
    const bool may_relax = (lower.terms.empty() && upper.terms.empty()) ||
                           std::ranges::any_of(choice.operands, is_literal);
    if (!may_relax || count <= static_cast<double>(setting_.most_integers)) {
      if (!(count < 1e6) || std::abs(least) > 0x1p52) throw TooManyCases();
      LinearSum picked{{}, Rational(least) + paths_.choose(static_cast<std::size_t>(count))};
      const Formula is_last = atom(minus(minus(upper, picked), {{}, 1}), true);
      require(Formula::all({atom(minus(picked, upper), false),
                            Formula::any({atom(minus(lower, picked), false), is_last})}));
      return picked;
    }
  }
  const LinearSum width = minus(upper, lower);
  if (width.terms.empty()) {
    if (width.constant <= 0) return upper;
    if (lower.terms.empty()) return LinearSum::of(add_choice(lower.constant, upper.constant));
    return plus(lower, 1, LinearSum::of(add_choice(0, width.constant)));
  }
  const double widest = std::max(range(width).upper, 0.0);
  const Value input =
      add_choice(0, std::isfinite(widest) ? std::optional<Rational>(widest) : std::nullopt);
  return plus(lower, 1, LinearSum::of(binary(Operation::minimum, input, materialise(width))));
}

std::size_t Symbolic::argmax(const Ids& ids) {
  std::vector<LinearSum> scores;
  std::vector<Interval> ranges;
  for (const Id id : ids) ranges.push_back(range(scores.emplace_back(number(id))));
  const double floor = std::ranges::max(ranges, {}, &Interval::lower).lower;
  std::vector<Formula> cases;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    setting_.task.context.check();
    std::vector<Formula> wins{Formula::constant(ranges[i].upper >= floor)};
    for (std::size_t j = 0; j < scores.size() && !wins.back().is_false(); ++j) {
      if (ranges[j].upper >= ranges[i].lower)
        wins.push_back(atom(minus(scores[j], scores[i]), j < i));
    }
    cases.push_back(Formula::all(std::move(wins)));
  }
  return fork(cases);
}

std::optional<std::size_t> Symbolic::index(Id id, std::size_t count) {
  const LinearSum position = number(id);
  if (position.terms.empty()) {
    const Rational& whole = position.constant;
    if (whole.get_den() != 1 || whole < 0 || whole >= count) return std::nullopt;
    return whole.get_num().get_ui();
  }
  if (const auto known = indices_.find({id, count}); known != indices_.end()) return known->second;
  // Only the case that is taken is written, or a long table would take quadratic time.
  const auto [lower, upper] = range(position);
  const auto size = static_cast<double>(count);
  const auto first = static_cast<std::size_t>(std::clamp(std::ceil(lower), 0.0, size));
  const auto end = static_cast<std::size_t>(std::clamp(std::floor(upper) + 1, 0.0, size));
  const auto is_at = [&](std::size_t i) {
    const LinearSum whole{{}, i};
    return Formula::all({atom(minus(position, whole), false), atom(minus(whole, position), false)});
  };
  const std::size_t taken = first + paths_.choose(std::max(first, end) - first + 1);
  if (taken < end) {
    require(is_at(taken));
    return indices_[{id, count}] = taken;
  }
  std::vector<Formula> cases;
  for (std::size_t i = first; i < end; ++i) cases.push_back(is_at(i));
  require(negation(Formula::any(std::move(cases))));
  return indices_[{id, count}] = std::nullopt;
}

const std::vector<LinearSum>& Symbolic::outputs(Id id) {
  if (const auto known = calls_.find(id); known != calls_.end()) return known->second;
  const Expression& call = system_.expressions[id];
  const Graph& network = *system_.networks[call.index];
  std::vector<Ball> constants;
  for (const Id operand : call.operands) {
    if (number(operand).terms.empty()) constants.push_back({number(operand).constant});
  }
  const bool is_rational = std::ranges::none_of(network.nodes(), &Node::function);
  if (is_rational && constants.size() == call.operands.size()) {
    for (const Node& node : network.nodes()) {
      work_ += 1500.0 * node.size * (node.operation == Operation::linear ? node.left.size() : 1);
    }
    auto exact = exactly(setting_.task.context, [&](const BallArithmetic& arithmetic) {
      return arithmetic.call(network, constants);
    });
    if (exact) {
      for (Rational& output : *exact) calls_[id].push_back({{}, std::move(output)});
      return calls_[id];
    }
  }
  Values arguments;
  for (const Id operand : call.operands) arguments.push_back(value(operand));
  const Values places = graph_.append(network, arguments);
  std::vector<LinearSum>& results = calls_[id];
  for (const Value output : network.outputs) results.push_back(LinearSum::of(places[output]));
  return results;
}

LinearSum Symbolic::floor(Id operand) {
  const LinearSum& x = number(operand);
  if (x.terms.empty()) return {{}, floor_of(x.constant)};
  const auto [lower, upper] = range(x);
  const double count = std::floor(upper) - std::floor(lower) + 1;
  if (!(count <= static_cast<double>(most_ways))) throw TooManyCases();
  LinearSum whole{{}, Rational(std::floor(lower)) + paths_.choose(static_cast<std::size_t>(count))};
  require(
      Formula::all({atom(minus(whole, x), false), atom(minus(minus(x, whole), {{}, 1}), true)}));
  return whole;
}

std::vector<AffineForm> Symbolic::forms_of(std::span<const Id> ids) {
  Values values;
  for (const Id id : ids) values.push_back(value(id));
  bounds_.catch_up(graph_);
  std::vector<AffineForm> forms;
  for (const Value each : values) forms.push_back(bounds_.form_of(each));
  return forms;
}

ValidatedFlow& Symbolic::departed(Id flow) {
  if (flow_) return *flow_;
  std::vector<AffineForm> inputs = forms_of(system_.expressions[flow].operands);
  flow_ = std::make_unique<ValidatedFlow>(system_, setting_.task.context);
  flow_->depart(std::move(inputs));
  return *flow_;
}

const std::vector<LinearSum>& Symbolic::arrivals(Id flow) {
  if (const auto known = calls_.find(flow); known != calls_.end()) return known->second;
  const Zonotope& arrival = departed(flow).arrival();
  bounds_.add_inputs(arrival, flow_->shared_symbols());
  for (const AffineForm& row : arrival.rows) {
    const Value input = graph_.add_inputs(1).front();
    choices_.push_back(lies_in(input, row.range));
    calls_[flow].push_back(LinearSum::of(input));
  }
  return calls_[flow];
}

std::size_t Symbolic::outcome(Id watch) {
  if (const auto known = outcomes_.find(watch); known != outcomes_.end()) return known->second;
  const Expression& expression = system_.expressions[watch];
  ValidatedFlow& flow = departed(expression.operands[0]);
  const std::vector<std::size_t> outcomes = flow.outcomes(
      system_.flow.watches[expression.index], forms_of(std::span(expression.operands).subspan(1)));
  return outcomes_[watch] = outcomes[paths_.choose(outcomes.size())];
}

Formula Symbolic::compute_truth(const Expression& expression) {
  const Ids& operands = expression.operands;
  switch (expression.op) {
    case Op::all:
    case Op::any:
      return connect(expression);
    case Op::negation:
      return negation(truth(operands[0]));
    case Op::is_index:
      return Formula::constant(index(operands[0], expression.index).has_value());
    case Op::negative:
    case Op::nonpositive:
      return atom(number(operands[0]), expression.op == Op::negative);
    case Op::zero: {
      const LinearSum& sum = number(operands[0]);
      return Formula::all({atom(sum, false), atom(minus({}, sum), false)});
    }
    case Op::event:
      return Formula::constant(outcome(operands[0]) == expression.index);
    case Op::temporal:
    case PROVENN_NUMBER_OPS:
      break;
  }
  throw std::logic_error("the expression is no truth value");
}

// An operand that is not defined everywhere is reached only on a way on which it counts.
Formula Symbolic::connect(const Expression& expression) {
  const bool all = expression.op == Op::all;
  std::vector<Formula> parts;
  const auto so_far = [&] { return all ? Formula::all(parts) : Formula::any(parts); };
  for (const Id operand : expression.operands) {
    if (setting_.partial[operand] && !parts.empty()) {
      const bool holds = fork({negation(so_far()), so_far()}) == 1;
      if (holds != all) return Formula::constant(holds);
      parts.clear();
    }
    parts.push_back(truth(operand));
    if (all ? parts.back().is_false() : parts.back().is_true()) break;
  }
  return so_far();
}

std::size_t Symbolic::fork(const std::vector<Formula>& cases) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (!cases[i].is_false()) open.push_back(i);
  }
  if (open.empty()) throw Infeasible();
  const std::size_t taken = open[paths_.choose(open.size())];
  require(cases[taken]);
  return taken;
}

void Symbolic::require(const Formula& formula) {
  presume(formula);
  guard_.push_back(formula);
}

void Symbolic::presume(const Formula& formula) {
  if (formula.is_false()) throw Infeasible();
  if (formula.kind() == Formula::Kind::all) {
    for (const Formula& child : formula.children()) presume(child);
  } else if (formula.kind() == Formula::Kind::atom) {
    bounds_.catch_up(graph_);
    if (!bounds_.assume(formula.atom())) throw Infeasible();
    facts_.push_back(formula.atom());
  }
}

Interval Symbolic::range(const LinearSum& sum) {
  if (sum.terms.empty()) return Interval::around(sum.constant);
  bounds_.catch_up(graph_);
  Interval range = bounds_.range(sum.terms, sum.constant);
  // A fact that is a multiple of the sum, but for a constant, bounds it on one side.
  for (const Atom& fact : facts_) {
    if (!std::ranges::equal(fact.terms, sum.terms, {}, &Term::value, &Term::value)) continue;
    const Rational factor = sum.terms[0].coefficient / fact.terms[0].coefficient;
    const LinearSum rest = plus(sum, -factor, {fact.terms, fact.constant});
    if (!rest.terms.empty()) continue;
    range = intersect(range, factor > 0 ? Interval{-infinity, round_up(rest.constant)}
                                        : Interval{round_down(rest.constant), infinity});
  }
  if (range.empty()) throw Infeasible();
  return range;
}

Formula Symbolic::atom(LinearSum sum, bool strict) {
  if (!sum.terms.empty() && !leaves_open_) {
    const auto [lower, upper] = range(sum);
    if (strict ? upper < 0 : upper <= 0) return Formula::constant(true);
    if (strict ? lower >= 0 : lower > 0) return Formula::constant(false);
  }
  return Formula::of({std::move(sum.terms), std::move(sum.constant), strict});
}

std::vector<std::optional<Value>> Symbolic::picks(const Stage& stage) {
  std::vector<std::optional<Value>> values;
  values.reserve(stage.picks.size());
  for (const Id pick : stage.picks) {
    values.push_back(numbers_.contains(pick) ? std::optional(value(pick)) : std::nullopt);
  }
  return values;
}

void Symbolic::describe(Transition& transition, const Stage& stage) {
  transition.picks = picks(stage);
  transition.choices = Formula::all(choices_);
  transition.guard = Formula::all(guard_);
}

Transition Symbolic::transition(Transition::End end, const Stage& stage, const Formula& condition) {
  Transition ending{.end = end};
  describe(ending, stage);
  ending.guard = Formula::all({std::move(ending.guard), condition});
  ending.graph = std::make_shared<const Graph>(graph_);
  return ending;
}

Transition Symbolic::onward(const Stage& stage) {
  Transition result;
  for (const std::size_t slot : setting_.slots) {
    result.next.push_back(value(stage.next[slot]));
    const LinearSum& next = number(stage.next[slot]);
    const bool is_fixed = next.terms.empty() && bits_of(next.constant) <= most_folded_bits;
    result.after.fixed.push_back(is_fixed ? std::optional(next.constant) : std::nullopt);
  }
  describe(result, stage);
  bounds_.catch_up(graph_);
  result.after.bounds = bounds_.project(result.next);
  result.graph = std::make_shared<const Graph>(std::move(graph_));
  return result;
}

}  // namespace provenn::systems
