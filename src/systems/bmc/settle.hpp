#pragma once

#include "search/decide.hpp"

namespace provenn::systems {

/// `decide`, for a query whose inputs may lack bounds. If such an input matters, the query goes to
/// exact linear arithmetic, and only if it is small. The work includes setting the search up.
Decision settle(Query query, Context& context, Effort effort);

}  // namespace provenn::systems
