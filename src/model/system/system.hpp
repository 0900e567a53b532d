#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exact/interval.hpp"
#include "exact/rational.hpp"
#include "model/graph.hpp"

// A system that goes in steps, with its vectors taken apart into single numbers. A *slot* is one
// number of the state, and a *pick* is one number that the start or a step chooses freely. A slot
// with a differential equation *moves* within a step, while every other value is *held*.
namespace provenn::systems {

/// Names an expression of a system.
using Id = std::uint32_t;
using Ids = std::vector<Id>;

enum class Op : std::uint8_t {
  // Numbers.
  constant,        ///< `numbers[0]`
  state,           ///< The slot `index` of the state.
  real_choice,     ///< The pick `index` of its stage, between the two operands.
  integer_choice,  ///< A whole pick. If none is in range, it is the one below the range.
  sum,             ///< Σ numbers · operands, plus the last of the numbers.
  multiply,
  divide,
  maximum,
  minimum,
  function,
  floor,
  select,     ///< Of the operands after the first, the one that the first names.
  indicator,  ///< 1 if the operand is true, and else 0.
  argmax,     ///< The lowest index wins a tie.
  call,       ///< The network `index` on the operands. Only an `output` reads it.
  output,     ///< The output `index` of a call.
  flow,       ///< Solves `System::flow` from the moving slots and the held values, its operands.
  arrival,    ///< Where a flow has taken the moving slot `index` at the end of the step.
  watch,      ///< The watch `index` along a flow. Its other operands are its held values.
  moving,     ///< A slot's value within a step. Only the reader and pictures see it.
  // Truth values. The first four speak of one number.
  negative,
  nonpositive,
  zero,
  is_index,  ///< It is a whole number from 0 to `index` - 1.
  all,       ///< These two go from left to right, and stop once decided.
  any,
  negation,
  event,     ///< A watch has the outcome `index`.
  temporal,  ///< A temporal operator inside a property. Only the reader sees it.
};

// Labels for a switch that handles all the operators of one type alike: `case PROVENN_TRUTH_OPS:`.
// No switch has a default, so a new operator does not compile until every one of them handles it.
// clang-format off
#define PROVENN_NUMBER_OPS \
  Op::constant: case Op::state: case Op::real_choice: case Op::integer_choice: case Op::sum: \
  case Op::multiply: case Op::divide: case Op::maximum: case Op::minimum: case Op::function: \
  case Op::floor: case Op::select: case Op::indicator: case Op::argmax: case Op::call: \
  case Op::output: case PROVENN_FLOW_OPS
#define PROVENN_FLOW_OPS Op::flow: case Op::arrival: case Op::watch: case Op::moving
#define PROVENN_TRUTH_OPS \
  Op::negative: case Op::nonpositive: case Op::zero: case Op::is_index: case Op::all: \
  case Op::any: case Op::negation: case Op::event: case Op::temporal
// clang-format on

constexpr bool is_truth(Op op) {
  switch (op) {
    case PROVENN_TRUTH_OPS:
      return true;
    case PROVENN_NUMBER_OPS:
      break;
  }
  return false;
}

/// Whether it is a truth value that speaks of one number.
constexpr bool is_comparison(Op op) {
  return op == Op::negative || op == Op::nonpositive || op == Op::zero || op == Op::is_index;
}

/// An operator on operands, which come before it in the system's list.
struct Expression {
  Op op = Op::constant;
  Ids operands{};
  std::size_t index = 0;
  std::vector<Rational> numbers{};
  std::vector<double> nearest{};  ///< The double nearest to each of the numbers.
  const Function* function = nullptr;
};

/// Expressions know no errors: what would be one is ruled out by a check that comes before them.
struct Check {
  enum class Kind : std::uint8_t {
    fault,      ///< If the condition holds, the run has reached a modelling error.
    assumption  ///< Unless it holds, the picks so far are not available.
  };

  Kind kind = Kind::fault;
  Id condition = 0;
  std::string message{};      ///< For a fault: the place and the cause.
  std::size_t variables = 0;  ///< How many variables have a value before it.
  /// The fault is only that a solution cannot be followed. It bars a proof, but shows no error.
  bool is_loss = false;
};
using Checks = std::vector<Check>;

/// The start, which makes the first state, or a step, which makes the next from the one before.
struct Stage {
  Ids picks;      ///< Its choices.
  Checks checks;  ///< In the file's order.
  /// The faults of `next`, which count only if another step is needed.
  Checks late_checks;
  Ids next;  ///< The next value of each slot. A truth value is kept as 0 or 1.
};

/// A name that a run shows.
struct Variable {
  enum class Role : std::uint8_t { state, choice, let };

  std::string name{};
  Role role = Role::state;
  bool is_truth = false;
  bool is_vector = false;
  Ids values{};  ///< At a step, row-major.

