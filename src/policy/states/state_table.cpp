#include "policy/states/state_table.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

namespace provenn::policy {

Packing::Packing(const Ranges& domain) {
  std::size_t used = 1;
  for (const auto& [lower, upper] : domain) {
    const auto bits = static_cast<unsigned>(std::bit_width(static_cast<Word>(upper - lower)));
    const std::size_t first = bits == 0 ? used - 1 : used;  // No word is opened for a constant.
    fields_.push_back({.lowest = static_cast<Word>(lower),
                       .mask = static_cast<Word>((std::uint64_t{1} << bits) - 1),
                       .word = static_cast<Word>(first / 32),
                       .shift = static_cast<Word>(first % 32)});
    used += bits;
  }
  words_ = (used + 31) / 32;
  for (Word word = 0; word < words_; ++word) {
    ends_.push_back(std::ranges::upper_bound(fields_, word, {}, &Field::word) - fields_.begin());
  }
}

void Packing::pack(StateView state, Word* packed) const {
  const Field* const fields = fields_.data();
  std::uint64_t held = 1;
  std::size_t slot = 0;
  for (const std::size_t end : ends_) {
    for (; slot < end; ++slot) {
      const Word offset = static_cast<Word>(state[slot]) - fields[slot].lowest;
      assert(offset <= fields[slot].mask);
      held |= std::uint64_t{offset} << fields[slot].shift;
    }
    *packed++ = static_cast<Word>(held);
    held >>= 32;
  }
}

void Packing::unpack(const Word* packed, std::int32_t* state) const {
  const Field* const fields = fields_.data();
  std::size_t slot = 0;
  for (std::size_t word = 0; word < words_; ++word) {
    const std::uint64_t held = two_words(packed, word);
    for (const std::size_t end = ends_[word]; slot < end; ++slot) {
      state[slot] = fields[slot].read(held);
    }
  }
}

// States have few words, so plain loops beat calls that compare and copy memory.
std::pair<Word*, bool> StateTable::insert(const Word* state, std::uint64_t hash) {
  Shard& shard = shards_[shard_of(hash)];
  if (shard.size == shard.most) grow(shard);
  const std::size_t words = words_;
  for (std::size_t at = home(shard, hash);; at = at + 1 == shard.capacity ? 0 : at + 1) {
    Word* const entry = &shard.entries[at * stride_];
    if (entry[0] == 0) {
      for (std::size_t i = 0; i < words; ++i) entry[i] = state[i];
      ++shard.size;
      return {entry + words, true};
    }
    std::size_t same = 0;
    while (same < words && entry[same] == state[same]) ++same;
    if (same == words) return {entry + words, false};
  }
}

// A small table is kept sparse and doubles, for speed. A large one is kept dense, for memory.
void StateTable::grow(Shard& shard) const {
  constexpr std::size_t small_bytes = std::size_t{128} << 20;  // PARAMETER
  const std::size_t stride = stride_;
  const bool is_small = shard.entries.size() * sizeof(Word) * shards < small_bytes;
  Shard larger{.entries = {},
               .capacity = 16 + (is_small ? 2 * shard.capacity : shard.capacity * 3 / 2),
               .size = shard.size};
  larger.most = is_small ? larger.capacity * 5 / 8 : larger.capacity * 4 / 5;
  context_.check_room(larger.capacity * stride * sizeof(Word));
  larger.entries.resize(larger.capacity * stride);
  for (std::size_t from = 0; from < shard.capacity; ++from) {
    if (from % (1 << 18) == 0) context_.check();
    const Word* const entry = &shard.entries[from * stride];
    if (entry[0] == 0) continue;
    std::size_t at = home(larger, hash(entry));
    while (larger.entries[at * stride] != 0) at = at + 1 == larger.capacity ? 0 : at + 1;
    for (std::size_t i = 0; i < stride; ++i) larger.entries[at * stride + i] = entry[i];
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
