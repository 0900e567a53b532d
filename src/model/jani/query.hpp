#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/jani/model.hpp"

// JANI's own properties: probabilities, expectations and paths, and what is built from them.
namespace provenn::jani {

enum class Optimum : std::uint8_t { least, greatest };

constexpr Optimum opposite(Optimum optimum) {
  return optimum == Optimum::least ? Optimum::greatest : Optimum::least;
}

/// What a run gains with each step: the sum of the parts that are present.
struct Reward {
  std::optional<Expression> on_exit{};  ///< It is evaluated in the state that the step leaves.
  std::optional<StepReward> on_step{};
  std::string name{};   ///< The variable or the number that it is, if it is no more than that.
  std::string place{};  ///< The file and the place in it, for messages.
  bool may_be_negative = true;
};

/// Whether some step may gain a negative amount. Only a no is certain.
bool may_lose(const Reward& reward, const Model& model, Context& context);

/// An interval of the reals. An end that is missing is infinite.
struct Window {
  std::optional<Rational> lower{};
  std::optional<Rational> upper{};
  bool excludes_lower = false;
  bool excludes_upper = false;

  bool begins_after(const Rational& value) const {
    return lower && (excludes_lower ? value <= *lower : value < *lower);
  }
  bool ends_before(const Rational& value) const {
    return upper && (excludes_upper ? value >= *upper : value > *upper);
  }
};

struct RewardBound {
  std::size_t reward = 0;  ///< An index into the query's rewards.
  Window window{};
};

/// A number or a condition that has a value in each state.
struct StateFormula {
  enum class Kind : std::uint8_t {
    plain,     ///< `expression`
    deadlock,  ///< Nothing can fire.
    unsafe,    ///< A run that comes here violates a safety property.
    negation,
    conjunction,
    disjunction,
    comparison,  ///< The sign of the first operand less the second is among `signs`.
    sum,
    difference,
    product,
    quotient,
    minimum,
    maximum,
    // These two speak of the runs on which the first operand holds until the second does, at a step
    // that meets all the bounds. If `is_negated`, they speak of all other runs.
    probability,
    exists,
    /// The reward that a run gains until it meets the operand, if there is one, and for as long as
    /// it passes the upper end of no bound. If `is_instant`, it is what that last state would give.
    expectation,
    /// One value for the first operand in all reachable states that meet the second. Without a
    /// second operand, those are the start states.
    filter,
  };
  /// `values` asks for bounds on all the numbers at once.
  enum class Fold : std::uint8_t { values, least, greatest, sum, average, count, all, any };
  struct Signs {
    bool below = false;
    bool equal = false;
    bool above = false;
  };

  Kind kind = Kind::plain;
  std::vector<StateFormula> operands{};
  Expression expression{};
  Signs signs{};
  Fold fold = Fold::values;

  Optimum optimum = Optimum::greatest;  ///< How the choices that remain open are made.
  bool is_negated = false;
  bool is_instant = false;
  Range steps{.lower = 0};
  std::vector<RewardBound> bounds{};
  std::size_t reward = 0;  ///< An index into the query's rewards.

  const StateFormula& operator[](std::size_t operand) const { return operands[operand]; }
  bool is_condition() const;
  /// Whether it is a probability, or an extreme or an average of some.
  bool is_probability() const;
  bool is_on_runs() const {
    return kind == Kind::probability || kind == Kind::exists || kind == Kind::expectation;
  }
  bool is_bounded() const { return steps != Range{.lower = 0} || !bounds.empty(); }
  bool is_over_starts() const { return kind == Kind::filter && operands.size() == 1; }
  /// Its value, if it is a plain number that no state changes.
  std::optional<Rational> constant() const;
};

/// A property as JANI defines it.
struct PctlQuery {
  StateFormula formula{};  ///< It is a filter.
  std::vector<Reward> rewards{};
  std::string place{};  ///< The file and the place in it, for messages.

  /// The number that a result gives bounds on: the formula itself, or the left side of the one
  /// comparison that it is. There may be none.
  const StateFormula* shown() const;
  /// No step from a state that meets this condition bears on the answer.
  Expression settled(const Model& model) const;
  /// Nor does any that follows this many steps.
  Integer horizon() const;
};

/// The claim that some run keeps to `stay` until it comes to `target`, or that none does.
struct PlainReachability {
  Expression stay{};
  Expression target{};
  bool is_denied = false;
  /// The claim is met by one run from any start state, or else broken by one.
  bool one_run_decides = false;
};

/// The query in that form, if it has no bounds and nothing nested.
std::optional<PlainReachability> as_reachability(const PctlQuery& query);

/// One property, with all that it speaks of.
struct Question {
  Model model{};
  std::optional<Policy> policy{};
  std::string name{};
  std::variant<Safety, PctlQuery> property{};
};

}  // namespace provenn::jani
