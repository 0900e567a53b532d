#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/jani/combinations.hpp"
#include "model/jani/model.hpp"
#include "model/jani/poller.hpp"

namespace provenn::jani {

/// Composes edges on demand: it carries out the joint edges that one state enables, on numbers, so
/// that it never builds an expression. It gives what the model's `operators` give in that state.
/// It is for one thread.
class Stepper {
 public:
  Stepper(const Model& model, Context& context);

  /// Calls `visit(destinations, position)` for each possible outcome of each joint edge that takes
  /// one edge from each list. Positions count from 0 in each joint edge. An edge whose
  /// probabilities are all 0 has one outcome, which is a modelling error. It stops at the first
  /// visit that returns false, and returns false then.
  template <typename Visit>
  bool for_each_outcome(std::span<const Indices> enabled, StateView state, const Visit& visit) {
    if (enabled.size() == 1) {  // One automaton moves alone, so nothing is to be combined.
      for (const std::uint32_t edge : enabled.front()) {
        const Indices ways = possible(edge, state);
        for (std::uint32_t i = 0; i < ways.size(); ++i) {
          if (!visit(ways.subspan(i, 1), i)) return false;
        }
      }
      return true;
    }
    ways_.resize(enabled.size());
    edges_.start(enabled);
    do {
      for (std::size_t i = 0; i < ways_.size(); ++i) ways_[i] = possible(edges_.chosen()[i], state);
      destinations_.start(ways_);
      std::uint32_t position = 0;
      do {
        if (!visit(destinations_.chosen(), position++)) return false;
      } while (destinations_.advance());
    } while (edges_.advance());
    return true;
  }

  /// Whether an edge's possible outcomes are the same in every state.
  bool has_fixed_outcomes() const { return has_fixed_outcomes_; }

  /// Writes the state after a joint outcome, and returns false if that is a modelling error.
  bool apply(Destinations joint, StateView state, std::int32_t* next);
  /// The error of the last call of `apply`, in words. That call must have returned false.
  std::string describe_error(Destinations joint) const;

 private:
  // What is known of a destination before any state is.
  struct Summary {
    bool is_positive = true;  // Its probability is a positive constant.
    Expression possible{};
    Expression undefined{};
    Expression negative{};
    double cost = 0;
  };

  Indices possible(std::uint32_t edge, StateView state) {
    const Edge& each = model_.edges[edge];
    if (is_regular_[edge] == 0) return list_possible(each, state);
    return {&listed_[each.first], each.end - each.first};
  }
  Indices list_possible(const Edge& edge, StateView state);
  bool has_proper_probability(Destinations joint, StateView state) const;
  bool apply_by_levels(Destinations joint, StateView state, std::int32_t* next);
  bool carry_out(const Stage& stage, StateView before, std::int32_t* after);

  const Model& model_;
  Poller poller_;
  Ranges ranges_;
  std::vector<Summary> summaries_;
  std::vector<std::uint8_t>
      is_regular_;                     // For each edge, whether all its destinations are positive.
  std::vector<std::uint32_t> listed_;  // Each edge's possible destinations, from its first on.
  bool has_levels_ = false;
  bool has_fixed_outcomes_ = true;

  Combinations edges_;
  Combinations destinations_;
  std::vector<Indices> ways_;
  State before_;  // These two have the transient slots too.
  State after_;
  std::vector<std::uint64_t> written_in_;  // For each slot, the last round that wrote it.
  std::uint64_t round_ = 0;                // Each level of each step is a round.
  std::optional<std::pair<Slot, Rational>> out_of_bounds_;
};

/// The edges of a joint edge of the sync whose guard is undefined in the state, if there is one.
/// Guards are evaluated in the order of the automata, and no further than they hold. None may be
/// the constant `false`, which the reader sees to.
std::optional<std::vector<std::uint32_t>> find_undefined_guard(const Model& model, const Sync& sync,
                                                               StateView state, Poller& poller);

}  // namespace provenn::jani
