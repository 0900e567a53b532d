#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "search/region.hpp"

namespace provenn {

/// Some inputs take the values of one row of a table. That describes a one-hot group, whether or
/// not its columns are standardised, and the levels of a single input.
struct Choice {
  struct Entry {
    std::size_t place = 0;  ///< In `inputs`.
    Rational value;
  };
  std::vector<std::size_t> inputs;  ///< Their positions, in rising order.
  /// A row lists only the values that are not the usual ones, in the order of their places.
  std::vector<Rational> usual;
  std::vector<std::vector<Entry>> rows;

  std::vector<Rational> values_of(std::size_t row) const;
};

/// The choice that a disjunction states within some limits, if each of its cases that is possible
/// there gives one value to each of the same inputs, and says nothing else. Its rows are in rising
/// order, and it has no inputs that the limits fix.
std::optional<Choice> as_choice(const Formula& disjunction, const Query& query,
                                std::span<const Limits> limits);

/// The query with each input that a disjunction confines to consecutive whole numbers made an
/// integer instead. Nothing if it has none.
std::optional<Query> with_whole_inputs(const Query& query);

}  // namespace provenn
