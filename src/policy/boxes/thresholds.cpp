#include "policy/boxes/thresholds.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "base/parameters.hpp"

namespace provenn::policy {
namespace {

// An outcome that shifts very many slots leaves the later ones uncut.
constexpr std::size_t most_pieces = 64;

Expressions atoms_of(const Rule& rule) {
  Expressions atoms;
  list_atoms(rule.guard, atoms);
  for (const Move& move : rule.moves) list_atoms(move.guard, atoms);
  return atoms;
}

bool is_shift(Slot slot, const Expression& value) {
  return value->kind == jani::Kind::linear && value->sum == std::vector{jani::Summand{slot, 1}};
}

// Flags what the rule assigns to the relevant slots. A slot that is only shifted needs no flag.
void mark_sources(const Rule& rule, const std::vector<bool>& is_relevant,
                  std::vector<bool>& is_source) {
  for (const Move& move : rule.moves) {
    if (move.outcome == nullptr) continue;
    for (const auto& [slot, value] : move.outcome->assignments) {
      if (is_relevant[slot] && !is_shift(slot, value)) mark_slots(value, is_source);
    }
  }
}

// The cone of influence of the rules' guards.
std::vector<bool> relevant_slots(std::size_t width, std::span<const Rule> rules, Context& context) {
  std::vector<bool> is_relevant(width);
  for (const Rule& rule : rules) {
    context.check();
    for (const Expression& atom : atoms_of(rule)) mark_slots(atom, is_relevant);
  }
  for (std::vector<bool> before; before != is_relevant;) {
    before = is_relevant;
    for (const Rule& rule : rules) {
      context.check();
      mark_sources(rule, before, is_relevant);
    }
  }
  return is_relevant;
}

}  // namespace

Thresholds::Thresholds(const SafetyTask& task, std::span<const Rule> rules, Context& context)
    : domain_(task.domain), firsts_(task.width()) {
  const std::vector<bool> is_relevant = relevant_slots(task.width(), rules, context);
  const Integer few_values = context.parameters().boxes_exact_values;
  std::vector<bool> is_exact(task.width());
  for (const Rule& rule : rules) {
    context.check();
    std::vector<bool> is_needed(task.width());
    mark_sources(rule, is_relevant, is_needed);
    for (const Expression& atom : atoms_of(rule)) {
      if (atom.is_bound()) {
        std::vector<Integer>& firsts = firsts_[atom->sum.front().slot];
        firsts.insert(firsts.end(), {atom->range.lower, atom->range.upper + 1});
      } else {
        mark_slots(atom, is_needed);
      }
    }
    std::vector<Slot>& needed = needed_.emplace_back();
    for (Slot slot = 0; slot < task.width(); ++slot) {
      if (!is_needed[slot] || domain_[slot].upper - domain_[slot].lower >= few_values) {
        continue;
      }
      needed.push_back(slot);
      is_exact[slot] = true;
    }
  }

  for (Slot slot = 0; slot < task.width(); ++slot) {
    const auto [lower, upper] = domain_[slot];
    std::vector<Integer>& firsts = firsts_[slot];
    for (Integer value = lower; value <= (is_exact[slot] ? upper : lower); ++value) {
      firsts.push_back(value);
    }
    std::erase_if(firsts, [&](Integer value) { return !domain_[slot].contains(value); });
    std::ranges::sort(firsts);
    firsts.erase(std::ranges::unique(firsts).begin(), firsts.end());
  }

  finest_firsts_ = firsts_;
  for (const Rule& rule : rules) {
    context.check();
    for (const Move& move : rule.moves) {
      if (move.outcome == nullptr) continue;
      for (const auto& [slot, value] : move.outcome->assignments) {
        if (is_shift(slot, value) && !is_exact[slot]) firsts_[slot].resize(1);
      }
    }
  }
}

bool Thresholds::tell_counters_apart() {
  return std::exchange(firsts_, finest_firsts_) != finest_firsts_;
}

std::vector<Ranges> Thresholds::cut_image(const Ranges& box, const jani::Outcome& outcome) const {
  std::vector<Ranges> pieces{image_of(box, outcome, domain_)};
  for (const auto& [slot, value] : outcome.assignments) {
    if (!is_shift(slot, value) || band_of(slot, box[slot]) == several_bands) continue;
    for (std::size_t i = 0; i < pieces.size() && pieces.size() < most_pieces; ++i) {
      const Range range = pieces[i][slot];
      const Integer last = values_of(slot, band_of(slot, {range.lower, range.lower})).upper;
      if (last >= range.upper) continue;
      pieces.push_back(pieces[i]);
      pieces[i][slot].upper = last;
      pieces.back()[slot].lower = last + 1;
    }
  }
  return pieces;
}

Thresholds::Band Thresholds::band_of(Slot slot, Range range) const {
  assert(domain_[slot].contains(range));
  const std::vector<Integer>& firsts = firsts_[slot];
  const auto next = std::ranges::upper_bound(firsts, range.lower);
  if (next != firsts.end() && *next <= range.upper) return several_bands;
  return static_cast<Band>(next - firsts.begin() - 1);
}

Range Thresholds::values_of(Slot slot, Band band) const {
  if (band == several_bands) return domain_[slot];
  const std::vector<Integer>& firsts = firsts_[slot];
  return {firsts[band], band + 1 < std::ssize(firsts) ? firsts[band + 1] - 1 : domain_[slot].upper};
}

}  // namespace provenn::policy
