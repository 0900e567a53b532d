#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "model/system/system.hpp"
#include "systems/flow/algebras.hpp"

namespace provenn::systems {

/// What a condition comes to on a set of states.
struct Reading {
  bool may_hold = true;
  bool may_fail = true;
  /// It is positive where the condition holds. It only guides the search for events.
  Interval margin = Interval::whole();
};

/// For each expression that can switch, the operand that it follows throughout, if there is one. An
/// expression that stays at one whole number follows operand 0.
using Branches = std::vector<std::optional<std::uint32_t>>;

/// Encloses the Taylor coefficients in time of a fragment's expressions, an order at a time, by the
/// recurrences of automatic differentiation (Moore 1966).
///
/// Where an expression may switch, the coefficients that it lacks are the whole line. A maximum
/// still has a first one almost everywhere, between those of its operands, and a jump has none.
template <typename Algebra>
class Series {
 public:
  using Number = typename Algebra::Number;

  /// With `is_rate`, a comparison that moves counts as decided only if it is so in a neighbourhood
  /// too. So the enclosure has every velocity with which a solution can slide along a jump.
  Series(const Fragment& fragment, Algebra& algebra, bool is_rate)
      : branches(fragment.expressions.size()),
        fragment_(fragment),
        algebra_(algebra),
        is_rate_(is_rate),
        readings_(fragment.expressions.size()) {}

  /// Works out the values from the moving slots and then the held ones. `extend` needs the slopes.
  void start(std::span<const Number> inputs, bool with_slopes) {
    order_ = 0;
    coefficients_.resize(std::max(coefficients_.size(), size()));
    const std::size_t count = with_slopes ? fragment_.order.size() : fragment_.plain;
    for (const Id id : std::span(fragment_.order).first(count)) {
      if (is_truth(fragment_.expressions[id].op)) {
        readings_[id] = read(id);
      } else {
        coefficients_[id] = value(id, inputs);
      }
    }
  }

  /// Works out the next coefficients from those of the moving slots.
  void extend(std::span<const Number> moving) {
    ++order_;
    coefficients_.resize(std::max(coefficients_.size(), (order_ + 1) * size()));
    zero_ = algebra_.any_in({});
    for (const Id id : fragment_.order) {
      if (is_truth(fragment_.expressions[id].op)) continue;
      coefficients_[order_ * size() + id] = fragment_.moves[id] ? coefficient(id, moving) : zero_;
    }
  }

  /// The latest coefficient of an output.
  Number output(std::size_t index) const { return at(fragment_.outputs[index], order_); }
  const Reading& reading(std::size_t index) const { return readings_[fragment_.outputs[index]]; }

  /// `start` sets them. `extend` needs those that hold through the whole of a segment.
  Branches branches;

 private:
  std::size_t size() const { return fragment_.expressions.size(); }
  Number at(Id id, std::size_t order = 0) const { return coefficients_[order * size() + id]; }
  Interval range(Id id) const { return algebra_.range(at(id)); }

  Reading read(Id id) const {
    const Expression& expression = fragment_.expressions[id];
    const Ids& operands = expression.operands;
    if (is_comparison(expression.op)) return compare(expression);
    const auto negated = [](const Reading& reading) {
      return Reading{reading.may_fail, reading.may_hold, -reading.margin};
    };
    if (expression.op == Op::negation) return negated(readings_[operands[0]]);
    const bool is_any = expression.op == Op::any;
    Reading all{true, false, Interval::point(infinity)};
    for (const Id operand : operands) {
      const Reading part = is_any ? negated(readings_[operand]) : readings_[operand];
      all = {all.may_hold && part.may_hold, all.may_fail || part.may_fail,
             min(all.margin, part.margin)};
    }
    return is_any ? negated(all) : all;
  }

  Reading compare(const Expression& comparison) const {
    const Interval x = range(comparison.operands[0]);
    if (comparison.operands.size() > 1) {
      const Interval truth = range(comparison.operands[1]);
      return {truth.upper > 0, truth.lower < 1, -x};
    }
    if (comparison.op == Op::is_index) {
      const Op op = fragment_.expressions[comparison.operands[0]].op;
      const bool is_whole = op == Op::floor || op == Op::indicator || x.lower == x.upper;
      const Interval valid = indices(x, comparison.index);
      return {!valid.empty(), !is_whole || valid != x, -x};
    }
    if (is_rate_ && x.contains(0)) return {true, true, -x};
    if (comparison.op == Op::zero) return {x.contains(0), x != Interval{}, -x};
    return comparison.op == Op::negative ? Reading{x.lower < 0, x.upper >= 0, -x}
                                         : Reading{x.lower <= 0, x.upper > 0, -x};
  }

  static Interval indices(Interval x, std::size_t count) {
    return intersect({std::ceil(x.lower), std::floor(x.upper)},
                     {0, static_cast<double>(count) - 1});
  }

