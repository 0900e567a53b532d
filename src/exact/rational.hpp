#pragma once

#include <gmpxx.h>

#include <optional>
#include <string>
#include <string_view>

namespace provenn {

/// Constructing one from a finite double is exact; from any other it is a crash.
using Rational = mpq_class;

/// The exact value of `[+-]digits[.digits][e[+-]digits]`, where one side of the point may be empty.
/// Nothing for any other text, or for an exponent beyond ±10,000.
std::optional<Rational> parse_decimal(std::string_view text);

/// The number in plain decimals, if they end: nothing for 1/3.
std::optional<std::string> to_decimal(const Rational& number);

/// The doubles next to a number; infinite where none is finite.
double round_down(const Rational& number);
double round_up(const Rational& number);
double round_nearest(const Rational& number);

bool is_double(const Rational& number);

}  // namespace provenn
