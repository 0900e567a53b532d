#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "systems/flow/event_search.hpp"

namespace provenn::systems {

/// The validated integrator. It encloses every solution from a set of states through one step, with
/// all its rounding errors. Numbers come and go as affine forms in the caller's symbols, so the end
/// of the step keeps its dependence on the start and on the held values.
///
/// Where the right side jumps, the solutions are Filippov's: they may slide along the jump.
class ValidatedFlow {
 public:
  ValidatedFlow(const System& system, Context& context);

  /// Begins a step, from the moving slots and then the held values.
  void depart(std::vector<AffineForm> inputs);
  /// Every outcome that a run from the set may have, in rising order. If the solutions are lost,
  /// that is all of them.
  std::vector<std::size_t> outcomes(const Watch& watch, std::vector<AffineForm> held);
  /// The watches from now on are about other runs of the set, which may have other held values.
  void forget_watches() { is_faultless_ = false; }
  /// The moving slots at the end of the step. They have no bounds if the solutions are lost.
  const Zonotope& arrival();
  /// So many of its symbols are the caller's, and the others are new.
  std::size_t shared_symbols() const { return start_.symbols; }

  /// Where a watch of this step found an event, or else where one's window ended.
  const std::optional<Moment>& moment() const { return moment_; }
  /// Why solutions were last lost, in words.
  std::string_view loss() const { return loss_; }
  /// Whether the right side has ever been found to switch where no order could follow it.
  bool has_been_rough() const { return has_been_rough_; }
  double work() const {
    return work_ + control_.work() + trial_control_.work() + model_.algebra.work();
  }

  /// If it is set, it is shown each segment.
  std::function<void(TaylorModel&)> observe;

 private:
  bool follow(Zonotope& set, double end, EventSearch* search);
  bool is_exploding(std::span<const Interval> box);
  void advance(Zonotope& set);

  const System& system_;
  Context& context_;
  StepControl control_;
  StepControl trial_control_;
  TaylorModel model_;
  Zonotope start_;
  std::optional<Zonotope> arrival_;
  bool is_lost_ = false;
  bool is_faultless_ = false;  // A watch has shown that the equations have no fault in this step.
  std::optional<Moment> moment_;
  std::string_view loss_;
  bool has_been_rough_ = false;
  double work_ = 0;
};

}  // namespace provenn::systems
