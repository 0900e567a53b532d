#include "policy/boxes/box_closure.hpp"

#include <algorithm>
#include <utility>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "policy/states/conservation.hpp"

namespace provenn::policy {

BoxClosure::BoxClosure(const SafetyTask& task, const Enhancements& enhancements, Context& context)
    : task_(task),
      context_(context),
      rules_(rules_of(task, context)),
      guards_(rules_, context),
      invariant_(conserved_states(task, rules_, context)),
      thresholds_(task, rules_, context),
      boxes_(thresholds_, task.width()),
      patience_(task.outputs(), Patience::brief) {
  const int threads = enhancements.parallel ? context.threads() : 1;
  for (int i = 0; i < threads; ++i) testers_.emplace_back(task, enhancements, context);
}

void BoxClosure::add(const Ranges& box, std::optional<Step> origin) {
  if (boxes_.cover_of(box)) return;
  const BoxId id = boxes_.add(box);
  if (id == origins_.size()) {
    origins_.push_back(origin);
    is_queued_.push_back(false);
  }
  if (!is_queued_[id]) queue_.push_back(id);
  is_queued_[id] = true;
}

std::vector<BoxClosure::Step> BoxClosure::close(Budget& budget) {
  while (!queue_.empty() || !batch_.empty()) {
    expand_batch(budget);
    for (const Job& job : batch_) {
      if (!job.ending) continue;
      std::vector<Step> steps{{job.box, *job.ending}};
      while (const auto& origin = origins_[steps.back().source]) steps.push_back(*origin);
      return steps;
    }
    // A vector that doubles holds its old and its new storage at once.
    context_.check_room(2 * boxes_.size() * task_.width() * sizeof(std::int32_t));
    for (const Job& job : std::exchange(batch_, {})) {
      context_.check();
      for (const auto& [rule, image] : job.images) add(image, Step{job.box, rule});
    }
  }
  boxes_.commit();
  return {};
}

void BoxClosure::roll_back() {
  boxes_.roll_back();
  origins_.resize(boxes_.size());
  is_queued_.resize(boxes_.size());
  queue_.clear();
  batch_.clear();
}

// A brief test may have left a step open that a longer one refutes. Other steps of that output are
// then likely to be as hard, so all its tests get that patience.
bool BoxClosure::refine(std::span<const Step> steps, Budget& budget) {
  TransitionTest& tester = testers_.front();
  for (const auto [source, index] : steps) {
    const Rule& rule = rules_[index];
    if (rule.output == no_output || patience_[rule.output] == Patience::thorough) continue;
    const StateSet set = *states_of(boxes_.box(source));
    const std::optional<StateSet> enabled = set.where(rule.guard);
    tester.focus(set.box(), source, Patience::thorough);
    if (enabled && tester.test(*enabled, rule.output, budget).exists != Truth::no) continue;
    patience_[rule.output] = Patience::thorough;
    return true;
  }
  if (!thresholds_.tell_counters_apart()) return false;
  // The starts are split only after this, so nothing has been closed yet.
  boxes_ = {thresholds_, task_.width()};
  return true;
}

// A batch that a budget interrupts keeps the jobs that are done, and takes no new ones.
void BoxClosure::expand_batch(Budget& budget) {
  const std::size_t size = batch_.empty() ? context_.parameters().abstraction_batch : 0;
  for (; batch_.size() < size && !queue_.empty(); queue_.pop_front()) {
    batch_.push_back({queue_.front()});
    is_queued_[queue_.front()] = false;
  }
  const std::size_t threads = std::min(testers_.size(), (batch_.size() + 3) / 4);
  for_each_index(threads, batch_.size(), [&](std::size_t index, std::size_t member) {
    if (!batch_[index].is_done) batch_[index] = expand(batch_[index].box, testers_[member], budget);
  });
  context_.add_progress(0, batch_.size());
}

std::optional<StateSet> BoxClosure::states_of(const Ranges& box) const {
  std::optional<StateSet> set = invariant_;
  return set->restrict(box) ? set : std::nullopt;
}

BoxClosure::Job BoxClosure::expand(BoxId id, TransitionTest& tester, Budget& budget) const {
  budget.spend(3e4 + 50 * static_cast<double>(rules_.size()));
  Job job{.box = id, .is_done = true};
  // A box that has another as its cover needs no expansion, since that one is its own cover.
  const Ranges box = boxes_.box(id);
  const std::optional<StateSet> set = states_of(box);
  if (!set || boxes_.cover_of(box) != id) return job;

  tester.focus(set->box(), id, Patience::brief);
  for (std::uint32_t index = 0; index < rules_.size() && !job.ending; ++index) {
    if (!guards_.may_hold(index, set->box())) continue;
    budget.spend(1e4 + 2 * set->work());
    std::optional<StateSet> enabled = set->where(rules_[index].guard);
    if (enabled) follow(index, std::move(*enabled), tester, job, budget);
  }
  return job;
}

// The set is split until it fixes the slots that the rule needs, unless they have more values than
// two exact slots can. The policy is asked only about a part that would add to the union, or end a
// run.
void BoxClosure::follow(std::uint32_t index, StateSet enabled, TransitionTest& tester, Job& job,
                        Budget& budget) const {
  const Rule& rule = rules_[index];
  const std::span<const Slot> needed = thresholds_.needed_by(index);
  tester.set_patience(rule.output == no_output ? Patience::brief : patience_[rule.output]);
  const auto fires_in = [&](const std::optional<StateSet>& set) {
    return set && tester.test(*set, rule.output, budget).exists != Truth::no;
  };
  if (std::ranges::any_of(rule.moves, [&](const Move& move) {
        return move.outcome == nullptr && fires_in(enabled.where(move.guard));
      })) {
    job.ending = index;
    return;
  }

  const auto few_values = static_cast<double>(context_.parameters().boxes_exact_values);
  std::vector<StateSet> open;
  for (open.push_back(std::move(enabled)); !open.empty();) {
    StateSet part = std::move(open.back());
    open.pop_back();
    std::vector<Ranges> images = new_images(rule, part, budget);
    if (images.empty()) continue;
    const Ranges before = part.box();
    if (!tester.narrow(part, rule.output, budget)) continue;
    const auto unfixed =
        std::ranges::find_if(needed, [&](Slot slot) { return !part.box()[slot].is_point(); });
    double values = 1;
    for (const Slot slot : needed) {
      values *= static_cast<double>(part.box()[slot].upper - part.box()[slot].lower + 1);
    }
    if (unfixed != needed.end() && values <= few_values * few_values) {
      const Expression lower_half = halve(*unfixed, part.box());
      for (const Expression& side : {lower_half, !lower_half}) {
        if (auto half = part.where(side)) open.push_back(std::move(*half));
      }
      continue;
    }
    if (part.box() != before) images = new_images(rule, part, budget);
    if (images.empty() || !fires_in(part)) continue;
    for (Ranges& image : images) job.images.emplace_back(index, std::move(image));
  }
}

std::vector<Ranges> BoxClosure::new_images(const Rule& rule, const StateSet& set,
                                           Budget& budget) const {
  std::vector<Ranges> images;
  for (const Move& move : rule.moves) {
    if (move.outcome == nullptr) continue;
    budget.spend(1e4 + set.work());
    const std::optional<StateSet> source = set.where(move.guard);
    if (!source) continue;
    for (Ranges& image : thresholds_.cut_image(source->box(), *move.outcome)) {
      if (!boxes_.cover_of(image)) images.push_back(std::move(image));
    }
  }
  return images;
}

}  // namespace provenn::policy
