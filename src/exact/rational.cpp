#include "exact/rational.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "exact/interval.hpp"

namespace provenn {
namespace {

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view take_digits(std::string_view& text) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

mpz_class power_of_ten(std::size_t exponent) {
  mpz_class power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, exponent);
  return power;
}

double round_toward_zero(const Rational& number) {
  constexpr double largest = std::numeric_limits<double>::max();
  return std::clamp(number.get_d(), -largest, largest);
}

}  // namespace

std::optional<Rational> parse_decimal(std::string_view text) {
  const bool negative = take_sign(text);
  std::string digits(take_digits(text));
  long exponent = 0;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const auto fraction = take_digits(text);
    digits += fraction;
    exponent = -static_cast<long>(fraction.size());
  }
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool shrinks = take_sign(text);
    const auto written = take_digits(text);
    long shift = 0;
    const auto read = std::from_chars(written.data(), written.data() + written.size(), shift);
    if (read.ec != std::errc() || shift > 10'000) return std::nullopt;
    exponent += shrinks ? -shift : shift;
  }
  if (digits.empty() || !text.empty()) return std::nullopt;

  Rational number;
  number.get_num().set_str(digits, 10);
  (exponent < 0 ? number.get_den() : number.get_num()) *= power_of_ten(std::labs(exponent));
  number.canonicalize();
  if (negative) number = -number;
  return number;
}

std::optional<std::string> to_decimal(const Rational& number) {
  mpz_class rest = number.get_den();
  const std::size_t twos = mpz_remove(rest.get_mpz_t(), rest.get_mpz_t(), mpz_class(2).get_mpz_t());
  const std::size_t fives =
      mpz_remove(rest.get_mpz_t(), rest.get_mpz_t(), mpz_class(5).get_mpz_t());
  if (rest != 1) return std::nullopt;

  const auto places = std::max<std::size_t>({twos, fives, 1});
  const mpz_class scaled = abs(number.get_num()) * power_of_ten(places) / number.get_den();
  std::string text = scaled.get_str();
  if (text.size() <= places) text.insert(0, places + 1 - text.size(), '0');
  text.insert(text.size() - places, 1, '.');
  if (number < 0) text.insert(0, 1, '-');
  return text;
}

double round_down(const Rational& number) {
  const double near = round_toward_zero(number);
  return number < near ? std::nextafter(near, -infinity) : near;
}

double round_up(const Rational& number) {
  const double near = round_toward_zero(number);
  return number > near ? std::nextafter(near, infinity) : near;
}

double round_nearest(const Rational& number) {
  const double inner = round_toward_zero(number);
  if (number == inner) return inner;
  const double outer = std::nextafter(inner, number < 0 ? -infinity : infinity);
  if (std::isinf(outer)) return outer;
  const int side = cmp(abs(number - inner), abs(number - outer));
  const bool inner_is_even = std::bit_cast<std::uint64_t>(inner) % 2 == 0;
  return side < 0 || (side == 0 && inner_is_even) ? inner : outer;
}

bool is_double(const Rational& number) { return number == round_toward_zero(number); }

}  // namespace provenn
