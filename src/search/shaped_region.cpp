#include "search/shaped_region.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace provenn {
namespace {

// An atom over free inputs, as limits on a sum whose first coefficient is 1.
struct LimitedSum {
  std::vector<Term> terms;  // Over the inputs' positions.
  Limits limits;
};

std::optional<LimitedSum> as_limited_sum(const Formula& formula, const Graph& graph,
                                         const Region& region) {
  if (formula.kind() != Formula::Kind::atom) return std::nullopt;
  LimitedSum sum;
  Rational constant = formula.atom().constant;
  for (const auto& [value, coefficient] : formula.atom().terms) {
    const auto input = input_position(graph, value);
    if (!input) return std::nullopt;
    if (const Limits& limits = region.limits[*input]; limits.is_point()) {
      constant += coefficient * limits.lower->value;
    } else {
      sum.terms.push_back({static_cast<Value>(*input), coefficient});
    }
  }
  if (sum.terms.empty()) return std::nullopt;
  const Rational first = sum.terms.front().coefficient;
  for (Term& term : sum.terms) term.coefficient /= first;
  const Limits::End end{-constant / first, formula.atom().strict};
  (first > 0 ? sum.limits.upper : sum.limits.lower) = end;
  return sum;
}

// The atoms that limit one sum.
struct SumOfAtoms {
  Limits limits;
  std::vector<const Formula**> atoms;

  void remove() const {
    for (const Formula** atom : atoms) *atom = nullptr;
  }
};

std::map<std::vector<Term>, SumOfAtoms> limited_sums(std::vector<const Formula*>& conjuncts,
                                                     const Graph& graph, const Region& region) {
  std::map<std::vector<Term>, SumOfAtoms> sums;
  for (const Formula*& conjunct : conjuncts) {
    auto sum = conjunct != nullptr ? as_limited_sum(*conjunct, graph, region) : std::nullopt;
    if (!sum) continue;
    SumOfAtoms& known = sums[std::move(sum->terms)];
    known.limits.narrow(sum->limits);
    known.atoms.push_back(&conjunct);
  }
  return sums;
}

Formula sum_within(const LinearSum& sum, const Limits& limits) {
  std::vector<Formula> ends;
  if (const auto& end = limits.lower)
    ends.push_back(Formula::at_most_zero(minus({.constant = end->value}, sum), end->strict));
  if (const auto& end = limits.upper)
    ends.push_back(Formula::at_most_zero(minus(sum, {.constant = end->value}), end->strict));
  return Formula::all(std::move(ends));
}

Limits only(const Rational& value) { return {{{value}}, {{value}}}; }

}  // namespace

ShapedRegion::ShapedRegion(const Query& query, const Region& region,
                           std::span<const std::size_t> free)
    : query_(query),
      region_(region),
      free_(free),
      variables_(region.limits.size()),
      is_discrete_(region.limits.size()),
      is_shaped_(region.limits.size()) {
  for (RegionShape::Input j = 0; j < free.size(); ++j) variables_[free[j]] = j;
  for (const NormBall& ball : query.balls) add_ball(ball);
  std::vector<const Formula*> rest;
  for (const Formula& conjunct : conjuncts(region.rest)) rest.push_back(&conjunct);
  take_choices(rest);
  for (RegionShape::Input j = 0; j < free.size(); ++j) {
    if (!query.must_be_integer(free[j])) continue;
    shape_.integers.push_back(j);
    is_discrete_[free[j]] = true;
  }
  take_bands(rest);

  std::vector<Formula> kept;
  for (const Formula* conjunct : rest) {
    if (conjunct != nullptr) kept.push_back(*conjunct);
  }
  goal_ = has_empty_band_ ? Formula::constant(false) : Formula::all(std::move(kept));
}

const RegionShape* ShapedRegion::shape() const {
  return shape_.fills_box() && !shape_.is_discrete() ? nullptr : &shape_;
}

