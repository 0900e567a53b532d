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
  std::ranges::stable_partition(order_, [&](Slot slot) { return !task.is_input[slot]; });
}

void StateLister::list(std::size_t count, std::vector<std::int32_t>& states, Context& context) {
  constexpr std::size_t most_numbers = 1 << 22;
  context.check();
  Budget budget(context, listing_work);
  try {
    while (count > 0 && states.size() < most_numbers && !finished()) {
      if (box_) {
        states.insert(states.end(), next_.begin(), next_.end());
        --count;
        if (!next_in_box(next_, *box_, order_)) box_.reset();
      } else if (!search_) {
        context.check();
        search_.emplace(std::move(sets_.back()));
        sets_.pop_back();
      } else {
        box_ = search_->next(budget);
        if (box_) next_ = jani::lowest_corner(*box_);
        if (!box_) search_.reset();
      }
    }
  } catch (const OutOfWork&) {
    return;  // The search goes on at the next call.
  }
}

}  // namespace provenn::policy
