#include "formats/jani/assignment_reader.hpp"

#include <algorithm>
#include <cassert>

#include "formats/jani/parts.hpp"

namespace provenn::jani {
namespace {

Integer level_of(const Json& assignment) {
  const Json* index = assignment.find("index");
  return index != nullptr ? index->integer() : 0;
}

// A property sees a copy of each local symbol, so transient variables are told apart by this.
Slot first_slot(const Symbol& transient) {
  const Meaning* first = &transient.in_reward;
  while (first->is_array()) first = &first->cells.front();
  return slot_of(first->scalar);
}

// Sets a reader's moment while it lives, so that a refusal leaves the reader as it was.
class DuringStep {
 public:
  DuringStep(ExpressionReader& reader, Moment moment) : reader_(reader) {
    reader.set_moment(moment);
  }
  ~DuringStep() { reader_.set_moment(Moment::state); }
  DuringStep(const DuringStep&) = delete;
  DuringStep& operator=(const DuringStep&) = delete;

 private:
  ExpressionReader& reader_;
};

}  // namespace

const Json& name_assigned_by(const Json& assignment) {
  const Json* name = &assignment["ref"];
  while (name->op() == "aa") name = &(*name)["exp"];
  return *name;
}

Stage& stage_at(Integer level, Stages& stages) {
  const auto at = std::ranges::lower_bound(stages, level, {}, &Stage::level);
  return at != stages.end() && at->level == level ? *at : *stages.insert(at, {.level = level});
}

AssignmentReader::AssignmentReader(Declarations& declarations, Moment moment, Context& context)
    : declarations_(declarations),
      reader_(declarations.reader()),
      moment_(moment),
      context_(context) {
  assert(moment == Moment::transition || moment == Moment::reward);
}

void AssignmentReader::read(const Json& assignment, const Scope& scope, Stages& stages) {
  const DuringStep during(reader_, moment_);
  Stage& stage = stage_at(level_of(assignment), stages);
  std::vector<const Json*> accesses;
  for (const Json* at = &assignment["ref"]; at->op() == "aa"; at = &(*at)["exp"]) {
    accesses.push_back(at);
  }
  const Symbol& symbol = scope.find(name_assigned_by(assignment));
  const bool is_transient = symbol.role == Symbol::Role::transient;

  Expressions causes{stage.undefined};
  std::vector<std::pair<Expression, const Meaning*>> targets{
      {truth(true), is_transient ? &symbol.in_reward : &symbol.meaning}};
  for (; !accesses.empty(); accesses.pop_back()) {
    const Expression at = reader_.integral((*accesses.back())["index"], scope);
    causes.push_back(undefined(at));
    for (const auto& [where, array] : std::exchange(targets, {})) {
      if (!array->is_array()) accesses.back()->fail("expected an array");
      causes.push_back(all({where, !within(at, {0, std::ssize(array->cells) - 1})}));
      for (Integer i = 0; i < std::ssize(array->cells); ++i) {
        context_.check();
        const Expression there = all({where, equal(at, number(i))});
        if (!there.is_false()) targets.emplace_back(there, &array->cells[i]);
      }
    }
  }

  const Meaning assigned = reader_.read(assignment["value"], scope);
  for (const auto& [where, target] : targets) {
    for (const auto& [cell, value] : pair_up(*target, assigned, assignment)) {
      context_.check();
      const Expression held = cell->integral ? floor(as_number(value)) : value;
      stage.writes.push_back({slot_of(cell), where, held});
      causes.push_back(undefined(value));
      if (cell->integral && !value->integral) causes.push_back(less(held, value));
    }
  }
  stage.undefined = any(std::move(causes));
  check_cost(stage.undefined, assignment);
  note_reads(stage.level);
}

Expression AssignmentReader::read_at_end(const Json& expression, const Scope& scope) {
  const DuringStep during(reader_, moment_);
  Expression value = reader_.numeric(expression, scope);
  note_reads(unbounded);
  return value;
}

void AssignmentReader::note_reads(Integer level) {
  for (const Symbol* read : reader_.take_transients_read()) {
    Integer& last = last_read_.try_emplace(first_slot(*read), level).first->second;
    last = std::max(last, level);
  }
}

void AssignmentReader::read_passed_values(std::vector<UnreadAssignment>& unread,
                                          const std::function<Stages&(std::uint32_t)>& stages_of) {
  for (bool has_read = !last_read_.empty(); std::exchange(has_read, false);) {
    for (const UnreadAssignment& each : std::exchange(unread, {})) {
      context_.check();
      const Slot slot = first_slot(each.scope->find(name_assigned_by(*each.json)));
      const auto last = last_read_.find(slot);
      if (last == last_read_.end() || last->second <= level_of(*each.json)) {
        unread.push_back(each);
        continue;
      }
      if (moment_ == Moment::transition && declarations_.domain()[slot] == Range{}) {
        each.json->unsupported("passing a value in a transient variable of the type `real`");
      }
      read(*each.json, *each.scope, stages_of(each.destination));
      has_read = true;
    }
  }
}

std::vector<Assignment> AssignmentReader::resets() const {
  std::vector<Assignment> values;
  for (const Transient& transient : declarations_.transients()) {
    if (!last_read_.contains(first_slot(*transient.symbol))) continue;
    if (transient.is_real && moment_ == Moment::transition) continue;
    std::ranges::copy(transient.resets, std::back_inserter(values));
  }
  return values;
}

StepReward read_step_reward(const Json& expression, Declarations& declarations, const Model& model,
                            Context& context) {
  AssignmentReader reader(declarations, Moment::reward, context);
  StepReward reward{.place = expression.place(),
                    .value = reader.read_at_end(expression, declarations.property_scope()),
                    .stages = std::vector<Stages>(model.destinations.size()),
                    .resets = model.resets};
  std::vector<UnreadAssignment> unread = declarations.unread_assignments();
  reader.read_passed_values(unread, [&](std::uint32_t at) -> Stages& { return reward.stages[at]; });
  for (const Assignment& reset : reader.resets()) {
    if (std::ranges::count(model.resets, reset.slot, &Assignment::slot) > 0) continue;
    reward.resets.push_back(reset);
  }
  return reward;
}

}  // namespace provenn::jani
