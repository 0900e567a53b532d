#include "formats/system/monitor.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace provenn::systems {
namespace {

constexpr std::size_t for_ever = std::numeric_limits<std::size_t>::max();

/// The steps at which something may be owed.
struct Steps {
  std::size_t first = for_ever;
  std::size_t last = 0;

  void include(Steps other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
  Steps next() const { return {first + 1, last == for_ever ? last : last + 1}; }
};

// The monitor of `always`. At each step of the window the operand is read anew, and leaves clauses
// for the next step, each of which leaves others. A run breaks the property when it owes the empty
// clause.
//
// A bit for each clause would do. But of the clauses that differ only in where one window ends, the
// strongest stands for the rest, and clauses that are never owed at the same step can share a slot.
// So a slot holds the *rank* of one clause, or 0, and the usual properties need one or two slots.
class Monitor {
 public:
  Monitor(const Condition& operand, bool positive, Steps window, Draft& draft,
          Progression& progression)
      : draft_(draft),
        composer_(draft.composer),
        progression_(progression),
        window_(window),
        horizon_(progression.horizon(operand.truth)),
        fresh_(progression.of(operand, positive)) {
    spread(fresh_, window);
    // A clause leaves only clauses with shorter horizons, which come after it in the map.
    for (auto& [key, member] : members_) {
      member.debts = progression_.of(key.second);
      spread(member.debts, member.steps);
    }
    assign_slots();
  }

  /// Fills in the monitor's slots, and returns when a run is known to break the `always`, and when
  /// it is known to keep it.
  std::pair<Condition, Condition> build(Property& property) {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      property.monitor.push_back({draft_.system.slots.size(), 0});
      values_.push_back(
          draft_.add_slot(fmt::format("{}.owes[{}]", property.name, i), composer_.constant(0)));
    }
    const Id has_begun = from_step(window_.first);
    const Id is_open =
        window_.last == for_ever
            ? has_begun
            : composer_.all({has_begun, composer_.negation(from_step(window_.last + 1))});
    Condition broken;
    Ids breaks{composer_.all({is_open, progression_.is_broken(fresh_)})};
    for (Check fault : fresh_.faults) {
      fault.condition = composer_.all({is_open, fault.condition});
      broken.checks.push_back(std::move(fault));
    }
    std::vector<Ids> offers(slots_.size());
    for (const auto& [slot, rank] : ranks_left_by(fresh_, is_open)) offers[slot].push_back(rank);
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      add_offers(slot, offers);
      add_endings(slot, breaks, broken.checks);
    }
    broken.truth = composer_.any(breaks);

