#include "search/region.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>
#include <map>

#include "model/cone.hpp"
#include "provenn/error.hpp"
#include "search/choices.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn {
namespace {

using End = std::optional<Limits::End>;

// Whether `a` allows less than `b`. `side` is -1 for lower ends and 1 for upper ones.
bool tighter(const End& a, const End& b, int side) {
  if (!a || !b) return a.has_value();
  const int order = side * cmp(a->value, b->value);
  return order < 0 || (order == 0 && a->strict && !b->strict);
}

void widen(Limits& limits, const Limits& other) {
  if (tighter(limits.lower, other.lower, -1)) limits.lower = other.lower;
  if (tighter(limits.upper, other.upper, 1)) limits.upper = other.upper;
}

void round_to_integer(End& end, int side) {
  if (!end) return;
  mpz_class whole;
  (side < 0 ? mpz_cdiv_q : mpz_fdiv_q)(whole.get_mpz_t(), end->value.get_num_mpz_t(),
                                       end->value.get_den_mpz_t());
  if (end->strict && whole == end->value) whole -= side;
  end = Limits::End{whole};
}

template <typename Float>
std::optional<Rational> nearby_within(const Limits& limits, double value) {
  constexpr Float far = std::numeric_limits<Float>::infinity();
  const auto nearest = static_cast<Float>(value);
  for (const Float next : {nearest, std::nextafter(nearest, far), std::nextafter(nearest, -far)}) {
    if (std::isfinite(next) && limits.contains(next)) return next;
  }
  return std::nullopt;
}

class RegionFinder {
 public:
  RegionFinder(const Query& query, Context& context, bool for_proof, bool needs_bounds = true)
      : query_(query),
        graph_(*query.graph),
        context_(context),
        for_proof_(for_proof),
        needs_bounds_(needs_bounds) {}

  std::vector<Region> run() {
    assert(query_.is_integer.empty() || query_.is_integer.size() == graph_.inputs().size());
    if (for_proof_ && std::ranges::count(query_.is_integer, true) > 0) {
      throw InputError("no proof can be written for a query with integer inputs");
    }
    Region whole{std::vector<Limits>(graph_.inputs().size()), {}};
    std::vector<Formula> rest;
    std::vector<const Formula*> others;
    for (const Formula& conjunct : conjuncts(query_.violation)) {
      if (!absorb(conjunct, whole.limits)) others.push_back(&conjunct);
    }
    const Formula* boxes = choose_disjunction(whole.limits);
    for (const Formula* conjunct : others) {
      if (conjunct != boxes) rest.push_back(*conjunct);
    }
    whole.rest = Formula::all(std::move(rest));
    if (for_proof_) start_outline(whole, boxes);
    if (boxes == nullptr) {
      finish(std::move(whole));
    } else {
      split(whole, *boxes);
    }
    return std::move(regions_);
  }

 private:
  // Gives a region the outline of the formula without its bounds on inputs, and without the cases
  // of the disjunction that is taken apart, which each region adds for itself.
  void start_outline(Region& whole, const Formula* boxes) {
    Outline outline = Outline::of(query_.violation);
    if (boxes != nullptr) {
      if (boxes == &query_.violation) outline = {.children = {outline}};
      Outline& disjunction = outline.children[boxes - conjuncts(query_.violation).data()];
      whole.disjunction = disjunction.source;
      cases_ = std::exchange(disjunction.children, {});
    }
    whole.outline = without_bounds(std::move(outline));
  }

  Outline without_bounds(Outline part) const {
    const auto is_bound = [&](const Outline& conjunct) {
      return conjunct.atom != nullptr && as_bound(Formula::of(*conjunct.atom), graph_);
    };
    if (is_bound(part)) return {.source = part.source};
    if (part.kind == Formula::Kind::all) std::erase_if(part.children, is_bound);
    return part;
  }

  void add_cases(Region& region, const std::vector<std::size_t>& options) const {
    Outline& disjunction =
        *std::ranges::find(region.outline->children, region.disjunction, &Outline::source);
    for (const std::size_t option : options) {
      disjunction.children.push_back(without_bounds(cases_[option]));
      region.cases.push_back(cases_[option].source);
    }
  }

  bool absorb(const Formula& conjunct, std::vector<Limits>& limits) const {
    const auto bound = as_bound(conjunct, graph_);
    if (bound) limits[bound->first].narrow(bound->second);
    return bound.has_value();
  }

