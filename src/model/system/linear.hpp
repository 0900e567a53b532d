#pragma once

#include "model/formula.hpp"
#include "model/linear_sum.hpp"

namespace provenn::systems {

using Linear = LinearSum;
using provenn::materialise;

}  // namespace provenn::systems
