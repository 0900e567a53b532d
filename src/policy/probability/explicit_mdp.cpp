#include "policy/probability/explicit_mdp.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/jani/errors.hpp"

namespace provenn::policy {

ExplicitMdp::ExplicitMdp(const SafetyTask& task, Context& context)
    : task_(task),
      context_(context),
      guards_(task, context),
      expander_(task, guards_, context, Expander::keep_destinations),
      packing_(task.domain),
      numbers_(packing_.words(), 1, context) {}

std::uint32_t ExplicitMdp::number_of(StateView state, std::uint32_t parent) {
  if (parents_.size() == std::size_t{1} << 30) throw Stopped(Stopped::Cause::memory);
  const std::size_t at = packed_.size();
  packing_.pack(state, packed_);
  const auto [number, is_new] = numbers_.insert(&packed_[at], numbers_.hash(&packed_[at]));
  if (is_new) {
    *number = parents_.size();
    parents_.push_back(parent);
  } else {
    packed_.resize(at);
  }
  return *number;
}

void ExplicitMdp::add_start(StateView state) {
  starts_.push_back(number_of(state, parents_.size()));
}

std::optional<Run> ExplicitMdp::grow(std::size_t most_expanded) {
  std::vector<std::int32_t> states;
  while (!is_closed() && expanded() < most_expanded) {
    context_.check();
    const std::size_t batch = std::min(parents_.size() - expanded(), Expander::batch_size(task_));
    states.clear();
    for (std::size_t i = 0; i < batch; ++i) {
      packing_.unpack(&packed_[(expanded() + i) * packing_.words()], states);
    }
    const std::size_t count = expander_.expand(states);
    // A list that outgrows its room is copied, which for a moment doubles it.
    const std::size_t added = expander_.branches().size();
    if (mdp_.branches.size() + added > mdp_.branches.capacity()) {
      context_.check_room(mdp_.branches.size() * sizeof(Mdp::Branch));
    }
    if (packed_.size() + added * packing_.words() > packed_.capacity()) {
      context_.check_room(packed_.size() * sizeof(Word));
    }
    context_.count("mdp_states", count);
    context_.add_progress(0, count);

    const auto branches = expander_.branches();
    for (std::size_t i = 0, end = 0; i < count; ++i) {
      if (expander_.ending(i) == Ending::fault) {
        Run run{.ending = Ending::fault};
        for (std::size_t at = expanded();; at = parents_[at]) {
          packing_.unpack(&packed_[at * packing_.words()], run.states.emplace_back());
          if (parents_[at] == at) break;
        }
        std::ranges::reverse(run.states);
        return run;
      }
      const std::size_t first = end;
      while (end < branches.size() && branches[end].source == i) ++end;
      add_choices(task_.state_at(states, i), first, end);
      mdp_.end_state(expander_.ending(i) != Ending::none);
    }
  }
  return std::nullopt;
}

void ExplicitMdp::add_choices(StateView state, std::size_t first_branch, std::size_t end_branch) {
  const auto branches = expander_.branches();
  const auto opens_choice = [&](std::size_t at) {
    return at == end_branch || branches[at].outcome == 0;
  };
  std::size_t shares = 0;
  for (std::size_t at = first_branch; at < end_branch; ++at) shares += opens_choice(at) ? 1 : 0;
  if (!task_.model.is_markov_chain) shares = 1;
  if (shares > 1) {
    context_.warn(
        task_.model.source +
        ": several edges of this dtmc are enabled at once; each is taken as equally likely");
  }

  std::vector<std::uint32_t> weights;
  for (std::size_t at = first_branch; at < end_branch; ++at) {
    if (opens_choice(at)) {
      std::size_t end = at + 1;
      while (!opens_choice(end)) ++end;
      weights = weights_of(at, end, state, shares);
    }
    mdp_.branches.push_back(
        {number_of(expander_.successor(at), expanded()), weights[branches[at].outcome]});
    if (shares == 1 ? opens_choice(at + 1) : at + 1 == end_branch) mdp_.end_choice();
  }
}

// Files often round a probability such as 1/3, so a sum that is nearly 1 is scaled to 1.
std::vector<std::uint32_t> ExplicitMdp::weights_of(std::size_t first, std::size_t end,
                                                   StateView state, std::size_t shares) {
  context_.check();
  std::vector<Rational> probabilities;
  Rational sum;
  for (std::size_t at = first; at < end; ++at) {
    sum += probabilities.emplace_back(task_.model.probability(expander_.destinations(at), state));
  }
  if (abs(sum - 1) > 1e-3) {
    throw jani::ModellingError(
        fmt::format("{}: {}: the probabilities sum to {}, not 1", task_.model.source,
                    task_.model.place(expander_.destinations(first)), round_nearest(sum)));
  }
  if (sum != 1) {
    context_.warn(task_.model.source + ": probabilities that sum to nearly 1 are scaled to 1");
  }
  std::vector<std::uint32_t> weights;
  weights.reserve(probabilities.size());
  for (const Rational& each : probabilities) weights.push_back(mdp_.weight_of(each / sum / shares));
  return weights;
}

ReducedMdp ExplicitMdp::reduced(Optimum optimum, bool frontier_is_target) {
  const std::size_t known = expanded();
  while (!is_closed()) mdp_.end_state(frontier_is_target);
  ReducedMdp result = reduce(mdp_, optimum, context_);
  mdp_.is_target.resize(known);
  mdp_.choices_from.resize(known + 1);
  return result;
}

}  // namespace provenn::policy
