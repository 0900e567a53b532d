#include "policy/probability/graph_analysis.hpp"

#include <algorithm>
#include <numeric>

namespace provenn::policy {

GraphAnalysis::GraphAnalysis(const Mdp& mdp, Context& context) : mdp_(mdp), context_(context) {
  context.check_room(4 * mdp.branches.size() + 8 * std::size_t{mdp.choices()} +
                     32 * std::size_t{mdp.states()});
  owners_.resize(mdp.choices());
  arrivals_from_.resize(mdp.states() + 2);
  arrivals_.resize(mdp.branches.size());
  for (const Mdp::Branch& branch : mdp.branches) ++arrivals_from_[branch.target + 2];
  std::partial_sum(arrivals_from_.begin(), arrivals_from_.end(), arrivals_from_.begin());
  for (std::uint32_t state = 0; state < mdp.states(); ++state) {
    poll(context, state);
    for (const std::uint32_t choice : mdp.choices_of(state)) {
      owners_[choice] = state;
      for (const Mdp::Branch& branch : mdp.branches_of(choice)) {
        arrivals_[arrivals_from_[branch.target + 1]++] = choice;
      }
    }
  }
}

Flags GraphAnalysis::choices_of(const Flags& states) const {
  Flags choices(owners_.size());
  for (std::size_t choice = 0; choice < choices.size(); ++choice) {
    choices[choice] = states[owners_[choice]];
  }
  return choices;
}

// Grows the set backwards, breadth first. For each branch into it, `joins(choice, target)` says
// whether the choice's state now belongs to it too.
template <typename Joins>
void GraphAnalysis::attract(Flags& set, const Joins& joins) const {
  Indices found;
  found.reserve(set.size());
  for (std::uint32_t state = 0; state < set.size(); ++state) {
    if (set[state] != 0) found.push_back(state);
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    poll(context_, i);
    const std::uint32_t target = found[i];
    for (auto at = arrivals_from_[target]; at < arrivals_from_[target + 1]; ++at) {
      const std::uint32_t choice = arrivals_[at];
      if (set[owners_[choice]] != 0 || !joins(choice, target)) continue;
      set[owners_[choice]] = 1;
      found.push_back(owners_[choice]);
    }
  }
}

Flags GraphAnalysis::may_reach(Flags goal, const Flags& usable) const {
  attract(goal, [&](std::uint32_t choice, std::uint32_t) { return usable[choice] != 0; });
  return goal;
}

Flags GraphAnalysis::cannot_avoid(Flags goal, Flags& usable) const {
  Indices left(mdp_.states());
  for (std::size_t choice = 0; choice < usable.size(); ++choice) {
    if (goal[owners_[choice]] != 0) usable[choice] = 0;
    left[owners_[choice]] += usable[choice];
  }
  attract(goal, [&](std::uint32_t choice, std::uint32_t) {
    return std::exchange(usable[choice], 0) != 0 && --left[owners_[choice]] == 0;
  });
  return goal;
}

// A state is lost if it cannot reach the goal by choices that avoid the lost states. Once no more
// are lost, the scheduler that heads for the goal by such choices arrives with probability 1.
Flags GraphAnalysis::surely_reach(const Flags& goal, Flags& usable) const {
  for (Flags lost(goal.size());;) {
    Flags hopeless = complement_of(may_reach(goal, usable));
    if (hopeless == lost) return complement_of(std::move(lost));
    lost = cannot_avoid(std::move(hopeless), usable);
  }
}

// States join in the order of their distances, so the last branch to arrive is the longest.
Indices GraphAnalysis::distances(const Flags& goal, const Flags& usable, bool on_every_run) const {
  Indices steps(mdp_.states(), never);
  Indices left(mdp_.states(), 1);
  for (std::uint32_t state = 0; state < mdp_.states(); ++state) {
    if (goal[state] != 0) steps[state] = 0;
    if (on_every_run) left[state] = mdp_.branches_of_states(state, state + 1).size();
  }
  Flags set = goal;
  attract(set, [&](std::uint32_t choice, std::uint32_t target) {
    if (usable[choice] == 0 || --left[owners_[choice]] > 0) return false;
    steps[owners_[choice]] = steps[target] + 1;
    return true;
  });
  return steps;
}

// A choice that can leave its strongly connected component is in no end component, and neither is
// one that can lead to a state without choices. What remains once there is no such choice are the
// maximal ones (de Alfaro 1997).
Indices GraphAnalysis::end_components(Flags& usable) const {
  Indices heads(mdp_.states());
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    Flags outside(mdp_.states(), 1);
    for (std::size_t choice = 0; choice < usable.size(); ++choice) {
      if (usable[choice] != 0) outside[owners_[choice]] = 0;
    }
    const Flags inside = complement_of(cannot_avoid(std::move(outside), usable));
    const auto [order, ends] = strong_components(mdp_, inside, usable, context_);
    std::iota(heads.begin(), heads.end(), 0);
    for (std::uint32_t first = 0; const std::uint32_t end : ends) {
      for (std::uint32_t at = first; at < end; ++at) heads[order[at]] = order[first];
      first = end;
    }
    for (std::size_t at = 0; at < order.size(); ++at) {
      poll(context_, at);
      const auto leaves = [&](Mdp::Branch each) { return heads[each.target] != heads[order[at]]; };
      for (const std::uint32_t choice : mdp_.choices_of(order[at])) {
        if (usable[choice] == 0 || std::ranges::none_of(mdp_.branches_of(choice), leaves)) continue;
        usable[choice] = 0;
        has_changed = true;
      }
    }
  }
  return heads;
}

