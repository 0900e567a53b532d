#include "systems/step/set_arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <iterator>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "model/system/ball.hpp"
#include "systems/domains/hybridisation.hpp"

namespace provenn::systems {
namespace {

constexpr Interval at_most_zero{-infinity, 0};
constexpr Interval at_least_zero{0, infinity};

Interval enclosure_of(const Rational& number) {
  const bool is_small_integer = number.get_den() == 1 && number.get_num().fits_sint_p();
  return is_small_integer ? Interval::point(number.get_num().get_d()) : Interval::around(number);
}

}  // namespace

SetArithmetic::SetArithmetic(const Task& task)
    : task_(task), flow_(task.system, task.context), enclosures_(task.system.expressions.size()) {}

SetArithmetic::Numbers SetArithmetic::begin(const Stage& stage, const AbstractState& state,
                                            std::span<const Interval> shares) {
  affine_.reset(state.bounds, stage.picks.size());
  shares_ = shares;
  pick_symbols_.assign(stage.picks.size(), std::nullopt);
  log_.clear();
  forks_.clear();
  cursor_ = rationals_used_ = 0;
  is_resuming_ = is_void_ = has_departed_ = false;
  outcomes_.clear();
  Numbers coordinates;
  coordinates.reserve(state.fixed.size());
  for (const std::optional<Rational>& fixed : state.fixed) {
    coordinates.push_back(fixed
                              ? exactly(*fixed)
                              : Number{static_cast<AffineArithmetic::Number>(coordinates.size())});
  }
  return coordinates;
}

// The last fork with a case left is decided again, from the moment before it.
bool SetArithmetic::advance() {
  while (!forks_.empty() && ++forks_.back().taken == forks_.back().count) forks_.pop_back();
  if (forks_.empty()) return false;
  const Bookmark& before = forks_.back().before;
  log_.resize(before.entries);
  rationals_used_ = before.rationals;
  affine_.roll_back(before.mark);
  cursor_ = 0;
  is_resuming_ = true;
  is_void_ = has_departed_ = false;
  flow_.forget_watches();
  return true;
}

SetArithmetic::Number SetArithmetic::logged(const auto& compute) {
  work_ += 200;
  if (cursor_ == log_.size()) {
    assert(!is_resuming_);
    log_.push_back({.number = compute()});
  }
  return log_[cursor_++].number;
}

// `decide` may call `choose` once.
std::size_t SetArithmetic::decided(const auto& decide) {
  work_ += 200;
  if (cursor_ == log_.size()) {
    before_decision_ = {log_.size(), rationals_used_, affine_.mark()};
    log_.push_back({.decision = decide()});
    assert(!is_resuming_);
  }
  return log_[cursor_++].decision;
}

std::size_t SetArithmetic::choose(std::size_t count) {
  assert(count > 0);
  if (std::exchange(is_resuming_, false)) {
    if (forks_.back().count != count) throw std::logic_error("two executions of a step differ");
    return forks_.back().taken;
  }
  if (count > 1 && !is_void_) forks_.push_back({before_decision_, 0, count});
  return 0;
}

bool SetArithmetic::takes_detour() {
  detour_ = cursor_;
  return decided([&] { return choose(2); }) == 0;
}

bool SetArithmetic::ends_detour_whole() {
  return decided([&]() -> std::size_t {
           if (is_void_ || forks_.back().before.entries != detour_) return 0;
           forks_.pop_back();
           return 1;
         }) == 1;
}

// A bound on a multiple of one number is exactly a bound on that number, which keeps ties.
void SetArithmetic::assume(Number number, Interval range) {
  is_void_ |= !affine_.assume(number.form, range);
  if (number.sum == nullptr || (range != at_most_zero && range != at_least_zero)) return;
  const Rational& factor = number.sum->numbers[0];
  const Interval end = enclosure_of(-number.sum->numbers[1] / factor);
  const bool is_upper = (factor > 0) == (range == at_most_zero);
  is_void_ |= !affine_.restrict(
      number.operand, is_upper ? Interval{-infinity, end.upper} : Interval{end.lower, infinity});
  work_ += 5000;
}

AbstractState SetArithmetic::project(const Numbers& numbers) {
  AbstractState state;
  AffineArithmetic::Numbers forms;
  forms.reserve(numbers.size());
  state.fixed.reserve(numbers.size());
  for (const Number& number : numbers) {
    forms.push_back(number.form);
    state.fixed.push_back(number.exact != nullptr ? std::optional(*number.exact) : std::nullopt);
  }
  state.bounds = affine_.project(forms);
  return state;
}

SetArithmetic::Number SetArithmetic::exactly(const Rational& number) {
  work_ += 1000;
  const AffineArithmetic::Number form = affine_.any_in(enclosure_of(number));
  if (bits_of(number) > most_folded_bits) return {form};
  if (rationals_used_ == rationals_.size()) rationals_.emplace_back();
  return {form, &(rationals_[rationals_used_++] = number)};
}

std::span<const Interval> SetArithmetic::enclosures(const Expression& expression) {
  std::vector<Interval>& known = enclosures_[&expression - task_.system.expressions.data()];
  if (known.empty())
    std::ranges::transform(expression.numbers, std::back_inserter(known), enclosure_of);
  return known;
}

SetArithmetic::Number SetArithmetic::constant(const Expression& expression) {
  return logged(
      [&] { return Number{affine_.any_in(enclosures(expression)[0]), expression.numbers.data()}; });
}

SetArithmetic::Number SetArithmetic::whole(std::size_t number) {
  return logged([&] { return exactly(total_ = number); });
}

SetArithmetic::Number SetArithmetic::sum_of_operands(const Expression& expression) {
  return logged([&] {
    if (std::ranges::all_of(operands_,
                            [](const Number& operand) { return operand.exact != nullptr; })) {
      total_ = expression.numbers.back();
      for (std::size_t i = 0; i < operands_.size(); ++i)
        total_ += expression.numbers[i] * *operands_[i].exact;
      work_ += 1500 * static_cast<double>(operands_.size());
      return exactly(total_);
    }
    const std::span<const Interval> numbers = enclosures(expression);
    Interval known;
    terms_.clear();
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      known = known + numbers[i] * range(operands_[i]);
      terms_.push_back({expression.nearest[i], operands_[i].form});
    }
    work_ += 200 * static_cast<double>(operands_.size());
    Number result{affine_.sum(terms_, numbers.back(), known + numbers.back())};
    if (operands_.size() == 1 && expression.numbers[0] != 0) {
      result.sum = &expression;
      result.operand = operands_[0].form;
    }
    return result;
  });
}

