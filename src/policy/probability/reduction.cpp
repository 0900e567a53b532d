#include "policy/probability/reduction.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>

#include "model/jani/errors.hpp"
#include "policy/probability/graph_analysis.hpp"

namespace provenn::policy {
namespace {

// What graph analysis has found out.
struct Analysis {
  Flags is_first_end{};   // These have the value of state 0.
  Flags is_second_end{};  // These have that of state 1, unless they are flagged above.
  Flags usable{};
  Indices heads{};   // States with the same head have the same value. It may be empty.
  Flags may_stop{};  // These get a further choice, which leads to state 0. It may be empty.

  Flags open() const {
    Flags flags(is_first_end.size());
    for (std::size_t i = 0; i < flags.size(); ++i) {
      flags[i] = (is_first_end[i] | is_second_end[i]) ^ 1;
    }
    return flags;
  }
};

// A choice that returns to its state with probability p is worth as much as taking it until it
// leaves, which divides its gain and its other branches by 1 - p. One that never leaves is useless.
void copy_choice(const Mdp& mdp, std::uint32_t choice, const Gains& gains, Equations& into) {
  NumberTable& numbers = *mdp.numbers;
  std::vector<Mdp::Branch>& branches = into.mdp.branches;
  const std::size_t first = branches.size();
  for (const auto& [target, weight] : mdp.branches_of(choice)) {
    const std::uint32_t merged = into.state_of[target];
    if (merged != into.mdp.states()) branches.push_back({merged, weight});
  }
  const std::span copied = std::span(branches).subspan(first);
  if (copied.empty()) return;
  NumberId leaving = NumberTable::one;
  if (copied.size() < mdp.branches_of(choice).size()) {
    leaving = NumberTable::zero;
    for (const Mdp::Branch& each : copied) leaving = numbers.sum(leaving, each.weight);
    for (Mdp::Branch& each : copied) each.weight = numbers.quotient(each.weight, leaving);
  }
  if (!gains.empty()) into.gains.push_back(numbers.quotient(gains[choice], leaving));
  into.mdp.end_choice();
}

// The states of an end component are strongly connected, so merging them changes no component.
void write_equations(const Mdp& mdp, const Gains& gains, const Analysis& found, Equations& into,
                     Context& context) {
  context.check_room(8 * (mdp.branches.size() + mdp.choices() + 4 * std::size_t{mdp.states()}));
  const auto [order, ends] = strong_components(mdp, found.open(), found.usable, context);
  into.state_of.resize(mdp.states());
  for (std::uint32_t state = 0; state < mdp.states(); ++state) {
    into.state_of[state] = found.is_first_end[state] ^ 1;
  }
  const auto head_of = [&](std::uint32_t state) {
    return found.heads.empty() ? state : found.heads[state];
  };
  Indices firsts;  // The members of each merged state form a chain.
  Indices next_member(found.heads.size(), GraphAnalysis::never);
  for (std::uint32_t at = 0; const std::uint32_t end : ends) {
    for (; at < end; ++at) {
      poll(context, at);
      const std::uint32_t state = order[at];
      std::uint32_t& merged = into.state_of[head_of(state)];
      if (merged < 2) {
        merged = firsts.size() + 2;
        firsts.push_back(state);
      } else {
        next_member[state] = std::exchange(firsts[merged - 2], state);
      }
      into.state_of[state] = merged;
    }
    into.component_ends.push_back(firsts.size() + 2);
  }

  into.mdp.end_state();
  into.mdp.end_state();
  for (const std::uint32_t first : firsts) {
    poll(context, into.mdp.states());
    for (std::uint32_t state = first; state != GraphAnalysis::never;
         state = next_member.empty() ? GraphAnalysis::never : next_member[state]) {
      for (const std::uint32_t choice : mdp.choices_of(state)) {
        if (found.usable[choice] != 0) copy_choice(mdp, choice, gains, into);
      }
    }
    if (!found.may_stop.empty() && found.may_stop[first] != 0) {
      into.mdp.branches.push_back({});
      into.gains.push_back(NumberTable::zero);
      into.mdp.end_choice();
    }
    into.mdp.end_state();
    assert(!into.mdp.choices_of(into.mdp.states() - 1).empty());
  }
}

// Merges the end components that `inner` choices form among the open states. Returns their states.
Flags merge_end_components(const GraphAnalysis& graph, Flags inner, Analysis& found) {
  const Flags open = found.open();
  for (std::uint32_t choice = 0; choice < inner.size(); ++choice) {
    inner[choice] &= open[graph.owner(choice)];
  }
  found.heads = graph.end_components(inner);
  Flags members(open.size());
  for (std::uint32_t choice = 0; choice < inner.size(); ++choice) {
    members[graph.owner(choice)] |= inner[choice];
  }
  return members;
}

class GainAnalysis {
 public:
  GainAnalysis(const Mdp& mdp, const Gains& gains, Context& context)
      : graph(mdp, context), mdp_(mdp), gains_(gains), context_(context) {}

  // Those of the choices whose gain has this sign.
  Flags with_sign(int sign, Flags choices) const {
    for (std::size_t i = 0; i < choices.size(); ++i) {
      const Interval gain = mdp_.numbers->around(gains_[i]);
      if ((gain.upper > 0 ? 1 : gain.lower < 0 ? -1 : 0) != sign) choices[i] = 0;
    }
    return choices;
  }
  bool has_sign(int sign, const Flags& choices) const {
    return std::ranges::count(with_sign(sign, choices), 1) > 0;
  }
  Flags owners_of(const Flags& choices) const {
    Flags owners(mdp_.states());
    for (std::uint32_t i = 0; i < choices.size(); ++i) owners[graph.owner(i)] |= choices[i];
    return owners;
  }

