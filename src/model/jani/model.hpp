#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"
#include "model/jani/encoding.hpp"
#include "model/jani/rewrite.hpp"

namespace provenn::jani {

struct StateVariable {
  enum class Type : std::uint8_t { integer, boolean, location };

  std::string name{};
  Type type = Type::integer;
  Range range{};
  std::vector<std::string> locations{};
  /// Its type has no such bound, and `range` ends only where 32 bits do.
  bool open_below = false;
  bool open_above = false;
};

/// An assignment to one slot. A cell of an array is written only where its index is met.
struct Write {
  Slot slot = 0;
  Expression where{};
  Expression value{};
};

/// The assignments of a destination that have one `index`. They read what lower levels have left.
struct Stage {
  Integer level = 0;
  std::vector<Write> writes{};
  Expression undefined = truth(false);  ///< Where one of them has no meaning.
};

/// Stages in the order of their levels, of which no two are equal.
using Stages = std::vector<Stage>;

struct Destination {
  std::uint32_t edge = 0;
  Expression probability = number(1);
  Stages stages{};
};

/// A joint outcome: one destination for each automaton that takes part, as indices into the
/// model's.
using Destinations = std::span<const std::uint32_t>;

struct Edge {
  std::string place{};  ///< Where it stands in the file, for messages.
  Expression guard{};
  Expression undefined = truth(false);  ///< Where the guard has no meaning.
  Expression enabled{};                 ///< Where it has one and holds, in a well-formed state.
  std::uint32_t first = 0;              ///< Its destinations are those from here to `end`.
  std::uint32_t end = 0;
  /// If it is no edge of the file, but marks states that are a modelling error, the error in words.
  std::string error{};
};

/// A sync vector, or the silent edges of one automaton. A *joint edge* takes one edge from each of
/// its lists. No list is empty, and two lists of a model are the same or have no edge in common.
struct Sync {
  std::optional<std::size_t> action{};
  std::vector<std::vector<std::uint32_t>> edges{};
};

/// A joint outcome as one simultaneous assignment.
struct Outcome {
  Expression probability = number(1);
  Expression possible{};  ///< Where the probability is not zero.
  /// All read the old state, and no two write one slot.
  std::vector<Assignment> assignments{};
  /// Where an assignment or the probability has no meaning.
  Expression undefined = truth(false);
};

/// A joint edge as one guarded command, which is the form that the symbolic methods need.
struct Operator {
  std::optional<std::size_t> action{};
  Expression guard{};
  std::vector<Outcome> outcomes{};
  std::string place{};
  std::string error{};  ///< As that of an edge.
};

/// A network of automata over integer slots. Constants, functions and the transient variables of
/// states have been replaced by their values. `Stepper` composes the edges that a state enables.
struct Model {
  std::string source{};
  bool is_markov_chain = false;
  std::vector<StateVariable> variables{};  ///< One for each slot.
  std::vector<std::string> actions{};
  std::vector<Destination> destinations{};
  std::vector<Edge> edges{};
  std::vector<Sync> syncs{};
  /// The ranges of the slots after the state's, which hold transient variables during a step.
  Ranges transients{};
  /// The initial values of those of them that pass a value from one level to a later one.
  std::vector<Assignment> resets{};
  Expression initial{};
  /// The states whose transient variables have no proper value. No edge leaves one, and no
  /// property's condition may end a run there, so reaching one is always reported.
  Expression ill_formed = truth(false);

  /// What `operators` has worked out. Its mutex lets threads share a model.
  struct Product {
    std::mutex mutex;
    std::optional<std::vector<Operator>> operators;
  };
  std::shared_ptr<Product> product = std::make_shared<Product>();

  Ranges domain() const;
  /// The domain, and after it the ranges of the transient slots.
  Ranges domain_in_step() const;

  /// Adds an edge that fires alone. Its outcomes' `possible` follows from their probabilities.
  void add(const Operator& command);
  /// Makes it a modelling error to reach a state that meets the condition.
  void forbid(const Expression& condition, const std::string& place, const std::string& error);
  /// Makes it a modelling error to reach a state in which the expression is undefined.
  void require_defined(const Expression& expression, const std::string& place);

  /// Where a joint edge of the action is enabled, and where any joint edge is.
  Expression applicable(std::size_t action) const;
  Expression some_edge_enabled() const;
  /// The product of the destinations' probabilities.
  Rational probability(Destinations joint, StateView state) const;
  /// Where the destinations' edges stand in the file.
  std::string place(Destinations joint) const;

  /// Every joint edge, multiplied out at the first call. See product.hpp.
  const std::vector<Operator>& operators(Context& context) const;
  /// Where taking the outcome is a modelling error.
  Expression fault(const Outcome& outcome) const;
  /// Writes the state after an outcome, and returns false if that is a modelling error.
  bool apply(const Outcome& outcome, StateView state, std::span<std::int32_t> next) const;
};

/// The modelling error of a guard or a condition that is undefined, in words.
inline constexpr const char* undefined_in_words =
    "this divides by zero, or uses an index outside its array";

/// What a step earns: a number over the state before it, and the transient variables after it.
struct StepReward {
  std::string place{};
  Expression value = number(0);
  /// For each destination, the assignments that matter to this and not to the next state.
  std::vector<Stages> stages{};
  std::vector<Assignment> resets{};  ///< The initial values of all transient slots that are read.
};

/// A network that chooses the action of its largest output.
struct Policy {
  std::shared_ptr<const Graph> network{};
  std::vector<Slot> inputs{};
  std::vector<std::size_t> actions{};  ///< The action of each output.
  bool applicability_filter = false;
  /// If there is one, `network` is what `encode` makes of it.
  std::optional<Encoding> encoding{};
};

/// No run from a start state reaches an unsafe one.
struct Safety {
  Expressions starts{};  ///< A start state meets one of these.
  Expression unsafe{};
  std::optional<Expression> goal{};
  Expressions predicates{};
  bool lacks_reach = false;  ///< It names no unsafe states at all.
};

}  // namespace provenn::jani
