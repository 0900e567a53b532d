#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "policy/probability/mdp.hpp"

namespace provenn::policy {

/// This is more than all that one sum of probabilities can lose to underflow, even if that is
/// flushed to zero.
inline constexpr double underflow_loss = 1e-295;

/// One step of Bellman's equations: the optimum, over a state's choices, of the gain and the
/// expected next value. It is monotone, so a step from bounds on some values gives bounds on the
/// step from those values.
class Bellman {
 public:
  /// There is a gain for each choice, or none at all. The state of a step must have a choice.
  Bellman(const Mdp& mdp, const Gains& gains, Optimum optimum)
      : mdp_(mdp),
        numbers_(*mdp.numbers),
        gains_(gains),
        is_greatest_(optimum == Optimum::greatest) {}

  Interval step(std::uint32_t state, std::span<const Interval> values) const {
    std::uint32_t choice = mdp_.choices_from[state];
    Interval best = worth(choice, values);
    while (++choice < mdp_.choices_from[state + 1]) {
      const Interval other = worth(choice, values);
      best = is_greatest_ ? max(best, other) : min(best, other);
    }
    return best;
  }

  Extended step(std::uint32_t state, std::span<const Extended> values) const {
    std::optional<Rational> best;
    for (const std::uint32_t choice : mdp_.choices_of(state)) {
      Rational sum = gains_.empty() ? 0 : numbers_[gains_[choice]];
      for (const auto& [target, weight] : mdp_.branches_of(choice)) {
        assert(values[target].infinite == 0);
        sum += numbers_[weight] * values[target].finite;
      }
      if (!best || (is_greatest_ ? sum > *best : sum < *best)) best = std::move(sum);
    }
    return {*best};
  }

 private:
  Interval worth(std::uint32_t choice, std::span<const Interval> values) const {
    const auto branches = mdp_.branches_of(choice);
    const Interval next =
        branches.size() == 1 ? values[branches[0].target] : mean(branches, values);
    if (gains_.empty() || gains_[choice] == NumberTable::zero) return next;
    const Interval gain = numbers_.around(gains_[choice]);
    return {add_down(gain.lower, next.lower), -add_down(-gain.upper, -next.upper)};
  }

  // Rounding a weight counts as one more operation. A mean lies between its least and its greatest
  // term, which keeps it exact where they are equal, and takes its place where it overflows.
  Interval mean(std::span<const Mdp::Branch> branches, std::span<const Interval> values) const {
    Interval sum;
    Interval size;
    Interval terms{infinity, -infinity};
    for (const auto& [target, weight] : branches) {
      const Interval value = values[target];
      const double share = numbers_.around(weight).upper;
      sum = {sum.lower + share * value.lower, sum.upper + share * value.upper};
      size = {size.lower + share * std::abs(value.lower),
              size.upper + share * std::abs(value.upper)};
      terms = hull(terms, value);
    }
    const double error = rounding_share(branches.size() + 1);
    const double lost = underflow_loss * std::max(1.0, terms.magnitude());
    return {std::max(terms.lower, sum.lower - (error * size.lower + lost)),
            std::min(terms.upper, sum.upper + (error * size.upper + lost))};
  }

  // If taking either term from the rounded sum gives the other, the sum is exact (Dekker 1971).
  static double add_down(double a, double b) {
    const double sum = a + b;
    const bool is_exact = sum - a == b && sum - b == a && std::abs(sum) > underflow_loss;
    return is_exact ? sum : rounding::sum_down(a, b);
  }

  const Mdp& mdp_;
  const NumberTable& numbers_;
  const Gains& gains_;
  bool is_greatest_;
};

}  // namespace provenn::policy
