#include "systems/liveness/lasso.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/system/influence.hpp"

namespace provenn::systems {
namespace {

// The last step takes the choices of the first that has its state.
Run round_the_loop(Run run, Loop loop, std::size_t steps) {
  run.steps.resize(loop.again);
  while (run.steps.size() < steps)
    run.steps.push_back(Run::Picks(run.steps[run.steps.size() - (loop.again - loop.first)]));
  return run;
}

}  // namespace

LassoSearch::LassoSearch(const Task& task) : system(task.system), property(task.property) {
  const auto constant = [&](int number) {
    return system.add({.op = Op::constant, .numbers = {number}, .nearest = {1.0 * number}});
  };
  const Id zero = constant(0);
  const auto add_slot = [&] {
    system.start.next.push_back(zero);
    system.slots.emplace_back();
    return system.add({.op = Op::state, .index = system.slots.size() - 1});
  };
  const auto equal = [&](Id left, Id right) {
    const Id difference = system.add(
        {.op = Op::sum, .operands = {left, right}, .numbers = {1, -1, 0}, .nearest = {1, -1, 0}});
    return system.add({.op = Op::zero, .operands = {difference}});
  };
  const auto choice = [&](Id index, Id if_zero, Id if_one) {
    return system.add({.op = Op::select, .operands = {index, if_zero, if_one}});
  };
  const Id one = constant(1);
  const Id saves = system.add(
      {.op = Op::integer_choice, .operands = {zero, one}, .index = system.step.picks.size()});
  system.step.picks.push_back(saves);
  const Id has_saved = add_slot();
  system.step.next.push_back(choice(has_saved, saves, one));
  Ids closes{equal(has_saved, one)};
  for (const std::size_t slot : relevant_slots(task.system, task.property)) {
    const auto is_slot = [&](const Expression& each) {
      return each.op == Op::state && each.index == slot;
    };
    const auto now = static_cast<Id>(std::ranges::find_if(system.expressions, is_slot) -
                                     system.expressions.begin());
    const Id saved = add_slot();
    system.step.next.push_back(choice(has_saved, choice(saves, zero, now), saved));
    closes.push_back(equal(now, saved));
  }
  const Id is_closed = system.add({.op = Op::all, .operands = std::move(closes)});
  property.keep = Condition{.truth = system.add({.op = Op::negation, .operands = {is_closed}})};
}

// Slots that cannot matter to the property need not repeat for the verdict. But the run is easier
// to believe if they do, so it is taken round its loop a few more times to see.
std::optional<Finding> confirm_lasso(const Task& task, const Run& run) {
  constexpr std::size_t most_further_steps = 256;
  const std::vector<std::size_t> relevant = relevant_slots(task.system, task.property);
  Replay replayed = replay_run(task, run);
  std::optional<Loop> loop = find_loop(replayed, relevant);
  if (!loop) return finding_of(std::move(replayed), run);

  std::vector<std::size_t> all(task.system.slots.size());
  std::iota(all.begin(), all.end(), 0);
  if (const auto& clock = task.system.clock;
      clock && !std::ranges::binary_search(relevant, clock->slot))
    std::erase(all, clock->slot);
  replayed = replay_run(task, round_the_loop(run, *loop, loop->again + 1));
  bool is_whole = find_loop(replayed, all).has_value();
  if (!is_whole) {
    Replay longer = replay_run(task, round_the_loop(run, *loop, loop->again + most_further_steps));
    if (const std::optional<Loop> whole = find_loop(longer, all)) {
      std::tie(loop, replayed, is_whole) = std::tuple(whole, std::move(longer), true);
    }
  }
  if (replayed.trace.size() <= loop->again) return std::nullopt;
  replayed.trace.resize(loop->again + 1);
  replayed.ending = Replay::Ending::broken;
  std::optional<Finding> finding = finding_of(std::move(replayed), run);
  finding->text = fmt::format(
      "Step {} has the state of step {}{}, so the run can go round for ever without meeting the "
      "goal.",
      loop->again, loop->first, is_whole ? "" : " in all that can matter to the property");
  return finding;
}

}  // namespace provenn::systems
