#include "policy/states/state_table.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

#include "policy/random.hpp"

namespace provenn::policy {

Packing::Packing(const Ranges& domain) {
  std::size_t bits = 1;
  for (const auto& [lower, upper] : domain) {
    const auto values = static_cast<std::uint64_t>(upper - lower);
    fields_.push_back({lower, static_cast<unsigned>(std::bit_width(values)), bits});
    bits += fields_.back().bits;
  }
  words_ = (bits + 31) / 32;
}

void Packing::pack(StateView state, std::vector<Word>& packed) const {
  std::uint64_t held = 1;
  unsigned count = 1;
  for (std::size_t slot = 0; slot < fields_.size(); ++slot) {
    assert(state[slot] >= fields_[slot].lowest);
    held |= static_cast<std::uint64_t>(state[slot] - fields_[slot].lowest) << count;
    count += fields_[slot].bits;
    if (count < 32) continue;
    packed.push_back(static_cast<Word>(held));
    held >>= 32;
    count -= 32;
  }
  if (count > 0) packed.push_back(static_cast<Word>(held));
}

void Packing::unpack(const Word* packed, std::vector<std::int32_t>& states) const {
  std::uint64_t held = *packed++ >> 1;
  unsigned count = 31;
  for (const auto& [lowest, bits, first_bit] : fields_) {
    if (count < bits) {
      held |= std::uint64_t{*packed++} << count;
      count += 32;
    }
    const auto offset = static_cast<Integer>(held & ((std::uint64_t{1} << bits) - 1));
    states.push_back(static_cast<std::int32_t>(lowest + offset));
    held >>= bits;
    count -= bits;
  }
}

std::uint64_t StateTable::hash(const Word* state) const {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < words_; ++i)
    sum = (sum ^ (sum >> 29) ^ state[i]) * 0x9e3779b97f4a7c15;
  return scramble(sum);
}

void StateTable::prefetch(std::uint64_t hash) const {
  const Shard& shard = shards_[shard_of(hash)];
  __builtin_prefetch(shard.entries.data() + home(shard, hash) * stride_);
}

// Returns the state's entry, or else the empty one where it belongs.
Word* StateTable::find(Shard& shard, const Word* state, std::uint64_t hash) const {
  for (std::size_t at = home(shard, hash);; at = at + 1 == shard.capacity ? 0 : at + 1) {
    Word* entry = &shard.entries[at * stride_];
    if (entry[0] == 0) return entry;
    if (entry[0] == state[0] && std::equal(state, state + words_, entry)) return entry;
  }
}

std::pair<Word*, bool> StateTable::insert(const Word* state, std::uint64_t hash) {
  Shard& shard = shards_[shard_of(hash)];
  if (5 * shard.size >= 4 * shard.capacity) grow(shard);
  Word* entry = find(shard, state, hash);
  const bool is_new = entry[0] == 0;
  if (is_new) {
    std::copy_n(state, words_, entry);
    ++shard.size;
  }
  return {entry + words_, is_new};
}

void StateTable::grow(Shard& shard) const {
  context_.check();
  Shard larger{.entries = {}, .capacity = 16 + shard.capacity * 3 / 2, .size = shard.size};
  context_.check_room(larger.capacity * stride_ * sizeof(Word));
  larger.entries.resize(larger.capacity * stride_);
  for (std::size_t at = 0; at < shard.capacity; ++at) {
    const Word* entry = &shard.entries[at * stride_];
    if (entry[0] != 0) std::copy_n(entry, stride_, find(larger, entry, hash(entry)));
  }
  shard = std::move(larger);
}

void StateTable::move_into(std::vector<Word>& states) {
  for (Shard& shard : shards_) {
    context_.check();
    for (std::size_t at = 0; at < shard.capacity; ++at) {
      const Word* entry = &shard.entries[at * stride_];
      if (entry[0] != 0) states.insert(states.end(), entry, entry + words_);
    }
    shard = {};
  }
}

std::size_t StateTable::size() const {
  std::size_t size = 0;
  for (const Shard& shard : shards_) size += shard.size;
  return size;
}

}  // namespace provenn::policy
