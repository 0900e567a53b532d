#include "policy/states/state_table.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>

#include "base/hardware.hpp"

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
  for (const auto [lowest, mask, word, shift] : fields_) {
    if (octets_.empty() || octets_.back().word != word || octets_.back().count == 8) {
      octets_.push_back({word});
    }
    Octet& octet = octets_.back();
    octet.lowest[octet.count] = lowest;
    octet.mask[octet.count] = mask;
    octet.shift[octet.count++] = shift;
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

// An octet writes eight numbers, and the next one overwrites those that are too many.
void Packing::unpack_all(std::span<const Word> packed, std::vector<std::int32_t>& states) const {
  const std::size_t numbers = packed.size() / words_ * fields_.size();
  states.resize(numbers + 8);
  vectorised([&, octets = std::span(octets_), words = words_] {
    std::int32_t* to = states.data();
    for (const Word* state = packed.data(); state != packed.data() + packed.size();
         state += words) {
      for (const Octet& octet : octets) {
        const Word low = state[octet.word];
        const Word high = state[std::min(octet.word + 1, words - 1)] << 1;
        std::array<Word, 8> values{};
#pragma GCC unroll 1
        for (std::size_t i = 0; i < values.size(); ++i) {
          const Word bits = low >> octet.shift[i] | high << (31 - octet.shift[i]);
          values[i] = (bits & octet.mask[i]) + octet.lowest[i];
        }
        const std::size_t count = octet.count;
        std::memcpy(to, values.data(), sizeof values);
        to += count;
      }
    }
  });
  states.resize(numbers);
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
  constexpr std::size_t small_bytes = std::size_t{128} << 20;
  const std::size_t stride = stride_;
  const bool is_small = shard.entries.size() * sizeof(Word) * shards < small_bytes;
  Shard larger{.entries = {},
               .capacity = 16 + (is_small ? 2 * shard.capacity : shard.capacity * 3 / 2),
               .size = shard.size};
  larger.most = is_small ? larger.capacity * 5 / 8 : larger.capacity * 4 / 5;
  context_.check_room(larger.capacity * stride * sizeof(Word));
  larger.entries.resize(larger.capacity * stride);
  // Listing the entries in use first spares a branch that no processor can predict.
  std::array<const Word*, 256> used{};
  for (std::size_t first = 0; first < shard.capacity; first += used.size()) {
    if (first % (1 << 18) == 0) context_.check();
    std::size_t count = 0;
    for (std::size_t i = first; i < std::min(first + used.size(), shard.capacity); ++i) {
      used[count] = &shard.entries[i * stride];
      count += used[count][0] != 0 ? 1 : 0;
    }
    for (const Word* entry : std::span(used).first(count)) {
      std::size_t at = home(larger, hash(entry));
      while (larger.entries[at * stride] != 0) at = at + 1 == larger.capacity ? 0 : at + 1;
      for (std::size_t i = 0; i < stride; ++i) larger.entries[at * stride + i] = entry[i];
    }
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
