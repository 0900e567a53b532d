#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/graph.hpp"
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

struct Outcome {
  Expression probability = number(1);
  Expression possible{};  ///< Where the probability is not zero.
  /// All read the old state, and no two write one slot.
  std::vector<Assignment> assignments{};
  /// Where an assignment or the probability has no meaning.
  Expression undefined = truth(false);
};

/// One edge, or one edge of each automaton that a sync vector names.
struct Operator {
  std::optional<std::size_t> action{};
  Expression guard{};
  std::vector<Outcome> outcomes{};
  std::string place{};  ///< Where it stands in the file, for messages.
  /// If it is no edge, but marks states that are a modelling error, the error in words.
  std::string error{};
};

/// A network of automata, multiplied out into guarded commands over integer slots. Constants,
/// functions and transient variables have been replaced by their values.
struct Model {
  std::string source{};
  bool is_markov_chain = false;
  std::vector<StateVariable> variables{};  ///< One for each slot.
  std::vector<std::string> actions{};
  std::vector<Operator> operators{};
  Expression initial{};
  /// The states whose transient variables have no proper value. No edge leaves one, and no
  /// property's condition may end a run there, so reaching one is always reported.
  Expression ill_formed = truth(false);

  Ranges domain() const;
  /// Makes it a modelling error to reach a state that meets the condition.
  void forbid(const Expression& condition, const std::string& place, const std::string& error);
  /// Makes it a modelling error to reach a state in which the expression is undefined.
  void require_defined(const Expression& expression, const std::string& place);
  /// Where taking the outcome is a modelling error.
  Expression fault(const Outcome& outcome) const;
  /// Writes the state after an outcome, and returns false if that is a modelling error.
  bool apply(const Outcome& outcome, StateView state, std::span<std::int32_t> next) const;
};

/// A network that chooses the action of its largest output.
struct Policy {
  std::shared_ptr<const Graph> network{};
  std::vector<Slot> inputs{};
  std::vector<std::size_t> actions{};  ///< The action of each output.
  bool applicability_filter = false;
};

/// No run from a start state reaches an unsafe one.
struct Safety {
  Expressions starts{};  ///< A start state meets one of these.
  Expression unsafe{};
  std::optional<Expression> goal{};
  Expressions predicates{};
  bool lacks_reach = false;  ///< It names no unsafe states at all.
};

enum class Optimum : std::uint8_t { least, greatest };

/// The probability of `stay` until `target`, from the initial states.
struct Reachability {
  /// The probability is above the value, or else below it.
  struct Threshold {
    Rational value;
    bool above = false;
    bool strict = false;
  };

  Expression stay{};
  Expression target{};
  Optimum over_choices = Optimum::greatest;
  /// It is empty if the property asks for the value of each.
  std::optional<Optimum> over_initial_states{};
  std::optional<Threshold> threshold{};
};

/// One property, with all that it speaks of.
struct Question {
  Model model{};
  std::optional<Policy> policy{};
  std::string name{};
  std::variant<Safety, Reachability> property{};
};

}  // namespace provenn::jani
