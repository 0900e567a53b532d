#include "policy/states/start_states.hpp"

#include <algorithm>
#include <numeric>

namespace provenn::policy {

std::vector<StateSet> start_sets(const SafetyTask& task, Context& context) {
  const StateSet everything(task.domain);
  std::vector<StateSet> sets;
  for (const Expression& condition : task.starts) {
    context.check();
    if (auto set = everything.where(condition)) sets.push_back(std::move(*set));
  }
  return sets;
}

StateLister::StateLister(const SafetyTask& task, std::vector<StateSet> sets)
    : sets_(std::move(sets)), order_(task.width()) {
  std::ranges::reverse(sets_);
  // What the network does not see changes fastest, so that neighbours share an evaluation.
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_partition(order_, [&](Slot slot) { return task.is_input[slot]; });
}

void StateLister::list(std::size_t count, std::vector<std::int32_t>& states, Context& context) {
  constexpr std::size_t most_numbers = 1 << 22;
  context.check();
  Budget budget(context, listing_work);
  try {
    while (count > 0 && states.size() < most_numbers && !finished()) {
      if (piece_ && piece_->finished()) {
        piece_.reset();
      } else if (piece_) {
        states.insert(states.end(), piece_->state().begin(), piece_->state().end());
        --count;
        piece_->advance();
      } else if (!search_) {
        context.check();
        search_.emplace(std::move(sets_.back()));
        sets_.pop_back();
      } else if (search_->finished()) {
        search_.reset();
      } else if (SumEnumerator::suits(search_->upcoming())) {
        piece_.emplace(search_->upcoming(), order_);
        search_->drop_upcoming();
      } else if (auto box = search_->next(budget, 1)) {
        piece_.emplace(StateSet(std::move(*box)), order_);
      }
    }
  } catch (const OutOfWork&) {
    return;  // The search goes on at the next call.
  }
}

}  // namespace provenn::policy
