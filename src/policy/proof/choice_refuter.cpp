#include "policy/proof/choice_refuter.hpp"

#include <algorithm>

#include "base/parameters.hpp"
#include "search/decide.hpp"

namespace provenn::policy {
namespace {

using jani::PolicyStep;
using jani::StateRegion;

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

bool is_decided_by(const Expression& side, const Expression& atom, StateRegion region) {
  return !region.assume(side) || region.truth_of(atom) != Truth::open;
}

std::optional<StateSet> linear_part(const StateRegion& region) {
  Expressions linear = region.facts;
  std::erase_if(linear, [](const auto& fact) { return fact->kind != jani::Kind::constraint; });
  return StateSet(region.box).where(jani::all(std::move(linear)));
}

}  // namespace

NextStep split_for(const Expression& condition, const StateRegion& region) {
  const auto is_open = [&](const Expression& each) { return region.truth_of(each) == Truth::open; };
  if (is_open(condition)) {
    if (condition.is_junction()) {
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
  return {.condition = halve_widest(is_read, region.box)};
}

std::optional<NextStep> ChoiceRefuter::next_step(const StateRegion& region, Output output) {
  const Parameters& parameters = context_.parameters();
  output_ = output;
  contenders_.clear();
  for (Output each = 0; output != no_output && each < std::ssize(task_.applicable); ++each) {
    contenders_.push_back(each == output || !task_.semantics.applicability_filter ||
                          region.truth_of(task_.applicable[each]) == Truth::yes);
  }
  const double inputs = output == no_output ? infinity : task_.count_inputs(region.box);

  std::optional<StateSet> linear = linear_part(region);
  if (linear && inputs > parameters.policy_proof_sampled_inputs) {
    if (const auto state = sample(*linear, output == no_output ? 1 : 8)) {
      return exclude(*state, region);
    }
  }
  if (inputs <= parameters.policy_proof_listed_inputs) {
    const std::optional<State> winner = first_winning_input(region);
    if (!winner) return NextStep{PolicyStep::each};
    if (linear && linear->restrict(task_.fix_inputs(*winner))) {
      if (const auto state = sample(*linear, 1)) return exclude(*state, region);
    }
  } else if (linear && output != no_output) {
    // The network's bounds are better on the box that the facts leave.
    for (const Slot slot : task_.policy->inputs) {
      const auto [lower, upper] = linear->box()[slot];
      if (lower > region.box[slot].lower) return NextStep{.condition = up_to(slot, lower - 1)};
      if (upper < region.box[slot].upper) return NextStep{.condition = up_to(slot, upper)};
    }
  }
  return relax(region);
}

std::optional<State> ChoiceRefuter::sample(const StateSet& linear, int tries) {
  Budget budget(context_);
  std::vector<std::int32_t> states;
  for (; tries > 0; --tries) {
    const State found = find_state(linear, budget, 100, &random_).witness;
    states.insert(states.end(), found.begin(), found.end());
  }
  return first_winner(states);
}

// Returns the first of the states in which the output beats the contenders.
std::optional<State> ChoiceRefuter::first_winner(std::span<const std::int32_t> states) {
  if (states.empty()) return std::nullopt;
  const auto wins = output_ == no_output ? std::vector<std::size_t>{0}
                                         : chooser_.list_wins(states, output_, contenders_);
  if (wins.empty()) return std::nullopt;
  const StateView state = task_.state_at(states, wins.front());
  return State(state.begin(), state.end());
}

// It looks only at the inputs that no fact rules out. The result's other slots mean nothing.
std::optional<State> ChoiceRefuter::first_winning_input(StateRegion region) {
  const Ranges box = region.box;
  std::vector<std::int32_t> states;
  State state = jani::lowest_corner(box);
  do {
    for (const Slot slot : task_.input_slots) region.box[slot] = {state[slot], state[slot]};
    if (!region.has_false_fact()) states.insert(states.end(), state.begin(), state.end());
  } while (next_in_box(state, box, task_.input_slots));
  return first_winner(states);
}

// The state meets the region's linear facts, and the output beats the contenders there. So another
// fact or another rival must exclude it, and the split brings that nearer to being decided.
std::optional<NextStep> ChoiceRefuter::exclude(const State& state, const StateRegion& region) {
  const Expression* smallest = nullptr;
  for (const Expression& fact : region.facts) {
    if ((smallest == nullptr || fact->size < (*smallest)->size) && !holds(fact, state)) {
      smallest = &fact;
    }
  }
  if (smallest != nullptr) return split_for(*smallest, region);
  const Output winner = output_ == no_output ? no_output : chooser_.choose(state).front();
  if (winner != output_) return split_for(task_.applicable[winner], region);
  witness_ = state;
  return std::nullopt;
}

std::optional<NextStep> ChoiceRefuter::relax(const StateRegion& region) {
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
  const double work = context_.parameters().policy_proof_relax_work;
  const Decision decision =
      decide(relaxed.query, context_,
             {.work = work, .threads = 1, .any_witness = true, .proof = &held, .record = record});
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
  return NextStep{.condition = halve_widest(candidates, region.box)};
}

}  // namespace provenn::policy