  // The finite states from which no gain can be reached.
  Flags barren(const Analysis& found) const {
    Flags gaining = found.usable;
    for (std::size_t i = 0; i < gaining.size(); ++i) {
      if (gains_[i] == NumberTable::zero) gaining[i] = 0;
    }
    Flags states = complement_of(graph.may_reach(owners_of(gaining), found.usable));
    for (std::size_t i = 0; i < states.size(); ++i) states[i] &= found.is_second_end[i] ^ 1;
    return states;
  }

  Equations equations(const Analysis& found, Optimum optimum, int sign_of_infinity) const {
    Equations result{.mdp = Mdp(*mdp_.numbers), .optimum = optimum};
    result.ends[1].infinite = sign_of_infinity;
    result.range = {has_sign(-1, found.usable) ? -infinity : 0,
                    has_sign(1, found.usable) ? infinity : 0};
    write_equations(mdp_, gains_, found, result, context_);
    return result;
  }

  const GraphAnalysis graph;

 private:
  const Mdp& mdp_;
  const Gains& gains_;
  Context& context_;
};

// The states from which some scheduler misses the target with a positive probability.
Flags may_miss(const GraphAnalysis& graph, const Flags& target, const Flags& usable) {
  Flags avoiding = usable;
  return graph.may_reach(complement_of(graph.cannot_avoid(target, avoiding)), usable);
}

}  // namespace

// For the least value, an end component is a way to stay for ever, so its value is 0 already.
Equations equations_of_probability(const Mdp& mdp, const Until& runs, bool is_negated,
                                   Optimum optimum, Context& context) {
  const GraphAnalysis graph(mdp, context);
  Analysis found{.usable = graph.choices_of(runs.undecided())};
  Flags scratch = found.usable;
  if ((optimum == Optimum::least) != is_negated) {
    found.is_first_end = complement_of(graph.cannot_avoid(runs.target, scratch));
    found.is_second_end = complement_of(graph.may_reach(found.is_first_end, found.usable));
  } else {
    found.is_first_end = complement_of(graph.may_reach(runs.target, found.usable));
    found.is_second_end = graph.surely_reach(runs.target, scratch);
    merge_end_components(graph, found.usable, found);
  }
  // Every run of the equations comes to one of the two ends, so a negation just swaps them.
  Equations result{.mdp = Mdp(*mdp.numbers), .optimum = optimum};
  result.ends[is_negated ? 0 : 1].finite = 1;
  write_equations(mdp, {}, found, result, context);
  return result;
}

// For the greatest value, a state that is finite reaches no end component. For the least, one that
// remains gains something in each round, so staying there is infinitely bad. That makes it a
// stochastic shortest path problem, whose solution is unique (Bertsekas and Tsitsiklis 1991).
Equations equations_of_reward(const Mdp& mdp, const Gains& gains, const Flags& target,
                              Optimum optimum, const std::string& place, Context& context) {
  const GainAnalysis analysis(mdp, gains, context);
  const GraphAnalysis& graph = analysis.graph;
  Analysis found{.usable = graph.choices_of(complement_of(target))};
  const bool has_losses = analysis.has_sign(-1, found.usable);
  if (optimum == Optimum::greatest || has_losses) {
    found.is_second_end = may_miss(graph, target, found.usable);
    if (has_losses && std::ranges::count(found.is_second_end, 1) > 0) {
      throw jani::UnanswerableProperty(
          place +
          ": a negative reward is not supported where a run may never meet `reach`; ask for the "
          "total reward, or for that up to a `step-instant`");
    }
    found.is_first_end = analysis.barren(found);
  } else {
    found.is_second_end = complement_of(graph.surely_reach(target, found.usable));
    const Flags free = analysis.with_sign(0, found.usable);
    Flags scratch = free;
    found.is_first_end = graph.surely_reach(target, scratch);
    merge_end_components(graph, free, found);
  }
  return analysis.equations(found, optimum, 1);
}

// With probability 1 a run ends, or stays in an end component. There it gains either nothing, or an
// infinite amount of the one sign that the gains in end components have.
Equations equations_of_total(const Mdp& mdp, const Gains& gains, Optimum optimum,
                             const std::string& place, Context& context) {
  const GainAnalysis analysis(mdp, gains, context);
  const GraphAnalysis& graph = analysis.graph;
  Analysis found{.usable = Flags(mdp.choices(), 1)};
  Flags inner = found.usable;
  graph.end_components(inner);
  const int sign = analysis.has_sign(-1, inner) ? -1 : 1;
  if (analysis.has_sign(-sign, inner)) {
    throw jani::UnanswerableProperty(
        place +
        ": a total reward is not supported where gains and losses may both go on for ever; add a "
        "`step-instant`");
  }
  Flags free = analysis.with_sign(0, inner);
  if ((optimum == Optimum::greatest) == (sign > 0)) {
    found.is_second_end =
        graph.may_reach(analysis.owners_of(analysis.with_sign(sign, inner)), found.usable);
    found.is_first_end = analysis.barren(found);
  } else {
    graph.end_components(free);
    Flags resting = analysis.owners_of(free);
    for (std::uint32_t state = 0; state < mdp.states(); ++state) {
      if (mdp.choices_of(state).empty()) resting[state] = 1;
    }
    found.is_second_end = complement_of(graph.surely_reach(resting, found.usable));
    Flags scratch = analysis.with_sign(0, found.usable);
    found.is_first_end = analysis.has_sign(-sign, found.usable)
                             ? analysis.barren(found)
                             : graph.surely_reach(resting, scratch);
  }
  found.may_stop = merge_end_components(graph, std::move(free), found);
  return analysis.equations(found, optimum, sign);
}

}  // namespace provenn::policy
