#include "systems/domains/zonotope.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>

#include "bounds/skeleton.hpp"

namespace provenn::systems {
namespace {

double spread_of(const AffineForm& form) {
  double spread = 0;
  for (const double weight : form.weights) spread += std::abs(weight);
  return spread;
}

double extent_of(const AffineForm& form) {
  return std::abs(form.constant) + spread_of(form) + form.error;
}

// Adds up multiples of forms. A factor may be off by one rounding. A form's *extent* bounds the sum
// of the magnitudes of its terms, so the standard bound on a floating-point sum (Higham 2002) puts
// the rounding error of the whole below γ · Σ |factor| · extent.
class Combination {
 public:
  explicit Combination(Interval offset = {}) : total_(AffineForm::any_in(offset)) {
    size_ = std::abs(total_.constant);
  }

  Combination& add(double factor, const AffineForm& form, double extent) {
    if (total_.weights.size() < form.weights.size()) total_.weights.resize(form.weights.size());
    ++terms_;
    reach_ += 1 + extent;
    if (factor == 0) return *this;
    for (std::size_t j = 0; j < form.weights.size(); ++j) {
      total_.weights[j] += factor * form.weights[j];
    }
    total_.constant += factor * form.constant;
    total_.error += std::abs(factor) * form.error;
    size_ += std::abs(factor) * extent;
    return *this;
  }
  Combination& add(double factor, const AffineForm& form) {
    return add(factor, form, extent_of(form));
  }

  // Each term passes through one product and at most `terms_` sums. Its range is left open.
  AffineForm result() {
    total_.error +=
        rounding_share(terms_ + 2) * (size_ + total_.error) + underflow_per_size * reach_;
    if (!(size_ + total_.error < largest_magnitude)) total_ = {.error = infinity};
    total_.range = Interval::whole();
    return std::move(total_);
  }

