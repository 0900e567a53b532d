#pragma once

#include <map>
#include <vector>

#include "model/jani/model.hpp"
#include "model/jani/poller.hpp"

namespace provenn::jani {

/// Evaluates what steps earn. It is for one thread, and the model and the reward must outlive it.
class StepRewards {
 public:
  StepRewards(const Model& model, const StepReward& reward, Context& context);

  /// The reward of a joint outcome, valid until the next call. Throws `ModellingError`.
  const Rational& of(Destinations joint, StateView state);

 private:
  // A reward in terms of the state before the step.
  struct Formula {
    Expression value;
    Expression undefined;
    std::optional<Rational> constant;
  };

  Formula work_out(Destinations joint) const;

  const Model& model_;
  const StepReward& reward_;
  Context& context_;
  Poller poller_;
  Ranges ranges_;
  Integer last_level_ = -unbounded;  // The last that assigns to a transient variable.
  std::vector<bool> matters_;        // For each destination, whether it may change the reward.
  std::vector<std::uint32_t> key_;
  std::map<std::vector<std::uint32_t>, Formula> formulas_;  // By the destinations that matter.
  Rational value_;
};

}  // namespace provenn::jani
