#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "formats/system/draft.hpp"

// Formula progression (Bacchus and Kabanza 2000): what a formula asks of the present step, and what
// it leaves for the steps after it.
namespace provenn::systems {

/// Gives a `during` operator as a formula of operators that count steps.
using DuringExpander = std::function<Id(const Temporal&)>;

/// Says whether there is a temporal operator in an expression.
class TemporalFinder {
 public:
  explicit TemporalFinder(const Composer& composer) : composer_(composer) {}

  bool operator()(Id id);
  bool operator()(const Condition& condition);

 private:
  const Composer& composer_;
  std::vector<bool> found_;
};

/// A temporal operator or its negation, with what is left of its window.
struct Literal {
  std::size_t temporal = 0;
  bool positive = true;
  std::size_t first = 0;
  std::size_t last = 0;

  auto operator<=>(const Literal&) const = default;
};

/// One of these must hold, so the empty clause is false. They are sorted.
using Clause = std::vector<Literal>;

/// A formula holds exactly if each clause whose guard holds now holds from the next step.
struct Debts {
  std::map<Clause, Id> guards{};
  Checks faults{};  ///< Those of the conditions that are read now.
};

/// Its functions throw `Unplaced` for a formula that is too large, or that is no formula.
class Progression {
 public:
  Progression(Draft& draft, DuringExpander expand)
      : draft_(draft),
        composer_(draft.composer),
        expand_(std::move(expand)),
        has_temporal_(draft.composer) {}

  Debts of(const Condition& condition, bool positive);
  Debts of(const Clause& clause);
  /// Holds if the formula is already known to be false.
  Id is_broken(const Debts& debts);

  /// The formula is decided after so many more steps.
  std::size_t horizon(Id truth);
  std::size_t horizon(const Clause& clause);
  /// Whether a longer window makes the literal ask for more, and not for less.
  bool is_universal(const Literal& literal) const;

 private:
  const Debts& of(Id truth, bool positive);
  Debts compute(Id truth, bool positive);
  Debts of(const Literal& literal);
  Debts both(Debts left, const Debts& right);
  Debts either(const Debts& left, const Debts& right);
  Debts owing(Clause clause);
  Clause joined(const Clause& left, const Clause& right) const;
  void add(Debts& debts, Clause clause, Id guard);
  void add_faults(Debts& debts, const Checks& faults, Id guard);
  Id expansion(std::size_t temporal);
  std::size_t horizon_of_operands(std::size_t temporal);

  Draft& draft_;
  Composer& composer_;
  DuringExpander expand_;
  TemporalFinder has_temporal_;
  std::map<std::pair<Id, bool>, Debts> known_;
  std::map<std::size_t, Id> expansions_;
  std::map<Id, std::size_t> horizons_;
};

}  // namespace provenn::systems
