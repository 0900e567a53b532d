#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.hpp"
#include "bounds/goal.hpp"
#include "bounds/skeleton.hpp"
#include "model/query.hpp"
#include "provenn/error.hpp"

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
  bool is_bounded() const { return lower && upper; }
  void narrow(const Limits& other);
  /// Moves each end to the nearest integer that it allows.
  void round_inwards();
  Interval enclosure() const;
  /// A number within the limits. If it can be, it is the float32 or else the double that is nearest
  /// to a value.
  Rational near(double value, bool as_float32) const;
};

/// One case of a query: an exact box of inputs, and the rest of the formula.
struct Region {
  std::vector<Limits> limits;  ///< For each input of the graph.
  Formula rest;

  // Only for a proof.
  std::optional<Outline> outline{};  ///< Of `rest`, within the query's formula.
  /// The disjunction that was taken apart, and those of its cases that this region stands for.
  std::uint32_t disjunction = 0;
  std::vector<std::uint32_t> cases{};
  /// The ends that were found, and not given: each input, and -1 for below or 1 for above.
  std::vector<std::pair<std::size_t, int>> found_ends{};
  bool empty = false;  ///< Its constraints on the inputs cannot be met.

  Box box() const;
  /// The inputs that can take more than one value.
  std::vector<std::size_t> free_inputs() const;
  /// The limits, and all that the rest says of the inputs alone, over the inputs' positions.
  Formula input_constraints(const Graph& graph) const;
};

/// Some input of a query has no lower bound, or no upper one.
class MissingBound : public InputError {
 public:
  MissingBound(const std::string& fact, const std::string& remedy)
      : InputError(fact + "; " + remedy), length_(fact.size()) {}
  /// The start of the message, which names the input and the side.
  std::string_view fact() const { return {what(), length_}; }

 private:
  std::size_t length_;
};

/// Bounded, non-empty boxes whose cases together are the query. Only one disjunction is taken
/// apart, the one that says most about the inputs, so there are no more regions than the formula
/// has parts. One that only lists values of some inputs stays whole, unless it has two cases.
/// Throws `MissingBound` if the formula does not bound some input. A proof must cover the empty
/// regions too, so for one they are listed. The limits of integer inputs are rounded inwards.
/// Proofs have no step for that, so asking for one then throws `InputError`.
std::vector<Region> find_regions(const Query& query, Context& context, bool for_proof = false);

/// Limits on each input that hold in all regions, or nothing if there is none. Ends may be missing.
std::optional<std::vector<Limits>> limits_of_inputs(const Query& query, Context& context);

/// A value's position among the graph's inputs, if it is one.
std::optional<std::size_t> input_position(const Graph& graph, Value value);
/// The parts of a conjunction, or else the formula itself.
std::span<const Formula> conjuncts(const Formula& formula);
/// The position of the input that an atom bounds alone, and how it does.
std::optional<std::pair<std::size_t, Limits>> as_bound(const Formula& formula, const Graph& graph);

/// That an input, named by `value`, is within its limits.
Formula within(Value value, const Limits& limits);

}  // namespace provenn
