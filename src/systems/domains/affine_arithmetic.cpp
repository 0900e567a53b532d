// The forms and their symbols: sums, assumptions, and rolling back.
#include "systems/domains/affine_arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>
#include <new>

#include "bounds/clip.hpp"
#include "bounds/skeleton.hpp"

namespace provenn::systems {

double AffineArithmetic::Form::extent() const { return std::abs(constant) + spread + error; }

void AffineArithmetic::reset(const Zonotope& set, std::size_t picks) {
  forms_.clear();
  pool_size_ = 0;
  lower_.assign(set.symbols, -1);
  upper_.assign(set.symbols, 1);
  if (ones_.size() < set.symbols) ones_.resize(set.symbols, 1);
  assert(set.monomials.symbols() <= set.symbols);
  monomials_ = set.monomials;
  first_pick_ =
      std::exchange(monomials_.taken, std::min(monomials_.taken + picks, monomials_.variables));
  facts_ = set.facts;
  gap_blame_.assign(monomials_.fits_parabolas ? monomials_.taken : 0, 0);
  changed_forms_.clear();
  changed_symbols_.clear();
  for (const AffineForm& row : set.rows) {
    assert(row.weights.size() <= set.symbols);
    const std::uint32_t first = new_weights(row.weights.size());
    std::ranges::copy(row.weights, pool_.begin() + first);
    forms_.push_back({.first = first,
                      .count = static_cast<std::uint32_t>(row.weights.size()),
                      .constant = row.constant,
                      .error = row.error,
                      .spread = spread_of(first, row.weights.size()),
                      .range = row.range});
  }
  work_ += static_cast<double>(set.rows.size() * (200 + 5 * set.symbols));
}

AffineArithmetic::Mark AffineArithmetic::mark() const {
  return {forms_.size(),          pool_size_, lower_.size(), facts_.size(), changed_forms_.size(),
          changed_symbols_.size()};
}

void AffineArithmetic::roll_back(const Mark& mark) {
  for (; changed_forms_.size() > mark.changed_forms; changed_forms_.pop_back()) {
    forms_[changed_forms_.back().first] = changed_forms_.back().second;
  }
  for (; changed_symbols_.size() > mark.changed_symbols; changed_symbols_.pop_back()) {
    const auto& [symbol, range] = changed_symbols_.back();
    lower_[symbol] = range.lower;
    upper_[symbol] = range.upper;
  }
  forms_.resize(mark.forms);
  pool_size_ = mark.weights;
  lower_.resize(mark.symbols);
  upper_.resize(mark.symbols);
  facts_.resize(mark.facts);
}

void AffineArithmetic::change(Number number, const Form& form) {
  changed_forms_.emplace_back(number, std::exchange(forms_[number], form));
}

std::uint32_t AffineArithmetic::new_symbol() {
  lower_.push_back(-1);
  upper_.push_back(1);
  if (ones_.size() < lower_.size()) ones_.push_back(1);
  return static_cast<std::uint32_t>(lower_.size() - 1);
}

// The weights are all 0. The pool may move.
std::uint32_t AffineArithmetic::new_weights(std::size_t count) {
  const std::size_t first = pool_size_;
  if (first + count > std::numeric_limits<std::uint32_t>::max()) throw std::bad_alloc();
  pool_size_ += count;
  if (pool_.size() < pool_size_) pool_.resize(pool_size_);
  std::fill_n(pool_.data() + first, count, 0.0);
  return static_cast<std::uint32_t>(first);
}

void AffineArithmetic::add_weights(double* target, double factor, const Form& form) const {
  const double scale = factor * form.scale;
  const double* const weights = pool_.data() + form.first;
  for (std::size_t j = 0; j < form.count; ++j) target[j] += scale * weights[j];
  if (form.own_weight != 0) target[form.own] += factor * form.own_weight;
}

double AffineArithmetic::spread_of(std::uint32_t first, std::size_t count) const {
  return kernels::widest().sum_sizes(pool_.data() + first, ones_.data(), count);
}

// A symbol comes late, since the factors of a gate need none. A form has room for one symbol of its
// own, so an earlier one joins its weights, which rounds them.
const AffineArithmetic::Form& AffineArithmetic::use(Number number) {
  if (!forms_[number].wants_symbol) return forms_[number];
  Form form = forms_[number];
  const double gap = std::exchange(form.error, 0);
  if (form.own_weight != 0) {
    const std::size_t count = form.length();
    const std::uint32_t first = new_weights(count);
    add_weights(pool_.data() + first, 1, form);
    form.first = first;
    form.count = static_cast<std::uint32_t>(count);
    form.scale = 1;
    form.error = rounding_share(2) * form.spread + underflow_per_size;
  }
  form.own = new_symbol();
  form.own_weight = gap;
  form.spread = (form.spread + gap) * (1 + rounding_share(1));
  form.wants_symbol = false;
  form.function = nullptr;
  change(number, form);
  return forms_[number];
}

std::optional<std::size_t> AffineArithmetic::symbol_of(Number number) {
  const Form& form = use(number);
  return form.own_weight != 0 ? std::optional(form.own) : std::nullopt;
}

Interval AffineArithmetic::reach_of(const Form& form) const {
  Interval reach{-form.spread, form.spread};
  if (!changed_symbols_.empty() && form.spread > 0) {
    const auto sum = kernels::widest().sum_ranges(pool_.data() + form.first, lower_.data(),
                                                  upper_.data(), form.count);
    const auto times = [](double factor, double lower, double upper) {
      return factor > 0 ? Interval{factor * lower, factor * upper}
                        : Interval{factor * upper, factor * lower};
    };
    const Interval own = form.own_weight != 0
                             ? times(form.own_weight, lower_[form.own], upper_[form.own])
                             : Interval{};
    reach = times(form.scale, sum.lower, sum.upper);
    reach = {reach.lower + own.lower, reach.upper + own.upper};
  }
  if (form.spread == 0 && form.error == 0) return Interval::point(form.constant);
  const double room = form.error + rounding_share(form.count + 2) * (form.spread + form.error) +
                      rounding_share(1) * std::abs(form.constant) + underflow_per_size;
  return {form.constant + (reach.lower - room), form.constant + (reach.upper + room)};
}

// Both the form and the range hold of every run that comes this way. If they do not meet, there is
// none, and either will do.
AffineArithmetic::Number AffineArithmetic::keep(Form form, Interval range) {
  if (!(form.extent() < largest_magnitude) || !(std::abs(form.scale) < largest_magnitude))
    return any_in(range);
  work_ += 150;
  form.range = reach_of(form);
  if (const Interval both = intersect(form.range, range); !both.empty()) form.range = both;
  forms_.push_back(form);
  return static_cast<Number>(forms_.size() - 1);
}

AffineArithmetic::Number AffineArithmetic::any_in(Interval range) {
  work_ += 40;
  Form& form = forms_.emplace_back();
  form.range = range;
  if (!(range.magnitude() < largest_magnitude)) {
    form.error = infinity;
  } else if (range.lower == range.upper) {
    form.constant = range.lower;
  } else {
    form.constant = range.middle();
    form.error = range.radius();
    form.wants_symbol = deserves_symbol(form.error, form.extent());
  }
  return static_cast<Number>(forms_.size() - 1);
}

AffineArithmetic::Number AffineArithmetic::pick(std::size_t index, Interval range) {
  const Number number = any_in(range);
  Form& form = forms_[number];
  if (!form.wants_symbol || first_pick_ + index >= monomials_.taken) return number;
  form.own = static_cast<std::uint32_t>(first_pick_ + index);
  form.spread = form.own_weight = std::exchange(form.error, 0);
  form.wants_symbol = false;
  return number;
}

// A form's *extent* bounds the sum of the magnitudes of its terms, so the standard bound on a
// floating-point sum (Higham 2002) puts the rounding error of the whole below
// γ · Σ |factor| · extent. A weight passes through three products and a sum for each term.
AffineArithmetic::Number AffineArithmetic::sum(std::span<const Term> terms, Interval offset,
                                               Interval range) {
  if (!offset.finite()) return any_in(range);
  Form total{.constant = offset.middle(),
             .error = offset.lower == offset.upper ? 0 : offset.radius()};
  double size = std::abs(total.constant);
  double reach = 1;
  std::size_t count = 0;
  std::size_t varying = 0;
  const Term* last_varying = nullptr;
  for (const Term& term : terms) {
    const Form& form = use(term.number);
    reach += 1 + form.extent();
    if (term.factor == 0) continue;
    total.constant += term.factor * form.constant;
    total.error += std::abs(term.factor) * form.error;
    size += std::abs(term.factor) * form.extent();
    if (form.spread == 0) continue;
    count = std::max(count, form.length());
    ++varying;
    last_varying = &term;
  }
  total.error +=
      rounding_share(terms.size() + 4) * (size + total.error) + underflow_per_size * reach;
  if (!(size + total.error < largest_magnitude)) return any_in(range);

  // A scale that nears underflow would lose the digits of weights that do not.
  const Form* const lone = varying == 1 ? &forms_[last_varying->number] : nullptr;
  if (lone != nullptr && std::abs(last_varying->factor * lone->scale) > 1e-50) {
    total.first = lone->first;
    total.count = lone->count;
    total.scale = last_varying->factor * lone->scale;
    total.own = lone->own;
    total.own_weight = last_varying->factor * lone->own_weight;
    total.spread = std::abs(last_varying->factor) * lone->spread * (1 + rounding_share(2));
  } else if (varying > 0) {
    total.first = new_weights(count);
    total.count = static_cast<std::uint32_t>(count);
    for (const auto& [factor, number] : terms) {
      if (factor != 0 && forms_[number].spread != 0)
        add_weights(pool_.data() + total.first, factor, forms_[number]);
    }
    total.spread = spread_of(total.first, count);
    work_ += static_cast<double>((varying + 1) * (80 + 3 * count));
  }
  return keep(total, range);
}

AffineArithmetic::Number AffineArithmetic::relaxed(std::span<const Term> terms, Interval gap,
                                                   Interval range) {
  const Number number = sum(terms, gap, range);
  Form& form = forms_[number];
  form.wants_symbol = deserves_symbol(form.error, form.extent());
  return number;
}

AffineArithmetic::Number AffineArithmetic::difference(Number left, Number right) {
  return sum(std::array{Term{1, left}, Term{-1, right}}, {}, range(left) - range(right));
}

AffineForm AffineArithmetic::form_of(Number number) const {
  const Form& form = forms_[number];
  AffineForm result{Vector(form.length()), form.constant, form.error, form.range};
  add_weights(result.weights.data(), 1, form);
  if (form.spread > 0)
    result.error += rounding_share(2) * (form.spread + form.error) + underflow_per_size;
  return result;
}

Interval AffineArithmetic::tight_range(Number number) {
  const Form& form = forms_[number];
  if (form.spread == 0 || (facts_.empty() && changed_symbols_.empty())) return form.range;
  work_ += static_cast<double>((1 + facts_.size()) * (1500 + 60 * lower_.size()));
  return intersect(intersect(form.range, reach_of(form)), range_under(form_of(number), facts_));
}

bool AffineArithmetic::restrict(Number number, Interval range) {
  Form form = forms_[number];
  const Interval both = intersect(form.range, range);
  if (both.empty()) return false;
  if (std::exchange(form.range, both) != both) change(number, form);
  return true;
}

// Each end is a fact about the symbols. It also clips their ranges, and through them every later
// form.
bool AffineArithmetic::assume(Number number, Interval range) {
  const Interval known = use(number).range;
  if (!restrict(number, range)) return false;
  if (forms_[number].spread == 0) return true;
  for (const int sign : {1, -1}) {
    const double end = sign > 0 ? range.upper : -range.lower;
    if (end >= (sign > 0 ? known.upper : -known.lower)) continue;
    AffineForm fact = form_of(number);
    if (sign < 0) fact.weights = negated(std::move(fact.weights));
    fact.constant = (Interval::ball(sign * fact.constant, fact.error) - Interval::point(end)).lower;
    fact.error = 0;
    fact.range = Interval::whole();
    if (!(std::abs(fact.constant) < largest_magnitude)) continue;

    std::vector<Interval> box(fact.weights.size());
    for (std::size_t j = 0; j < box.size(); ++j) box[j] = {lower_[j], upper_[j]};
    if (!clip(box, fact.weights, fact.constant)) return false;
    for (std::size_t j = 0; j < box.size(); ++j) {
      if (box[j] == Interval{lower_[j], upper_[j]}) continue;
      changed_symbols_.emplace_back(j, Interval{lower_[j], upper_[j]});
      lower_[j] = box[j].lower;
      upper_[j] = box[j].upper;
    }
    work_ += 1500 + 40 * static_cast<double>(box.size());
    facts_.push_back(std::move(fact));
  }
  return true;
}

AffineArithmetic::Numbers AffineArithmetic::adopt(const Zonotope& set, std::size_t shared) {
  assert(shared <= lower_.size() && shared <= set.symbols);
  const std::size_t shift = lower_.size() - shared;
  for (std::size_t j = shared; j < set.symbols; ++j) new_symbol();
  Numbers numbers;
  for (const AffineForm& row : set.rows) {
    const std::size_t count = row.weights.size() + (row.weights.size() > shared ? shift : 0);
    const std::uint32_t first = new_weights(count);
    for (std::size_t j = 0; j < row.weights.size(); ++j)
      pool_[first + j + (j < shared ? 0 : shift)] = row.weights[j];
    numbers.push_back(keep({.first = first,
                            .count = static_cast<std::uint32_t>(count),
                            .constant = row.constant,
                            .error = row.error,
                            .spread = spread_of(first, count)},
                           row.range));
    work_ += static_cast<double>(200 + 15 * count);
  }
  return numbers;
}

AffineForm AffineArithmetic::shared_form(Number number) {
  use(number);
  AffineForm form = form_of(number);
  if (const Interval tight = tight_range(number); !tight.empty()) form.range = tight;
  return form;
}

// A symbol that was narrowed to middle ± radius is stretched to run from -1 to 1 again.
Zonotope AffineArithmetic::project(std::span<const Number> numbers) {
  for (const Number number : numbers) use(number);
  Zonotope set{.symbols = lower_.size(), .facts = facts_, .monomials = monomials_};
  set.rows.reserve(numbers.size());
  for (const Number number : numbers) {
    AffineForm& row = set.rows.emplace_back(form_of(number));
    if (!std::isfinite(row.error)) continue;
    if (const Interval both = intersect(row.range, reach_of(forms_[number])); !both.empty())
      row.range = both;
  }
  std::vector<std::size_t> narrowed;
  for (const auto& [symbol, before] : changed_symbols_) {
    if (before == Interval{-1, 1}) narrowed.push_back(symbol);
  }
  for (const std::size_t symbol : narrowed) set.narrow(symbol, {lower_[symbol], upper_[symbol]});
  work_ += static_cast<double>((numbers.size() + facts_.size()) * (1500 + 40 * lower_.size()));
  return set;
}

}  // namespace provenn::systems
