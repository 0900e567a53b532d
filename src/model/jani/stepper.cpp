#include "model/jani/stepper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace provenn::jani {

Stepper::Stepper(const Model& model, Context& context)
    : model_(model),
      poller_(context),
      ranges_(model.domain_in_step()),
      is_regular_(model.edges.size(), 1),
      listed_(model.destinations.size()),
      has_levels_(!model.resets.empty()),
      after_(ranges_.size()),
      written_in_(ranges_.size()) {
  std::iota(listed_.begin(), listed_.end(), 0);
  std::optional<Integer> level;
  for (const auto& [edge, probability, stages] : model.destinations) {
    Summary& summary = summaries_.emplace_back();
    summary.cost = 1 + static_cast<double>(ranges_.size() * stages.size()) / 8;
    for (const Stage& stage : stages) {
      has_levels_ |= std::exchange(level, stage.level).value_or(stage.level) != stage.level;
      summary.cost += stage.undefined->cost;
      for (const Write& write : stage.writes) summary.cost += write.where->cost + write.value->cost;
    }
    const std::optional<Rational> constant = probability.constant();
    summary.is_positive = constant && *constant > 0;
    if (!summary.is_positive) {
      is_regular_[edge] = 0;
      has_fixed_outcomes_ = false;
      summary.undefined = simplify(undefined(probability), ranges_);
      summary.possible = simplify(!equal(probability, number(0)), ranges_);
      summary.negative = simplify(less(probability, number(0)), ranges_);
      summary.cost += summary.undefined->cost + summary.possible->cost + summary.negative->cost;
    }
    poller_.count(summary.cost);
  }
}

Indices Stepper::list_possible(const Edge& edge, StateView state) {
  std::uint32_t* const listed = &listed_[edge.first];
  std::size_t count = 0;
  for (std::uint32_t each = edge.first; each < edge.end; ++each) {
    const Summary& summary = summaries_[each];
    poller_.count(summary.cost);
    if (summary.is_positive || holds(summary.possible, state) || holds(summary.undefined, state)) {
      listed[count++] = each;
    }
  }
  if (count == 0) listed[count++] = edge.first;
  return {listed, count};
}

// The joint probability is the product of the destinations', so it is negative if an odd number of
// them are.
bool Stepper::has_proper_probability(Destinations joint, StateView state) const {
  bool is_negative = false;
  for (const std::uint32_t each : joint) {
    const Summary& summary = summaries_[each];
    if (summary.is_positive) continue;
    if (holds(summary.undefined, state) || !holds(summary.possible, state)) return false;
    is_negative ^= holds(summary.negative, state);
  }
  return !is_negative;
}

bool Stepper::apply(Destinations joint, StateView state, std::int32_t* next) {
  out_of_bounds_.reset();
  bool is_positive = true;
  for (const std::uint32_t each : joint) {
    poller_.count(summaries_[each].cost);
    is_positive &= summaries_[each].is_positive;
  }
  if (has_levels_) {
    if (!apply_by_levels(joint, state, next)) return false;
  } else {
    std::copy_n(state.data(), state.size(), next);
    ++round_;
    for (const std::uint32_t each : joint) {
      for (const Stage& stage : model_.destinations[each].stages) {
        if (!carry_out(stage, state, next)) return false;
      }
    }
  }
  return is_positive || has_proper_probability(joint, state);
}

bool Stepper::apply_by_levels(Destinations joint, StateView state, std::int32_t* next) {
  std::copy_n(state.data(), state.size(), after_.data());
  for (const auto& [slot, value] : model_.resets) {
    after_[slot] = static_cast<std::int32_t>(value->offset);
  }
  const auto stage_from = [&](std::uint32_t destination, Integer level) -> const Stage* {
    const Stages& stages = model_.destinations[destination].stages;
    const auto found = std::ranges::lower_bound(stages, level, {}, &Stage::level);
    return found == stages.end() ? nullptr : &*found;
  };
  for (Integer lowest = std::numeric_limits<Integer>::min();;) {
    std::optional<Integer> level;
    for (const std::uint32_t each : joint) {
      const Stage* stage = stage_from(each, lowest);
      if (stage != nullptr && (!level || stage->level < *level)) level = stage->level;
    }
    if (!level) break;
    before_ = after_;
    ++round_;
    for (const std::uint32_t each : joint) {
      const Stage* stage = stage_from(each, *level);
      if (stage == nullptr || stage->level != *level) continue;
      if (!carry_out(*stage, before_, after_.data())) return false;
    }
    if (*level == std::numeric_limits<Integer>::max()) break;
    lowest = *level + 1;
  }
  std::copy_n(after_.data(), state.size(), next);
  return true;
}

[[gnu::always_inline]] inline bool Stepper::carry_out(const Stage& stage, StateView before,
                                                      std::int32_t* after) {
  for (const auto& [slot, where, value] : stage.writes) {
    if (!where.is_true() && !holds(where, before)) continue;
    const Integer assigned = integer_value(value, before);
    if (!ranges_[slot].contains(assigned)) [[unlikely]] {
      out_of_bounds_.emplace(slot, exact_value(value, before));
      return false;
    }
    const bool is_second = std::exchange(written_in_[slot], round_) == round_;
    if (is_second && after[slot] != assigned) return false;
    after[slot] = static_cast<std::int32_t>(assigned);
  }
  return stage.undefined.is_false() || !holds(stage.undefined, before);
}

std::string Stepper::describe_error(Destinations joint) const {
  if (out_of_bounds_ && out_of_bounds_->first < model_.variables.size()) {
    const StateVariable& target = model_.variables[out_of_bounds_->first];
    return fmt::format("`{}` is assigned {}, outside its bounds from {} to {}", target.name,
                       out_of_bounds_->second.get_str(), target.range.lower, target.range.upper);
  }
  const std::string& error = model_.edges[model_.destinations[joint.front()].edge].error;
  if (!error.empty()) return error;
  return "this divides by zero, uses an index outside its array, gives an integer variable a "
         "fraction or two values, gives a transient variable a value outside its type, or has a "
         "negative probability";
}

std::optional<std::vector<std::uint32_t>> find_undefined_guard(const Model& model, const Sync& sync,
                                                               StateView state, Poller& poller) {
  const auto first_with = [&](Expression Edge::* condition, Indices edges) {
    return std::ranges::find_if(edges, [&](std::uint32_t edge) {
      poller.count((model.edges[edge].*condition)->cost);
      return holds(model.edges[edge].*condition, state);
    });
  };
  std::vector<std::uint32_t> chosen;
  bool is_undefined = false;
  for (const Indices edges : sync.edges) {
    auto edge = is_undefined ? edges.begin() : first_with(&Edge::undefined, edges);
    is_undefined = edge != edges.end();
    if (!is_undefined) edge = first_with(&Edge::guard, edges);
    if (edge == edges.end()) return std::nullopt;
    chosen.push_back(*edge);
  }
  return is_undefined ? std::optional(chosen) : std::nullopt;
}

}  // namespace provenn::jani
