#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/skeleton.hpp"
#include "model/query.hpp"

namespace provenn {

/// The exact range of one input. An end that is missing is infinite.
struct Limits {
  struct End {
    Rational value;
    bool strict = false;

    bool operator==(const End&) const = default;
  };
  std::optional<End> lower;
  std::optional<End> upper;

  bool contains(const Rational& value) const;
  bool empty() const;
  bool is_point() const { return lower && upper && lower->value == upper->value; }
  void narrow(const Limits& other);
  Interval enclosure() const;
};

/// One case of a query: an exact box of inputs, and the rest of the formula.
struct Region {
  std::vector<Limits> limits;  ///< For each input of the graph.
  Formula rest;

  Box box() const;
  /// The inputs that can take more than one value.
  std::vector<std::size_t> free_inputs() const;
  /// The limits, and all that the rest says of the inputs alone, over the inputs' positions.
  Formula input_constraints(const Graph& graph) const;
};

/// Bounded, non-empty boxes whose cases together are the query. Only one disjunction is taken
/// apart, the one that says most about the inputs, so there are no more regions than the formula
/// has parts. Throws `InputError` if the formula does not bound some input.
std::vector<Region> find_regions(const Query& query, Context& context);

/// That an input, named by `value`, is within its limits.
Formula within(Value value, const Limits& limits);

}  // namespace provenn