// An input that is fixed moves the centre, or uses up some of the limit.
void ShapedRegion::add_ball(const NormBall& ball) {
  NormBall rest{.axes = {}, .power = ball.power, .limit = ball.limit};
  for (NormBall::Axis axis : ball.axes) {
    if (axis.from && !is_free(axis.input)) {
      std::swap(axis.input, *axis.from);
      axis.centre = -axis.centre;
    }
    if (axis.from && !is_free(*axis.from)) {
      axis.centre += region_.limits[*axis.from].lower->value;
      axis.from.reset();
    }
    if (!is_free(axis.input)) {
      const Rational offset = abs(region_.limits[axis.input].lower->value - axis.centre);
      rest.limit -= axis.weight * (ball.power == 1 ? offset : offset * offset);
      continue;
    }
    is_shaped_[axis.input] = is_shaped_[axis.from.value_or(axis.input)] = true;
    axis.input = variables_[axis.input];
    if (axis.from) axis.from = variables_[*axis.from];
    rest.axes.push_back(std::move(axis));
  }
  if (!rest.axes.empty()) shape_.balls.push_back(RegionShape::Ball::enclosing(rest));
}

// Returns false, and does nothing, if an input is in a choice already.
bool ShapedRegion::add_choice(Choice choice) {
  if (std::ranges::any_of(choice.inputs, [&](std::size_t input) { return is_discrete_[input]; }))
    return false;
  if (choice.inputs.empty()) return true;
  RegionShape::Choice& rounded = shape_.choices.emplace_back();
  for (std::size_t place = 0; place < choice.inputs.size(); ++place) {
    const std::size_t input = choice.inputs[place];
    is_discrete_[input] = true;
    if (choice.inputs.size() > 1) is_shaped_[input] = true;
    rounded.inputs.push_back(variables_[input]);
    rounded.usual.push_back(Interval::around(choice.usual[place]));
  }
  for (const auto& row : choice.rows) {
    rounded.rows.emplace_back();
    for (const auto& [place, value] : row)
      rounded.rows.back().push_back({static_cast<std::uint32_t>(place), Interval::around(value)});
  }
  choices_.push_back(std::move(choice));
  return true;
}

// A choice is a disjunction, or a sum of bits that is at most 1.
void ShapedRegion::take_choices(std::vector<const Formula*>& conjuncts) {
  for (const Formula*& conjunct : conjuncts) {
    auto choice = as_choice(*conjunct, query_, region_.limits);
    if (choice && add_choice(std::move(*choice))) conjunct = nullptr;
  }
  if (query_.is_integer.empty()) return;
  const auto is_bit = [&](const Term& term) {
    const Limits& limits = region_.limits[term.value];
    return term.coefficient == 1 && query_.must_be_integer(term.value) &&
           limits.lower->value == 0 && limits.upper->value >= 1;
  };
  for (auto& [terms, sum] : limited_sums(conjuncts, *query_.graph, region_)) {
    if (!std::ranges::all_of(terms, is_bit)) continue;
    sum.limits.round_inwards();
    if (!sum.limits.upper || sum.limits.upper->value > 1) continue;
    Choice choice{.inputs = {}, .usual = std::vector<Rational>(terms.size()), .rows = {}};
    for (const Term& term : terms) {
      if (sum.limits.contains(1)) choice.rows.push_back({{choice.inputs.size(), 1}});
      choice.inputs.push_back(term.value);
    }
    if (sum.limits.contains(0)) choice.rows.emplace_back();
    if (!choice.rows.empty() && add_choice(std::move(choice))) sum.remove();
  }
}

// The bounds over a shape lose a little where its pieces share inputs, and they know nothing of
// other atoms. So the atoms of such a band also stay in the goal, where multipliers combine them.
void ShapedRegion::take_bands(std::vector<const Formula*>& conjuncts) {
  const auto sums = limited_sums(conjuncts, *query_.graph, region_);
  std::vector<std::size_t> uses(region_.limits.size());
  for (const auto& [terms, sum] : sums) {
    for (const Term& term : terms) ++uses[term.value];
  }
  std::vector<bool> has_band(uses.size());
  for (const auto& [terms, sum] : sums) {
    if (terms.size() != 2 || terms[1].coefficient != -1) continue;
    Band band{.from = terms[1].value, .to = terms[0].value, .limits = sum.limits};
    if (query_.must_be_integer(band.from) && query_.must_be_integer(band.to))
      band.limits.round_inwards();
    has_empty_band_ |= band.limits.empty();
    if (has_band[band.from] || has_band[band.to] || band.limits.empty()) continue;
    has_band[band.from] = has_band[band.to] = true;
    if (uses[band.from] == 1 && uses[band.to] == 1 && !is_shaped_[band.from] &&
        !is_shaped_[band.to])
      sum.remove();
    // The later input follows the earlier, as a second run does the first.
    shape_.bands.push_back({variables_[band.to], variables_[band.from], -band.limits.enclosure()});
    bands_.push_back(std::move(band));
  }
}

