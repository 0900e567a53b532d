#include "model/proof.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace provenn {

static_assert(std::endian::native == std::endian::little, "proofs store doubles little-endian");

void ProofBytes::count(std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  bytes += static_cast<char>(number);
}

void ProofBytes::real(double number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void ProofBytes::interval(Interval range) {
  real(range.lower);
  real(range.upper);
}

void ProofBytes::rational(const Rational& number) { text(number.get_str(16)); }

void ProofBytes::text(std::string_view text) {
  count(text.size());
  bytes += text;
}

std::string_view ProofCursor::take(std::size_t length) {
  if (length > rest_.size()) throw Rejection("the proof is cut short");
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return taken;
}

std::uint64_t ProofCursor::count() {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 63; shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(take(1).front());
    number |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return number;
  }
  throw Rejection("a count is too large");
}

std::size_t ProofCursor::index(std::size_t end, std::string_view of_what) {
  const std::uint64_t number = count();
  if (number < end) return number;
  throw Rejection("there is no " + std::string(of_what) + ' ' + std::to_string(number));
}

double ProofCursor::real() {
  double number = 0;
  std::memcpy(&number, take(sizeof number).data(), sizeof number);
  if (std::isnan(number)) throw Rejection("a number is NaN");
  return number;
}

double ProofCursor::finite() {
  const double number = real();
  if (!std::isfinite(number)) throw Rejection("a number is infinite");
  return number;
}

Interval ProofCursor::interval() {
  const double lower = real();
  return {lower, real()};
}

Rational ProofCursor::rational() {
  const std::string digits(text());
  Rational number;
  if (digits.find_first_not_of("-/0123456789abcdef") != std::string::npos ||
      number.set_str(digits, 16) != 0 || number.get_den() == 0) {
    throw Rejection("a fraction is malformed");
  }
  number.canonicalize();
  return number;
}

std::string_view ProofCursor::text() { return take(count()); }

}  // namespace provenn