  // The disjunction whose every case has the most bounds on inputs, if each has any.
  const Formula* choose_disjunction(std::span<const Limits> limits) const {
    const Formula* best = nullptr;
    std::ptrdiff_t most = 0;
    for (const Formula& conjunct : conjuncts(query_.violation)) {
      if (conjunct.kind() != Formula::Kind::any || conjunct.is_false()) continue;
      auto fewest = std::numeric_limits<std::ptrdiff_t>::max();
      for (const Formula& option : conjunct.children()) {
        fewest = std::min(fewest, std::ranges::count_if(conjuncts(option), [&](const Formula& f) {
                            return as_bound(f, graph_).has_value();
                          }));
      }
      if (fewest <= most || stays_whole(conjunct, limits)) continue;
      best = &conjunct;
      most = fewest;
    }
    return best;
  }

  // The bounds take a one-hot group as a whole, and the search splits it only where that pays.
  bool stays_whole(const Formula& disjunction, std::span<const Limits> limits) const {
    if (for_proof_ || disjunction.children().size() <= 2) return false;
    const auto choice = as_choice(disjunction, query_, limits);
    const auto fixed = static_cast<std::size_t>(std::ranges::count_if(limits, &Limits::is_point));
    return choice && choice->inputs.size() + fixed < limits.size();
  }

  // Cases with the same bounds share a region, and so the work on the network.
  void split(const Region& whole, const Formula& disjunction) {
    struct Group {
      const Formula* first;
      std::vector<Formula> conditions;
      std::vector<std::size_t> options;
    };
    std::vector<Group> groups;
    std::map<std::vector<Atom>, std::size_t> group_of;
    for (const Formula& option : disjunction.children()) {
      context_.check();
      std::vector<Atom> bounds;
      std::vector<Formula> others;
      for (const Formula& conjunct : conjuncts(option)) {
        if (as_bound(conjunct, graph_)) {
          bounds.push_back(conjunct.atom());
        } else {
          others.push_back(conjunct);
        }
      }
      const auto [entry, added] = group_of.try_emplace(std::move(bounds), groups.size());
      if (added) groups.push_back({&option, {}, {}});
      groups[entry->second].options.push_back(&option - disjunction.children().data());
      groups[entry->second].conditions.push_back(Formula::all(std::move(others)));
    }
    for (Group& group : groups) {
      context_.check();
      Region region = whole;
      region.rest = Formula::all({whole.rest, Formula::any(std::move(group.conditions))});
      if (for_proof_) add_cases(region, group.options);
      for (const Formula& conjunct : conjuncts(*group.first)) absorb(conjunct, region.limits);
      finish(std::move(region));
    }
  }

  // The bounds that a formula plainly implies: all of a conjunction's, and the hull of a
  // disjunction's.
  std::map<std::size_t, Limits> implied_limits(const Formula& formula) const {
    std::map<std::size_t, Limits> implied;
    if (auto bound = as_bound(formula, graph_)) implied.insert(std::move(*bound));
    for (const Formula& child : formula.children()) {
      auto more = implied_limits(child);
      if (formula.kind() == Formula::Kind::all || &child == &formula.children().front()) {
        for (const auto& [input, limits] : more) implied[input].narrow(limits);
        continue;
      }
      for (auto& [input, limits] : implied) widen(limits, more[input]);
    }
    return implied;
  }

  void finish(Region region) {
    region.empty = !complete_limits(region);
    if (for_proof_ || !region.empty) regions_.push_back(std::move(region));
  }

