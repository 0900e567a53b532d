#include "policy/states/conservation.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "policy/states/start_states.hpp"

namespace provenn::policy {
namespace {

using Sum = std::vector<jani::Summand>;

// A basis of the weights, one for each slot, that are orthogonal to all the changes so far. These
// are the place invariants of Petri nets, and a special case of Karr's analysis (1976).
class Laws {
 public:
  explicit Laws(Context& context) : context_(context) {}

  void add_slot(Slot slot) { basis_.push_back({{slot, 1}}); }

  // One law that the change breaks is used up to repair the others. A law whose weights grow large
  // is dropped, which loses only strength.
  void keep_under(const Sum& change) {
    context_.check();
    std::optional<std::pair<Law, Integer>> pivot;
    for (Law& law : std::exchange(basis_, {})) {
      Integer effect = 0;
      for (const auto& [slot, amount] : change) {
        if (const auto weight = law.find(slot); weight != law.end()) {
          effect += weight->second * std::clamp(amount, -largest_effect, largest_effect);
          if (std::abs(amount) >= largest_effect) effect = jani::unbounded;
        }
        if (std::abs(effect) >= largest_effect) break;
      }
      if (std::abs(effect) >= largest_effect) continue;
      if (effect != 0 && !pivot) {
        pivot.emplace(std::move(law), effect);
      } else if (effect == 0 || subtract(law, pivot->second, pivot->first, effect)) {
        basis_.push_back(std::move(law));
      }
    }
  }

  Expressions sums() const {
    Expressions sums;
    for (const Law& law : basis_) {
      Expression& sum = sums.emplace_back(jani::number(0));
      for (const auto& [slot, weight] : law)
        sum = sum + jani::number(weight) * jani::variable(slot);
    }
    return sums;
  }
  bool empty() const { return basis_.empty(); }

 private:
  using Law = std::map<Slot, Integer>;
  // No product of a weight and an effect, nor a sum of two, leaves 64 bits.
  static constexpr Integer largest_weight = 1 << 20;
  static constexpr Integer largest_effect = Integer{1} << 40;

  // Makes `law` into scale · law − times · other, in lowest terms. Returns false if that is large.
  static bool subtract(Law& law, Integer scale, const Law& other, Integer times) {
    for (auto& [slot, weight] : law) weight *= scale;
    for (const auto& [slot, weight] : other) law[slot] -= times * weight;
    std::erase_if(law, [](const auto& term) { return term.second == 0; });
    Integer divisor = 0;
    for (const auto& [slot, weight] : law) divisor = std::gcd(divisor, weight);
    for (auto& [slot, weight] : law) weight /= divisor;
    return std::ranges::all_of(law, [](auto& term) { return abs(term.second) < largest_weight; });
  }

  Context& context_;
  std::vector<Law> basis_;
};

// On the box, a linear assignment changes its slot by a constant and by a multiple of each free
// slot. A law must be blind to each of those changes, and must not read a slot that is assigned
// anything else.
void keep_under_move(const jani::Outcome& outcome, const Ranges& box, Laws& laws) {
  Sum constant;
  std::map<Slot, Sum> per_unit_of;
  for (const auto& [slot, value] : outcome.assignments) {
    const Expression change = value - jani::variable(slot);
    if (change->kind != jani::Kind::linear) {
      laws.keep_under({{slot, 1}});
      continue;
    }
    constant.push_back({slot, change->offset});
    for (const auto& [read, factor] : change->sum) {
      if (box[read].is_point()) constant.back().factor += factor * box[read].lower;
      if (!box[read].is_point()) per_unit_of[read].push_back({slot, factor});
    }
  }
  laws.keep_under(constant);
  for (const auto& [read, change] : per_unit_of) laws.keep_under(change);
}

// The laws over the slots that each start set fixes.
Expressions find_laws(const SafetyTask& task, std::span<const StateSet> starts,
                      std::span<const Rule> rules, Context& context) {
  Laws laws(context);
  for (Slot slot = 0; slot < task.width(); ++slot) {
    const auto fixes = [&](const StateSet& set) { return set.box()[slot].is_point(); };
    if (!task.domain[slot].is_point() && std::ranges::all_of(starts, fixes)) laws.add_slot(slot);
  }
  const State first = jani::lowest_corner(starts.front().box());
  for (const StateSet& set : starts) {
    Sum change;
    for (Slot slot = 0; slot < task.width(); ++slot) {
      change.push_back({slot, set.box()[slot].lower - first[slot]});
    }
    laws.keep_under(change);
  }
  for (const Rule& rule : rules) {
    if (laws.empty()) break;
    const std::optional<StateSet> enabled = StateSet(task.domain).where(rule.guard);
    for (const Move& move : rule.moves) {
      if (enabled && move.outcome != nullptr) keep_under_move(*move.outcome, enabled->box(), laws);
    }
  }
  Expressions equations;
  for (const Expression& sum : laws.sums()) {
    equations.push_back(equal(sum, jani::number(exact_value(sum, first))));
  }
  return equations;
}

bool is_kept_by(std::span<const Rule> rules, const Expression& constraint, Context& context) {
  return std::ranges::all_of(rules, [&](const Rule& rule) {
    context.check();
    return std::ranges::all_of(rule.moves, [&](const Move& move) {
      return !move.outcome || substitute(constraint, move.outcome->assignments) == constraint;
    });
  });
}

}  // namespace

// A start condition that leaves slots free names its own laws. The others are computed.
StateSet conserved_states(const SafetyTask& task, std::span<const Rule> rules, Context& context) {
  StateSet invariant(task.domain);
  const std::vector<StateSet> starts = start_sets(task, context);
  if (starts.empty()) return invariant;
  Expressions laws = find_laws(task, starts, rules, context);
  for (const Expression& candidate : starts.front().conditions()) {
    const auto holds_in = [&](const StateSet& set) { return set.decides(candidate) == Truth::yes; };
    if (candidate->kind == jani::Kind::constraint && std::ranges::all_of(starts, holds_in) &&
        is_kept_by(rules, candidate, context)) {
      laws.push_back(candidate);
    }
  }
  for (const Expression& law : laws) {
    context.check();
    if (const auto smaller = invariant.where(law)) invariant = *smaller;
  }
  return invariant;
}

}  // namespace provenn::policy