 private:
  AffineForm total_;
  std::size_t terms_ = 0;
  double size_ = 0;
  double reach_ = 1;
};

Interval reach_of(const AffineForm& form) {
  const double radius = spread_of(form) + form.error;
  return Interval::ball(form.constant, radius * (1 + rounding_share(form.weights.size())));
}

void give_symbol(AffineForm& form, std::size_t symbol) {
  form.weights.resize(symbol + 1);
  form.weights[symbol] = std::exchange(form.error, 0);
}

// A fact says that a · x + b <= 0, so w · x <= (w - λa) · x - λb for any λ >= 0. The bound that
// this gives is convex in λ, with a kink wherever a weight changes sign, and least at one of those.
double best_multiplier(const Vector& weights, const AffineForm& fact) {
  std::vector<std::pair<double, double>> kinks;
  double slope = fact.error - fact.constant;
  for (std::size_t j = 0; j < fact.weights.size(); ++j) {
    const double a = fact.weights[j];
    const bool changes_sign = weights[j] * a > 0;
    slope += changes_sign ? -std::abs(a) : std::abs(a);
    if (changes_sign) kinks.emplace_back(weights[j] / a, 2 * std::abs(a));
  }
  if (slope >= 0) return 0;
  std::ranges::sort(kinks);
  for (const auto& [multiplier, rise] : kinks) {
    slope += rise;
    if (slope >= 0) return multiplier;
  }
  // No point meets the fact, which a large multiplier shows.
  return 1e3 * (kinks.empty() ? 1 : kinks.back().first);
}

// The multipliers are chosen one at a time, the latest fact's first, and then each once more.
double most_under(const AffineForm& form, double sign, std::span<const AffineForm> facts) {
  Vector rest = sign > 0 ? form.weights : negated(form.weights);
  Vector multipliers(facts.size());
  for (std::size_t turn = 0; turn < 2 * facts.size() - 1; ++turn) {
    const std::size_t i = facts.size() - 1 - turn % facts.size();
    rest.resize(std::max(rest.size(), facts[i].weights.size()));
    if (multipliers[i] != 0) add_scaled(rest, multipliers[i], facts[i].weights);
    multipliers[i] = std::min(best_multiplier(rest, facts[i]), 1e50);
    if (multipliers[i] != 0) add_scaled(rest, -multipliers[i], facts[i].weights);
  }
  if (std::ranges::all_of(multipliers, [](double multiplier) { return multiplier == 0; }))
    return infinity;
  Combination bound;
  bound.add(sign, form);
  for (std::size_t i = 0; i < facts.size(); ++i) {
    if (multipliers[i] > 0) bound.add(-multipliers[i], facts[i]);
  }
  return reach_of(bound.result()).upper;
}

void start_anew(AffineForm& row, std::span<const AffineForm> facts) {
  const Interval range = intersect(row.range, range_under(row, facts));
  row = AffineForm::any_in(range.empty() ? row.range : range);
}

// Girard's reduction (2005): the symbols that are nearest to an axis, or smallest, go into the
// errors. That only forgets that two coordinates share a symbol, so the set can only grow.
void drop_symbols(Zonotope& set, std::size_t most) {
  std::vector<double> sums(set.symbols);
  std::vector<double> largest(set.symbols);
  for (AffineForm& row : set.rows) {
    row.weights.resize(set.symbols);
    const double scale = 1 / (spread_of(row) + 1e-100);
    for (std::size_t j = 0; j < set.symbols; ++j) {
      sums[j] += scale * std::abs(row.weights[j]);
      largest[j] = std::max(largest[j], scale * std::abs(row.weights[j]));
    }
  }
  std::vector<std::size_t> kept;
  const std::size_t fixed = set.monomials.symbols();
  for (std::size_t j = fixed; j < set.symbols; ++j) {
    if (sums[j] > 1e-9) kept.push_back(j);
  }
  if (kept.size() > most) {
    std::ranges::stable_sort(kept, {}, [&](std::size_t j) { return 0.9 * largest[j] - sums[j]; });
    kept.resize(most);
    std::ranges::sort(kept);
  }
  kept.insert(kept.begin(), fixed, 0);
  std::iota(kept.begin(), kept.begin() + static_cast<std::ptrdiff_t>(fixed), 0);
  const auto reduce = [&](AffineForm& form) {
    form.weights.resize(set.symbols);
    std::vector<double> weights;
    weights.reserve(kept.size() + set.rows.size());
    for (const std::size_t j : kept) weights.push_back(std::exchange(form.weights[j], 0));
    form.error = (form.error + spread_of(form)) * (1 + rounding_share(set.symbols));
    form.weights = std::move(weights);
  };
  if (kept.size() == set.symbols) return;
  std::ranges::for_each(set.rows, reduce);
  std::ranges::for_each(set.facts, reduce);
  set.symbols = kept.size();
}

}  // namespace

AffineForm AffineForm::any_in(Interval range) {
  if (!(range.magnitude() < largest_magnitude)) return {.error = infinity, .range = range};
  return {.constant = range.middle(), .error = range.radius(), .range = range};
}

AffineForm AffineForm::within(std::size_t symbols) && {
  if (weights.size() <= symbols) return std::move(*this);
  for (const double weight : std::span(weights).subspan(symbols)) error += std::abs(weight);
  error *= 1 + rounding_share(weights.size());
  weights.resize(symbols);
  return std::move(*this);
}

Interval range_under(const AffineForm& form, std::span<const AffineForm> facts) {
  if (facts.empty() || !std::isfinite(form.error)) return Interval::whole();
  return {-most_under(form, -1, facts), most_under(form, 1, facts)};
}

void Zonotope::tidy(std::size_t most) {
  const auto varies = [](const AffineForm& row) {
    return row.range.width() > rounding_level * row.range.magnitude();
  };
  if (std::ranges::count_if(rows, varies) == 1) {
    for (AffineForm& row : rows) start_anew(row, facts);
  }
  reduce(most);
}

// An error would grow from step to step as an interval does, so it gets a symbol. A form that says
// much less than its range starts anew.
void Zonotope::reduce(std::size_t most) {
  constexpr std::size_t most_facts = 4;
  for (AffineForm& row : rows) {
    if (!(reach_of(row).width() < 4 * row.range.width())) start_anew(row, facts);
  }
  drop_symbols(*this, most);
  for (AffineForm& row : rows) {
    if (deserves_symbol(row.error, extent_of(row))) give_symbol(row, symbols++);
  }
  std::erase_if(
      facts, [](const AffineForm& fact) { return fact.constant + spread_of(fact) <= fact.error; });
  if (facts.size() > most_facts) facts.erase(facts.begin(), facts.end() - most_facts);
}

Zonotope Zonotope::of(std::span<const Interval> box) {
  Zonotope set;
  for (const Interval range : box) set.rows.push_back(AffineForm::any_in(range));
  set.tidy();
  return set;
}

std::vector<Interval> Zonotope::box() const {
  std::vector<Interval> ranges(rows.size());
  std::ranges::transform(rows, ranges.begin(), &AffineForm::range);
  return ranges;
}

void Zonotope::free(std::size_t coordinate, Interval range) {
  rows[coordinate] = AffineForm::any_in(range);
  if (std::isfinite(rows[coordinate].error)) give_symbol(rows[coordinate], symbols++);
}

AffineForm Zonotope::along(std::span<const double> direction) const {
  assert(direction.size() == rows.size());
  Combination combination;
  Interval range;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (direction[i] == 0) continue;
    combination.add(direction[i], rows[i]);
    range = range + Interval::point(direction[i]) * rows[i].range;
  }
  AffineForm form = combination.result();
  form.range = intersect(intersect(reach_of(form), range), range_under(form, facts));
  return form;
}

