#include "policy/probability/interval_iteration.hpp"

#include <algorithm>

#include "base/parameters.hpp"
#include "policy/probability/bellman.hpp"
#include "policy/probability/elimination.hpp"

namespace provenn::policy {
namespace {

// Iteration ends once a component adds only this to the relative width of its bounds.
constexpr double relative_precision = 1e-10;
// This is enough where rounding keeps the bounds from coming any closer.
constexpr double least_precision = 1e-6;

class IntervalIteration {
 public:
  IntervalIteration(const Equations& equations, Context& context)
      : equations_(equations),
        mdp_(equations.mdp),
        bellman_(mdp_, equations.gains, equations.optimum),
        context_(context),
        values_(mdp_.states(), equations.range) {
    for (const std::uint32_t end : {0, 1}) values_[end] = enclosure_of(equations.ends[end]);
    // Gains and losses may cancel, and then no number of digits can be promised.
    if (equations.range.straddles_zero()) least_size_ = largest_gain(0, mdp_.states());
  }

  void solve(std::uint32_t first, std::uint32_t end) {
    first_ = first;
    end_ = end;
    if (end == first + 1) {
      values_[first] = intersect(values_[first], step(first));
      return;
    }
    // The component cannot be more precise than the states that it leads to.
    double inherited = 0;
    double largest = largest_gain(first, end);
    const auto branches = mdp_.branches_of_states(first, end);
    for (const auto& [target, weight] : branches) {
      if (target >= first) continue;
      inherited = std::max(inherited, relative_width(values_[target]));
      largest = std::max(largest, values_[target].magnitude());
    }
    if (!std::isfinite(largest)) return;

    bool is_enclosed = equations_.range.finite();
    if (!is_enclosed) std::fill(&values_[first], &values_[first] + (end - first), Interval{});
    double margin = largest / 1024;
    for (std::size_t sweeps = context_.parameters().mdp_first_sweeps;; sweeps *= 2, margin /= 4) {
      const double before = is_enclosed ? widest() : 1;
      for (std::size_t i = 0; i < sweeps; ++i) {
        if (!is_enclosed) {
          is_enclosed = guess(margin) < margin / 2 && is_inductive();
        } else if (narrow(inherited)) {
          return;
        }
      }
      // After a round that gained two digits, the next two, being longer, gain all the others.
      if (is_enclosed && widest() < before / 100) continue;
      if (eliminate(30 * static_cast<double>(sweeps * branches.size()))) return;
    }
  }

  std::vector<Interval> take_values() { return std::move(values_); }

 private:
  double largest_gain(std::uint32_t first, std::uint32_t end) const {
    double largest = 0;
    if (equations_.gains.empty()) return largest;
    for (auto choice = mdp_.choices_from[first]; choice < mdp_.choices_from[end]; ++choice) {
      largest = std::max(largest, mdp_.numbers->around(equations_.gains[choice]).magnitude());
    }
    return largest;
  }

  double relative_width(Interval value) const {
    return std::max(0.0, value.width() - 1e6 * underflow_loss) /
           std::max(value.magnitude(), least_size_);
  }

  double widest() const {
    double width = 0;
    for (std::uint32_t state = first_; state < end_; ++state) {
      width = std::max(width, relative_width(values_[state]));
    }
    return width;
  }

  Interval step(std::uint32_t state) {
    poll(context_, ++steps_);
    return bellman_.step(state, values_);
  }

  // Returns whether all the bounds are precise enough now.
  bool narrow(double inherited) {
    bool has_moved = false;
    for (std::uint32_t state = first_; state < end_; ++state) {
      const Interval next = intersect(values_[state], step(state));
      has_moved |= next != values_[state];
      values_[state] = next;
    }
    const double precision = inherited + (has_moved ? relative_precision : least_precision);
    return std::all_of(&values_[first_], &values_[first_] + (end_ - first_),
                       [&](Interval value) { return relative_width(value) <= precision; });
  }

  // An expectation has no bound to start from. So a side that lacks one iterates equations whose
  // gains are off by a margin, and whose solution a true step moves inward by just that margin. The
  // other side stays a true bound. Returns the largest change.
  double guess(double margin) {
    const Interval range = equations_.range;
    double change = 0;
    for (std::uint32_t state = first_; state < end_; ++state) {
      Interval next = intersect(range, step(state));
      Interval& value = values_[state];
      if (range.lower == -infinity) {
        next.lower -= margin;
        change = std::max(change, std::abs(next.lower - value.lower));
      }
      if (range.upper == infinity) {
        next.upper += margin;
        change = std::max(change, std::abs(next.upper - value.upper));
      }
      value = next;
    }
    return change;
  }

  // Steps from any values converge to the one solution. So if a step raises none of the guessed
  // upper bounds, they lie above it, and likewise below (Hartmanns and Kaminski 2020).
  bool is_inductive() {
    for (std::uint32_t state = first_; state < end_; ++state) {
      const Interval next = step(state);
      if (equations_.range.lower == -infinity && next.lower < values_[state].lower) return false;
      if (equations_.range.upper == infinity && next.upper > values_[state].upper) return false;
    }
    return true;
  }

  // The values rise with those of earlier states, so exact solutions from their lower bounds and
  // from their upper bounds enclose the true ones. Returns false if the work runs out.
  bool eliminate(double work) {
    Budget budget(context_, work);
    const auto solve_from = [&](double Interval::* side) {
      const auto known = [&](std::uint32_t state) { return Rational(values_[state].*side); };
      return solve_exactly(equations_, first_, end_, known, budget);
    };
    const auto is_exact = [&](Mdp::Branch branch) {
      return branch.target >= first_ || values_[branch.target].width() == 0;
    };
    try {
      const std::vector<Rational> lower = solve_from(&Interval::lower);
      const bool sides_agree = std::ranges::all_of(mdp_.branches_of_states(first_, end_), is_exact);
      const std::vector<Rational> upper = sides_agree ? lower : solve_from(&Interval::upper);
      for (std::uint32_t i = 0; i < end_ - first_; ++i) {
        values_[first_ + i] = {round_down(lower[i]), round_up(upper[i])};
      }
    } catch (const OutOfWork&) {
      return false;
    }
    context_.count("eliminated_states", end_ - first_);
    return true;
  }

  const Equations& equations_;
  const Mdp& mdp_;
  Bellman bellman_;
  Context& context_;
  std::vector<Interval> values_;
  double least_size_ = underflow_loss;  // A width is relative to this, if the value is smaller.
  std::uint32_t first_ = 0;             // The states of the component that is being solved.
  std::uint32_t end_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace

std::vector<Interval> enclose_values(const Equations& equations, Context& context) {
  IntervalIteration iteration(equations, context);
  std::uint32_t first = 2;
  for (const std::uint32_t end : equations.component_ends) {
    iteration.solve(std::exchange(first, end), end);
  }
  return iteration.take_values();
}

}  // namespace provenn::policy
