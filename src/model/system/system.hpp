#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exact/rational.hpp"
#include "model/graph.hpp"

// A discrete-time system, with its vectors taken apart into single numbers. A *slot* is one number
// of the state, and a *pick* is one number that the start or a step chooses freely.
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
  select,     ///< Of the operands after the first, the one that the first names.
  indicator,  ///< 1 if the operand is true, and else 0.
  argmax,     ///< The lowest index wins a tie.
  call,       ///< The network `index` on the operands. Only an `output` reads it.
  output,     ///< The output `index` of a call.
  // Truth values. The first four speak of one number.
  negative,
  nonpositive,
  zero,
  is_index,  ///< It is a whole number from 0 to `index` - 1.
  all,       ///< These two go from left to right, and stop once decided.
  any,
  negation,
};

// Labels for a switch that handles all the operators of one type alike: `case PROVENN_TRUTH_OPS:`.
// No switch has a default, so a new operator does not compile until every one of them handles it.
// clang-format off
#define PROVENN_NUMBER_OPS \
  Op::constant: case Op::state: case Op::real_choice: case Op::integer_choice: case Op::sum: \
  case Op::multiply: case Op::divide: case Op::maximum: case Op::minimum: case Op::function: \
  case Op::select: case Op::indicator: case Op::argmax: case Op::call: case Op::output
#define PROVENN_TRUTH_OPS \
  Op::negative: case Op::nonpositive: case Op::zero: case Op::is_index: case Op::all: \
  case Op::any: case Op::negation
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
/// broken if there is a goal, and else satisfied.
struct Property {
  std::string name{};
  std::size_t first = 0;
  std::optional<std::size_t> last{};  ///< None for an unbounded `always`, which starts at 0.
  std::optional<Condition> keep{};
  std::optional<Condition> goal{};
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
