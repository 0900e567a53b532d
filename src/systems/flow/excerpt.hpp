#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "model/system/system.hpp"

// Parts of a finished system as fragments, so that a `Series` can enclose their values. They lack
// what the derivatives in time need.
namespace provenn::systems {

struct Excerpt {
  Fragment fragment{};
  Ids inputs{};  ///< The system's expression behind each number of the fragment's state.
};

/// Copies what the outputs need, down to the numbers that `is_input` names. The numbers that no
/// fragment can work out, such as states, picks and the outputs of networks, are inputs too.
Excerpt excerpt_of(const System& system, const Ids& outputs,
                   const std::function<bool(Id)>& is_input);

/// Those of some numbers that change within a step, since they read an `Op::moving`.
struct MovingPart {
  MovingPart(const System& system, const Ids& numbers);

  std::vector<std::size_t> places;  ///< Their positions among the numbers.
  /// It has an output for each of them. Its state is the moving slots and then the held values.
  Fragment fragment;
  Ids held;
};

}  // namespace provenn::systems
