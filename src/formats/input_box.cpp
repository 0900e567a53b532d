#include "formats/input_box.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

namespace provenn {
namespace {

std::size_t count_of(const ExactNumbers& numbers) {
  return numbers.decimals.empty() ? numbers.doubles.size() : numbers.decimals.size();
}

class BoxReader {
 public:
  BoxReader(const InputBox& box, std::size_t inputs, const std::string& source)
      : box_(box), source_(source) {
    for (const ExactNumbers* numbers : {&box.lower, &box.upper, &box.centre, &box.epsilon}) {
      const std::size_t count = count_of(*numbers);
      if (count == 0 || count == (numbers->is_for_all ? 1 : inputs)) continue;
      fail(fmt::format("the box has {} numbers, but the network has {} inputs", count, inputs));
    }
    if ((count_of(box.centre) == 0) != (count_of(box.epsilon) == 0)) {
      fail("a box needs both a centre and an epsilon, or neither");
    }
  }

  /// Sets `end` to an input's lower bound on side -1, or its upper bound on side 1, if it has that.
  /// An image has hundreds of thousands, so the rationals are reused.
  bool find_bound(std::size_t input, int side, Rational& end) {
    bool is_bounded = read(side < 0 ? box_.lower : box_.upper, input, side, end);
    if (read(box_.epsilon, input, 1, epsilon_)) {
      if (epsilon_ < 0) fail("the box's epsilon must not be negative");
      read(box_.centre, input, 0, reach_);
      side < 0 ? reach_ -= epsilon_ : reach_ += epsilon_;
      if (!is_bounded || (side < 0 ? reach_ > end : reach_ < end)) end = reach_;
      is_bounded = true;
    }
    // The search works with the doubles next to each number, so there must be some.
    constexpr std::size_t surely_finite_bits = 1000;
    if (is_bounded && mpz_sizeinbase(end.get_num_mpz_t(), 2) >= surely_finite_bits &&
        std::isinf(round_up(abs(end)))) {
      fail("a bound of the box is beyond 1.8e308, the largest that is supported");
    }
    return is_bounded;
  }

 private:
  /// Returns false for a number that is left out, and for the infinity that has the sign `open`.
  bool read(const ExactNumbers& numbers, std::size_t input, int open, Rational& number) const {
    if (count_of(numbers) == 0) return false;
    const std::size_t place = numbers.is_for_all ? 0 : input;
    if (numbers.decimals.empty() && std::isfinite(numbers.doubles[place])) {
      number = numbers.doubles[place];
      return true;
    }
    const std::string text = numbers.decimals.empty() ? fmt::format("{}", numbers.doubles[place])
                                                      : numbers.decimals[place];
    if (open != 0 && text == (open < 0 ? "-inf" : "inf")) return false;
    const auto decimal = parse_decimal(text);
    if (!decimal) {
      fail(fmt::format("the box has '{:.40}' for input {}, where it needs a number", text, input));
    }
    number = *decimal;
    return true;
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", source_, cause));
  }

  const InputBox& box_;
  const std::string& source_;
  Rational epsilon_;
  Rational reach_;
};

template <typename Use>
void for_each_bound(const InputBox& box, std::size_t inputs, const std::string& source,
                    Context& context, const Use& use) {
  BoxReader reader(box, inputs, source);
  Rational end;
  for (std::size_t input = 0; input < inputs; ++input) {
    context.check();
    for (const int side : {-1, 1}) {
      if (reader.find_bound(input, side, end)) use(input, side, end);
    }
  }
}

}  // namespace

std::size_t size_of(const InputBox& box) {
  std::size_t size = 0;
  for (const ExactNumbers* numbers : {&box.lower, &box.upper, &box.centre, &box.epsilon}) {
    if (!numbers->is_for_all) size = std::max(size, count_of(*numbers));
  }
  return size;
}

std::vector<Formula> bounds_of(const InputBox& box, const Values& inputs, const std::string& source,
                               Context& context) {
  std::vector<Formula> bounds;
  bounds.reserve(2 * inputs.size());
  for_each_bound(box, inputs.size(), source, context,
                 [&](std::size_t input, int side, const Rational& end) {
                   Atom atom{std::vector<Term>(1), end};
                   atom.terms[0].value = inputs[input];
                   atom.terms[0].coefficient = side;
                   if (side > 0) atom.constant = -atom.constant;
                   bounds.push_back(Formula::of(std::move(atom)));
                 });
  return bounds;
}

std::vector<InputEnds> ends_of(const InputBox& box, std::size_t inputs, const std::string& source,
                               Context& context) {
  std::vector<InputEnds> ends(inputs);
  for_each_bound(box, inputs, source, context,
                 [&](std::size_t input, int side, const Rational& end) {
                   (side < 0 ? ends[input].lower : ends[input].upper) = end;
                 });
  return ends;
}

std::string bounds_in_vnnlib(const InputBox& box, std::size_t inputs, const std::string& source,
                             Context& context) {
  std::string text;
  for_each_bound(
      box, inputs, source, context, [&](std::size_t input, int side, const Rational& end) {
        // A sum of doubles and decimals has a finite decimal.
        text +=
            fmt::format("(assert ({} X_{} {}))\n", side < 0 ? ">=" : "<=", input, *to_decimal(end));
      });
  return text;
}

}  // namespace provenn
