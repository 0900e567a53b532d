#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "kernels/aligned_vector.hpp"
#include "policy/random.hpp"
#include "policy/task.hpp"

namespace provenn::policy {

using Word = std::uint32_t;

/// Packs a state into as few bits as its slots need. The first word is never zero.
class Packing {
 public:
  explicit Packing(const Ranges& domain);

  std::size_t words() const { return words_; }
  /// These two write `words()` words, and a number for each slot.
  void pack(StateView state, Word* packed) const;
  void unpack(const Word* packed, std::int32_t* state) const;
  /// These two append to their second argument.
  void pack(StateView state, std::vector<Word>& packed) const {
    packed.resize(packed.size() + words_);
    pack(state, &packed[packed.size() - words_]);
  }
  void unpack(const Word* packed, std::vector<std::int32_t>& states) const {
    states.resize(states.size() + fields_.size());
    unpack(packed, states.data() + states.size() - fields_.size());
  }
  /// Makes `states` all those that lie packed one after another. It is the fastest way for many.
  void unpack_all(std::span<const Word> packed, std::vector<std::int32_t>& states) const;
  Integer value(const Word* packed, Slot slot) const {
    const Field& field = fields_[slot];
    return field.read(two_words(packed, field.word));
  }

 private:
  // It starts in one word, and may end in the next. Sums wrap around, as 32-bit ranges need.
  struct Field {
    Word lowest;
    Word mask;
    Word word;
    Word shift;

    std::int32_t read(std::uint64_t held) const {
      return static_cast<std::int32_t>((static_cast<Word>(held >> shift) & mask) + lowest);
    }
  };

  // Up to eight fields that start in one word, laid out for vector registers.
  struct Octet {
    std::size_t word = 0;
    std::size_t count = 0;
    std::array<Word, 8> lowest{};
    std::array<Word, 8> mask{};
    std::array<Word, 8> shift{};
  };

  std::uint64_t two_words(const Word* packed, std::size_t first) const {
    return packed[first] | (first + 1 < words_ ? std::uint64_t{packed[first + 1]} << 32 : 0);
  }

  std::vector<Field> fields_;
  std::vector<Octet> octets_;
  std::vector<std::size_t> ends_;  // For each word, the end of the slots that start in it.
  std::size_t words_ = 0;
};

/// A hash set of packed states, with open addressing. It is cut into shards, so that it grows a
/// little at a time, and so that threads can insert at once if each keeps to shards of its own.
class StateTable {
 public:
  static constexpr std::size_t shards = 32;

  /// Each entry has `extra` words for the caller after its state.
  StateTable(std::size_t words, std::size_t extra, Context& context)
      : words_(words), stride_(words + extra), context_(context), shards_(shards) {}

  std::uint64_t hash(const Word* state) const {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < words_; ++i) {
      sum = (sum ^ (sum >> 29) ^ state[i]) * 0x9e3779b97f4a7c15;
    }
    return scramble(sum);
  }
  static std::size_t shard_of(std::uint64_t hash) { return hash % shards; }
  void prefetch(std::uint64_t hash) const {
    const Shard& shard = shards_[shard_of(hash)];
    __builtin_prefetch(shard.entries.data() + home(shard, hash) * stride_);
  }
  /// Returns the entry's extra words, which stay in place until the next call, and whether the
  /// state is new.
  std::pair<Word*, bool> insert(const Word* state, std::uint64_t hash);
  std::size_t size() const;
  /// Appends all the states, and frees their memory.
  void move_into(std::vector<Word>& states);

 private:
  struct alignas(64) Shard {
    kernels::AlignedVector<Word> entries;  // In huge pages, if it is large.
    std::size_t capacity = 0;
    std::size_t size = 0;
    std::size_t most = 0;  // The size at which it grows.
  };

  static std::size_t home(const Shard& shard, std::uint64_t hash) {
    return ((hash >> 32) * shard.capacity) >> 32;
  }
  void grow(Shard& shard) const;

  std::size_t words_;
  std::size_t stride_;
  Context& context_;
  std::vector<Shard> shards_;
};

}  // namespace provenn::policy
