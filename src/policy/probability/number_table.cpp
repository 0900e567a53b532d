#include "policy/probability/number_table.hpp"

#include <algorithm>

#include "model/jani/evaluation.hpp"
#include "policy/random.hpp"

namespace provenn::policy {

NumberTable::NumberTable() : computed_(1024) {
  id_of(Rational(0));
  id_of(Rational(1));
}

std::size_t NumberTable::Hash::operator()(const Rational& value) const {
  std::uint64_t hash = sgn(value);
  for (const mpz_srcptr part : {value.get_num_mpz_t(), value.get_den_mpz_t()}) {
    for (std::size_t i = 0; i < mpz_size(part); ++i) {
      hash = scramble(hash ^ mpz_getlimbn(part, static_cast<mp_size_t>(i)));
    }
  }
  return hash;
}

NumberId NumberTable::id_of(const Rational& value) {
  if (sgn(value) == 0 && size() > 0) return zero;
  const auto [entry, is_new] = ids_.try_emplace(value, values_.size());
  if (is_new) {
    values_.push_back(value);
    enclosures_.push_back(Interval::around(value));
    if (8 * size() > computed_.size()) computed_.assign(4 * computed_.size(), {});
  }
  return entry->second;
}

NumberId NumberTable::id_of(jani::Integer value) {
  if (value == 0 || value == 1) return static_cast<NumberId>(value);
  const auto [entry, is_new] = integers_.try_emplace(value);
  if (is_new) entry->second = id_of(Rational(value));
  return entry->second;
}

NumberId NumberTable::evaluate(const jani::Expression& number, jani::StateView state) {
  if (number->fits_word) return id_of(integer_value(number, state));
  const auto operand = [&](std::size_t i) { return evaluate(number[i], state); };
  switch (number->kind) {
    case jani::Kind::fraction: {
      const auto [entry, is_new] = fractions_.try_emplace(number.operator->());
      if (is_new) entry->second = id_of(*number->fraction);
      return entry->second;
    }
    case jani::Kind::add:
      return sum(operand(0), operand(1));
    case jani::Kind::multiply:
      return product(operand(0), operand(1));
    case jani::Kind::divide:
      return quotient(operand(0), operand(1));
    case jani::Kind::if_then_else:
      return operand(holds(number[0], state) ? 1 : 2);
    default:
      return id_of(exact_value(number, state));
  }
}

NumberId NumberTable::compute(Operation operation, NumberId left, NumberId right) {
  if (operation != Operation::sum && (left == zero || right == zero)) return zero;
  // The sum of two operands need not fall on the same entry as their product.
  const std::uint64_t hash =
      scramble(std::uint64_t{left} << 32 | right) + static_cast<std::uint64_t>(operation);
  const Computed& known = computed_[hash & (computed_.size() - 1)];
  if (known.left == left && known.right == right && known.operation == operation) {
    return known.result;
  }
  const Rational& a = values_[left];
  const Rational& b = values_[right];
  const NumberId result = id_of(operation == Operation::sum       ? Rational(a + b)
                                : operation == Operation::product ? Rational(a * b)
                                                                  : Rational(a / b));
  computed_[hash & (computed_.size() - 1)] = {left, right, result, operation};
  return result;
}

int sign_of_difference(const Extended& left, const Extended& right) {
  const bool are_finite = left.infinite == 0 && right.infinite == 0;
  return std::clamp(are_finite ? cmp(left.finite, right.finite) : left.infinite - right.infinite,
                    -1, 1);
}

Interval enclosure_of(const Extended& value) {
  return value.infinite == 0 ? Interval::around(value.finite)
                             : Interval::point(value.infinite * infinity);
}

}  // namespace provenn::policy
