#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "model/system/integrator.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// What a property makes of a run at one of its steps.
enum class Standing : std::uint8_t { pending, satisfied, broken };

/// The plain meaning of a system, one stage at a time, in any arithmetic. An expression is worked
/// out when it is first needed, and once.
///
/// `Arithmetic` has a type `Number`, and:
///
///     Number constant(const Expression&), whole(std::size_t)
///     Number sum(const Expression&, operands)         operands(i) gives each
///     Number combine(Op, left, right), apply(const Function&, operand), floor(operand)
///     Number pick(const Expression&, lower, upper)
///     std::vector<Number> call(const Graph&, const std::vector<Number>&)
///     int compare(left, right), sign(number)          -1, 0 or 1
///     std::optional<std::size_t> index(number, count) nothing unless it is one of 0 to count - 1
///
/// A sign is only ever compared with 0. An `argmax(numbers)` may take the place of `compare`.
template <typename Arithmetic>
class Evaluator {
 public:
  using Number = typename Arithmetic::Number;
  using Numbers = std::vector<Number>;
  /// It is given the index of a network that is called, and the call's operands.
  using CallObserver = std::function<void(std::size_t, const Numbers&)>;

  /// The integrator is needed only to go through a step that has differential equations.
  Evaluator(const System& system, Arithmetic& arithmetic, Integrator<Number>* integrator = nullptr)
      : expressions_(system.expressions),
        system_(&system),
        arithmetic_(arithmetic),
        integrator_(integrator),
        memo_(expressions_.size()) {}
  Evaluator(const Fragment& fragment, Arithmetic& arithmetic)
      : expressions_(fragment.expressions), arithmetic_(arithmetic), memo_(expressions_.size()) {}

  /// Forgets all values: the state, or the picks, are new.
  void restart() {
    ++round_;
    calls_.clear();
    outcomes_.clear();
  }
  void enter(Numbers state) {
    state_ = std::move(state);
    restart();
  }
  const Numbers& state() const { return state_; }
  void observe_calls(CallObserver observer) { observer_ = std::move(observer); }

  /// The first check that stops the run, if any does.
  const Check* stop(const Checks& checks) {
    const auto found = std::ranges::find_if(checks, [&](const Check& check) {
      return truth(check.condition) == (check.kind == Check::Kind::fault);
    });
    return found == checks.end() ? nullptr : &*found;
  }

  /// If a condition of the property has a fault, it sets `fault` and returns `pending`.
  Standing judge(const Property& property, std::size_t step, const Check*& fault) {
    if (step < property.first) return Standing::pending;
    if (const auto& goal = property.goal_at(step)) {
      fault = stop(goal->checks);
      if (fault != nullptr) return Standing::pending;
      if (truth(goal->truth)) return Standing::satisfied;
      if (step == property.last) return Standing::broken;
    }
    if (const auto& keep = property.keep_at(step)) {
      fault = stop(keep->checks);
      if (fault != nullptr) return Standing::pending;
      if (!truth(keep->truth)) return Standing::broken;
    }
    return step == property.last ? Standing::satisfied : Standing::pending;
  }

  Numbers numbers(const Ids& ids) {
    Numbers values;
    values.reserve(ids.size());
    for (const Id id : ids) values.push_back(number(id));
    return values;
  }

  const Number& number(Id id) {
    Memo& memo = memo_[id];
    if (memo.round != round_) {
      memo.number = compute_number(expressions_[id]);
      memo.round = round_;
    }
    return *memo.number;
  }

  bool truth(Id id) {
    Memo& memo = memo_[id];
    if (memo.round != round_) {
      memo.truth = compute_truth(expressions_[id]);
      memo.round = round_;
    }
    return memo.truth;
  }

  /// Gives a flow's inputs to the integrator, unless it has them.
  void depart(Id flow) {
    if (memo_[flow].round == round_) return;
    if (integrator_ == nullptr) throw std::logic_error("a flow needs an integrator");
    integrator_->depart(numbers(expressions_[flow].operands));
    memo_[flow].round = round_;
  }

 private:
  struct Memo {
    std::uint64_t round = 0;
    std::optional<Number> number{};
    bool truth = false;
  };

