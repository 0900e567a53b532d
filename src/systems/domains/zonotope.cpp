#include "systems/domains/zonotope.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "bounds/clip.hpp"
#include "bounds/relaxation.hpp"
#include "bounds/skeleton.hpp"
#include "model/evaluate.hpp"

namespace provenn::systems {
namespace {

// An underflow, even one that is flushed to zero, costs an operation less than 1e-307. This covers
// all of those in one sum of forms, for each unit of the terms' size.
constexpr double underflow_per_size = 1e-250;

// An error below this share of a form's size is mere rounding, and not worth a symbol.
constexpr double rounding_level = 1e-13;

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

bool deserves_symbol(const AffineForm& form) {
  return std::isfinite(form.error) && form.error > rounding_level * extent_of(form) + 1e-200;
}

void give_symbol(AffineForm& form, std::size_t symbol) {
  form.weights.resize(symbol + 1);
  form.weights[symbol] = std::exchange(form.error, 0);
}

// Girard's reduction (2005): the symbols that are nearest to an axis, or smallest, go into the
// errors. That only forgets that two coordinates share a symbol, so the set can only grow.
void drop_symbols(Zonotope& set) {
  const std::size_t most = 48 + 16 * std::min<std::size_t>(set.rows.size(), 64);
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
  for (std::size_t j = 0; j < set.symbols; ++j) {
    if (sums[j] > 1e-14) kept.push_back(j);
  }
  if (kept.size() > most) {
    std::ranges::stable_sort(kept, {}, [&](std::size_t j) { return 0.9 * largest[j] - sums[j]; });
    kept.resize(3 * most / 4);
    std::ranges::sort(kept);
  }
  for (AffineForm& row : set.rows) {
    std::vector<double> weights;
    weights.reserve(kept.size());
    for (const std::size_t j : kept) weights.push_back(std::exchange(row.weights[j], 0));
    row.error = (row.error + spread_of(row)) * (1 + rounding_share(set.symbols));
    row.weights = std::move(weights);
  }
  set.symbols = kept.size();
}

// An error would grow from step to step as an interval does, so it gets a symbol. A form that says
// much less than its range starts anew.
void tidy(Zonotope& set) {
  const auto varies = [](const AffineForm& row) {
    return row.range.width() > rounding_level * row.range.magnitude();
  };
  const bool alone = std::ranges::count_if(set.rows, varies) == 1;
  for (AffineForm& row : set.rows) {
    if (alone || !(reach_of(row).width() < 4 * row.range.width())) {
      row = AffineForm::any_in(row.range);
    }
  }
  drop_symbols(set);
  for (AffineForm& row : set.rows) {
    if (deserves_symbol(row)) give_symbol(row, set.symbols++);
  }
}

}  // namespace

AffineForm AffineForm::any_in(Interval range) {
  if (!(range.magnitude() < largest_magnitude)) return {.error = infinity, .range = range};
  return {.constant = range.middle(), .error = range.radius(), .range = range};
}

Zonotope Zonotope::of(std::span<const Interval> box) {
  Zonotope set;
  for (const Interval range : box) set.rows.push_back(AffineForm::any_in(range));
  tidy(set);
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
  form.range = intersect(reach_of(form), range).empty() ? range : intersect(reach_of(form), range);
  return form;
}

std::optional<Zonotope> Zonotope::half(std::size_t symbol, int side) const {
  Zonotope part = *this;
  for (AffineForm& row : part.rows) {
    if (symbol >= row.weights.size() || row.weights[symbol] == 0) continue;
    row.error += rounding_share(2) * extent_of(row) + underflow_per_size;
    row.weights[symbol] /= 2;
    row.constant += side * row.weights[symbol];
    row.range = intersect(row.range, reach_of(row));
    if (row.range.empty()) return std::nullopt;
  }
  return part;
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
  tidy(both);
  return both;
}

AffineBounds::AffineBounds(const Zonotope& start)
    : inputs_(start.rows), symbols_(start.symbols, {-1, 1}) {}

void AffineBounds::add_input(Interval range) {
  inputs_.push_back(AffineForm::any_in(range));
  give_error_a_symbol(inputs_.back());
}

void AffineBounds::give_error_a_symbol(AffineForm& form) {
  if (!deserves_symbol(form)) return;
  give_symbol(form, symbols_.size());
  symbols_.push_back({-1, 1});
}

void AffineBounds::catch_up(const Graph& graph) {
  for (; nodes_ < graph.nodes().size(); ++nodes_) {
    const Node& node = graph.nodes()[nodes_];
    if (node.operation == Operation::linear) {
      add_linear(node);
      continue;
    }
    for (std::size_t i = 0; i < node.size; ++i) forms_.push_back(compute(node, i));
  }
}

AffineForm AffineBounds::finish(AffineForm form, Interval range) {
  work_ += 1500 + 40 * static_cast<double>(form.weights.size());
  if (!std::isfinite(form.error)) {
    form = AffineForm::any_in(range);
    give_error_a_symbol(form);
    return form;
  }
  form.range = narrowed_ ? Interval::ball(form.constant, form.error) + dot(form.weights, symbols_)
                         : reach_of(form);
  // Both hold of every run that comes this way. If they do not meet, there is none.
  if (!intersect(form.range, range).empty()) form.range = intersect(form.range, range);
  return form;
}

AffineForm AffineBounds::compute(const Node& node, std::size_t element) {
  const auto left = [&]() -> const AffineForm& { return forms_[node.left[element]]; };
  const auto right = [&]() -> const AffineForm& { return forms_[node.right[element]]; };
  switch (node.operation) {
    case Operation::input:
      assert(inputs_used_ < inputs_.size());
      return std::move(inputs_[inputs_used_++]);
    case Operation::constant:
      return AffineForm::any_in(node.size == 1 ? Interval::around(node.coefficients->exact(0))
                                               : node.coefficients->enclosure(element));
    case Operation::function:
      return smooth(*node.function, left());
    case Operation::add:
      return finish(Combination().add(1, left()).add(1, right()).result(),
                    left().range + right().range);
    case Operation::subtract:
      return finish(Combination().add(1, left()).add(-1, right()).result(),
                    left().range - right().range);
    case Operation::multiply:
      return &left() == &right() ? smooth(functions::square, left()) : product(left(), right());
    case Operation::divide:
      return product(left(), smooth(functions::reciprocal, right()));
    case Operation::maximum:
    case Operation::minimum:
      return extreme(node.operation == Operation::maximum, left(), right());
    case Operation::linear:
      break;
  }
  throw std::logic_error("a matrix is bounded as a whole");
}

void AffineBounds::add_linear(const Node& node) {
  const std::size_t width = node.left.size();
  std::vector<double> extents;
  std::vector<Interval> ranges;
  for (const Value operand : node.left) {
    extents.push_back(extent_of(forms_[operand]));
    ranges.push_back(forms_[operand].range);
  }
  const bool plain = width > 4 && std::ranges::all_of(ranges, &Interval::finite);
  for (std::size_t row = 0; row < node.size; ++row) {
    const auto weights = node.coefficients->nearest().subspan(row * width, width);
    Combination combination;
    for (std::size_t k = 0; k < width; ++k) {
      combination.add(weights[k], forms_[node.left[k]], extents[k]);
    }
    const auto weight = [&](std::size_t k) {
      return node.coefficients->all_doubles()
                 ? Interval::point(weights[k])
                 : Interval::around(node.coefficients->exact(row * width + k));
    };
    // Unlike `dot`, the sum keeps a finite end beside an infinite one, and plain ties.
    Interval range = plain ? dot(weights, ranges) : Interval{};
    for (std::size_t k = 0; k < width && !plain; ++k) range = range + weight(k) * ranges[k];
    forms_.push_back(finish(combination.result(), range));
    work_ += static_cast<double>(width * (60 + 3 * symbols_.size()));
  }
}

// max(a, b) = b + relu(a - b), and min(a, b) = a - relu(a - b). For any λ from 0 to 1, relu(d) - λd
// lies between 0 and its greater value at the two ends (Singh et al. 2018).
AffineForm AffineBounds::extreme(bool greatest, const AffineForm& left, const AffineForm& right) {
  const AffineForm difference =
      finish(Combination().add(1, left).add(-1, right).result(), left.range - right.range);
  const Interval range = greatest ? max(left.range, right.range) : min(left.range, right.range);
  const auto [lower, upper] = difference.range;
  if (!difference.range.straddles_zero()) {
    AffineForm winner = (upper <= 0) == greatest ? right : left;
    if (!intersect(winner.range, range).empty()) winner.range = intersect(winner.range, range);
    return winner;
  }
  if (!std::isfinite(difference.error)) return finish({.error = infinity}, range);
  const double slope = std::clamp(upper / (upper - lower), 0.0, 1.0);
  const Interval share = Interval::point(slope);
  const Interval gap{0, std::max((share * Interval::point(-lower)).upper,
                                 ((Interval::point(1) - share) * Interval::point(upper)).upper)};
  AffineForm result = Combination(greatest ? gap : -gap)
                          .add(greatest ? slope : 1 - slope, left)
                          .add(greatest ? 1 - slope : slope, right)
                          .result();
  give_error_a_symbol(result);
  return finish(std::move(result), range);
}

// a · b = p · b + q · a - p · q + (a - p)(b - q), for any p and q.
AffineForm AffineBounds::product(const AffineForm& left, const AffineForm& right) {
  const Interval range = left.range * right.range;
  if (!left.range.finite() || !right.range.finite()) return finish({.error = infinity}, range);
  const Interval p = Interval::point(left.range.middle());
  const Interval q = Interval::point(right.range.middle());
  AffineForm result = Combination((left.range - p) * (right.range - q) - p * q)
                          .add(p.lower, right)
                          .add(q.lower, left)
                          .result();
  give_error_a_symbol(result);
  return finish(std::move(result), range);
}

// f(x) = λx + (f(x) - λx) for the slope λ of the chord, and the second term is enclosed rigorously.
AffineForm AffineBounds::smooth(const Function& function, const AffineForm& operand) {
  work_ += 3e5;
  const Interval bounds = operand.range;
  const Interval range = function.enclose(bounds);
  if (!bounds.finite() || !range.finite()) return finish({.error = infinity}, range);
  const double slope =
      bounds.width() > 1e-7 * bounds.magnitude()
          ? (function.value(bounds.upper) - function.value(bounds.lower)) / bounds.width()
          : function.slope(bounds.middle());
  const Interval gap{least_difference(function, 1, slope, bounds),
                     -least_difference(function, -1, -slope, bounds)};
  if (!(gap.width() < range.width())) return finish({.error = infinity}, range);
  AffineForm result = Combination(gap).add(slope, operand).result();
  give_error_a_symbol(result);
  return finish(std::move(result), range);
}

AffineForm AffineBounds::sum(std::span<const Term> terms, const Rational& constant) {
  Interval range;
  Combination combination(Interval::around(constant));
  for (const auto& [value, coefficient] : terms) {
    range = range + Interval::around(coefficient) * forms_[value].range;
    combination.add(coefficient.get_d(), forms_[value]);
  }
  return finish(combination.result(), range + Interval::around(constant));
}

Interval AffineBounds::range(std::span<const Term> terms, const Rational& constant) {
  return sum(terms, constant).range;
}

// Where the atom holds, its form's linear part is at most minus its least offset. That constraint
// clips the symbols' ranges, and through them every form.
bool AffineBounds::assume(const Atom& atom) {
  const AffineForm form = sum(atom.terms, atom.constant);
  if (form.range.lower > 0 || (atom.strict && form.range.lower == 0)) return false;
  if (atom.terms.size() == 1) {
    const auto& [value, coefficient] = atom.terms.front();
    const Interval end = Interval::around(-atom.constant / coefficient);
    Interval& range = forms_[value].range;
    range = intersect(
        range, coefficient > 0 ? Interval{-infinity, end.upper} : Interval{end.lower, infinity});
    if (range.empty()) return false;
  }
  narrowed_ = true;
  return clip(std::span(symbols_).first(form.weights.size()), form.weights,
              Interval::ball(form.constant, form.error).lower);
}

// A symbol that was narrowed to middle ± radius is stretched to run from -1 to 1 again.
Zonotope AffineBounds::project(const Values& values) {
  Zonotope set{.symbols = symbols_.size()};
  for (const Value value : values) {
    AffineForm row = forms_[value];
    if (narrowed_ && std::isfinite(row.error)) {
      row = finish(row, row.range);
      const double extent = extent_of(row);
      for (std::size_t j = 0; j < row.weights.size(); ++j) {
        if (symbols_[j] == Interval{-1, 1}) continue;
        row.constant += row.weights[j] * symbols_[j].middle();
        row.weights[j] *= symbols_[j].radius();
      }
      row.error += rounding_share(row.weights.size() + 2) * extent + underflow_per_size;
    }
    work_ += 3000 + 100 * static_cast<double>(symbols_.size());
    set.rows.push_back(std::move(row));
  }
  tidy(set);
  return set;
}

}  // namespace provenn::systems
