#include "model/jani/product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "exact/interval.hpp"
#include "model/jani/combinations.hpp"
#include "model/jani/errors.hpp"
#include "model/jani/poller.hpp"

namespace provenn::jani {
namespace {

// An outcome takes about a kilobyte, so this many take some gigabytes.
constexpr double most_outcomes = 2e6;
// Bounds may contradict only in the last automaton, so the search for joint edges has a limit too.
constexpr double most_tries = 2e7;

[[noreturn]] void refuse_as_too_large(const std::string& place) {
  throw ProductTooLarge(place +
                        ": the assignments are too large once each level is put into the next");
}

// Lists a sync's joint edges depth first, and keeps the box that the chosen guards' bounds leave.
class JointEdgeSearch {
 public:
  JointEdgeSearch(const Model& model, Context& context)
      : model_(model), poller_(context), box_(model.domain()) {}

  // Stops and returns false if `visit` does, or if the tries are used up.
  template <typename Visit>
  bool run(const Sync& sync, const Visit& visit) {
    // A guard that cannot hold may still be undefined, which is an error that must not be lost.
    const bool prunes = std::ranges::all_of(sync.edges, [&](const auto& edges) {
      return std::ranges::all_of(
          edges, [&](std::uint32_t edge) { return model_.edges[edge].undefined.is_false(); });
    });
    const std::size_t count = sync.edges.size();
    std::vector<std::uint32_t> chosen(count);
    std::vector<std::size_t> next(count);
    std::vector<std::size_t> marks(count);  // The length of the trail before each choice.
    for (std::size_t depth = 0;;) {
      undo_to(marks[depth]);
      if (next[depth] == sync.edges[depth].size()) {
        if (depth-- == 0) return true;
        continue;
      }
      if (++tries_ > most_tries) return false;
      chosen[depth] = sync.edges[depth][next[depth]++];
      if (prunes && !narrow(model_.edges[chosen[depth]].enabled)) continue;
      if (depth + 1 < count) {
        next[++depth] = 0;
        marks[depth] = trail_.size();
      } else if (!visit(Indices(chosen))) {
        return false;
      }
    }
  }

 private:
  bool narrow(const Expression& guard) {
    poller_.count(guard->cost);
    for (const Expression& part : conjuncts(guard)) {
      if (!part.is_bound()) continue;
      const Slot slot = part->sum.front().slot;
      Range& range = box_[slot];
      trail_.emplace_back(slot, range);
      range = {std::max(range.lower, part->range.lower), std::min(range.upper, part->range.upper)};
      if (range.empty()) return false;
    }
    return !guard.is_false();
  }

  void undo_to(std::size_t length) {
    for (; trail_.size() > length; trail_.pop_back()) {
      box_[trail_.back().first] = trail_.back().second;
    }
  }

  const Model& model_;
  Poller poller_;
  Ranges box_;
  std::vector<std::pair<Slot, Range>> trail_;
  double tries_ = 0;
};

class Multiplier {
 public:
  Multiplier(const Model& model, Context& context)
      : model_(model),
        context_(context),
        ranges_(model.domain_in_step()),
        destinations_(model.destinations.size()) {
    std::iota(destinations_.begin(), destinations_.end(), 0);
  }

  void add(const Sync& sync, Indices edges) {
    context_.check();
    Expressions guards;
    std::vector<Indices> lists;
    Operator added{.action = sync.action};
    bool may_be_undefined = false;
    for (const std::uint32_t index : edges) {
      const Edge& edge = model_.edges[index];
      guards.push_back(edge.guard);
      may_be_undefined |= !edge.undefined.is_false();
      lists.push_back(Indices(destinations_).subspan(edge.first, edge.end - edge.first));
      added.place += (added.place.empty() ? "" : " with ") + edge.place;
    }
    const Expression guard = all(std::move(guards));
    if (const std::string& error = model_.edges[edges.front()].error; !error.empty()) {
      return forbid(guard, added.place, error);
    }
    const Expression meaningless = may_be_undefined ? undefined(guard) : truth(false);
    if (is_too_costly(meaningless)) {
      throw ProductTooLarge(
          fmt::format("{}: {}: the guards are too large together", model_.source, added.place));
    }
    forbid(simplify(meaningless, ranges_), added.place, undefined_in_words);
    added.guard = simplify(all({!model_.ill_formed, !meaningless, guard}), ranges_);
    if (added.guard.is_false()) return;
    add_outcomes(lists, added);
    operators.push_back(std::move(added));
  }

  std::vector<Operator> operators;

 private:
  void forbid(const Expression& where, const std::string& place, const std::string& error) {
    if (where.is_false()) return;
    operators.push_back(
        {.guard = where, .outcomes = {{.undefined = truth(true)}}, .place = place, .error = error});
  }

