#include "policy/probability/explicit_mdp.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/jani/errors.hpp"

namespace provenn::policy {

ExplicitMdp::ExplicitMdp(const SafetyTask& task, std::span<const jani::Reward> rewards,
                         Integer horizon, Context& context)
    : task_(task),
      rewards_(rewards),
      horizon_(horizon),
      context_(context),
      guards_(task, context),
      expander_(task, guards_, context),
      step_rewards_(rewards.size()),
      packing_(task.domain),
      table_(packing_.words(), 1, context),
      gains_(rewards.size()) {
  for (std::size_t i = 0; i < rewards.size(); ++i) {
    if (rewards[i].on_step) step_rewards_[i].emplace(task.model, *rewards[i].on_step, context);
  }
  for (const jani::Destination& each : task.model.destinations) {
    poll(context, constant_weights_.size());
    constant_weights_.push_back(numbers_.id_of(each.probability.constant().value_or(0)));
  }
}

std::uint32_t ExplicitMdp::number_of(const Word* packed, std::uint64_t hash, std::uint32_t parent) {
  const auto [number, is_new] = table_.insert(packed, hash);
  if (!is_new) return *number;
  if (parents_.size() == std::size_t{1} << 30) throw Stopped(Stopped::Cause::memory);
  // A list that outgrows its room is copied, which for a moment doubles it.
  if (packed_.size() + packing_.words() > packed_.capacity()) {
    context_.check_room(packed_.size() * sizeof(Word));
  }
  *number = parents_.size();
  parents_.push_back(parent);
  packed_.insert(packed_.end(), packed, packed + packing_.words());
  return *number;
}

void ExplicitMdp::add_start(StateView state) {
  successors_.clear();
  packing_.pack(state, successors_);
  starts_.push_back(
      number_of(successors_.data(), table_.hash(successors_.data()), parents_.size()));
}

StateView ExplicitMdp::state(std::uint32_t number) {
  packing_.unpack_all(std::span(packed_).subspan(number * packing_.words(), packing_.words()),
                      unpacked_);
  return unpacked_;
}

Indices ExplicitMdp::run_to(std::uint32_t state) const {
  Indices run{state};
  while (parents_[run.back()] != run.back()) run.push_back(parents_[run.back()]);
  std::ranges::reverse(run);
  return run;
}

std::optional<Run> ExplicitMdp::grow(std::size_t most_expanded) {
  mdp_.choices_from.resize(expanded() + 1);
  std::vector<std::int32_t> states;
  const std::uint32_t before = expanded();
  while (expanded() < std::min(most_expanded, parents_.size())) {
    context_.check();
    if (expanded() == layer_end_) {
      ++depth_;
      layer_end_ = parents_.size();
    }
    if (depth_ > horizon_) break;
    const std::size_t batch =
        std::min<std::size_t>(layer_end_ - expanded(), Expander::batch_size(task_));
    const std::size_t words = packing_.words();
    packing_.unpack_all(std::span(packed_).subspan(expanded() * words, batch * words), states);
    const std::size_t count = expander_.expand(states);
    const auto branches = expander_.branches();
    mdp_.check_room(branches.size() + count, context_);
    context_.add_progress(0, count);
    number_successors();

    for (std::size_t i = 0, end = 0; i < count; ++i) {
      const Ending ending = expander_.ending(i);
      if (ending == Ending::fault) {
        Run run{.ending = Ending::fault};
        for (const std::uint32_t each : run_to(expanded())) {
          packing_.unpack(&packed_[each * packing_.words()], run.states.emplace_back());
        }
        return run;
      }
      const StateView source = task_.state_at(states, i);
      const std::size_t first = end;
      while (end < branches.size() && branches[end].source == i) ++end;
      const bool is_stuck =
          first == end && ending == Ending::none && !holds(task_.semantics.terminal, source);
      if (is_stuck) {
        mdp_.branches.push_back({expanded()});
        mdp_.end_choice();
        for (Gains& gains : gains_) gains.push_back(NumberTable::zero);
      } else if (first < end) {
        add_choices(source, first, end);
        add_gains(source, first, end);
      }
      mdp_.end_state();
      is_deadlock_.push_back(is_stuck ? 1 : 0);
      is_unsafe_.push_back(ending != Ending::none ? 1 : 0);
    }
  }
  context_.count("mdp_states", expanded() - before);
  mdp_.choices_from.resize(parents_.size() + 1, mdp_.choices());
  return std::nullopt;
}

// The table is too large for the cache, so each entry is fetched some steps before it is needed.
void ExplicitMdp::number_successors() {
  constexpr std::size_t lead = 8;
  const auto branches = expander_.branches();
  successors_.resize(branches.size() * packing_.words());
  hashes_.clear();
  targets_.clear();
  for (std::size_t at = 0; at < branches.size(); ++at) {
    packing_.pack(expander_.successor(at), &successors_[at * packing_.words()]);
    hashes_.push_back(table_.hash(&successors_[at * packing_.words()]));
  }
  for (std::size_t at = 0; at < branches.size(); ++at) {
    if (at + lead < branches.size()) table_.prefetch(hashes_[at + lead]);
    targets_.push_back(number_of(&successors_[at * packing_.words()], hashes_[at],
                                 expanded() + branches[at].source));
  }
}

void ExplicitMdp::add_choices(StateView state, std::size_t first_branch, std::size_t end_branch) {
  const auto branches = expander_.branches();
  Integer shares = 1;
  if (task_.model.is_markov_chain) {
    shares = std::ranges::count(branches.subspan(first_branch, end_branch - first_branch), 0U,
                                &Expander::Branch::outcome);
  }
  if (shares > 1 && !std::exchange(has_warned_of_shares_, true)) {
    context_.warn(
        task_.model.source +
        ": several edges of this dtmc are enabled at once; each is taken as equally likely");
  }
  for (std::size_t first = first_branch, end = first; first < end_branch; first = end) {
    do ++end;
    while (end < end_branch && branches[end].outcome != 0);
    weigh_choice(state, first, end, numbers_.id_of(shares));
    if (shares == 1 || end == end_branch) mdp_.end_choice();
  }
}

// Files often round a probability such as 1/3, so a sum that is nearly 1 is scaled to 1.
void ExplicitMdp::weigh_choice(StateView state, std::size_t first_branch, std::size_t end_branch,
                               NumberId shares) {
  NumberId sum = NumberTable::zero;
  for (std::size_t at = first_branch; at < end_branch; ++at) {
    NumberId weight = NumberTable::one;
    for (const std::uint32_t each : expander_.destinations(at)) {
      NumberId factor = constant_weights_[each];
      if (factor == NumberTable::zero) {
        const Expression& probability = task_.model.destinations[each].probability;
        poller_.count(probability->cost);
        factor = numbers_.evaluate(probability, state);
      }
      weight = numbers_.product(weight, factor);
    }
    sum = numbers_.sum(sum, weight);
    mdp_.branches.push_back({targets_[at], weight});
  }
  if (sum != NumberTable::one) {
    const double nearest = numbers_.around(sum).upper;
    if (std::abs(nearest - 1) > 1e-3) {
      throw jani::ModellingError(fmt::format(
          "{}: {}: the probabilities sum to {}, not 1", task_.model.source,
          task_.model.place(expander_.destinations(first_branch)), round_nearest(numbers_[sum])));
    }
    if (!std::exchange(has_warned_of_sum_, true)) {
      context_.warn(task_.model.source + ": probabilities that sum to nearly 1 are scaled to 1");
    }
  }
  const NumberId divisor = numbers_.product(sum, shares);
  for (Mdp::Branch& branch : std::span(mdp_.branches).last(end_branch - first_branch)) {
    branch.weight = numbers_.quotient(branch.weight, divisor);
  }
}

void ExplicitMdp::add_gains(StateView state, std::size_t first_branch, std::size_t end_branch) {
  for (std::size_t i = 0; i < rewards_.size(); ++i) {
    NumberId on_exit = NumberTable::zero;
    if (const auto& value = rewards_[i].on_exit) {
      poller_.count((*value)->cost);
      on_exit = numbers_.evaluate(*value, state);
    }
    for (std::size_t at = first_branch; at < end_branch; ++at) {
      auto& steps = step_rewards_[i];
      const NumberId on_step =
          steps ? numbers_.id_of(steps->of(expander_.destinations(at), state)) : NumberTable::zero;
      gains_[i].push_back(numbers_.sum(on_exit, on_step));
    }
  }
}

}  // namespace provenn::policy