  /// The choices that make it, of the start for a state: none, one for each element, or one that
  /// names a member of a finite set.
  Ids picks{};
  std::vector<Ids> members{};
};

/// A truth value, and the faults on the way to it.
struct Condition {
  Checks checks{};
  Id truth = 0;
};

/// Every kind of property in one form. At each step from `first` on, a run satisfies it if `goal`
/// holds, and otherwise breaks it if `keep` does not. At step `last` it is decided in any case:
/// broken if there is a goal, and else satisfied. With a goal and no last step, it is broken by a
/// run that comes back to a state.
struct Property {
  const std::optional<Condition>& keep_at(std::size_t step) const { return at(step, keep); }
  const std::optional<Condition>& goal_at(std::size_t step) const { return at(step, goal); }
  std::vector<const Condition*> conditions() const {
    std::vector<const Condition*> all;
    for (const auto* condition : {&keep, &goal, &opening, &closing}) {
      if (*condition) all.push_back(&**condition);
    }
    return all;
  }
  bool is_liveness() const { return goal && !last; }

  std::string name{};
  std::size_t first = 0;
  std::optional<std::size_t> last{};  ///< None for an unbounded property, which starts at 0.
  std::optional<Condition> keep{};
  std::optional<Condition> goal{};
  /// A window in time may cover only a part of its first and its last step. There, these take the
  /// place of the property's one condition, which speaks of whole steps.
  std::optional<Condition> opening{};
  std::optional<Condition> closing{};

  /// A property with nested operators has slots of its own, which keep their start values unless
  /// it is the one that is asked about.
  struct Update {
    std::size_t slot = 0;
    Id next = 0;
  };
  std::vector<Update> monitor{};
  bool is_nested = false;
  /// A run that keeps the property to the last step has met the goal, which only ends it early.
  bool goal_only_ends = false;

  /// For pictures of `during`: its window in time, and its condition as it was read, in which
  /// `Op::moving` tells what moves from what is held.
  struct During {
    Interval times{};
    Condition condition{};
  };
  std::optional<During> during{};

 private:
  const std::optional<Condition>& at(std::size_t step,
                                     const std::optional<Condition>& whole) const {
    if (whole && closing && step == last) return closing;
    return whole && opening && step == first ? opening : whole;
  }
};

/// Expressions that are read at any time within a step. They have a list of their own, whose state
/// is the moving slots and then some held values, and in which a quotient is a product with a
/// reciprocal. A comparison of held values has a second operand: 1 if it holds, and else 0.
struct Fragment {
  std::vector<Expression> expressions{};
  Ids outputs{};
  /// What the outputs need, with each expression after its operands. From `plain` on come those
  /// that only the derivatives in time need.
  Ids order{};
  std::size_t plain = 0;

  // For each expression:
  std::vector<bool> moves{};
  std::vector<std::vector<Interval>> enclosures{};  ///< Of its numbers.
  Ids slopes{};                                     ///< If it is f(x) and moves, f'(x).
};

/// Asks which of some conditions is the first to hold within a step. The *outcome* is that one's
/// position, or else `none`, or `lost` if the solution cannot be followed that far.
struct Watch {
  std::size_t none() const { return events.outputs.size(); }
  std::size_t lost() const { return none() + 1; }

  Fragment events{};
  /// So many come first that are the equations' faults. They count from the beginning of the step.
  std::size_t early = 0;
  /// These enclose the ends of the window, as shares of the period. The share 1 belongs to the next
  /// step.
  Interval from{0, 0};
  Interval to{1, 1};
};

/// The differential equations.
struct Flow {
  std::vector<std::size_t> slots{};  ///< Those that move.
  Fragment rates{};                  ///< An output for each.
  std::vector<Watch> watches{};
  Id solution = 0;  ///< The expression that solves them, if there are any.
};

/// How long a step lasts.
struct Period {
  Rational near{};  ///< It is exact unless the period is irrational.
  Interval enclosure{};
};

/// The slot that holds `step`. It stops at `limit` if no expression can tell later steps apart.
struct Clock {
  std::size_t slot = 0;
  std::optional<std::size_t> limit{};
};

/// How a network is called. After its arguments, a call's operands are the network's memory.
struct Signature {
  std::string name{};  ///< Of its `network` line.
  std::size_t arguments = 0;
};

struct System {
  Id add(Expression expression) {
    expressions.push_back(std::move(expression));
    return static_cast<Id>(expressions.size() - 1);
  }

  std::vector<Expression> expressions;
  Id falsehood = 0;
  std::vector<std::shared_ptr<const Graph>> networks;
  std::vector<Signature> signatures;  ///< One for each network.

  /// A name for each number of the state: the `state` variables, the networks' memory, and the
  /// clock if `step` is used.
  std::vector<std::string> slots;
  std::optional<Clock> clock;
  Stage start;
  Stage step;
  std::optional<Period> period;
  Flow flow;

  std::vector<Variable> variables;
  std::vector<Property> properties;
  /// The networks and tables that were read for it, in that order.
  std::vector<std::string> files;
  /// By the name of each `network` line, whether it has a memory.
  std::map<std::string, bool> remembers;
};

/// A run, as a number for each pick. One outside its range stands for the nearest that is inside,
/// and one that is missing for 0, so that every list of numbers is a run.
struct Run {
  using Picks = std::vector<Rational>;

  Picks start;
  std::vector<Picks> steps;
};

}  // namespace provenn::systems