void Zonotope::narrow(std::size_t symbol, Interval range) {
  assert(!range.empty() && range.magnitude() <= 1);
  if (symbol < monomials.symbols()) monomials.has_products = false;
  const double middle = range.middle();
  const double radius = range.radius();
  const auto stretch = [&](AffineForm& form) {
    if (symbol >= form.weights.size() || form.weights[symbol] == 0) return;
    double& weight = form.weights[symbol];
    form.error += rounding_share(2) * (std::abs(form.constant) + std::abs(weight) + form.error) +
                  underflow_per_size;
    form.constant += weight * middle;
    weight *= radius;
  };
  std::ranges::for_each(rows, stretch);
  std::ranges::for_each(facts, stretch);
}

bool Zonotope::tighten() {
  for (AffineForm& row : rows) {
    row.range = intersect(intersect(row.range, reach_of(row)), range_under(row, facts));
  }
  return std::ranges::none_of(rows, &Interval::empty, &AffineForm::range);
}

std::optional<Zonotope> Zonotope::half(std::size_t symbol, int side) const {
  Zonotope part = *this;
  part.narrow(symbol, side > 0 ? Interval{0, 1} : Interval{-1, 0});
  return part.tighten() ? std::optional(std::move(part)) : std::nullopt;
}

// Either set is mean ± half the difference, at the same values of the symbols. The difference gets
// symbols of its own, and so does the sign in front of it.
Zonotope join(const Zonotope& left, const Zonotope& right) {
  assert(left.rows.size() == right.rows.size());
  const std::size_t shared = std::max(left.symbols, right.symbols);
  Zonotope both{.symbols = 2 * shared + 1};
  for (std::size_t i = 0; i < left.rows.size(); ++i) {
    AffineForm mean = Combination().add(0.5, left.rows[i]).add(0.5, right.rows[i]).result();
    const AffineForm half = Combination().add(0.5, left.rows[i]).add(-0.5, right.rows[i]).result();
    mean.weights.resize(shared);
    mean.weights.push_back(half.constant);
    mean.weights.insert(mean.weights.end(), half.weights.begin(), half.weights.end());
    mean.error = (mean.error + half.error) * (1 + rounding_share(1));
    mean.range = hull(left.rows[i].range, right.rows[i].range);
    both.rows.push_back(std::move(mean));
  }
  both.tidy();
  return both;
}

}  // namespace provenn::systems