  // Returns false if the region proves empty.
  bool complete_limits(Region& region) const {
    for (const auto& [input, limits] : implied_limits(region.rest)) {
      region.limits[input].narrow(limits);
    }
    if (!for_proof_ && !narrow_to_balls(region.limits)) return false;
    for (int pass = 0;
         pass < 2 && !for_proof_ && !std::ranges::all_of(region.limits, &Limits::is_bounded);
         ++pass) {
      for (const Formula& conjunct : conjuncts(region.rest)) derive_ends(conjunct, region.limits);
      narrow_to_balls(region.limits);
    }
    if (region.rest.is_false() || std::ranges::any_of(region.limits, &Limits::empty)) return false;
    if (!std::ranges::all_of(region.limits, &Limits::is_bounded)) {
      const Formula constraints = region.input_constraints(graph_);
      if (!possible(constraints)) return false;
      Values spoken_of;
      list_values(region.rest, spoken_of);
      std::ranges::sort(spoken_of);
      for (std::size_t input = 0; input < region.limits.size(); ++input) {
        Limits& limits = region.limits[input];
        for (const int side : {-1, 1}) {
          End& end = side < 0 ? limits.lower : limits.upper;
          if (end) continue;
          if (std::ranges::binary_search(spoken_of, graph_.inputs()[input]))
            end = find_end(constraints, input, side);
          if (!end && needs_bounds_) refuse(input, side);
          if (!end) continue;
          if (for_proof_) end->value *= 2;  // A proof's split leaves the end itself on both sides.
          region.found_ends.emplace_back(input, side);
        }
      }
    }
    for (std::size_t input = 0; input < query_.is_integer.size(); ++input) {
      if (!query_.is_integer[input]) continue;
      region.limits[input].round_inwards();
      if (region.limits[input].empty()) return false;
    }
    return true;
  }

  // Returns false if a ball is empty.
  bool narrow_to_balls(std::span<Limits> limits) const {
    const auto widened = [](Limits range, const Rational& shift, const Rational& reach,
                            bool strict) {
      if (range.lower) range.lower = {range.lower->value + shift - reach, strict};
      if (range.upper) range.upper = {range.upper->value + shift + reach, strict};
      return range;
    };
    const Limits origin{{{0}}, {{0}}};
    for (const NormBall& ball : query_.balls) {
      if (ball.strict ? ball.limit <= 0 : ball.limit < 0) return false;
      Rational reach;
      for (std::size_t k = 0; k < ball.axes.size(); ++k) {
        const auto& [input, from, centre, weight] = ball.axes[k];
        if (k == 0 || weight != ball.axes[k - 1].weight) reach = ball.reach(ball.axes[k]);
        limits[input].narrow(widened(from ? limits[*from] : origin, centre, reach, ball.strict));
        if (from) limits[*from].narrow(widened(limits[input], -centre, reach, ball.strict));
      }
    }
    return true;
  }

  // An atom over inputs limits each of them by the least that its other terms can be. This fills in
  // the ends that are missing, far faster than `find_end` would.
  void derive_ends(const Formula& formula, std::span<Limits> limits) const {
    if (formula.kind() != Formula::Kind::atom) return;
    const auto end_of = [&](const Term& term, bool is_least) -> End& {
      Limits& own = limits[input_position(graph_, term.value).value()];
      return (term.coefficient > 0) == is_least ? own.lower : own.upper;
    };
    Rational least = formula.atom().constant;
    std::size_t endless = 0;
    for (const Term& term : formula.atom().terms) {
      if (!input_position(graph_, term.value)) return;
      if (const End& end = end_of(term, true)) {
        least += term.coefficient * end->value;
      } else {
        ++endless;
      }
    }
    for (const Term& term : formula.atom().terms) {
      const End& own = end_of(term, true);
      End& far = end_of(term, false);
      if (far || endless > (own ? 0 : 1)) continue;
      far = Limits::End{(own ? own->value : Rational()) - least / term.coefficient};
    }
  }

  bool possible(const Formula& constraints) const {
    return satisfy(constraints, std::vector<Rational>(graph_.inputs().size()), context_)
        .has_value();
  }

  [[noreturn]] void refuse(std::size_t input, int side) const {
    const std::string name =
        input < query_.input_names.size() ? query_.input_names[input] : fmt::format("X_{}", input);
    throw MissingBound(
        fmt::format("{}{}the input {} has no {} bound", query_.source,
                    query_.source.empty() ? "" : ": ", name, side < 0 ? "lower" : "upper"),
        fmt::format("here every input needs both, as in (assert ({} {} {}))",
                    side < 0 ? ">=" : "<=", name, side < 0 ? "0.0" : "1.0"));
  }

  // An input may be bounded only through others, as in a triangle. Any valid end will do, since the
  // constraints stay in the formula, so this looks for a power of two.
  End find_end(const Formula& constraints, std::size_t input, int side) const {
    const auto passes = [&](int exponent) {
      const Atom beyond{{{static_cast<Value>(input), -side}}, std::ldexp(1.0, exponent), true};
      return possible(Formula::all({constraints, Formula::of(beyond)}));
    };
    int reached = -30;
    int safe = 1000;
    if (passes(safe)) return std::nullopt;
    while (safe - reached > 1) {
      const int middle = (safe + reached) / 2;
      (passes(middle) ? reached : safe) = middle;
    }
    return Limits::End{std::ldexp(side, safe)};
  }

