#include "formats/radii.hpp"

#include <algorithm>
#include <cmath>

#include "formats/fail.hpp"
#include "provenn/option_table.hpp"

namespace provenn {
namespace {

Fraction parse_radius(std::string text) {
  text.erase(0, text.find_first_not_of(' '));
  text.erase(text.find_last_not_of(' ') + 1);
  Fraction radius;
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) {
    at_option(radius.numerator).set(text);
    return radius;
  }
  auto above = parse_decimal(text.substr(0, slash));
  auto below = parse_decimal(text.substr(slash + 1));
  if (!above || !below || *below <= 0)
    fail("a fraction given by --at must be like 2/255, not '{}'", text);
  if (!is_double(*above) || !is_double(*below)) {
    const Rational quotient = *above / *below;
    above = quotient.get_num();
    below = quotient.get_den();
  }
  if (!is_double(*above) || !is_double(*below))
    fail("the fraction '{}' given by --at has too many digits", text);
  radius = {round_nearest(*above), round_nearest(*below)};
  exact_radius(radius);
  return radius;
}

}  // namespace

std::vector<Fraction> parse_radii(const std::string& list) {
  std::vector<Fraction> radii;
  for (std::size_t first = 0; first <= list.size();) {
    const std::size_t end = std::min(list.find(',', first), list.size());
    radii.push_back(parse_radius(list.substr(first, end - first)));
    first = end + 1;
  }
  return radii;
}

Rational exact_radius(const Fraction& radius) {
  if (!(radius.denominator > 0) || std::isinf(radius.denominator))
    fail("the denominator of a radius must be a positive number, not {}", radius.denominator);
  double quotient = radius.numerator / radius.denominator;
  validate({at_option(quotient)});
  return abs(Rational(radius.numerator) / Rational(radius.denominator));
}

}  // namespace provenn
