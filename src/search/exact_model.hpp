#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bounds/condense.hpp"
#include "search/problem.hpp"

namespace provenn {

/// The assumption that a maximum's or minimum's left operand is the greater one, or the lesser.
struct Phase {
  Value value;
  bool left_is_greater;
};

/// constant + Σ weights · variables, over the first variables of a model.
struct Linear {
  std::vector<Rational> weights;
  Rational constant;

  static Linear variable(std::size_t index);
  bool is_constant() const { return weights.empty(); }
  Linear& add(const Rational& factor, const Linear& other);
  std::vector<Term> terms() const;
};

Linear sum(Linear left, const Rational& factor, const Linear& right);

/// A graph on a box, in rationals. Its variables are the free inputs, and then the ReLUs that are
/// not stable there and the smooth values, each of which counts as anything in its enclosure.
struct ExactModel {
  struct Relu {
    Value value = 0;
    Linear argument{};
    Interval bounds{};
    std::optional<bool> on{};             ///< Its assumed phase.
    std::optional<std::size_t> output{};  ///< Its variable; with a phase, it may have none.

    std::optional<Rational> chord_slope() const;
    /// The output less the chord, if there are both.
    Linear above_chord() const;
  };

  std::vector<Limits> variables;
  std::vector<Rational> start;  ///< A value for each variable.
  std::vector<Relu> relus;
  std::vector<Linear> values;  ///< Of the graph, as far as the goal needs them.
  bool is_defined = true;      ///< No value may divide by zero, or the like.
  std::optional<Condensed> condensed;

  Linear sum_of(const Atom& atom) const;
};

/// `box` is of the free inputs. A `literal` model gives every listed ReLU a variable, whose only
/// limit is zero.
ExactModel model_exactly(const Problem& problem, std::span<const Interval> box, const Formula& goal,
                         std::span<const Phase> phases, bool literal);

}  // namespace provenn
