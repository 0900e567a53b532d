#include "policy/states/successors.hpp"

#include <algorithm>
#include <bit>

#include "policy/network/scorer.hpp"

namespace provenn::policy {
namespace {

constexpr std::size_t most_numbers_at_once = 1 << 18;

}  // namespace

GuardIndex::GuardIndex(const SafetyTask& task, Context& context)
    : words_((task.model.operators.size() + 63) / 64), all_(words_) {
  constexpr std::size_t largest_table = 1 << 14;
  for (std::size_t index = 0; index < task.model.operators.size(); ++index) {
    const std::uint64_t bit = std::uint64_t{1} << (index % 64);
    all_[index / 64] |= bit;
    Expressions rest;
    for (const Expression& part : conjuncts(task.model.operators[index].guard)) {
      context.check();
      const Slot slot = part.is_bound() ? part->sum.front().slot : 0;
      const auto [lower, upper] = task.domain[slot];
      const auto values = static_cast<std::size_t>(upper - lower + 1);
      if (!part.is_bound() || (values > 64 && values * words_ > largest_table)) {
        rest.push_back(part);
        continue;
      }
      auto table = std::ranges::find(tables_, slot, &Table::slot);
      if (table == tables_.end()) {
        table =
            tables_.insert(table, {slot, lower, std::vector<std::uint64_t>(values * words_, -1)});
      }
      for (Integer value = lower; value <= upper; ++value) {
        if (!part->range.contains(value))
          table->bits[(value - lower) * words_ + index / 64] &= ~bit;
      }
    }
    rests_.push_back(jani::all(std::move(rest)));
  }
}

void GuardIndex::list_enabled(StateView state, std::vector<std::uint32_t>& operators,
                              jani::Poller& poller) const {
  for (std::size_t word = 0; word < words_; ++word) {
    auto cost = static_cast<double>(1 + tables_.size());
    std::uint64_t bits = all_[word];
    for (const Table& table : tables_) {
      bits &= table.bits[(state[table.slot] - table.lowest) * words_ + word];
    }
    for (; bits != 0; bits &= bits - 1) {
      const std::size_t index = 64 * word + std::countr_zero(bits);
      cost += rests_[index]->cost;
      if (rests_[index].is_true() || holds(rests_[index], state)) operators.push_back(index);
    }
    poller.count(cost);
  }
}

Expander::Expander(const SafetyTask& task, const GuardIndex& guards, Context& context)
    : task_(task), guards_(guards), context_(context), poller_(context), chooser_(task, context) {
  for (const jani::Operator& each : task.model.operators) {
    for (const jani::Outcome& outcome : each.outcomes) {
      double cost = outcome.possible->cost + outcome.undefined->cost;
      for (const jani::Assignment& assignment : outcome.assignments) cost += assignment.value->cost;
      step_cost_ = std::max(step_cost_, cost + static_cast<double>(task.width()) / 8);
    }
  }
}

std::size_t Expander::batch_size(const SafetyTask& task) {
  return std::clamp<std::size_t>(most_numbers_at_once / task.width(), 1, 384);
}

std::size_t Expander::expand(std::span<const std::int32_t> states) {
  list_enabled(states);
  const std::size_t listed = enabled_from_.size() - 1;
  const auto choices = chooser_.choose(states.first(listed * task_.width()), allowed_);
  branches_.clear();
  stalls_ = 0;
  std::uint32_t count = 0;
  for (; count < listed && branches_.size() * task_.width() < most_numbers_at_once; ++count) {
    if (stopped_[count] == 0) follow(count, task_.state_at(states, count), choices[count]);
  }
  work_ = static_cast<double>((listed + branches_.size()) * (500 + 30 * task_.width()));
  if (task_.scorer) {
    work_ += static_cast<double>(chooser_.take_evaluations()) * task_.scorer->work();
  }
  return count;
}

void Expander::list_enabled(std::span<const std::int32_t> states) {
  const std::size_t count = states.size() / task_.width();
  const std::size_t outputs = task_.outputs();
  enabled_.clear();
  enabled_from_.assign(1, 0);
  endings_.assign(count, Ending::none);
  stopped_.assign(count, 0);
  allowed_.assign(count * outputs, 0);
  const double state_cost = task_.unsafe->cost + task_.semantics.terminal->cost;
  for (std::size_t i = 0; i < count && enabled_.size() < most_numbers_at_once; ++i) {
    poller_.count(state_cost);
    const StateView state = task_.state_at(states, i);
    if (holds(task_.unsafe, state)) endings_[i] = Ending::unsafe;
    if (endings_[i] == Ending::unsafe || holds(task_.semantics.terminal, state)) {
      stopped_[i] = 1;
    } else {
      guards_.list_enabled(state, enabled_, poller_);
    }
    // Where no operator waits for the policy, the network is not run.
    for (std::size_t at = enabled_from_.back(); at < enabled_.size(); ++at) {
      const Output output = task_.controller[enabled_[at]];
      if (output == no_output) continue;
      if (!task_.semantics.applicability_filter) {
        std::fill_n(&allowed_[i * outputs], outputs, 1);
        break;
      }
      allowed_[i * outputs + output] = 1;
    }
    enabled_from_.push_back(enabled_.size());
  }
}

void Expander::follow(std::uint32_t source, StateView state, Output choice) {
  bool moves = false;
  for (std::size_t at = enabled_from_[source]; at < enabled_from_[source + 1]; ++at) {
    const std::uint32_t fired = enabled_[at];
    if (task_.controller[fired] != no_output && task_.controller[fired] != choice) continue;
    moves = true;
    const std::vector<jani::Outcome>& outcomes = task_.model.operators[fired].outcomes;
    for (std::uint32_t k = 0; k < outcomes.size(); ++k) {
      poller_.count(step_cost_);
      if (!outcomes[k].possible.is_true() && !holds(outcomes[k].possible, state)) continue;
      const std::size_t end = (branches_.size() + 1) * state.size();
      if (successors_.size() < end) {
        context_.check_room(2 * end * sizeof(std::int32_t));
        successors_.resize(2 * end);
      }
      const std::span next(&successors_[end - state.size()], state.size());
      if (task_.model.apply(outcomes[k], state, next)) {
        branches_.push_back({source, fired, k});
      } else {
        endings_[source] = Ending::fault;
      }
    }
  }
  if (moves || task_.policy == nullptr || task_.semantics.applicability_filter) return;
  ++stalls_;
  if (task_.semantics.stall_is_unsafe) endings_[source] = Ending::stall;
}

}  // namespace provenn::policy