// Tarjan's algorithm without recursion. Within a component, the states come in the order in which
// the search leaves them, so that most branches lead to earlier states.
StrongComponents strong_components(const Mdp& mdp, const Flags& states, const Flags& usable,
                                   Context& context) {
  constexpr std::uint32_t unseen = 0;
  constexpr std::uint32_t placed = -1;
  struct Frame {
    std::uint32_t state;
    std::uint32_t own_index;
    std::uint32_t first_open;
    std::uint32_t choice;
    std::uint32_t branch;
  };
  StrongComponents result;
  Indices lowest(mdp.states());
  for (std::size_t i = 0; i < lowest.size(); ++i) lowest[i] = states[i] != 0 ? unseen : placed;
  Indices open;
  std::vector<Frame> frames;
  std::uint32_t visited = 0;
  const auto enter = [&](std::uint32_t state) {
    poll(context, visited);
    const std::uint32_t choice = mdp.choices_from[state];
    lowest[state] = ++visited;
    frames.push_back({state, visited, static_cast<std::uint32_t>(open.size()), choice,
                      mdp.branches_from[choice]});
  };
  for (std::uint32_t root = 0; root < mdp.states(); ++root) {
    if (lowest[root] == unseen) enter(root);
    while (!frames.empty()) {
      auto& [state, own_index, first_open, choice, branch] = frames.back();
      if (choice == mdp.choices_from[state + 1]) {
        open.push_back(state);
        if (lowest[state] == own_index) {
          for (const std::uint32_t member : std::span(open).subspan(first_open)) {
            lowest[member] = placed;
            result.order.push_back(member);
          }
          result.ends.push_back(result.order.size());
          open.resize(first_open);
        }
        frames.pop_back();
      } else if (usable[choice] == 0 || branch == mdp.branches_from[choice + 1]) {
        branch = mdp.branches_from[++choice];
      } else if (const std::uint32_t next = mdp.branches[branch].target; lowest[next] == unseen) {
        enter(next);
      } else {
        lowest[state] = std::min(lowest[state], lowest[next]);
        ++branch;
      }
    }
  }
  return result;
}

}  // namespace provenn::policy
