#pragma once

#include <optional>

#include "policy/probability/unfolding.hpp"

namespace provenn::policy {

/// The probability of a target within one upper bound on a cost, by induction over the budget that
/// is left (Hahn and Hartmanns 2016). It keeps only as many budgets as one step can span, so it
/// needs far less memory than the unfolding, but it visits every state with every budget.
class BudgetInduction {
 public:
  /// Returns nothing unless the costs are small multiples of one unit, and every cycle that matters
  /// costs something. No cost may be negative, and the window must have only an upper end.
  static std::optional<BudgetInduction> plan(const Mdp& mdp, const Until& runs,
                                             const Counter& counter, Context& context);

  /// How many pairs of a state and a budget it visits.
  double size() const { return static_cast<double>(order_.size()) * static_cast<double>(budgets_); }
  std::vector<Interval> solve(const Until& runs, bool is_negated, Optimum optimum,
                              const Indices& roots, Context& context) const;

 private:
  explicit BudgetInduction(Mdp mdp) : mdp_(std::move(mdp)) {}

  // A branch that costs c units leads to its target plus c times the number of states. That is
  // where the target's value with the smaller budget is kept.
  Mdp mdp_;
  Indices order_;  // The states whose values may change, each after those that it reaches for free.
  std::size_t budgets_ = 0;
  std::size_t span_ = 1;  // One more than the greatest cost.
};

}  // namespace provenn::policy
