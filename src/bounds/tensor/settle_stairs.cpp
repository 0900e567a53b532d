#include <algorithm>
#include <cmath>
#include <deque>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/tensor/least_changes.hpp"
#include "bounds/tensor/methods.hpp"
#include "device/ascent_rules.hpp"
#include "model/staircases.hpp"

// A staircase that may jump costs a bound its whole height, however little its range overlaps the
// jump. So a little tightening gains much there, as when a segmentation counts its pixels.
namespace provenn {
namespace {

// α-CROWN (Xu et al. 2021) for one argument, at the cost of its patch and not of the network. Each
// step is a rigorous back-substitution, so the slopes need no further check.
class PatchAscent {
 public:
  explicit PatchAscent(const TensorBounds& bounds)
      : bounds_(bounds), backward_(bounds), forward_(bounds) {}

  // A lower bound on sign times the change of a neuron's argument. It ends once that is above the
  // target, or is unlikely to get there.
  double least(std::size_t node, std::size_t element, double sign, double target) {
    const std::size_t steps = getenv("ST") ? atoi(getenv("ST")) : 20;
    slopes_.resize(bounds_.units().size());
    double best = -infinity;
    double before = -infinity;
    for (std::size_t step = 0; step < steps; ++step) {
      best = std::max(best, substitute(node, element, sign));
      if (best > target || !std::isfinite(best)) break;
      if (step % 4 == 0 && target - best > 2 * (best - std::exchange(before, best))) break;
      climb(AscentStep::after(step, steps, getenv("RT") ? atof(getenv("RT")) : 0.5F));
    }
    for (const std::size_t unit : std::exchange(used_, {})) slopes_[unit] = {};
    return best;
  }

 private:
  struct Slope {
    float alpha = -1;  // Negative until the unit is reached.
    AscentStep::Means means;
  };
  struct Visit {
    std::size_t unit;
    double lambda;
    Line line;
  };

  // A ReLU is at least α times its argument, for any α from 0 to 1.
  Lines lines_of(std::size_t unit) {
    const TensorBounds::Site& site = bounds_.sites()[unit];
    if (bounds_.units()[unit].function != nullptr) return site.lines;
    float& alpha = slopes_[unit].alpha;
    if (alpha < 0) {
      alpha = std::min(1.0F, static_cast<float>(site.lines.upper.slope));
      used_.push_back(unit);
    }
    const Interval offset = Interval::point(alpha) * site.argument - site.output;
    const Interval rounded = offset + Interval::ball(0, bounds_.total_rounding() * offset.magnitude());
    return {{alpha, rounded.lower}, site.lines.upper};
  }

  double substitute(std::size_t node, std::size_t element, double sign) {
    visits_.clear();
    backward_.start(1, node - 1);
    backward_.add_argument(node, element, &sign);
    return least_changes(bounds_, backward_, [&](std::size_t unit, const double* lambda) {
      const Lines lines = lines_of(unit);
      visits_.push_back({unit, *lambda, *lambda > 0 ? lines.lower : lines.upper});
      return lines;
    })[0];
  }

  // Runs the relaxed patch from its worst corner. A slope's gradient is λ times its argument there.
  void climb(const AscentStep& step) {
    forward_.start(1);
    backward_.for_inputs([&](std::size_t input, const double* slope, std::size_t /*lanes*/) {
      const Interval change = bounds_[0].changes[input];
      *forward_.pass()[0].touch_element(input) =
          static_cast<float>(*slope > 0 ? change.lower : change.upper);
    });
    for (auto first = visits_.rbegin(); first != visits_.rend();) {
      const std::size_t node = bounds_.sites()[first->unit].node;
      const auto end = std::find_if(first, visits_.rend(), [&](const Visit& visit) {
        return bounds_.sites()[visit.unit].node != node;
      });
      forward_.advance_to(node);
      outputs_.clear();
      for (auto visit = first; visit != end; ++visit) outputs_.push_back(run_unit(*visit, step));
      forward_.advance_to(node + 1);
      for (const float& output : outputs_)
        forward_.add_output(node, bounds_.sites()[first++->unit].element, &output);
    }
  }

  float run_unit(const Visit& visit, const AscentStep& step) {
    const TensorBounds::Site& site = bounds_.sites()[visit.unit];
    float change = 0;
    forward_.add_argument(site.node, site.element, &change);
    Slope& slope = slopes_[visit.unit];
    if (slope.alpha >= 0 && visit.lambda > 0) {
      const double gradient = visit.lambda * (site.argument.middle() + change);
      slope.alpha = step.move_alpha(slope.alpha, static_cast<float>(gradient), slope.means);
    }
    return static_cast<float>(visit.line.slope * change + visit.line.offset);
  }

  const TensorBounds& bounds_;
  BackwardSweep<double> backward_;
  ForwardSweep<float> forward_;
  std::vector<Slope> slopes_;
  std::vector<std::size_t> used_;  // The units whose slopes are set.
  std::vector<Visit> visits_;      // From the last node to the first.
  std::vector<float> outputs_;
};

void settle_node(TensorBounds& bounds, std::size_t node, const Function& staircase,
                 std::deque<PatchAscent>& ascents) {
  const std::vector<std::uint32_t> elements = bounds.unstable_in(node);
  std::vector<Interval> changes(elements.size(), Interval::whole());
  for_each_index(ascents.size(), elements.size(), [&](std::size_t i, std::size_t member) {
    const tensor::Operand z = bounds.argument(node, elements[i]);
    const auto cut = cut_at_jump(staircase, z.range(), z.centre.middle());
    if (!cut) return;
    const double sign = z.centre.lower > cut->jump ? 1 : -1;
    if (!level_on(staircase, sign > 0 ? cut->above : cut->below)) return;
    const double target = -std::abs(z.centre.middle() - cut->jump);
    const Interval change{ascents[member].least(node, elements[i], sign, target), infinity};
    changes[i] = sign > 0 ? change : -change;
  });
  for (std::size_t i = 0; i < elements.size(); ++i)
    bounds.narrow_argument(node, elements[i], changes[i]);
  bounds.context().count("tensor_patch_ascents", elements.size());
}

}  // namespace

bool settle_stairs(TensorBounds& bounds, double most_work) {
  if (!bounds.is_bounded()) return false;
  const std::vector<Reach> reach = measure_reach(bounds);
  std::vector<const Function*> chosen(reach.size());
  for (std::size_t node = reach.size(); node-- > 0;) {
    if (reach[node].neurons == 0) continue;
    const Function* function = bounds.graph()[node].nonlinear->neuron()->function;
    const double work = 20 * reach[node].neurons * reach[node].work;
    if (!is_staircase(function) || work > most_work) continue;
    chosen[node] = function;
    most_work -= work;
  }
  if (std::ranges::count(chosen, nullptr) == std::ssize(chosen)) return false;
  std::deque<PatchAscent> ascents;
  while (ascents.size() < bounds.threads()) ascents.emplace_back(bounds);
  bounds.propagate({.tighten = [&](std::size_t node) {
    if (chosen[node] != nullptr && bounds.is_bounded()) settle_node(bounds, node, *chosen[node], ascents);
  }});
  return true;
}

}  // namespace provenn