SetArithmetic::Number SetArithmetic::scaled(Number number, const Rational& factor) {
  if (number.exact != nullptr) return exactly(factor * *number.exact);
  if (factor == 0) return exactly(factor);
  const Interval size = enclosure_of(factor);
  if (!size.finite()) return {affine_.any_in(size * range(number))};
  return {affine_.sum(std::array{AffineArithmetic::Term{size.lower, number.form}}, {},
                      size * range(number))};
}

// A quotient by zero is never used: a check has ended the run.
SetArithmetic::Number SetArithmetic::combine(Op op, Number left, Number right) {
  return logged([&]() -> Number {
    if (op == Op::multiply) {
      if (left.exact != nullptr) return scaled(right, *left.exact);
      return right.exact != nullptr ? scaled(left, *right.exact)
                                    : Number{affine_.product(left.form, right.form)};
    }
    if (op == Op::divide) {
      if (right.exact != nullptr) return *right.exact == 0 ? right : scaled(left, 1 / *right.exact);
      is_void_ |= !affine_.restrict(right.form, range_near_zero(right));
      return {affine_.quotient(left.form, right.form)};
    }
    assert(op == Op::maximum || op == Op::minimum);
    const bool greatest = op == Op::maximum;
    if (left.exact != nullptr && right.exact != nullptr)
      return (*left.exact > *right.exact) == greatest ? left : right;
    const AffineArithmetic::Number result = affine_.extreme(greatest, left.form, right.form);
    if (result == left.form || result == right.form) return result == left.form ? left : right;
    // An absolute value is never below the mean of its two cases, which intervals do not see.
    const auto is_opposite = [](const Number& one, const Number& other) {
      return one.sum != nullptr && one.operand == other.form && one.sum->numbers[0] == -1 &&
             one.sum->numbers[1] == 0;
    };
    if (greatest && (is_opposite(left, right) || is_opposite(right, left)))
      is_void_ |= !affine_.restrict(result, at_least_zero);
    return {result};
  });
}

