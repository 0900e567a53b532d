#include "policy/proof/refuter.hpp"

#include <algorithm>
#include <numeric>

#include "search/decide.hpp"

namespace provenn::policy {
namespace {

using jani::PolicyStep;
using jani::Region;

// Keeps the records of a search back until it is known to have succeeded.
class HeldRecords final : public ProofSink {
 public:
  explicit HeldRecords(ProofSink& proof) : proof_(proof) {}

  RecordId new_record() override { return proof_.new_record(); }
  void write(RecordId record, std::string_view bytes) override {
    records_.emplace_back(record, bytes);
  }
  void release() const {
    for (const auto& [record, bytes] : records_) proof_.write(record, bytes);
  }

 private:
  ProofSink& proof_;
  std::vector<std::pair<RecordId, std::string>> records_;
};

NextStep split_after(Slot slot, Integer last) {
  return {.condition = within(jani::variable(slot), {.upper = last})};
}

NextStep halve_widest(const std::vector<bool>& candidates, const Ranges& box) {
  const auto width = [&](Slot slot) {
    return candidates[slot] ? box[slot].upper - box[slot].lower : 0;
  };
  Slot widest = 0;
  for (Slot slot = 1; slot < box.size(); ++slot) {
    if (width(slot) > width(widest)) widest = slot;
  }
  if (width(widest) == 0) throw std::logic_error("a proof has nothing left to split");
  return split_after(widest, std::midpoint(box[widest].lower, box[widest].upper));
}

bool is_decided_by(const Expression& side, const Expression& atom, Region region) {
  return !region.assume(side) || region.truth_of(atom) != Truth::open;
}

std::optional<StateSet> linear_part(const Region& region) {
  Expressions linear = region.facts;
  std::erase_if(linear, [](const auto& fact) { return fact->kind != jani::Kind::constraint; });
  return StateSet(region.box).where(jani::all(std::move(linear)));
}

}  // namespace

NextStep split_for(const Expression& condition, const Region& region) {
  const auto is_open = [&](const Expression& each) { return region.truth_of(each) == Truth::open; };
  if (is_open(condition)) {
    if (condition->kind >= jani::Kind::all) {
      return split_for(*std::ranges::find_if(condition->operands, is_open), region);
    }
    if (condition->kind == jani::Kind::constraint) {
      const Expression sum({.kind = jani::Kind::linear, .sum = condition->sum});
      const Expression above = within(sum, {.lower = condition->range.lower});
      return {.condition = is_open(above) ? above : within(sum, {.upper = condition->range.upper})};
    }
    if (is_decided_by(condition, condition, region) &&
        is_decided_by(!condition, condition, region)) {
      return {.condition = condition};
    }
  }
  std::vector<bool> is_read(region.box.size());
  mark_slots(condition, is_read);
  return halve_widest(is_read, region.box);
}

std::optional<NextStep> Refuter::next_step(const Region& region, Output output) {
  // Bounding the network, and checking that, costs as much as running it this often.
  constexpr double few_inputs = 1024;
  output_ = output;
  contenders_.clear();
  for (Output each = 0; output != no_output && each < std::ssize(task_.applicable); ++each) {
    contenders_.push_back(each == output || !task_.semantics.applicability_filter ||
                          region.truth_of(task_.applicable[each]) == Truth::yes);
  }
  double inputs = output == no_output ? infinity : 1;
  for (Slot slot = 0; slot < task_.width(); ++slot) {
    const auto [lower, upper] = region.box[slot];
    if (task_.is_input[slot]) inputs *= static_cast<double>(upper - lower + 1);
  }

  std::optional<StateSet> linear = linear_part(region);
  if (linear && inputs > 32) {
    if (const auto state = sample(*linear, output == no_output ? 1 : 8)) {
      return exclude(*state, region);
    }
  }
  if (inputs <= few_inputs) {
    const std::optional<State> winner = first_winning_input(region);
    if (!winner) return NextStep{PolicyStep::each};
    Ranges fixed(task_.width());
    for (const Slot slot : task_.policy->inputs) fixed[slot] = {(*winner)[slot], (*winner)[slot]};
    if (linear && linear->restrict(fixed)) {
      if (const auto state = sample(*linear, 1)) return exclude(*state, region);
    }
  } else if (linear && output != no_output) {
    // The network's bounds are better on the box that the facts leave.
    for (const Slot slot : task_.policy->inputs) {
      const auto [lower, upper] = linear->box()[slot];
      if (lower > region.box[slot].lower) return split_after(slot, lower - 1);
      if (upper < region.box[slot].upper) return split_after(slot, upper);
    }
  }
  return relax(region);
}

std::optional<State> Refuter::sample(const StateSet& linear, int tries) {
  Budget budget(context_);
  std::vector<std::int32_t> states;
  for (; tries > 0; --tries) {
    const State found = find_state(linear, budget, 100, &dice_).witness;
    states.insert(states.end(), found.begin(), found.end());
  }
  return first_winner(states);
}

// Among the contenders.
std::optional<State> Refuter::first_winner(std::span<const std::int32_t> states) {
  const std::size_t count = states.size() / task_.width();
  std::size_t first = 0;
  if (output_ != no_output) {
    std::vector<std::uint8_t> allowed;
    for (std::size_t i = 0; i < count; ++i) {
      allowed.insert(allowed.end(), contenders_.begin(), contenders_.end());
    }
    const auto choices = chooser_.choose(states, allowed);
    first = std::ranges::find(choices, output_) - choices.begin();
  }
  if (first == count) return std::nullopt;
  const StateView state = task_.state_at(states, first);
  return State(state.begin(), state.end());
}

// Of those that no fact rules out. Its other slots mean nothing.
std::optional<State> Refuter::first_winning_input(Region region) {
  const Ranges box = region.box;
  std::vector<Slot> slots;
  for (Slot slot = 0; slot < task_.width(); ++slot) {
    if (task_.is_input[slot]) slots.push_back(slot);
  }
  std::vector<std::int32_t> states;
  State state = jani::lowest_corner(box);
  do {
    for (const Slot slot : slots) region.box[slot] = {state[slot], state[slot]};
    if (!region.has_false_fact()) states.insert(states.end(), state.begin(), state.end());
  } while (next_in_box(state, box, slots));
  return first_winner(states);
}

// The state is in the region's relaxation, so a fact or a rival that this leaves out must count.
std::optional<NextStep> Refuter::exclude(const State& state, const Region& region) {
  const Expression* smallest = nullptr;
  for (const Expression& fact : region.facts) {
    if ((smallest == nullptr || fact->size < (*smallest)->size) && !holds(fact, state)) {
      smallest = &fact;
    }
  }
  if (smallest != nullptr) return split_for(*smallest, region);
  const Output winner = output_ == no_output ? no_output : chooser_.choose(state).front();
  if (winner == output_) return std::nullopt;
  return split_for(task_.applicable[winner], region);
}

std::optional<NextStep> Refuter::relax(const Region& region) {
  jani::Relaxation relaxed(region, output_ == no_output ? nullptr : task_.policy);
  const Values& outputs = relaxed.query.graph->outputs;
  std::vector<Formula> parts{relaxed.query.violation};
  for (Output rival = 0; rival < std::ssize(contenders_); ++rival) {
    if (rival == output_ || contenders_[rival] == 0) continue;
    parts.push_back(
        Formula::of({{{outputs[rival], 1}, {outputs[output_], -1}}, 0, rival < output_}));
  }
  relaxed.query.violation = Formula::all(std::move(parts));

  HeldRecords held(proof_);
  const RecordId record = proof_.new_record();
  const Decision decision = decide(relaxed.query, context_,
                                   {.work = 1e8,
                                    .threads = 1,
                                    .any_witness = true,
                                    .share = 0,
                                    .proof = &held,
                                    .record = record});
  if (decision.holds()) {
    held.release();
    return NextStep{.step = PolicyStep::relax, .record = record};
  }

  // A witness that is no state is cut off by halving where it is no integer.
  std::vector<bool> candidates(task_.width());
  State state = jani::lowest_corner(region.box);
  for (std::size_t j = 0; j < relaxed.slots.size(); ++j) {
    const Slot slot = relaxed.slots[j];
    candidates[slot] = !decision.witness || decision.witness->inputs[j].get_den() != 1;
    if (candidates[slot]) continue;
    state[slot] = static_cast<std::int32_t>(decision.witness->inputs[j].get_num().get_si());
  }
  if (std::ranges::count(candidates, true) == 0) return exclude(state, region);
  return halve_widest(candidates, region.box);
}

}  // namespace provenn::policy
