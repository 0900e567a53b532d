#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "attack/device_objective.hpp"
#include "attack/objective.hpp"
#include "attack/skeleton_objective.hpp"
#include "attack/tensor_objective.hpp"
#include "base/context.hpp"
#include "bounds/shape_in_box.hpp"
#include "exact/interval.hpp"

namespace provenn {

struct Candidate {
  std::vector<double> point;
  double distance = infinity;  ///< The value of the `Objective` there.
};

/// Projected gradient descent (Madry et al. 2018) on any objective, from one start in each lane.
/// Steps follow the signs of a gradient with momentum (Dong et al. 2018), and are projected back
/// into a box. A descent keeps its memory from one start to the next, and a step allocates nothing.
///
/// In a ball, a band or a one-hot group, a step goes part of the way to the point at which the
/// gradient's linear function is least (Frank and Wolfe 1956), and so stays in the convex hull.
/// The objective sees each point rounded to the nearest integers and rows. Since the point itself
/// keeps its fractions, short steps add up to a move.
class Descent {
 public:
  struct Schedule {
    /// The objective is evaluated once more than this, at the start.
    std::size_t steps = 0;
    /// The share of the last direction that is kept in the next.
    double momentum = 0;
    /// Once a distance is not positive, at most this many more steps widen the margin.
    std::size_t widening_steps = 0;
    /// The descent ends at once at a distance below minus this.
    double wide_margin = infinity;
    /// If positive, a step that finds no better point is taken back, and the stride is multiplied
    /// by this. It needs a single lane.
    double backtracking = 0;
    /// Backtracking ends the descent once the stride is no longer than this.
    double least_stride = 0;
    /// Steps follow the signs in a shape too, and are pulled back into it.
    bool only_signs = false;

    /// With the momentum and the widening that suit attacks on networks.
    static Schedule usual(std::size_t steps, const Context& context);
  };

  /// Starts every lane at the centre of the box, with no target and a constant stride of 1, so that
  /// the first step goes to a corner as FGSM does (Goodfellow et al. 2015). The box and the shape
  /// must outlive the runs.
  void start(std::span<const Interval> box, const RegionShape* shape, std::size_t lanes);
  /// Gives each lane a random stride that shrinks over `steps`, and a random point and target. With
  /// `from`, all lanes start there instead, with shorter strides and no targets.
  void randomise(std::mt19937_64& random, std::size_t steps, const Context& context,
                 std::span<const double> from = {});
  void set_coordinate(std::size_t index, std::size_t lane, double value) {
    points_[index * lanes() + lane] = box_[index].clamp(value);
  }
  /// A stride is a share of the box's width, and is multiplied by `decay` after each step.
  void set_stride(std::size_t lane, double stride, double decay = 1) {
    strides_[lane] = stride;
    decays_[lane] = decay;
  }
  void set_target(std::size_t lane, std::uint64_t target) { targets_[lane] = target; }
  std::size_t lanes() const { return strides_.size(); }

  /// Returns the best point of this run. Another run goes on from where the lanes stand.
  const Candidate& run(Objective& objective, const Schedule& schedule, Context& context);

 private:
  bool keep_best(std::span<const double> distances);
  void step_along_signs(std::span<const double> gradients, double momentum);
  void step_towards_minimisers(std::span<const double> gradients, double momentum);
  void keep_in_shape();
  std::span<double> shown() {
    return shape_ != nullptr && shape_->is_discrete() ? rounded_ : points_;
  }

  std::span<const Interval> box_;
  const RegionShape* shape_ = nullptr;
  ShapeInBox in_box_;
  std::vector<std::uint8_t> is_shaped_;  // For each input, whether more than the box confines it.
  std::vector<double> points_;           // These two are laid out as `Objective` says.
  std::vector<double> directions_;
  std::vector<double> strides_;
  std::vector<double> decays_;
  std::vector<std::uint64_t> targets_;
  std::vector<double> rounded_;
  std::vector<double> projected_;
  Candidate best_;
};

/// The attack on a network: a `Descent` from many random starts at once.
class Pgd {
 public:
  struct Effort {
    std::size_t starts;
    std::size_t steps;
  };

  Pgd(const Goal& goal, std::uint64_t seed) : goal_(goal), objective_(goal), random_(seed) {}

  /// Returns the best point seen. Starts are random, or at `from` if it is given.
  const Candidate& attack(const Skeleton& skeleton, const Goal::Open& open, Effort effort,
                          Context& context, std::span<const double> from = {});
  /// The same on tensors, which must be the same at every call. A large network gets one start,
  /// and a GPU several times as many as were asked for. The first lane of the first attack starts
  /// at the centre, and steps to a corner as FGSM does.
  const Candidate& attack(const TensorQuery& tensors, const Goal::Open& open, Effort effort,
                          Context& context, std::span<const double> from = {});
  /// The work of one pass over all the starts of the last attack on tensors.
  double pass_work() const { return pass_work_; }

 private:
  const Candidate& descend(Objective& objective, const TensorQuery& tensors, std::size_t lanes,
                           std::size_t steps, Context& context, std::span<const double> from);

  const Goal& goal_;
  SkeletonObjective objective_;
  std::optional<TensorObjective> on_tensors_;
  std::optional<DeviceObjective> on_device_;
  bool has_tried_centre_ = false;
  double pass_work_ = 0;
  Descent descent_;
  std::mt19937_64 random_;
  std::vector<std::uint32_t> atoms_;
};

}  // namespace provenn
