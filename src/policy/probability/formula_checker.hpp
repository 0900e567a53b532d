#pragma once

#include <map>
#include <optional>
#include <vector>

#include "policy/probability/paths.hpp"

namespace provenn::policy {

/// Gives a formula its value in the states of an explicit MDP, from the operands up. While states
/// are missing, each answer holds whatever those turn out to be, so a condition may be open.
/// Otherwise none is: where bounds do not decide a comparison, exact values do.
class FormulaChecker {
 public:
  using Formula = jani::StateFormula;

  /// `place` names the property in messages.
  FormulaChecker(ExplicitMdp& space, bool has_all_starts, const std::string& place,
                 Context& context)
      : space_(space), has_all_starts_(has_all_starts), place_(place), context_(context) {}

  /// These two are for a filter, which has one value for all states.
  Truth truth_of(const Formula& filter);
  template <typename Value>
  Value number_of(const Formula& filter);

  /// After `truth_of` a filter around a comparison: bounds on the left side, in the state that is
  /// the worst for `all` and the best for `any`.
  Interval deciding_value(const Formula& filter);
  /// After `truth_of` a filter: a run from a start state that shows why it is as it is, if one can.
  std::optional<PathWitness> witness_of(const Formula& filter, Truth truth);

  /// What is known of a number before any state is.
  static Interval range_of(const Formula& number, const ExplicitMdp& space);

 private:
  // The states that are known to meet a filter's condition, and whether there may be more.
  struct Members {
    Indices states;
    bool are_all = true;
  };

  std::vector<Truth> truths(const Formula& condition, const Indices& states);
  std::vector<Truth> compare(const Formula& comparison, const Indices& states);
  template <typename Value>
  std::vector<Value> values(const Formula& number, const Indices& states);
  template <typename Value>
  std::vector<Value> calculate(const Formula& operation, const Indices& states);
  template <typename Value>
  std::vector<Value> measure(const Formula& number, const Indices& states);
  template <typename Value>
  Value fold(Formula::Fold how, const Formula& number, std::vector<Value> values, bool are_all);
  std::optional<PathWitness> explain(const Formula& condition, std::uint32_t state, Truth truth);

  const Members& members_of(const Formula& filter);
  Flags where(const Formula& condition, bool open_counts);
  /// The runs that surely meet a path's operands, or with `open_counts` all that may.
  Until runs_of(const Formula& path, bool open_counts);
  bool must_wait(const Formula& formula) const;
  bool is_complete() const { return has_all_starts_ && space_.is_closed(); }

  ExplicitMdp& space_;
  bool has_all_starts_;
  const std::string& place_;
  Context& context_;
  std::map<const Formula*, Members> members_;
  std::map<const Formula*, std::vector<Truth>> everywhere_;   // An operand, in every state.
  std::map<const Formula*, std::vector<Truth>> in_members_;   // A filter's operand, in its members.
  std::map<const Formula*, std::vector<Interval>> compared_;  // A comparison's last left side.
};

}  // namespace provenn::policy