  Number value(Id id, std::span<const Number> inputs) {
    const Expression& expression = fragment_.expressions[id];
    const Ids& operands = expression.operands;
    switch (expression.op) {
      case Op::constant:
        return algebra_.any_in(fragment_.enclosures[id][0]);
      case Op::state:
        return inputs[expression.index];
      case Op::sum:
        return sum(id, fragment_.enclosures[id].back());
      case Op::multiply:
        return operands[0] == operands[1] ? algebra_.squared(at(operands[0]))
                                          : algebra_.product(at(operands[0]), at(operands[1]));
      case Op::function:
        // Where a logarithm is undefined, a fault comes before any use of it.
        if (const Interval x = range(operands[0]);
            expression.function == &functions::log && x.lower <= 0 && x.upper > 0) {
          return algebra_.any_in({-infinity, functions::log.enclose({x.upper, x.upper}).upper});
        }
        return algebra_.apply(*expression.function, at(operands[0]));
      case Op::maximum:
      case Op::minimum:
        return extreme(id);
      case Op::select:
        return select(id);
      case Op::floor:
      case Op::indicator:
      case Op::argmax: {
        const Interval wholes = whole_numbers(id);
        branches[id] = wholes.lower == wholes.upper ? std::optional(0U) : std::nullopt;
        return algebra_.any_in(wholes);
      }
      case Op::real_choice:
      case Op::integer_choice:
      case Op::divide:
      case Op::call:
      case Op::output:
      case PROVENN_FLOW_OPS:
      case PROVENN_TRUTH_OPS:
        break;
    }
    throw std::logic_error("a fragment has no such number");
  }

  Number sum(Id id, Interval offset) {
    const Ids& operands = fragment_.expressions[id].operands;
    terms_.clear();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (order_ == 0 || fragment_.moves[operands[i]])
        terms_.push_back({fragment_.enclosures[id][i], at(operands[i], order_)});
    }
    return algebra_.sum(terms_, offset);
  }

  Number extreme(Id id) {
    const auto& [op, operands, index, numbers, nearest, function] = fragment_.expressions[id];
    const Interval a = range(operands[0]);
    const Interval b = range(operands[1]);
    branches[id].reset();
    if (a.lower >= b.upper || a.upper <= b.lower)
      branches[id] = (a.lower >= b.upper) == (op == Op::maximum) ? 0 : 1;
    return algebra_.extreme(op == Op::maximum, at(operands[0]), at(operands[1]));
  }

  // A check ends each run whose index is no index.
  Number select(Id id) {
    const Ids& operands = fragment_.expressions[id].operands;
    Interval cases = indices(range(operands[0]), operands.size() - 1);
    if (cases.empty()) cases = {};
    const auto first = static_cast<std::uint32_t>(cases.lower) + 1;
    const auto last = static_cast<std::uint32_t>(cases.upper) + 1;
    branches[id] = first == last ? std::optional(first) : std::nullopt;
    Number any = at(operands[first]);
    for (std::uint32_t i = first + 1; i <= last; ++i) any = algebra_.between(any, at(operands[i]));
    return any;
  }

  Interval whole_numbers(Id id) const {
    const auto& [op, operands, index, numbers, nearest, function] = fragment_.expressions[id];
    if (op == Op::indicator) {
      const Reading& reading = readings_[operands[0]];
      return {reading.may_fail ? 0.0 : 1.0, reading.may_hold ? 1.0 : 0.0};
    }
    if (op == Op::floor) {
      const auto [lower, upper] = range(operands[0]);
      return {std::floor(is_rate_ ? rounding::below(lower) : lower), std::floor(upper)};
    }
    double floor = -infinity;
    for (const Id score : operands) floor = std::max(floor, range(score).lower);
    Interval winners = no_numbers;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (range(operands[i]).upper >= floor)
        winners = hull(winners, Interval::point(static_cast<double>(i)));
    }
    return winners;
  }

  Number coefficient(Id id, std::span<const Number> moving) {
    const auto& [op, operands, index, numbers, nearest, function] = fragment_.expressions[id];
    if (op == Op::state) return moving[index];
    if (op == Op::sum) return sum(id, {});
    if (op == Op::multiply) return convolve(operands[0], operands[1]);
    if (op == Op::function) return chain(operands[0], fragment_.slopes[id]);
    const bool is_extreme = op == Op::maximum || op == Op::minimum;
    if (branches[id])
      return is_extreme || op == Op::select ? at(operands[*branches[id]], order_) : zero_;
    return is_extreme && order_ == 1 ? algebra_.between(at(operands[0], 1), at(operands[1], 1))
                                     : algebra_.any_in(Interval::whole());
  }

  // (ab)ₖ = Σ aⱼ bₖ₋ⱼ
  Number convolve(Id a, Id b) {
    products_.clear();
    const std::size_t last = a == b ? order_ / 2 : fragment_.moves[a] ? order_ : 0;
    for (std::size_t j = fragment_.moves[b] ? 0 : order_; j <= last; ++j) {
      const double count = a == b && 2 * j < order_ ? 2 : 1;
      products_.push_back({Interval::point(count), at(a, j), at(b, order_ - j)});
    }
    return algebra_.sum(products_);
  }

  // f(x)' = f'(x) x', so f(x)ₖ = Σ (j / k) xⱼ f'(x)ₖ₋ⱼ, which needs only lower orders of the slope.
  Number chain(Id x, Id slope) {
    products_.assign({{Interval::point(1), at(x, order_), at(slope)}});
    for (std::size_t j = 1; j < order_; ++j) {
      const double share = static_cast<double>(j) / static_cast<double>(order_);
      products_.push_back({Interval::ball(share, unit_roundoff), at(x, j), at(slope, order_ - j)});
    }
    return algebra_.sum(products_);
  }

  const Fragment& fragment_;
  Algebra& algebra_;
  bool is_rate_;
  std::size_t order_ = 0;
  std::vector<Number> coefficients_;  // By order, and then by expression.
  std::vector<Reading> readings_;
  Number zero_{};
  std::vector<Scaled<Number>> terms_;
  std::vector<ScaledProduct<Number>> products_;
};

}  // namespace provenn::systems