  const Query& query_;
  const Graph& graph_;
  Context& context_;
  bool for_proof_;
  bool needs_bounds_;
  std::vector<Outline> cases_;
  std::vector<Region> regions_;
};

}  // namespace

bool Limits::contains(const Rational& value) const {
  const End point = Limits::End{value};
  return !tighter(lower, point, -1) && !tighter(upper, point, 1);
}

bool Limits::empty() const {
  if (!lower || !upper) return false;
  return lower->value > upper->value || (is_point() && (lower->strict || upper->strict));
}

void Limits::narrow(const Limits& other) {
  if (tighter(other.lower, lower, -1)) lower = other.lower;
  if (tighter(other.upper, upper, 1)) upper = other.upper;
}

void Limits::round_inwards() {
  round_to_integer(lower, -1);
  round_to_integer(upper, 1);
}

Interval Limits::enclosure() const {
  return {lower ? round_down(lower->value) : -infinity, upper ? round_up(upper->value) : infinity};
}

Rational Limits::near(double value, bool as_float32) const {
  if (lower && is_point()) return lower->value;
  auto found = as_float32 ? nearby_within<float>(*this, value) : std::nullopt;
  if (!found) found = nearby_within<double>(*this, value);
  if (found) return *found;
  return lower && upper ? (lower->value + upper->value) / 2 : Rational();
}

Box Region::box() const {
  Box box(limits.size());
  std::ranges::transform(limits, box.begin(), &Limits::enclosure);
  return box;
}

std::vector<std::size_t> Region::free_inputs() const {
  std::vector<std::size_t> free;
  for (std::size_t input = 0; input < limits.size(); ++input) {
    if (!limits[input].is_point()) free.push_back(input);
  }
  return free;
}

Formula Region::input_constraints(const Graph& graph) const {
  std::vector<Formula> constraints{replace_atoms(rest, [&](Atom atom) {
    for (Term& term : atom.terms) {
      const auto input = input_position(graph, term.value);
      if (!input) return Formula::constant(true);
      term.value = *input;
    }
    return Formula::of(std::move(atom));
  })};
  for (Value input = 0; input < limits.size(); ++input) {
    constraints.push_back(within(input, limits[input]));
  }
  return Formula::all(std::move(constraints));
}

std::optional<std::size_t> input_position(const Graph& graph, Value value) {
  const auto found = std::ranges::lower_bound(graph.inputs(), value);
  if (found == graph.inputs().end() || *found != value) return std::nullopt;
  return found - graph.inputs().begin();
}

std::span<const Formula> conjuncts(const Formula& formula) {
  if (formula.kind() == Formula::Kind::all) return formula.children();
  return {&formula, 1};
}

std::optional<std::pair<std::size_t, Limits>> as_bound(const Formula& formula, const Graph& graph) {
  if (formula.kind() != Formula::Kind::atom || formula.atom().terms.size() != 1) return {};
  const Atom& atom = formula.atom();
  const auto input = input_position(graph, atom.terms.front().value);
  if (!input) return {};
  const Rational& coefficient = atom.terms.front().coefficient;
  Limits limits;
  End& end = coefficient > 0 ? limits.upper : limits.lower;
  end = Limits::End{-atom.constant / coefficient, atom.strict};
  return std::pair{*input, std::move(limits)};
}

Formula within(Value value, const Limits& limits) {
  std::vector<Formula> ends;
  if (const End& end = limits.lower)
    ends.push_back(Formula::of({{{value, -1}}, end->value, end->strict}));
  if (const End& end = limits.upper)
    ends.push_back(Formula::of({{{value, 1}}, -end->value, end->strict}));
  return Formula::all(std::move(ends));
}

std::vector<Region> find_regions(const Query& query, Context& context, bool for_proof) {
  return RegionFinder(query, context, for_proof).run();
}

std::optional<std::vector<Limits>> limits_of_inputs(const Query& query, Context& context) {
  const std::vector<Region> regions = RegionFinder(query, context, false, false).run();
  if (regions.empty()) return std::nullopt;
  std::vector<Limits> limits = regions.front().limits;
  for (const Region& region : regions) {
    for (std::size_t i = 0; i < limits.size(); ++i) widen(limits[i], region.limits[i]);
  }
  return limits;
}

}  // namespace provenn
