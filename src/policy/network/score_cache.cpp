#include "policy/network/score_cache.hpp"

#include <algorithm>
#include <bit>

#include "policy/random.hpp"

namespace provenn::policy {

ScoreCache::ScoreCache(const SafetyTask& task) : task_(task), seen_(mask_of_slots(task.is_input)) {
  for (const Slot slot : task.input_slots) multipliers_.push_back(scramble(slot + 1) | 1);
}

void ScoreCache::find_rows(std::span<const std::int32_t> states,
                           std::span<const std::uint32_t> which, std::vector<std::uint32_t>& rows) {
  make_room(which.size());
  rows.resize(which.size());
  const std::size_t width = task_.width();
  const std::int32_t* previous = nullptr;
  for (std::size_t i = 0; i < which.size(); ++i) {
    // States with the same inputs are mostly neighbours, and comparing is cheaper than hashing.
    const std::int32_t* state = &states[which[i] * width];
    rows[i] = i > 0 && agree_on(seen_, state, previous) ? rows[i - 1] : row_of(state);
    previous = state;
  }
}

// The room doubles each time that it is full, so a chooser that is used once stays small.
void ScoreCache::make_room(std::size_t more) {
  constexpr std::size_t most_bytes = 1 << 20;
  if (count_ + more <= summaries_.size()) return;
  const std::size_t inputs = task_.input_slots.size();
  const std::size_t row_bytes = sizeof(Summary) + 4 * sizeof(Bucket) +
                                inputs * sizeof(std::int32_t) + task_.outputs() * sizeof(double);
  const std::size_t rows = std::max(more, std::min(2 * (count_ + more), most_bytes / row_bytes));
  count_ = 0;
  buckets_.assign(std::bit_ceil(2 * rows), {});
  keys_.resize(rows * inputs);
  summaries_.resize(rows);
  scores_.resize(rows * task_.outputs());
}

std::uint32_t ScoreCache::row_of(const std::int32_t* state) {
  const std::span<const Slot> slots = task_.input_slots;
  std::int32_t* const key = keys_.data() + count_ * slots.size();
  std::uint64_t hash = 0;
  for (std::size_t j = 0; j < slots.size(); ++j) {
    const std::int32_t value = key[j] = state[slots[j]];
    hash += multipliers_[j] * static_cast<std::uint32_t>(value);
  }
  hash = scramble(hash);
  const auto tag = static_cast<std::uint32_t>(hash >> 32);
  for (;; ++hash) {
    Bucket& bucket = buckets_[hash & (buckets_.size() - 1)];
    if (bucket.row == 0) {
      summaries_[count_] = {};
      bucket = {tag, static_cast<std::uint32_t>(++count_)};
      return bucket.row - 1;
    }
    const std::int32_t* const known = keys_.data() + (bucket.row - 1) * slots.size();
    if (bucket.tag == tag && std::equal(key, key + slots.size(), known)) return bucket.row - 1;
  }
}

}  // namespace provenn::policy
