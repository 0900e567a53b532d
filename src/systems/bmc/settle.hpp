#pragma once

#include <utility>

#include "systems/bmc/decide_unrolling.hpp"

namespace provenn::systems {

inline Decision settle(Query query, Context& context, Effort effort) {
  return decide_unrolling(std::move(query), context, effort);
}

}  // namespace provenn::systems