// A check has ended each run in which a root is undefined.
SetArithmetic::Number SetArithmetic::apply(const Function& function, Number operand) {
  return logged([&] {
    if (&function == &functions::sqrt)
      operand.form = affine_.extreme(true, operand.form, affine_.any_in({}));
    return Number{affine_.apply(function, operand.form)};
  });
}

// There is a case for each whole number. Among very many, the result is taken as a real one.
SetArithmetic::Number SetArithmetic::floor(Number operand) {
  if (operand.exact != nullptr) return logged([&] { return exactly(floor_of(*operand.exact)); });
  // The operand narrows once a case is taken, so the log keeps what its range was.
  const Interval wholes = range(logged([&] {
    const Interval known = range(operand);
    return Number{affine_.any_in({std::floor(known.lower), std::floor(known.upper)})};
  }));
  const std::optional<double> whole = one_of(wholes);
  return logged([&] {
    if (!whole) {
      return Number{
          affine_.sum(std::array{AffineArithmetic::Term{1, operand.form}}, {-1, 0}, wholes)};
    }
    assume(operand, {*whole, *whole + 1});
    return exactly(*whole);
  });
}

// Forks on the whole numbers of a range, unless they are too many.
std::optional<double> SetArithmetic::one_of(Interval wholes) {
  constexpr double most_cases = 256;
  if (!(wholes.width() < most_cases) || wholes.magnitude() >= 0x1p52) return std::nullopt;
  const std::size_t taken =
      decided([&] { return choose(static_cast<std::size_t>(wholes.width()) + 1); });
  return wholes.lower + static_cast<double>(taken);
}

SetArithmetic::Number SetArithmetic::pick_given(const Expression& choice, Number lower,
                                                Number upper) {
  Rational value = choice.index < given->size() ? (*given)[choice.index] : Rational();
  if (choice.op == Op::integer_choice) {
    const auto negated = [&](Number number) { return logged([&] { return scaled(number, -1); }); };
    lower = negated(floor(negated(lower)));
    upper = floor(upper);
    value = floor_of(value + Rational(1, 2));
  }
  const Number picked = logged([&] { return exactly(value); });
  return combine(Op::minimum, combine(Op::maximum, picked, lower), upper);
}

SetArithmetic::Number SetArithmetic::pick(const Expression& choice, Number lower, Number upper) {
  if (given != nullptr) return pick_given(choice, lower, upper);
  if (choice.op == Op::integer_choice) return pick_whole(lower, upper);
  return logged([&] { return pick_real(choice, lower, upper); });
}

// The pick is lower + share · (upper - lower). A check has ended each run whose range is empty.
SetArithmetic::Number SetArithmetic::pick_real(const Expression& choice, Number lower,
                                               Number upper) {
  pick_symbols_[choice.index].reset();
  const Interval share = shares_.empty() ? Interval{0, 1} : shares_[choice.index];
  const Interval known = hull(range(lower), range(upper));
  if (lower.exact != nullptr && upper.exact != nullptr) {
    if (*lower.exact >= *upper.exact) return upper;
    const Number picked{affine_.pick(choice.index, part_of(range(lower), range(upper), share))};
    pick_symbols_[choice.index] = affine_.symbol_of(picked.form);
    return picked;
  }
  const AffineArithmetic::Number way = affine_.pick(choice.index, share);
  pick_symbols_[choice.index] = affine_.symbol_of(way);
  const AffineArithmetic::Number offset =
      affine_.product(way, affine_.difference(upper.form, lower.form));
  return {affine_.sum(
      std::array{AffineArithmetic::Term{1, lower.form}, AffineArithmetic::Term{1, offset}}, {},
      known)};
}

