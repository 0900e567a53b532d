#pragma once

#include <cstddef>
#include <optional>

#include "base/context.hpp"
#include "model/query.hpp"

namespace provenn {

/// Where to cut a query in two. It is only advice: any input and any number give halves that cover
/// the query.
struct Halving {
  std::size_t input = 0;  ///< Its position among the graph's inputs.
  double at = 0;
  double shortfall = 0;  ///< How far the bounds are from refuting the query before the cut.
};

/// The input that is most to blame for the gaps of the relaxations, and the middle of the range in
/// which it can have a counterexample. Nothing if the bounds refute the query, or no input has
/// room.
std::optional<Halving> choose_halving(const Query& query, Context& context);

}  // namespace provenn
