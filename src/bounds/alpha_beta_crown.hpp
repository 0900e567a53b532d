#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "bounds/lagrangian.hpp"
#include "bounds/relaxed_network.hpp"
#include "kernels/aligned_vector.hpp"

namespace provenn {

/// Raises lower bounds by gradient ascent on slopes α, on multipliers β of split neurons
/// (α,β-CROWN: Xu et al. 2021, Wang et al. 2021) and on multipliers π of atoms that are assumed to
/// hold. Each lane is a problem of its own. A step is a back-substitution, and a run of the relaxed
/// network from the worst corner of the box, which gives all the gradients.
///
/// It works in float32 and only guesses: `propose` hands the multipliers to a rigorous check.
class AlphaBetaCrown {
 public:
  static constexpr std::size_t lanes = RelaxedNetwork::lanes;

  /// A unit's argument lies between two ends. A positive β leans on the upper one, and a negative β
  /// on the lower. With both, a child can start from its parent's bound.
  struct SplitConstraint {
    std::uint32_t unit = 0;
    float lower = 0;
    float upper = 0;
    float beta = 0;
  };
  struct Schedule {
    std::size_t steps = 0;
    float rate = 0;  ///< How far α moves in the first step.
    /// The ascent ends early once every lane that is in use has passed this.
    float enough = std::numeric_limits<float>::infinity();
  };

  /// Clears the lanes, of which the first `used` count. `atoms` are those that any may assume, and
  /// only the first `units` units take part.
  void start(RelaxedNetwork::Products& products, std::size_t used,
             std::span<const std::uint32_t> atoms, std::size_t units);
  /// Bounds sign · the unit's argument. A lane without one bounds its atoms, with π summing to one.
  void set_objective(std::size_t lane, std::size_t unit, float sign);
  /// `atom` is a position in the list given to `start`.
  void assume(std::size_t lane, std::size_t atom, float pi);
  /// Gives a unit the lines for its narrower bounds. Returns the constraint's number, for `beta`.
  std::size_t add_split(std::size_t lane, const SplitConstraint& constraint,
                        const UnitLines& lines);

  /// Leaves each lane with the best multipliers that it has seen.
  void run(Schedule schedule, Context& context);
  std::size_t splits() const { return splits_.size(); }
  double work() const { return work_; }

  float estimate(std::size_t lane) const { return estimates_[lane]; }
  float& alpha(std::size_t unit, std::size_t lane) { return alphas_.value[unit][lane]; }
  float beta(std::size_t constraint) const { return splits_[constraint].constraint.beta; }
  float pi(std::size_t atom, std::size_t lane) const { return pis_.value[atom][lane]; }
  float coefficient(Variable variable, std::size_t lane) const {
    return coefficients_[variable][lane];
  }
  float multiplier(std::size_t unit, std::size_t lane) const { return multipliers_[unit][lane]; }
  /// A unit's argument and output in the relaxed network, averaged over the steps: nearly the
  /// solution of the LP that the ascent approaches from below.
  float mean_argument(std::size_t unit, std::size_t lane) const {
    return mean_arguments_[unit][lane];
  }
  float mean_output(std::size_t unit, std::size_t lane) const { return mean_outputs_[unit][lane]; }

  /// Starts `check` with the given lanes' objectives and multipliers, in that order.
  void propose(std::span<const std::size_t> chosen, Lagrangian& check) const;

 private:
  using Lanes = std::array<float, lanes>;
  using Table = kernels::AlignedVector<Lanes>;

  // Numbers that are optimised, with the best so far and the running means of Adam.
  struct Variables {
    Table value, best, mean, square;
    void reset(std::size_t rows);
  };
  struct Families {
    Lanes slope, slope_change, offset, offset_change, bend;
    void set(std::size_t lane, const LineFamily& family);
  };
  struct LaneSplit {
    SplitConstraint constraint;
    std::size_t lane = 0;
    float best = 0, mean = 0, square = 0, scale = 0;
  };
  struct Objective {
    std::size_t unit = 0;
    float sign = 0;
  };
  struct Step;

  void substitute_back();
  void substitute_unit(std::size_t unit);
  void run_forward(const Step& step);
  void run_unit(std::size_t unit, const Step& step);
  void move_splits(const Step& step);
  void move_atoms(const Step& step);
  void choose_scales();
  void keep_best();
  void restore_best();

  RelaxedNetwork::Products* products_ = nullptr;
  const RelaxedNetwork* network_ = nullptr;
  std::size_t used_ = 0;
  std::size_t inputs_ = 0;
  std::size_t units_ = 0;
  std::span<const std::uint32_t> atoms_;
  std::vector<float> atom_centres_;
  std::array<Objective, lanes> objectives_{};
  std::vector<RelaxedNetwork::Stage> reached_;  // The units of each stage that count.
  double work_ = 0;

  std::vector<Families> lower_, upper_;
  Variables alphas_, pis_;
  Table assumed_, sums_;
  std::vector<LaneSplit> splits_;

  Table coefficients_;  // λ of each variable.
  Table multipliers_;   // μ of each unit.
  Table values_, arguments_, mean_arguments_, mean_outputs_;
  Lanes estimates_{}, best_{};
};

}  // namespace provenn
