#include "policy/probability/interval_iteration.hpp"

#include <algorithm>

#include "base/parameters.hpp"
#include "policy/probability/elimination.hpp"

namespace provenn::policy {
namespace {

// Iteration ends once a component adds only this to the relative width of its bounds.
constexpr double relative_precision = 1e-10;
// This is more than all that one sum can lose to underflow, even if that is flushed to zero.
constexpr double least_probability = 1e-295;

double relative_width(Interval value) {
  return std::max(0.0, value.width() - 1e6 * least_probability) /
         std::max(value.upper, least_probability);
}

// The values solve equations whose right sides are monotone. So a step from any lower bounds gives
// lower bounds, and from upper bounds upper ones.
class IntervalIteration {
 public:
  IntervalIteration(const Mdp& mdp, Optimum optimum, Context& context)
      : mdp_(mdp), optimum_(optimum), context_(context), values_(mdp.states(), {0, 1}) {
    values_[0] = Interval::point(0);
    values_[1] = Interval::point(1);
    for (const Rational& weight : mdp.weights) weights_.push_back(Interval::around(weight));
  }

  void solve(std::uint32_t first, std::uint32_t end) {
    // The component cannot be more precise than the states that it leads to.
    double inherited = 0;
    const std::size_t from = mdp_.branches_from[mdp_.choices_from[first]];
    const std::size_t to = mdp_.branches_from[mdp_.choices_from[end]];
    for (std::size_t i = from; i < to; ++i) {
      const std::uint32_t target = mdp_.branches[i].target;
      if (target < first) inherited = std::max(inherited, relative_width(values_[target]));
    }
    for (std::size_t sweeps = context_.parameters().mdp_first_sweeps;; sweeps *= 2) {
      for (std::size_t i = 0; i < sweeps; ++i) {
        if (sweep(first, end) <= inherited + relative_precision) return;
      }
      if (eliminate(first, end, 100 * static_cast<double>(sweeps * (to - from)))) return;
    }
  }

  std::vector<Interval> take_values() { return std::move(values_); }

 private:
  double sweep(std::uint32_t first, std::uint32_t end) {
    double widest = 0;
    for (std::uint32_t state = first; state < end; ++state) {
      if (++updates_ % 4096 == 0) context_.check();
      const std::size_t from = mdp_.choices_from[state];
      Interval best = expectation(from);
      for (std::size_t choice = from + 1; choice < mdp_.choices_from[state + 1]; ++choice) {
        const Interval other = expectation(choice);
        best = optimum_ == Optimum::greatest ? max(best, other) : min(best, other);
      }
      values_[state] = intersect(values_[state], best);
      widest = std::max(widest, relative_width(values_[state]));
    }
    return widest;
  }

  Interval expectation(std::size_t choice) const {
    Interval sum;
    const auto branches = mdp_.branches_of(choice);
    for (const auto& [target, weight] : branches) {
      sum.lower += weights_[weight].lower * values_[target].lower;
      sum.upper += weights_[weight].upper * values_[target].upper;
    }
    const double error = rounding_share(branches.size() + 1);
    return {sum.lower * (1 - error) - least_probability,
            sum.upper * (1 + error) + least_probability};
  }

  // The values rise with those of earlier states, so exact solutions from their lower bounds and
  // from their upper bounds enclose the true ones. Returns false if the work runs out.
  bool eliminate(std::uint32_t first, std::uint32_t end, double work) {
    Budget budget(context_, work);
    const auto solve_from = [&](double Interval::* side) {
      const auto known = [&](std::uint32_t state) { return Rational(values_[state].*side); };
      return solve_exactly(mdp_, optimum_, first, end, known, budget);
    };
    try {
      const std::vector<Rational> lower = solve_from(&Interval::lower);
      const std::vector<Rational> upper = solve_from(&Interval::upper);
      for (std::uint32_t i = 0; i < end - first; ++i) {
        values_[first + i] = {round_down(lower[i]), round_up(upper[i])};
      }
    } catch (const OutOfWork&) {
      return false;
    }
    context_.count("eliminated_states", end - first);
    return true;
  }

  const Mdp& mdp_;
  Optimum optimum_;
  Context& context_;
  std::vector<Interval> values_;
  std::vector<Interval> weights_;
  std::size_t updates_ = 0;
};

}  // namespace

std::vector<Interval> enclose_values(const ReducedMdp& reduced, Optimum optimum, Context& context) {
  IntervalIteration iteration(reduced.mdp, optimum, context);
  std::uint32_t first = 2;
  for (const std::uint32_t end : reduced.component_ends) {
    iteration.solve(std::exchange(first, end), end);
  }
  return iteration.take_values();
}

}  // namespace provenn::policy