// Where a range holds no whole number, the pick is the one below it. A pick among very many is
// taken as a real one, which only adds runs.
SetArithmetic::Number SetArithmetic::pick_whole(Number lower, Number upper) {
  const Interval low =
      lower.exact != nullptr ? enclosure_of(ceiling_of(*lower.exact)) : range(lower);
  const Interval high =
      upper.exact != nullptr ? enclosure_of(floor_of(*upper.exact)) : range(upper);
  // The ends may narrow once the pick is made, so the log keeps what they were.
  const Number all = logged([&] {
    return Number{affine_.any_in(
        {std::min(std::ceil(low.lower), std::floor(high.lower)), std::floor(high.upper)})};
  });
  const Interval wholes = range(all);
  const std::optional<double> whole = one_of(wholes);
  const Number picked = logged([&] {
    const Number number = whole ? exactly(*whole) : Number{affine_.any_in(wholes)};
    if (upper.exact == nullptr) assume({affine_.difference(number.form, upper.form)}, at_most_zero);
    return number;
  });
  if (lower.exact != nullptr && upper.exact != nullptr) return picked;
  const Number shortfall =
      logged([&] { return Number{affine_.difference(lower.form, picked.form)}; });
  if (is_negative(shortfall, true)) return picked;
  return logged([&] {
    const Number room{affine_.difference(upper.form, picked.form)};
    is_void_ |= range(room).lower >= 1;
    assume(room, {-infinity, 1});
    return picked;
  });
}

// The plain call gives the outputs' ranges, and stands where pieces do no better.
AffineArithmetic::Numbers SetArithmetic::call_in_pieces(const Graph& network,
                                                        const AffineArithmetic::Numbers& inputs) {
  const Zonotope set = affine_.project(inputs);
  AffineArithmetic::Numbers outputs = affine_.call(network, inputs);
  std::vector<Interval> ranges;
  for (const AffineArithmetic::Number output : outputs) ranges.push_back(affine_.range(output));
  const GraphEnclosure enclose = [&](const Zonotope& piece) {
    task_.context.check();
    scratch_.reset(piece);
    AffineArithmetic::Numbers numbers(piece.rows.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::copy(scratch_.call(network, numbers), std::back_inserter(numbers));
    return scratch_.project(numbers);
  };
  const auto found = hybridise(set, ranges, call_pieces, enclose, work_);
  if (!found) return outputs;
  AffineArithmetic::Numbers symbols(found->remainder.symbols);
  for (AffineArithmetic::Number& symbol : symbols) symbol = affine_.any_in({-1, 1});
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const AffineForm& rest = found->remainder.rows[i];
    if (!(rest.range.width() < ranges[i].width())) continue;
    terms_.clear();
    for (std::size_t j = 0; j < inputs.size(); ++j)
      terms_.push_back({found->slopes[i][j], inputs[j]});
    for (std::size_t j = 0; j < rest.weights.size(); ++j)
      terms_.push_back({rest.weights[j], symbols[j]});
    const Interval known = intersect(ranges[i], found->box[i]);
    outputs[i] = affine_.sum(terms_, rest.offset(), known.empty() ? ranges[i] : known);
  }
  return outputs;
}

SetArithmetic::Numbers SetArithmetic::call(const Graph& network, const Numbers& inputs) {
  AffineArithmetic::Numbers forms;
  if (cursor_ == log_.size()) {
    task_.context.check();
    forms.reserve(inputs.size());
    for (const Number& input : inputs) forms.push_back(input.form);
    forms = call_pieces > 1 ? call_in_pieces(network, forms) : affine_.call(network, forms);
  }
  Numbers outputs;
  outputs.reserve(network.outputs.size());
  for (std::size_t i = 0; i < network.outputs.size(); ++i)
    outputs.push_back(logged([&] { return Number{forms[i]}; }));
  return outputs;
}

std::vector<AffineForm> SetArithmetic::forms_of(const Numbers& numbers) {
  std::vector<AffineForm> forms;
  forms.reserve(numbers.size());
  for (const Number& number : numbers) forms.push_back(affine_.shared_form(number.form));
  return forms;
}

// While the log has this entry, the flow is the one that was begun here.
void SetArithmetic::depart(const Numbers& inputs) {
  has_departed_ = true;
  logged([&] {
    flow_.depart(forms_of(inputs));
    return Number{};
  });
}

// Each outcome that some run may have is a case, which goes on with all the runs.
std::size_t SetArithmetic::watch(const Watch& watch, const Numbers& held) {
  const std::vector<std::size_t>& outcomes = outcomes_[decided([&] {
    outcomes_.push_back(is_void_ ? std::vector{watch.lost()}
                                 : flow_.outcomes(watch, forms_of(held)));
    return outcomes_.size() - 1;
  })];
  return outcomes[decided([&] { return choose(outcomes.size()); })];
}

