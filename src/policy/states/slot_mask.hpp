#pragma once

#include <cstdint>
#include <vector>

namespace provenn::policy {

/// Some slots, in a form that compares states in vector registers: all ones for each, and else 0.
using SlotMask = std::vector<std::int32_t>;

inline SlotMask mask_of_slots(const std::vector<bool>& flags) {
  SlotMask mask;
  mask.reserve(flags.size());
  for (const bool flag : flags) mask.push_back(flag ? -1 : 0);
  return mask;
}

inline bool agree_on(const SlotMask& mask, const std::int32_t* first, const std::int32_t* second) {
  std::int32_t differs = 0;
  for (std::size_t slot = 0; slot < mask.size(); ++slot) {
    differs |= (first[slot] ^ second[slot]) & mask[slot];
  }
  return differs == 0;
}

}  // namespace provenn::policy