void ShapedRegion::snap(std::vector<Rational>& inputs, bool as_float32) const {
  std::vector<double> point;
  if (!choices_.empty()) {
    for (const std::size_t input : free_) point.push_back(round_nearest(inputs[input]));
  }
  for (std::size_t k = 0; k < choices_.size(); ++k) {
    std::vector<std::uint32_t> rows(choices_[k].rows.size());
    for (std::uint32_t row = 0; row < rows.size(); ++row) rows[row] = row;
    const auto values = choices_[k].values_of(shape_.choices[k].nearest(rows, point));
    for (std::size_t place = 0; place < values.size(); ++place)
      inputs[choices_[k].inputs[place]] = values[place];
  }
  for (const auto& [from, to, limits] : bands_) {
    for (const int sign : {-1, 1}) {
      const std::size_t moved = sign > 0 ? to : from;
      const Rational& other = inputs[sign > 0 ? from : to];
      if (limits.contains(inputs[to] - inputs[from]) || is_discrete_[moved]) continue;
      Limits allowed = sign > 0 ? limits : Limits{limits.upper, limits.lower};
      for (auto* end : {&allowed.lower, &allowed.upper}) {
        if (*end) (*end)->value = other + sign * (*end)->value;
      }
      allowed.narrow(region_.limits[moved]);
      if (allowed.empty()) continue;
      inputs[moved] =
          allowed.near(allowed.enclosure().clamp(round_nearest(inputs[moved])), as_float32);
    }
  }
}

bool ShapedRegion::is_in_bands(std::span<const Rational> inputs) const {
  return std::ranges::all_of(bands_, [&](const Band& band) {
    return band.limits.contains(inputs[band.to] - inputs[band.from]);
  });
}

// A choice is a mean of its rows, and an L1 ball has a variable above each of its magnitudes.
Formula ShapedRegion::hull(std::span<const Interval> box, std::span<const LinearSum> inputs,
                           Value& next) const {
  std::vector<Formula> parts;
  parts.reserve(bands_.size());
  for (const auto& [from, to, limits] : bands_)
    parts.push_back(sum_within(minus(inputs[to], inputs[from]), limits));

  std::vector<std::uint32_t> rows;
  for (std::size_t k = 0; k < choices_.size(); ++k) {
    const Choice& choice = choices_[k];
    shape_.choices[k].list_rows(box, rows);
    std::vector<LinearSum> rests;
    rests.reserve(choice.inputs.size());
    for (const std::size_t input : choice.inputs) rests.push_back(inputs[input]);
    LinearSum total;
    for (const std::uint32_t row : rows) {
      const LinearSum share = rows.size() == 1 ? LinearSum{.constant = 1} : LinearSum::of(next++);
      parts.push_back(sum_within(share, {{{0}}, {}}));
      total.add(1, share);
      for (const auto& [place, value] : choice.rows[row])
        rests[place].add(choice.usual[place] - value, share);
    }
    parts.push_back(sum_within(total, only(1)));
    for (std::size_t place = 0; place < rests.size(); ++place)
      parts.push_back(sum_within(rests[place], only(choice.usual[place])));
  }

  for (const NormBall& ball : query_.balls) {
    if (ball.power != 1) continue;
    LinearSum total{.constant = -ball.limit};
    for (const NormBall::Axis& axis : ball.axes) {
      const LinearSum offset = offset_of(axis, inputs);
      const LinearSum magnitude = LinearSum::of(next++);
      for (const int sign : {-1, 1})
        parts.push_back(Formula::at_most_zero(minus(plus({}, sign, offset), magnitude)));
      total.add(axis.weight, magnitude);
    }
    parts.push_back(Formula::at_most_zero(std::move(total), ball.strict));
  }
  return Formula::all(std::move(parts));
}

LinearSum offset_of(const NormBall::Axis& axis, std::span<const LinearSum> inputs) {
  LinearSum offset = minus(inputs[axis.input], {.constant = axis.centre});
  if (axis.from) offset.add(-1, inputs[*axis.from]);
  return offset;
}

}  // namespace provenn