SetArithmetic::Numbers SetArithmetic::arrive() {
  AffineArithmetic::Numbers forms;
  if (cursor_ == log_.size()) forms = affine_.adopt(flow_.arrival(), flow_.shared_symbols());
  Numbers moved;
  for (std::size_t i = 0; i < task_.system.flow.slots.size(); ++i)
    moved.push_back(logged([&] { return Number{forms[i]}; }));
  return moved;
}

// The facts are asked only if the plain range leaves the sign open.
Interval SetArithmetic::range_near_zero(Number number) {
  if (!range(number).contains(0)) return range(number);
  const Interval tight = affine_.tight_range(number.form);
  is_void_ |= tight.empty();
  return tight.empty() ? range(number) : tight;
}

// Each case keeps the boundary, since sets are closed. That only adds runs.
bool SetArithmetic::is_negative(Number number, bool or_zero) {
  return decided([&]() -> std::size_t {
           if (number.exact != nullptr) return sgn(*number.exact) < (or_zero ? 1 : 0) ? 1 : 0;
           const auto [lower, upper] = range_near_zero(number);
           if (or_zero ? upper <= 0 : upper < 0) return 1;
           if (or_zero ? lower > 0 : lower >= 0) return 0;
           const std::size_t holds = choose(2);
           assume(number, holds == 1 ? at_most_zero : at_least_zero);
           return holds;
         }) == 1;
}

bool SetArithmetic::is_zero(Number number) {
  return decided([&]() -> std::size_t {
           if (number.exact != nullptr) return *number.exact == 0 ? 1 : 0;
           const Interval known = range_near_zero(number);
           if (!known.contains(0) || known == Interval{}) return known.contains(0) ? 1 : 0;
           if (choose(2) == 0) return 0;
           assume(number, at_most_zero);
           assume(number, at_least_zero);
           return 1;
         }) == 1;
}

// A score is out if another is surely greater, or surely as great and earlier.
std::size_t SetArithmetic::argmax(const Numbers& scores) {
  return decided([&]() -> std::size_t {
    const auto lead = [&](std::size_t one, std::size_t other) {
      const Number& a = scores[one];
      const Number& b = scores[other];
      if (a.exact != nullptr && b.exact != nullptr)
        return exactly(Rational(sgn(*a.exact - *b.exact)));
      return a.form == b.form ? exactly(0) : Number{affine_.difference(a.form, b.form)};
    };
    double floor = -infinity;
    for (const Number& score : scores) floor = std::max(floor, range(score).lower);
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (range(scores[i]).upper >= floor) open.push_back(i);
    }
    for (std::size_t i = open.size(); i-- > 0;) {
      task_.context.check();
      const bool is_out = std::ranges::any_of(open, [&](std::size_t rival) {
        if (rival == open[i]) return false;
        const double least = range_near_zero(lead(rival, open[i])).lower;
        return rival < open[i] ? least >= 0 : least > 0;
      });
      if (is_out) open.erase(open.begin() + static_cast<std::ptrdiff_t>(i));
    }
    const std::size_t winner = open[choose(open.size())];
    for (const std::size_t rival : open) {
      if (rival != winner) assume(lead(rival, winner), at_most_zero);
    }
    return winner;
  });
}

// There is a case for each whole number in the range, and one for all else.
std::optional<std::size_t> SetArithmetic::index(Number number, std::size_t count) {
  const std::size_t found = decided([&]() -> std::size_t {
    if (const Rational* exact = number.exact) {
      return exact->get_den() == 1 && *exact >= 0 && *exact < count ? exact->get_num().get_ui()
                                                                    : count;
    }
    const Interval known = range(number);
    const Interval wholes = intersect({std::ceil(known.lower), std::floor(known.upper)},
                                      {0, static_cast<double>(count) - 1});
    if (wholes.empty()) return count;
    const auto cases = static_cast<std::size_t>(wholes.width()) + 1;
    const std::size_t taken = choose(cases + (known.lower < known.upper ? 1 : 0));
    if (taken == cases) return count;
    const double whole = wholes.lower + static_cast<double>(taken);
    assume(number, Interval::point(whole));
    return static_cast<std::size_t>(whole);
  });
  return found < count ? std::optional(found) : std::nullopt;
}

Interval part_of(Interval lower, Interval upper, Interval share) {
  const auto at = [&](double way) {
    return way == 0 ? lower : way == 1 ? upper : lower + Interval::point(way) * (upper - lower);
  };
  return hull(at(share.lower), at(share.upper));
}

}  // namespace provenn::systems