    Ids is_free{
        window_.last == for_ever ? composer_.constant_truth(false) : from_step(window_.last),
        composer_.negation(broken.truth)};
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      const Id next = property.monitor[slot].next = greatest(offers[slot]);
      is_free.push_back(composer_.equal(next, composer_.constant(0)));
    }
    Condition kept{broken.checks, composer_.all(is_free)};
    return {std::move(broken), std::move(kept)};
  }

  std::size_t horizon() const { return horizon_; }

 private:
  struct Member {
    Steps steps{};
    Debts debts{};
    std::size_t slot = 0;
    std::size_t rank = 0;
  };
  using Key = std::pair<std::size_t, Clause>;  // With its horizon.
  using Members = std::vector<Member*>;

  Key key_of(const Clause& clause) { return {progression_.horizon(clause), clause}; }

  void spread(const Debts& debts, Steps steps) {
    constexpr std::size_t most_members = 100'000;
    for (const auto& [clause, guard] : debts.guards) {
      if (!clause.empty()) members_[key_of(clause)].steps.include(steps.next());
    }
    if (members_.size() > most_members) {
      throw Unplaced(
          fmt::format("this property has more than {} things to keep track of; simplify it, or "
                      "shorten its inner windows",
                      most_members));
    }
  }

  // A chain has the clauses that differ only in the end of their first open window, weakest first.
  std::vector<std::pair<Steps, Members>> list_chains() {
    std::map<Clause, std::map<std::size_t, Member*>> chains;
    for (auto& [key, member] : members_) {
      Clause shape = key.second;
      std::size_t strength = 0;
      if (const auto open = std::ranges::find(shape, 0U, &Literal::first); open != shape.end()) {
        const std::size_t last = std::exchange(open->last, 0);
        strength = progression_.is_universal(*open) ? last : for_ever - last;
      }
      chains[shape][strength] = &member;
    }
    std::vector<std::pair<Steps, Members>> listed;
    for (const auto& [shape, chain] : chains) {
      auto& [steps, members] = listed.emplace_back();
      for (const auto& [strength, member] : chain) {
        steps.include(member->steps);
        members.push_back(member);
      }
    }
    std::ranges::stable_sort(listed, {}, [](const auto& chain) { return chain.first.first; });
    return listed;
  }

  void assign_slots() {
    constexpr std::size_t most_slots = 2000;
    std::vector<std::size_t> busy_until;
    for (const auto& chain : list_chains()) {
      const auto is_free = [&](std::size_t last) { return last < chain.first.first; };
      const std::size_t slot = std::ranges::find_if(busy_until, is_free) - busy_until.begin();
      if (slot == most_slots) {
        throw Unplaced(
            fmt::format("this property must remember more than {} numbers; simplify it, or shorten "
                        "its inner windows",
                        most_slots));
      }
      busy_until.resize(std::max(busy_until.size(), slot + 1));
      slots_.resize(busy_until.size());
      busy_until[slot] = chain.first.last;
      for (Member* member : chain.second) {
        slots_[slot].push_back(member);
        member->slot = slot;
        member->rank = slots_[slot].size();
      }
    }
  }

  Id from_step(std::size_t step) {
    return step == 0 ? composer_.constant_truth(true)
                     : composer_.less(composer_.constant(step), draft_.clock(), false);
  }

  Id greatest(std::span<const Id> numbers) {
    if (numbers.size() <= 1) return numbers.empty() ? composer_.constant(0) : numbers[0];
    const Id left = greatest(numbers.first(numbers.size() / 2));
    return composer_.combine(Op::maximum, left, greatest(numbers.subspan(numbers.size() / 2)));
  }

  // For each slot that the debts may reach, the rank that they leave there.
  std::map<std::size_t, Id> ranks_left_by(const Debts& debts, Id is_owed) {
    std::map<std::size_t, Ids> offers;
    for (const auto& [clause, guard] : debts.guards) {
      if (clause.empty()) continue;
      const Member& member = members_.at(key_of(clause));
      const Id is_left = composer_.indicator(composer_.all({is_owed, guard}));
      offers[member.slot].push_back(composer_.sum({is_left}, {member.rank}));
    }
    std::map<std::size_t, Id> ranks;
    for (const auto& [slot, each] : offers) ranks[slot] = greatest(each);
    return ranks;
  }

  void add_offers(std::size_t slot, std::vector<Ids>& offers) {
    std::map<std::size_t, Ids> tables;
    for (const Member* member : slots_[slot]) {
      for (const auto& [target, rank] :
           ranks_left_by(member->debts, composer_.constant_truth(true))) {
        Ids& table = tables[target];
        table.resize(slots_[slot].size() + 1, composer_.constant(0));
        table[member->rank] = rank;
      }
    }
    for (const auto& [target, table] : tables) {
      // A delay passes a bit on, which needs no case for each value.
      const bool is_delay = table.size() == 2 && composer_.literal(table[1]) != nullptr;
      offers[target].push_back(is_delay ? composer_.combine(Op::multiply, values_[slot], table[1])
                                        : composer_.select(values_[slot], table));
    }
  }

  // Holds if the slot has one of these ranks, which rise. Neighbours are tested together.
  Id has_rank(std::size_t slot, const std::vector<std::size_t>& ranks) {
    Ids ranges;
    for (std::size_t from = 0, to = 0; from < ranks.size(); from = ++to) {
      while (to + 1 < ranks.size() && ranks[to + 1] <= ranks[to] + 1) ++to;
      ranges.push_back(
          composer_.all({composer_.less(composer_.constant(ranks[from] - 1), values_[slot], true),
                         composer_.less(values_[slot], composer_.constant(ranks[to] + 1), true)}));
    }
    return composer_.any(ranges);
  }

  void add_endings(std::size_t slot, Ids& breaks, Checks& checks) {
    std::map<Id, std::vector<std::size_t>> ranks_by_break;
    // A fault's condition may need those before it to be ruled out, so they keep their order.
    std::map<std::tuple<std::size_t, Id, std::string, bool>, std::vector<std::size_t>>
        ranks_by_fault;
    for (const Member* member : slots_[slot]) {
      ranks_by_break[progression_.is_broken(member->debts)].push_back(member->rank);
      std::size_t place = 0;
      for (const Check& fault : member->debts.faults)
        ranks_by_fault[{place++, fault.condition, fault.message, fault.is_loss}].push_back(
            member->rank);
    }
    for (const auto& [guard, ranks] : ranks_by_break)
      breaks.push_back(composer_.all({has_rank(slot, ranks), guard}));
    for (const auto& [fault, ranks] : ranks_by_fault) {
      const auto& [place, condition, message, is_loss] = fault;
      checks.push_back({.condition = composer_.all({has_rank(slot, ranks), condition}),
                        .message = message,
                        .is_loss = is_loss});
    }
  }

  Draft& draft_;
  Composer& composer_;
  Progression& progression_;
  Steps window_;
  std::size_t horizon_;
  Debts fresh_;  // What a reading of the operand leaves.
  std::map<Key, Member, std::greater<>> members_;
  std::vector<Members> slots_;  // By rank, from 1.
  Ids values_;
};

}  // namespace

// `eventually` holds where `always` of the negation is broken.
Property monitor(const std::string& name, const Temporal& outermost, Draft& draft,
                 Progression& progression) {
  const bool is_always = outermost.kind == Temporal::Kind::always;
  Monitor always(outermost.operand, is_always, {outermost.first, outermost.last.value_or(for_ever)},
                 draft, progression);
  Property property{.name = name, .first = outermost.first, .is_nested = true};
  if (outermost.last) property.last = *outermost.last + always.horizon();
  if (property.last > most_steps)
    throw Unplaced(fmt::format("this property looks more than {} steps ahead", most_steps));
  auto [broken, kept] = always.build(property);
  Condition& fails = is_always ? broken : kept;
  fails.truth = draft.composer.negation(fails.truth);
  if (is_always || property.last) property.keep = std::move(fails);
  if (!is_always || property.last) property.goal = std::move(is_always ? kept : broken);
  property.goal_only_ends = is_always;
  return property;
}

}  // namespace provenn::systems
