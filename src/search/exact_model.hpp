#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "bounds/condense.hpp"
#include "model/lattice.hpp"
#include "search/problem.hpp"
#include "solvers/piecewise_linear.hpp"

namespace provenn {

/// The assumption that a maximum's or minimum's left operand is the greater one, or the lesser. Of
/// a staircase it is assumed instead that it has one of some levels.
struct Phase {
  Value value = 0;
  bool left_is_greater = false;
  std::optional<Interval> levels{};
};

/// A graph for the exact simplex. Its variables are the free inputs, and then the ReLUs that are
/// not stable and the values that are not continuous and piecewise linear. Staircases, and products
/// with a factor of two values, are stated by cases. Any other counts as anything in its enclosure.
/// A choice counts as its convex hull, and a Euclidean ball as the planes that `cut_off` has added.
/// So the model has a point for every point of the graph, and may have more.
class ExactModel final : public PiecewiseLinearModel {
 public:
  /// To decide, a ReLU whose phase is known is multiplied out. A proof must give the checker a
  /// multiplier for it, so there it keeps a variable, whose only limit is zero.
  enum class Use : std::uint8_t { decision, proof };

  struct Relu {
    Value value = 0;
    LinearSum argument{};
    Interval bounds{};              ///< Of the argument.
    std::optional<bool> on{};       ///< Its assumed phase.
    std::optional<Value> output{};  ///< Its variable; with a phase, it may have none.

    /// Nothing unless the bounds are finite and straddle zero.
    std::optional<Rational> chord_slope() const;
    /// The output less the chord. The ReLU must have both.
    LinearSum above_chord() const;
  };

  /// The wanted values on a box of the free inputs. Rigorous floating-point bounds tell which ReLUs
  /// are stable there.
  ExactModel(const Problem& problem, std::span<const Interval> box, Values wanted,
             std::span<const Phase> phases, Use use);
  /// The same with no bounds on any other value. Every input is a variable, within its limits.
  ExactModel(const Graph& graph, std::span<const Limits> inputs, const Values& wanted,
             Context& context);

  /// A point of the variables at which the model and the goal hold, or nothing if there is none.
  /// What the search takes is added to `work`.
  std::optional<std::vector<Rational>> solve(const Formula& goal, Context& context,
                                             double& work) const;
  /// Adds the plane that faces a point to each Euclidean ball that the point is outside of. Returns
  /// whether there was one.
  bool cut_off(std::span<const NormBall> balls, std::span<const Rational> point);

  std::vector<Limits> variables;
  std::vector<Rational> start;  ///< A value for each variable, at which the simplex begins.
  std::vector<Relu> relus;
  bool is_defined = true;  ///< False if a value has no enclosure, as when it may divide by zero.
  std::optional<Condensed> condensed;

 private:
  LinearSum encode_extreme(const Extreme& extreme) override;
  LinearSum encode_curve(const Node& node, Value element) override;
  LinearSum add_variable(Interval range);
  void state_stairs(const Function& staircase, Value operand, const LinearSum& result);
  void state_choice(Value factor, Value other, const LinearSum& product);

  Use use_ = Use::decision;
  std::map<Value, bool> phases_;
  std::map<Value, Interval> levels_;
  std::optional<Lattices> lattices_;
  std::vector<LinearSum> inputs_;
  std::vector<Formula> cases_;
  Box ranges_;  // Of the graph's values; empty if they have none.
};

}  // namespace provenn
