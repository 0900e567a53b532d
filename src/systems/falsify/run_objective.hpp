#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "attack/pgd.hpp"
#include "systems/step/sampler.hpp"

namespace provenn::systems {

/// What the attacks on systems share as objectives. A point has a coordinate from 0 to 1 for each
/// pick of a run, which is the pick's share of the way through its range. There is one lane.
class RunObjective : public Objective {
 protected:
  using Trial = Sampler::Trial;

  void descend_from(const Trial& trial, double stride, double decay,
                    const Descent::Schedule& schedule, Context& context) {
    box_.resize(trial.picks.size(), {0, 1});
    descent_.start(box_, nullptr, 1);
    descent_.set_stride(0, stride, decay);
    for (std::size_t i = 0; i < box_.size(); ++i)
      descent_.set_coordinate(i, 0, trial.picks[i].share);
    descent_.run(*this, schedule, context);
  }

  /// Runs the trial at the point. A pick that breaks an `assume` is drawn again, which moves both.
  static void run_at(std::span<double> point, Trial& trial, Sampler& sampler,
                     const Sampler::Mode& mode) {
    for (std::size_t i = 0; i < point.size(); ++i) trial.picks[i].share = point[i];
    sampler.run(trial, mode);
    std::ranges::transform(trial.picks, point.begin(), &Tape::Pick::share);
  }

  /// The margin's derivative by each pick of the trial that the sampler has just recorded.
  static std::vector<double> gradient_of(const Trial& trial, Sampler& sampler) {
    const std::vector<double> by_node = sampler.tape().gradient(trial.margin);
    std::vector<double> by_pick(trial.picks.size());
    std::ranges::transform(trial.picks, by_pick.begin(), [&](const Tape::Pick& pick) {
      return std::isnan(by_node[pick.node]) ? 0 : by_node[pick.node];
    });
    return by_pick;
  }

 private:
  std::vector<Interval> box_;
  Descent descent_;
};

}  // namespace provenn::systems
