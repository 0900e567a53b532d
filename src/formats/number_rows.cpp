#include "formats/number_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "provenn/error.hpp"

namespace provenn {
namespace {

bool is_separator(char c) {
  return c == ',' || c == ' ' || c == '\t' || c == ';' || c == '|' || c == '"';
}
bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool starts_comment(std::string_view text) {
  return text.starts_with('#') || text.starts_with("//");
}
bool ends_number(std::string_view rest) {
  return rest.empty() || is_separator(rest[0]) || is_line_end(rest[0]) || starts_comment(rest);
}

/// A number of a double's range can have an exponent that is too long to work out exactly only if
/// it is zero or has thousands of digits, so hardly any number needs the slow look.
bool can_be_exact(std::string_view written, double nearest) {
  constexpr std::size_t many_digits = 1000;
  constexpr std::size_t short_exponent = 5;
  if (nearest != 0 && written.size() < many_digits) return true;
  const std::size_t exponent = std::min(written.find_first_of("eE"), written.size());
  return written.size() - exponent <= short_exponent || parse_decimal(written).has_value();
}

}  // namespace

NumberRows::NumberRows(std::string text, std::string source, Context& context)
    : text_(std::make_shared<const std::string>(std::move(text))),
      rest_(*text_),
      source_(std::move(source)),
      context_(&context) {}

void NumberRows::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", source_, line_, cause));
}

bool NumberRows::find_number() {
  while (!rest_.empty() && is_separator(rest_[0])) rest_.remove_prefix(1);
  if (starts_comment(rest_))
    rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
  return !rest_.empty() && !is_line_end(rest_[0]);
}

bool NumberRows::at_end() {
  while (!find_number()) {
    if (rest_.empty()) return true;
    context_->check();
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    if (!rest_.empty()) ++line_;
  }
  return false;
}

void NumberRows::read_number(Decimals& numbers, std::string_view what, bool may_be_infinite) {
  const std::size_t plus = rest_.starts_with('+') && !rest_.starts_with("+-") ? 1 : 0;
  double nearest = 0;
  const auto [end, error] =
      std::from_chars(rest_.data() + plus, rest_.data() + rest_.size(), nearest);
  std::size_t length = end - rest_.data();
  if (error == std::errc::invalid_argument || !ends_number(rest_.substr(length))) {
    constexpr std::size_t longest_quote = 40;
    while (length < longest_quote && !ends_number(rest_.substr(length))) ++length;
    fail(fmt::format("`{}` in {} is not a number", rest_.substr(0, length), what));
  }
  const std::string_view written = rest_.substr(0, length);
  if (std::isnan(nearest) || (std::isinf(nearest) && !may_be_infinite)) {
    fail(fmt::format("`{}` in {} is NaN or infinite; did training diverge?", written, what));
  }
  // Below the normal range, the nearest double is not within one rounding of the decimal.
  if (error != std::errc() || std::fpclassify(nearest) == FP_SUBNORMAL ||
      !can_be_exact(written, nearest)) {
    fail(fmt::format("`{:.40}` in {} is outside the range of float64", written, what));
  }
  numbers.nearest.push_back(nearest);
  numbers.written.push_back(written);
  rest_.remove_prefix(length);
}

std::size_t NumberRows::read(Decimals& numbers, std::string_view what, bool may_be_infinite) {
  if (at_end()) fail(fmt::format("the file ends before {}; it may be cut off", what));
  constexpr std::size_t numbers_between_checks = 1 << 16;
  std::size_t count = 0;
  while (find_number()) {
    read_number(numbers, what, may_be_infinite);
    if (++count % numbers_between_checks == 0) context_->check();
  }
  return count;
}

void NumberRows::skip(std::string_view what) {
  if (at_end()) fail(fmt::format("the file ends before {}; it may be cut off", what));
  rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
}

Coefficients NumberRows::exactly(Decimals numbers) const {
  const auto exact = [](std::string_view written) { return parse_decimal(written).value_or(0); };
  // Layers of small integers, as people write them, are then known to carry no rounding error.
  constexpr std::size_t worth_a_look = 1024;
  if (numbers.size() <= worth_a_look &&
      std::ranges::all_of(numbers.written, [&](auto each) { return is_double(exact(each)); })) {
    return Coefficients(std::move(numbers.nearest));
  }
  return {std::move(numbers.nearest), [exact, text = text_, written = std::move(numbers.written)](
                                          std::size_t index) { return exact(written[index]); }};
}

}  // namespace provenn