  Number compute_number(const Expression& expression) {
    const Ids& operands = expression.operands;
    const auto operand = [&](std::size_t i) -> const Number& { return number(operands[i]); };
    switch (expression.op) {
      case Op::constant:
        return arithmetic_.constant(expression);
      case Op::state:
        return state_[expression.index];
      case Op::real_choice:
      case Op::integer_choice:
        return arithmetic_.pick(expression, operand(0), operand(1));
      case Op::sum:
        return arithmetic_.sum(expression, operand);
      case Op::function:
        return arithmetic_.apply(*expression.function, operand(0));
      case Op::floor:
        return arithmetic_.floor(operand(0));
      case Op::arrival:
        return arrivals(operands[0])[expression.index];
      case Op::moving:
        return operand(0);
      case Op::select:
        return operand(1 + arithmetic_.index(operand(0), operands.size() - 1).value_or(0));
      case Op::indicator:
        return arithmetic_.whole(truth(operands[0]) ? 1 : 0);
      case Op::argmax:
        return arithmetic_.whole(argmax(operands));
      case Op::output:
        return outputs(operands[0])[expression.index];
      case Op::multiply:
      case Op::divide:
      case Op::maximum:
      case Op::minimum:
        return arithmetic_.combine(expression.op, operand(0), operand(1));
      case Op::call:
      case Op::flow:
      case Op::watch:
      case PROVENN_TRUTH_OPS:
        break;
    }
    throw std::logic_error("the expression is no number");
  }

  bool compute_truth(const Expression& expression) {
    const Ids& operands = expression.operands;
    const auto holds = [&](Id id) { return truth(id); };
    switch (expression.op) {
      case Op::all:
        return std::ranges::all_of(operands, holds);
      case Op::any:
        return std::ranges::any_of(operands, holds);
      case Op::negation:
        return !truth(operands[0]);
      case Op::is_index:
        return arithmetic_.index(number(operands[0]), expression.index).has_value();
      case Op::negative:
        return arithmetic_.sign(number(operands[0])) < 0;
      case Op::nonpositive:
        return arithmetic_.sign(number(operands[0])) <= 0;
      case Op::zero:
        return arithmetic_.sign(number(operands[0])) == 0;
      case Op::event:
        return outcome(operands[0]) == expression.index;
      case Op::temporal:
      case PROVENN_NUMBER_OPS:
        break;
    }
    throw std::logic_error("the expression is no truth value");
  }

  std::size_t argmax(const Ids& ids) {
    if constexpr (requires { arithmetic_.argmax(Numbers{}); }) {
      return arithmetic_.argmax(numbers(ids));
    } else {
      return first_greatest(ids);
    }
  }

  std::size_t first_greatest(const Ids& ids) {
    std::size_t best = 0;
    for (std::size_t i = 1; i < ids.size(); ++i) {
      if (ids[i] != ids[best] && arithmetic_.compare(number(ids[i]), number(ids[best])) > 0) {
        best = i;
      }
    }
    return best;
  }

  const Numbers& outputs(Id id) {
    if (const auto known = calls_.find(id); known != calls_.end()) return known->second;
    const Expression& call = expressions_[id];
    const Numbers operands = numbers(call.operands);
    if (observer_) observer_(call.index, operands);
    Numbers results = arithmetic_.call(*system_->networks[call.index], operands);
    return calls_[id] = std::move(results);
  }

  const Numbers& arrivals(Id flow) {
    if (const auto known = calls_.find(flow); known != calls_.end()) return known->second;
    depart(flow);
    return calls_[flow] = integrator_->arrive();
  }

  std::size_t outcome(Id id) {
    if (const auto known = outcomes_.find(id); known != outcomes_.end()) return known->second;
    const Expression& watch = expressions_[id];
    depart(watch.operands[0]);
    const Numbers held = numbers({watch.operands.begin() + 1, watch.operands.end()});
    return outcomes_[id] = integrator_->watch(system_->flow.watches[watch.index], held);
  }

  const std::vector<Expression>& expressions_;
  const System* system_ = nullptr;
  Arithmetic& arithmetic_;
  Integrator<Number>* integrator_ = nullptr;
  Numbers state_;
  std::uint64_t round_ = 1;
  std::vector<Memo> memo_;
  std::map<Id, Numbers> calls_;
  std::map<Id, std::size_t> outcomes_;
  CallObserver observer_;
};

}  // namespace provenn::systems
