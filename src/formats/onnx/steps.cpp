#include "formats/onnx/steps.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "formats/onnx/layout.hpp"

namespace provenn::onnx {
namespace {

using ExactMap = std::function<Rational(const Rational&)>;

/// What a function gives below zero, at zero and above.
using SignLevels = std::array<Rational, 3>;

Tensor exact_scalar(const Rational& number) {
  return constant({}, std::vector{number}, Type::float64);
}

Tensor map_constant(const Tensor& x, const ExactMap& map) {
  require_finite(x);
  std::vector<Rational> results(x.size());
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = map(x.numbers->exact(i));
  return constant(x.shape, std::move(results), Type::float64);
}

/// Maps 0 and 1 to two numbers.
Tensor map_bit(Builder& builder, const Tensor& bit, const Rational& at_0, const Rational& at_1) {
  if (at_0 == at_1) return broadcast(exact_scalar(at_0), bit.shape);
  if (at_0 == 1 && at_1 == 0) return logical_not(builder, bit);
  return builder.add(builder.multiply(bit, exact_scalar(at_1 - at_0)), exact_scalar(at_0));
}

/// A whole number is compared with ±1/2, so that it never sits on a jump.
Tensor map_sign(Builder& builder, const Tensor& x, SignLevels levels) {
  const Fact fact = builder.facts().of(x);
  auto& [below, at_zero, above] = levels;
  if (fact.range.lower > 0) at_zero = above;
  if (fact.range.upper < 0) at_zero = below;
  if (fact.range.lower >= 0) below = at_zero;
  if (fact.range.upper <= 0) above = at_zero;
  if (below == at_zero && above == at_zero) return broadcast(exact_scalar(at_zero), x.shape);

  const auto is_positive = [&](const Tensor& y) {
    return builder.apply(functions::step, builder.subtract(y, scalar(fact.is_whole ? 0.5 : 0)));
  };
  if (below == at_zero) return map_bit(builder, is_positive(x), at_zero, above);
  const Tensor negative = is_positive(builder.negate(x));
  if (above == at_zero) return map_bit(builder, negative, at_zero, below);
  const Tensor positive = is_positive(x);
  if (above == below) return map_bit(builder, builder.maximum(negative, positive), at_zero, above);
  const Tensor upper_part = map_bit(builder, positive, at_zero, above);
  return builder.add(upper_part, map_bit(builder, negative, 0, below - at_zero));
}

/// Any function of a value with two or three levels is linear in the steps that made the value, so
/// it needs no jump of its own. Binarised networks write sign(sign(x) + 0.1), for example.
std::optional<Tensor> map_levels(Builder& builder, const Tensor& x, const ExactMap& map) {
  if (x.is_constant()) return map_constant(x, map);
  if (x.values.empty()) return x;
  Facts& facts = builder.facts();
  const Line first = facts.line_of(x.values.front());
  const bool has_bits = facts.of(first.root).is_bit();
  Tensor sources{.shape = x.shape, .type = Type::float64};
  for (const Value value : x.values) {
    const Line line = facts.line_of(value);
    if (line.slope != first.slope || line.offset != first.offset) return std::nullopt;
    const auto source = has_bits ? line.root : facts.argument_of(functions::sign, line.root);
    if (!source || (has_bits && !facts.of(line.root).is_bit())) return std::nullopt;
    sources.values.push_back(*source);
  }
  const auto at = [&](int level) { return map(first.slope * level + first.offset); };
  if (has_bits) return map_bit(builder, sources, at(0), at(1));
  return map_sign(builder, sources, {at(-1), at(0), at(1)});
}

Tensor compare_with_zero(Builder& builder, const Tensor& x, Relation relation) {
  const SignLevels levels{relation.below ? 1 : 0, relation.equal ? 1 : 0, relation.above ? 1 : 0};
  const auto level = [&](const Rational& number) { return levels[sgn(number) + 1]; };
  if (auto result = map_levels(builder, x, level)) return std::move(*result);
  return map_sign(builder, x, levels);
}

bool has_special_numbers(const Tensor& x) {
  return x.is_constant() && !std::ranges::all_of(x.numbers->nearest(),
                                                 [](double each) { return std::isfinite(each); });
}

/// Every real number lies between the infinities, and is unequal to NaN and no more.
Tensor compare_with_special(Builder& builder, const Tensor& x, Relation relation,
                            const Tensor& limits) {
  std::vector<double> finite;
  std::vector<double> is_finite;
  std::vector<double> outcomes;
  for (const double limit : limits.numbers->nearest()) {
    finite.push_back(std::isfinite(limit) ? limit : 0);
    is_finite.push_back(std::isfinite(limit) ? 1 : 0);
    const bool beside_infinity = limit > 0 ? relation.below : relation.above;
    outcomes.push_back((std::isnan(limit) ? relation == relations::unequal : beside_infinity) ? 1
                                                                                              : 0);
  }
  const Tensor fixed = constant(limits.shape, std::move(outcomes), Type::boolean);
  const Tensor is_open = constant(limits.shape, std::move(is_finite), Type::boolean);
  if (is_open.is_all(0)) return broadcast(fixed, common_shape(x.shape, limits.shape));
  const Tensor rest = constant(limits.shape, std::move(finite), limits.type);
  return select(builder, is_open, compare(builder, x, relation, rest), fixed);
}

/// Tests for equality without a jump on `x`, if it is a truth value or an index with indicators.
std::optional<Tensor> equal_by_cases(Builder& builder, const Tensor& x, const Tensor& other) {
  if (x.values.empty()) return std::nullopt;
  Facts& facts = builder.facts();
  const auto is = [&](double number) {
    return compare(builder, other, relations::equal, scalar(number));
  };
  if (!other.is_constant() && facts.of(x).is_bit()) {
    if (facts.of(other).is_bit()) {
      const Tensor both = builder.minimum(x, other);
      return builder.maximum(both, logical_not(builder, builder.maximum(x, other)));
    }
    const Tensor is_one = is(1);
    return select(builder, x, is_one, is(0));
  }

  const Values* first = facts.indicators_of(x.values.front());
  if (first == nullptr) return std::nullopt;
  const std::int64_t count = std::ssize(*first);
  Tensor indicators{.shape = x.shape, .type = Type::float64};
  indicators.shape.push_back(count);
  for (const Value value : x.values) {
    const Values* own = facts.indicators_of(value);
    if (own == nullptr || own->size() != first->size()) return std::nullopt;
    indicators.values.insert(indicators.values.end(), own->begin(), own->end());
  }
  Tensor column = other;
  column.shape.push_back(1);
  const Tensor matches = compare(builder, column, relations::equal, counting(0, count));
  const Tensor both = select(builder, matches, indicators, scalar(0));
  const Tensor any = builder.reduce(other.is_constant() ? Operation::maximum : Operation::add, both,
                                    {both.rank() - 1});
  return limited(builder, reshape(any, common_shape(x.shape, other.shape)), {0, 1});
}

/// Where the two branches are lines that meet at the condition's jump, as in where(x > 0, x, x /
/// 10), the choice is continuous: one branch plus a multiple of a ReLU.
std::optional<Tensor> select_continuously(Builder& builder, const Tensor& condition,
                                          const Tensor& if_true, const Tensor& if_false) {
  Facts& facts = builder.facts();
  const auto line_in = [&](const Tensor& x, std::size_t i) {
    return x.is_constant() ? Line{0, 0, x.numbers->exact(i)} : facts.line_of(x.values[i]);
  };
  const bool is_negated = line_in(condition, 0).slope < 0;
  const Tensor& lower = is_negated ? if_true : if_false;
  const Tensor& upper = is_negated ? if_false : if_true;
  Tensor arguments{.shape = condition.shape, .type = Type::float64};
  std::vector<Rational> factors;
  for (std::size_t i = 0; i < condition.size(); ++i) {
    const Line truth = line_in(condition, i);
    const std::optional<Value> argument = facts.argument_of(functions::step, truth.root);
    if (!argument || truth.slope != (is_negated ? -1 : 1)) return std::nullopt;
    const Line test = facts.line_of(*argument);
    const Line from = line_in(lower, i);
    const Line to = line_in(upper, i);
    const auto follows = [&](const Line& line) {
      return line.slope == 0 || line.root == test.root;
    };
    if (test.slope == 0 || !follows(from) || !follows(to)) return std::nullopt;
    factors.emplace_back((to.slope - from.slope) / test.slope);
    if (to.offset - from.offset != factors.back() * test.offset) return std::nullopt;
    arguments.values.push_back(*argument);
  }
  const Tensor bends = constant(condition.shape, std::move(factors), Type::float64);
  return builder.add(lower, builder.multiply(builder.maximum(arguments, scalar(0)), bends));
}

Tensor select_by_products(Builder& builder, const Tensor& condition, const Tensor& if_true,
                          const Tensor& if_false) {
  if (!if_true.is_constant() && !if_false.is_constant()) {
    return builder.add(if_false, builder.multiply(condition, builder.subtract(if_true, if_false)));
  }
  // A constant may be a mask of -3.4e38, whose difference from the other branch would drown that.
  const Shape shape = common_shape(condition.shape, common_shape(if_true.shape, if_false.shape));
  const Tensor first = if_true.is_all(0) ? if_true : builder.multiply(condition, if_true);
  const Tensor second =
      if_false.is_all(0) ? if_false : builder.multiply(logical_not(builder, condition), if_false);
  return broadcast(builder.add(first, second), shape);
}

}  // namespace

Tensor with_type(Tensor x, Type type) {
  x.type = type;
  return x;
}

Tensor limited(Builder& builder, Tensor x, Interval limits) {
  if (x.values.empty()) return x;
  const Node& last = builder.graph().nodes().back();
  if (std::ranges::equal(x.values, progression(last.first, last.size))) {
    builder.graph().limit(x.values, intersect(last.limits, limits));
  }
  builder.facts().declare(x.values, {limits});
  return x;
}

// The guard jumps half way between whole numbers, so bounds that are a little loose still show that
// it is met.
Tensor defined_where(Builder& builder, const Tensor& x, const Tensor& whole) {
  if (builder.facts().of(whole).range.lower > 0) return x;
  const Tensor margin = builder.subtract(as_real(whole), scalar(0.5));
  return with_type(builder.add(x, builder.apply(functions::guard, margin)), x.type);
}

Tensor apply_staircase(Builder& builder, const Function& staircase, const Tensor& x) {
  assert(has_whole_levels(&staircase) && &staircase != &functions::guard);
  builder.graph().has_steps |= !x.is_constant();
  const auto exact = [&](const Rational& number) {
    return staircase.staircase->exact(number).value_or(0);
  };
  if (&staircase != &functions::sign && builder.facts().of(x).is_whole) return x;
  if (auto result = map_levels(builder, x, exact)) return with_type(std::move(*result), x.type);
  if (const auto level = level_on(staircase, builder.facts().of(x).range)) {
    return broadcast(scalar(*level, x.type), x.shape);
  }
  return builder.apply(staircase, x);
}

Tensor compare(Builder& builder, const Tensor& left, Relation relation, const Tensor& right) {
  if (left.is_constant() && !right.is_constant()) {
    return compare(builder, right, {relation.above, relation.equal, relation.below}, left);
  }
  builder.graph().has_steps |= !left.is_constant();
  if (has_special_numbers(right)) {
    require_finite(left);
    return compare_with_special(builder, left, relation, right);
  }
  const Tensor a = as_real(left);
  const Tensor b = as_real(right);
  if (relation == relations::equal || relation == relations::unequal) {
    std::optional<Tensor> equal = equal_by_cases(builder, a, b);
    if (!equal) equal = equal_by_cases(builder, b, a);
    if (equal) {
      return with_type(relation.equal ? *equal : logical_not(builder, *equal), Type::boolean);
    }
  }
  return with_type(compare_with_zero(builder, builder.subtract(a, b), relation), Type::boolean);
}

Tensor logical_not(Builder& builder, const Tensor& truth) {
  return builder.subtract(scalar(1, truth.type), truth);
}

Tensor select(Builder& builder, const Tensor& condition, const Tensor& if_true,
              const Tensor& if_false) {
  const Shape shape = common_shape(condition.shape, common_shape(if_true.shape, if_false.shape));
  builder.make_room(shape);
  if (condition.is_constant()) {
    const Tensor both = builder.join({broadcast(if_true, shape), broadcast(if_false, shape)});
    Integers positions = integers_of(broadcast(condition, shape));
    const std::int64_t count = std::ssize(positions);
    for (std::int64_t i = 0; i < count; ++i) positions[i] = positions[i] != 0 ? i : count + i;
    return reshape(pick(both, positions), shape);
  }
  Facts& facts = builder.facts();
  if (!facts.of(condition).is_bit()) fail("its condition is not a truth value");
  if (has_special_numbers(if_true) || has_special_numbers(if_false)) {
    fail<Unsupported>(
        "whether it gives an infinity or NaN depends on the input; use a finite number, such as "
        "-1e4 for a mask");
  }
  const Type type = if_true.is_constant() ? if_false.type : if_true.type;
  const Tensor a = as_real(if_true);
  const Tensor b = as_real(if_false);
  if (!is_discrete(type) && condition.shape == shape && condition.size() > 0) {
    auto bent = select_continuously(builder, condition, broadcast(a, shape), broadcast(b, shape));
    if (bent) return with_type(std::move(*bent), type);
  }
  const Tensor result = with_type(select_by_products(builder, as_real(condition), a, b), type);
  return limited(builder, result, hull(facts.of(a).range, facts.of(b).range));
}

}  // namespace provenn::onnx