  void add_outcomes(std::span<const Indices> lists, Operator& added) const {
    const std::string place = model_.source + ": " + added.place;
    Combinations joint;
    joint.start(lists);
    do {
      Outcome outcome = outcome_of(joint.chosen(), place);
      if (!outcome.possible.is_false()) added.outcomes.push_back(std::move(outcome));
    } while (joint.advance());
    // The reader refuses an edge that goes nowhere, unless it can never fire.
    if (added.outcomes.empty()) added.outcomes.push_back({.undefined = truth(true)});

    // Where the probabilities depend on the state and all are 0, taking the edge is an error.
    Expressions impossible;
    for (const Outcome& outcome : added.outcomes) impossible.push_back(!outcome.possible);
    if (const Expression none = simplify(all(std::move(impossible)), ranges_); !none.is_false()) {
      Outcome& first = added.outcomes.front();
      first.possible = any({first.possible, none});
      first.undefined = any({first.undefined, none});
    }
  }

  Outcome outcome_of(Destinations joint, const std::string& place) const {
    context_.check();
    Expression probability = number(1);
    std::vector<const Stage*> parts;
    for (const std::uint32_t each : joint) {
      probability = probability * model_.destinations[each].probability;
      for (const Stage& stage : model_.destinations[each].stages) parts.push_back(&stage);
    }
    Effect effect = effect_of(parts, model_.resets, ranges_, place, context_);
    const Expression meaningless =
        any({undefined(probability), less(probability, number(0)), any(std::move(effect.causes))});
    if (is_too_costly(meaningless)) refuse_as_too_large(place);
    return {.probability = probability,
            .possible = any({undefined(probability), !equal(probability, number(0))}),
            .assignments = {effect.assignments.begin() + std::ssize(model_.resets),
                            effect.assignments.end()},
            .undefined = simplify(meaningless, ranges_)};
  }

  const Model& model_;
  Context& context_;
  Ranges ranges_;
  std::vector<std::uint32_t> destinations_;  // It lists them all.
};

}  // namespace

double work_of_product(const Model& model, Context& context) {
  constexpr double work_per_destination = 2e4;
  double outcomes = 0;
  double work = 0;
  const auto count = [&](Indices edges) {
    double ways = 1;
    for (const std::uint32_t edge : edges) ways *= model.edges[edge].end - model.edges[edge].first;
    work += work_per_destination * ways * static_cast<double>(edges.size());
    return (outcomes += ways) <= most_outcomes;
  };
  JointEdgeSearch search(model, context);
  const auto fits = [&](const Sync& sync) { return search.run(sync, count); };
  return std::ranges::all_of(model.syncs, fits) ? work : infinity;
}

std::vector<Operator> multiply_out(const Model& model, Context& context) {
  if (work_of_product(model, context) == infinity) {
    throw ProductTooLarge(
        model.source +
        ": the sync vectors multiply out to over two million destinations, which is too many for "
        "proofs and for the methods that work on sets of states; use --method auto or explicit, "
        "without --proof");
  }
  Multiplier multiplier(model, context);
  JointEdgeSearch search(model, context);
  for (const Sync& sync : model.syncs) {
    search.run(sync, [&](Indices edges) {
      multiplier.add(sync, edges);
      return true;
    });
  }
  return std::move(multiplier.operators);
}

// Each level reads what the levels before it wrote, so those are substituted into it. Before the
// first, the transient variables are reset to their initial values.
Effect effect_of(std::span<const Stage* const> parts, std::span<const Assignment> resets,
                 const Ranges& ranges, const std::string& place, Context& context) {
  std::map<Integer, std::vector<const Stage*>> levels;
  for (const Stage* stage : parts) levels[stage->level].push_back(stage);
  std::vector<Assignment> done(resets.begin(), resets.end());
  Expressions causes;
  for (const auto& [level, stages] : levels) {
    const std::vector<Assignment> before = done;
    for (const Stage* stage : stages) causes.push_back(substitute(stage->undefined, before));
    std::map<Slot, Expression> written;
    for (const Stage* stage : stages) {
      for (const Write& write : stage->writes) {
        context.check();
        const Expression where = substitute(write.where, before);
        const Expression value = substitute(write.value, before);
        auto target = std::ranges::find(done, write.slot, &Assignment::slot);
        if (target == done.end()) target = done.insert(target, {write.slot, variable(write.slot)});
        Expression& already = written.try_emplace(write.slot, truth(false)).first->second;
        if (!already.is_false()) {
          causes.push_back(all({already, where, !equal(value, target->value)}));
        }
        already = any({already, where});
        target->value = if_then_else(where, value, target->value);
        if (is_too_large(target->value)) refuse_as_too_large(place);
      }
    }
    // What a later level overwrites must have been within its bounds too.
    for (const auto& [slot, value] : before) {
      if (written.contains(slot)) causes.push_back(!within(value, ranges[slot]));
    }
  }
  // The transient variables end with the transition, so their bounds are checked here.
  for (const auto& [slot, value] : std::span(done).first(resets.size())) {
    causes.push_back(!within(value, ranges[slot]));
  }
  return {std::move(done), std::move(causes)};
}

}  // namespace provenn::jani
