#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/context.hpp"
#include "bounds/condense.hpp"
#include "bounds/deductions.hpp"
#include "bounds/goal.hpp"
#include "bounds/tensor/tensor_query.hpp"
#include "model/query.hpp"
#include "search/findings.hpp"
#include "search/nearest_miss.hpp"
#include "search/region.hpp"
#include "search/shaped_region.hpp"

namespace provenn {

/// Part of a problem. The skeleton's bounds need hold only at the counterexamples that meet the
/// open parts of the goal. Without a skeleton, the case is on the problem's tensors.
struct Case {
  std::shared_ptr<const Skeleton> skeleton;
  Goal::Open open;
};

/// One region of a query, as its searches and their threads share it.
struct Problem {
  /// Without `with_shape`, all of the region's formula is in the goal, and nothing but replay knows
  /// of the query's balls.
  Problem(const Query& whole, const Region& part, Findings& found, Context& shared,
          Value rounded_values = 0, bool with_shape = false);

  /// The query is about float32 inference, so what holds over the reals closes nothing.
  bool in_float32() const { return rounded > 0; }

  /// Whether an input of the graph must be an integer, or one of some listed values.
  bool is_discrete(std::size_t input) const {
    return query.must_be_integer(input) || (shaped && shaped->is_discrete(input));
  }

  /// A range for each input of the graph, given those of the free inputs.
  Box full_box(std::span<const Interval> free_box) const;

  /// The skeleton on a box of all inputs. `with_goal` gives it the goal's atoms.
  std::optional<Condensed> condense_on(std::span<const Interval> whole_box, bool with_goal,
                                       std::size_t threads = 1) const;

  /// Sets `tensors`. The box must be finite.
  void make_tensors();

  /// All inputs for a point of the free ones, exactly in the region and as near as can be to
  /// float32 numbers or to doubles. Integer inputs are rounded.
  std::vector<Rational> exact_inputs(std::span<const double> point, bool as_float32) const;

  /// Makes a point of the free inputs exact, rounded to the model's type where the region allows,
  /// and replays it. Returns whether it is a witness, which then goes to the findings.
  bool try_point(std::span<const double> point, std::string_view method) const;
  /// Replays exactly these inputs, unless one of them is a fraction that must be an integer.
  bool try_inputs(std::vector<Rational> inputs, std::string_view method) const;

  /// Whether a planted witness lies in a subproblem: a box of the free inputs (or all of it), the
  /// open parts of the goal, and bounds on units, which are their own unless `bounds` are given.
  bool has_planted(std::span<const Interval> free_box, const Goal::Open& open,
                   std::span<const Unit> units = {}, std::span<const Interval> bounds = {}) const;
  bool has_planted(const Case& part) const {
    return has_planted(part.skeleton->box(), part.open, part.skeleton->units());
  }
  /// Throws `LostWitness` if a step has excluded the planted witness.
  static void expect_kept(bool is_kept, const char* step);

  /// An empty record of the proof. It ignores all that it is told if no proof is wanted.
  Deductions deductions() const { return {goal, free, findings.effort().proof}; }

  /// Another seed each time, which follows from the user's.
  std::uint64_t new_seed() const { return context.options().seed * 1'000'003 + seeds_++; }

  const Query& query;
  const Region& region;
  Findings& findings;
  Context& context;
  Value rounded;  ///< How many of the graph's values float32 inference computes.
  Box box;
  std::vector<std::size_t> free;
  std::unique_ptr<const ShapedRegion> shaped;
  const RegionShape* shape;  ///< Over the free inputs; null for a plain box.
  Goal goal;                 ///< What a counterexample must meet besides.
  bool is_empty = false;     ///< No point of the box is in the shape.
  Case root;  ///< Its skeleton is the network itself, all over the box, or its part in the shape.
  /// They are there while the root is on tensors, and beside a skeleton that is large.
  std::shared_ptr<const TensorQuery> tensors;
  bool was_attacked_on_tensors = false;  ///< With no part of the goal closed.
  bool was_split_on_tensors = false;  ///< A neuron split's attacks and first turn were made there.

  mutable NearestMiss nearest_miss;
  mutable bool was_attacked_as_run = false;

 private:
  mutable std::atomic<std::uint64_t> seeds_ = 0;
};

}  // namespace provenn
