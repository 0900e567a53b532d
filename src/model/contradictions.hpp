#pragma once

#include "model/formula.hpp"

namespace provenn {

/// The same formula, with `false` for each atom that an atom of a conjunction around it denies
/// outright, as a < b is denied by b <= a. Bounds cannot tell such a pair from a tie. It arises
/// where two runs are one, and are asked for different classes. Atoms that read only the values
/// before `first` are passed over.
Formula without_contradictions(const Formula& formula, Value first);

}  // namespace provenn
