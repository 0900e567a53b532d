#pragma once

#include <numeric>
#include <vector>

#include "policy/states/state_set.hpp"

namespace provenn::policy {

/// Every state of a box, with the first slot changing fastest.
inline std::vector<State> states_of(const Ranges& box) {
  std::vector<Slot> slots(box.size());
  std::iota(slots.begin(), slots.end(), 0);
  std::vector<State> states;
  State state = jani::lowest_corner(box);
  do states.push_back(state);
  while (next_in_box(state, box, slots));
  return states;
}

}  // namespace provenn::policy
