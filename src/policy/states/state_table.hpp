#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "policy/task.hpp"

namespace provenn::policy {

using Word = std::uint32_t;

/// Packs a state into as few bits as its slots need. The first word is never zero.
class Packing {
 public:
  explicit Packing(const Ranges& domain);

  std::size_t words() const { return words_; }
  /// Both of these append to their second argument.
  void pack(StateView state, std::vector<Word>& packed) const;
  void unpack(const Word* packed, std::vector<std::int32_t>& states) const;
  Integer value(const Word* packed, Slot slot) const {
    const auto [lowest, bits, first_bit] = fields_[slot];
    const Word* word = packed + first_bit / 32;
    std::uint64_t held = bits == 0 ? 0 : word[0];
    if (first_bit % 32 + bits > 32) held |= std::uint64_t{word[1]} << 32;
    return lowest +
           static_cast<Integer>((held >> first_bit % 32) & ((std::uint64_t{1} << bits) - 1));
  }

 private:
  struct Field {
    Integer lowest;
    unsigned bits;
    std::size_t first_bit;
  };

  std::vector<Field> fields_;
  std::size_t words_ = 0;
};

/// A hash set of packed states, with open addressing. It is cut into shards, so that it grows a
/// little at a time, and so that threads can insert at once if each keeps to shards of its own.
class StateTable {
 public:
  static constexpr std::size_t shards = 256;

  /// Each entry has `extra` words for the caller after its state.
  StateTable(std::size_t words, std::size_t extra, Context& context)
      : words_(words), stride_(words + extra), context_(context), shards_(shards) {}

  std::uint64_t hash(const Word* state) const;
  static std::size_t shard_of(std::uint64_t hash) { return hash % shards; }
  void prefetch(std::uint64_t hash) const;
  /// Returns the entry's extra words, which stay in place until the next call, and whether the
  /// state is new.
  std::pair<Word*, bool> insert(const Word* state, std::uint64_t hash);
  std::size_t size() const;
  /// Appends all the states, and frees their memory.
  void move_into(std::vector<Word>& states);

 private:
  struct alignas(64) Shard {
    std::vector<Word> entries;
    std::size_t capacity = 0;
    std::size_t size = 0;
  };

  static std::size_t home(const Shard& shard, std::uint64_t hash) {
    return ((hash >> 32) * shard.capacity) >> 32;
  }
  Word* find(Shard& shard, const Word* state, std::uint64_t hash) const;
  void grow(Shard& shard) const;

  std::size_t words_;
  std::size_t stride_;
  Context& context_;
  std::vector<Shard> shards_;
};

}  // namespace provenn::policy
