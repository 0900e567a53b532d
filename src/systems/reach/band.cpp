#include "systems/reach/band.hpp"

#include <algorithm>
#include <cassert>
#include <map>
#include <span>

namespace provenn::systems {
namespace {

using Ranges = std::vector<Interval>;

Ranges anywhere_if(bool truth) { return truth ? Ranges{Interval::whole()} : Ranges{}; }

Ranges in_both(const Ranges& left, const Ranges& right) {
  Ranges both;
  for (const Interval a : left) {
    for (const Interval b : right) {
      if (!intersect(a, b).empty()) both.push_back(intersect(a, b));
    }
  }
  return both;
}

Ranges in_either(Ranges left, const Ranges& right) {
  left.insert(left.end(), right.begin(), right.end());
  std::ranges::sort(left, {}, &Interval::lower);
  Ranges either;
  for (const Interval range : left) {
    if (either.empty() || either.back().upper < range.lower) either.push_back(range);
    either.back() = hull(either.back(), range);
  }
  return either;
}

// Every answer may be too wide, and none is too narrow: what is not understood allows anything, and
// `<` is taken as `<=`.
class BandFinder {
 public:
  BandFinder(const System& system, Id value) : expressions_(system.expressions), value_(value) {}

  Ranges where(Id condition, bool holds) {
    const Expression& truth = expressions_[condition];
    if (condition == value_) return {Interval::point(holds ? 1 : 0)};
    if (truth.op == Op::negation) return where(truth.operands[0], !holds);
    if (truth.op == Op::all || truth.op == Op::any) {
      return join(truth, (truth.op == Op::all) == holds,
                  [&](Id part) { return where(part, holds); });
    }
    if (truth.op == Op::negative || truth.op == Op::nonpositive) {
      return compare(truth.operands[0], holds ? 1 : -1, 0);
    }
    if (truth.op != Op::zero || !holds) return anywhere_if(true);
    return in_both(compare(truth.operands[0], 1, 0), compare(truth.operands[0], -1, 0));
  }

 private:
  template <typename Find>
  Ranges join(const Expression& expression, bool needs_all, const Find& find) {
    // Shared parts are visited each time, which could take for ever.
    if (++visits_ > 2000) return anywhere_if(true);
    Ranges band = anywhere_if(needs_all);
    for (const Id operand : expression.operands) {
      band = needs_all ? in_both(band, find(operand)) : in_either(band, find(operand));
    }
    return band;
  }

  /// Where factor · number + offset <= 0. The factor is not 0.
  Ranges compare(Id id, const Rational& factor, const Rational& offset) {
    const Expression& number = expressions_[id];
    if (id == value_) {
      const Rational end = -offset / factor;
      return {factor > 0 ? Interval{-infinity, round_up(end)}
                         : Interval{round_down(end), infinity}};
    }
    if (number.op == Op::constant) return anywhere_if(factor * number.numbers[0] + offset <= 0);
    if (number.op == Op::maximum || number.op == Op::minimum) {
      return join(number, (number.op == Op::maximum) == (factor > 0),
                  [&](Id part) { return compare(part, factor, offset); });
    }
    if (number.op != Op::sum) return anywhere_if(true);
    const Rational& constant = number.numbers.back();
    if (const auto scale = multiple_of_value(number)) {
      const Rational rest = constant - *scale * expressions_[value_].numbers.back();
      return compare(value_, factor * *scale, offset + factor * rest);
    }
    if (number.operands.size() > 1) return anywhere_if(true);
    return compare(number.operands[0], factor * number.numbers[0], offset + factor * constant);
  }

  /// A short sum is copied into the sums that use it, so the value may be there under no name.
  std::optional<Rational> multiple_of_value(const Expression& sum) const {
    const Expression& value = expressions_[value_];
    if (value.op != Op::sum || value.operands != sum.operands) return std::nullopt;
    Rational scale = sum.numbers[0] / value.numbers[0];
    for (std::size_t i = 0; i < sum.operands.size(); ++i) {
      if (sum.numbers[i] != scale * value.numbers[i]) return std::nullopt;
    }
    return scale;
  }

  const std::vector<Expression>& expressions_;
  Id value_;
  std::size_t visits_ = 0;
};

class MarginMaker {
 public:
  explicit MarginMaker(System& system) : system_(system) {}

  Id margin(Id condition) {
    if (const auto known = margins_.find(condition); known != margins_.end()) return known->second;
    const Op op = system_.expressions[condition].op;
    Ids parts = system_.expressions[condition].operands;
    if (op == Op::all || op == Op::any || op == Op::negation) {
      for (Id& part : parts) part = margin(part);
    }
    assert(is_truth(op));
    if (op == Op::zero) parts.push_back(opposite(parts[0]));
    const bool is_negated = op != Op::all && op != Op::any && op != Op::zero;
    return margins_[condition] = is_negated
                                     ? opposite(parts[0])
                                     : extreme(op == Op::any ? Op::maximum : Op::minimum, parts);
  }

 private:
  Id opposite(Id id) {
    return system_.add({.op = Op::sum, .operands = {id}, .numbers = {-1, 0}, .nearest = {-1, 0}});
  }

  Id extreme(Op op, std::span<const Id> parts) {
    if (parts.size() == 1) return parts[0];
    const std::size_t half = parts.size() / 2;
    return system_.add(
        {.op = op, .operands = {extreme(op, parts.first(half)), extreme(op, parts.subspan(half))}});
  }

  System& system_;
  std::map<Id, Id> margins_;
};

}  // namespace

std::optional<std::vector<Interval>> band_of(const System& system, Id condition, Id value) {
  if (system.expressions[value].op == Op::constant) return std::nullopt;
  Ranges band = BandFinder(system, value).where(condition, true);
  if (band == anywhere_if(true)) return std::nullopt;
  return band;
}

std::optional<Id> add_margin(System& system, const Condition& condition) {
  if (!condition.checks.empty() || system.expressions[condition.truth].operands.empty())
    return std::nullopt;
  return MarginMaker(system).margin(condition.truth);
}

}  // namespace provenn::systems
