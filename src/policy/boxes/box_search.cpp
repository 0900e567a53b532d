#include "policy/boxes/box_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "policy/boxes/box_union.hpp"
#include "policy/explicit/explicit_search.hpp"
#include "policy/proof/diagram_builder.hpp"
#include "policy/states/conservation.hpp"
#include "policy/states/start_states.hpp"
#include "policy/transition/transition_test.hpp"

namespace provenn::policy {
namespace {

// The union has every start state. Each box that is new or has grown is queued, and its expansion
// adds a box around the successors of each rule, unless a test shows that the policy never fires
// the rule there. So when the queue is empty and no rule has an ending, the union's states that
// meet the conservation laws are an inductive invariant.
class BoxSearch final : public SafetyMethod {
 public:
  BoxSearch(const SafetyTask& task, const Enhancements& enhancements, Context& context)
      : task_(task),
        context_(context),
        rules_(rules_of(task, context)),
        invariant_(conserved_states(task, rules_, context)),
        boxes_(Thresholds(task, rules_, context), task.width()),
        patience_(task.outputs(), Patience::brief) {
    const int threads = enhancements.parallel ? context.threads() : 1;
    for (int i = 0; i < threads; ++i) testers_.emplace_back(task, enhancements, context);
    restart();
  }

  Conclusion resume(Budget& budget) override {
    add_starts(budget);
    while (!queue_.empty() || !batch_.empty()) {
      expand_batch(budget);
      const auto ends =
          std::ranges::find_if(batch_, [](const Job& job) { return job.ending.has_value(); });
      if (ends == batch_.end()) {
        add_images();
      } else if (refutes_path({ends->box, *ends->ending}, budget)) {
        restart();
        add_starts(budget);
      } else {
        return look_for_run(ends->box, budget);
      }
    }
    context_.count("boxes", boxes_.size());
    return {.argument = fmt::format("{} boxes of states are closed and safe", boxes_.size()),
            .method = "boxes"};
  }

  void export_invariant(DiagramBuilder& set) override {
    set.take_boxes(std::move(boxes_), invariant_, context_);
  }

 private:
  static constexpr BoxId from_start = -1;

  // A rule that may fire in a box.
  struct Step {
    BoxId source = from_start;
    std::uint32_t rule = 0;
  };
  struct Job {
    BoxId box = 0;
    bool is_done = false;
    std::vector<std::pair<std::uint32_t, Ranges>> images{};  // Each goes with its rule.
    std::optional<std::uint32_t> ending{};                   // A rule that may end a run there.
  };

  void restart() {
    boxes_.clear();
    queue_.clear();
    batch_.clear();
    origins_.clear();
    is_queued_.clear();
    starts_.clear();
    // A condition on a wide range would be cut into very many boxes. Without it, they only grow.
    const Integer few_values = context_.parameters().cegar_tracked_width;
    for (const StateSet& set : start_sets(task_, context_)) {
      Expressions kept;
      for (const Expression& condition : set.conditions()) {
        std::vector<bool> is_read(task_.width());
        mark_slots(condition, is_read);
        bool is_narrow = invariant_.decides(condition) != Truth::yes;
        for (Slot slot = 0; slot < task_.width(); ++slot) {
          is_narrow &= !is_read[slot] || set.box()[slot].upper - set.box()[slot].lower < few_values;
        }
        if (is_narrow) kept.push_back(condition);
      }
      if (auto wider = StateSet(set.box()).where(jani::all(kept))) starts_.emplace_back(*wider);
    }
  }

  void add_starts(Budget& budget) {
    while (!starts_.empty()) {
      budget.spend(1e4);
      if (const auto box = starts_.back().next(budget)) {
        add(*box, {});
      } else {
        starts_.pop_back();
      }
    }
  }

  void add(const Ranges& box, Step origin) {
    if (boxes_.cover_of(box)) return;
    const BoxId id = boxes_.add(box);
    if (id == origins_.size()) {
      origins_.push_back(origin);
      is_queued_.push_back(false);
    }
    if (!is_queued_[id]) queue_.push_back(id);
    is_queued_[id] = true;
  }

  void add_images() {
    for (const Job& job : std::exchange(batch_, {})) {
      context_.check();
      for (const auto& [rule, image] : job.images) add(image, {job.box, rule});
    }
  }

  // Batches grow with the search, as in `Cegar`. One that a budget interrupts keeps its done jobs.
  void expand_batch(Budget& budget) {
    const std::size_t size =
        batch_.empty() ? std::min(1 + boxes_.size() / 8, context_.parameters().abstraction_batch)
                       : 0;
    for (; batch_.size() < size && !queue_.empty(); queue_.pop_front()) {
      batch_.push_back({queue_.front()});
      is_queued_[queue_.front()] = false;
    }
    const std::size_t threads = std::min(testers_.size(), (batch_.size() + 3) / 4);
    for_each_index(threads, batch_.size(), [&](std::size_t index, std::size_t member) {
      if (!batch_[index].is_done)
        batch_[index] = expand(batch_[index].box, testers_[member], budget);
    });
    context_.add_progress(0, batch_.size());
  }

  std::optional<StateSet> states_of(BoxId id) const {
    std::optional<StateSet> set = invariant_;
    return set->restrict(boxes_.box(id)) ? set : std::nullopt;
  }

  Job expand(BoxId id, TransitionTest& tester, Budget& budget) const {
    budget.spend(3e4 + 200 * static_cast<double>(rules_.size()));
    Job job{.box = id, .is_done = true};
    // A box within another needs no expansion. That one's key is wider, so this cannot be circular.
    const std::optional<StateSet> set = states_of(id);
    if (!set || boxes_.cover_of(boxes_.box(id)) != id) return job;

    tester.focus(set->box(), id, Patience::brief);
    for (std::uint32_t index = 0; index < rules_.size() && !job.ending; ++index) {
      const Rule& rule = rules_[index];
      if (truth_on(rule.guard, set->box()) == Truth::no) continue;
      budget.spend(2 * set->work());
      std::optional<StateSet> enabled = set->where(rule.guard);
      if (enabled) follow(index, std::move(*enabled), tester, job, budget);
    }
    return job;
  }

  // The policy is asked only about what would add to the union.
  void follow(std::uint32_t index, StateSet enabled, TransitionTest& tester, Job& job,
              Budget& budget) const {
    const Rule& rule = rules_[index];
    for (std::vector<StateSet> open{std::move(enabled)}; !open.empty() && !job.ending;) {
      StateSet part = std::move(open.back());
      open.pop_back();
      if (!leaves_union(rule, part, budget) || !tester.narrow(part, rule.output, budget)) continue;
      const auto needed = boxes_.thresholds().needed_by(index);
      const auto unfixed =
          std::ranges::find_if(needed, [&](Slot slot) { return !part.box()[slot].is_point(); });
      if (unfixed != needed.end()) {
        const Expression lower_half = halve(*unfixed, part.box());
        for (const Expression& side : {lower_half, !lower_half}) {
          if (auto half = part.where(side)) open.push_back(std::move(*half));
        }
        continue;
      }

      tester.set_patience(rule.output == no_output ? Patience::brief : patience_[rule.output]);
      if (!leaves_union(rule, part, budget) ||
          tester.test(part, rule.output, budget).exists == Truth::no) {
        continue;
      }
      for (const Move& move : rule.moves) {
        const std::optional<StateSet> source = part.where(move.guard);
        if (!source) continue;
        if (move.outcome != nullptr) {
          job.images.emplace_back(index, image_of(source->box(), *move.outcome, task_.domain));
        } else if (move.guard.is_true() ||
                   tester.test(*source, rule.output, budget).exists != Truth::no) {
          job.ending = index;
        }
      }
    }
  }

  bool leaves_union(const Rule& rule, const StateSet& set, Budget& budget) const {
    return std::ranges::any_of(rule.moves, [&](const Move& move) {
      budget.spend(1e4 + set.work());
      const std::optional<StateSet> source = set.where(move.guard);
      return source && (move.outcome == nullptr ||
                        !boxes_.cover_of(image_of(source->box(), *move.outcome, task_.domain)));
    });
  }

  // A brief test may have left a step open that a longer one refutes. Other steps of that output
  // are then likely to be as hard, so all its tests get that patience, in a new search.
  bool refutes_path(Step last, Budget& budget) {
    TransitionTest& tester = testers_.front();
    for (Step step = last; step.source != from_start; step = origins_[step.source]) {
      const Rule& rule = rules_[step.rule];
      if (rule.output == no_output || patience_[rule.output] == Patience::thorough) continue;
      const StateSet set = *states_of(step.source);
      const std::optional<StateSet> enabled = set.where(rule.guard);
      tester.focus(set.box(), step.source, Patience::thorough);
      if (enabled && tester.test(*enabled, rule.output, budget).exists != Truth::no) continue;
      patience_[rule.output] = Patience::thorough;
      context_.count("box_restarts");
      return true;
    }
    return false;
  }

  Conclusion look_for_run(BoxId last, Budget& budget) {
    while (origins_[last].source != from_start) last = origins_[last].source;
    std::vector<State> starts;
    for (StateSet& set : start_sets(task_, context_)) {
      if (!set.restrict(boxes_.box(last))) continue;
      SatResult found = find_state(set, budget, context_.parameters().transition_linear_cuts);
      if (found.exists == Truth::yes) starts.push_back(std::move(found.witness));
    }
    const double work = context_.parameters().cegar_search_work;
    if (auto run = search_from(task_, starts, work, context_)) {
      return {.run = std::move(run), .method = "boxes"};
    }
    return {.undecided = "the boxes reach a violation, and no run was found that does",
            .method = "boxes"};
  }

  const SafetyTask& task_;
  Context& context_;
  std::vector<Rule> rules_;
  StateSet invariant_;
  BoxUnion boxes_;
  std::vector<Patience> patience_;  // For each output.
  std::deque<TransitionTest> testers_;

  std::vector<BoxEnumerator> starts_;
  std::vector<Step> origins_;  // For each box, the step that made it.
  std::vector<bool> is_queued_;
  std::deque<BoxId> queue_;
  std::vector<Job> batch_;
};

}  // namespace

std::unique_ptr<SafetyMethod> box_search(const SafetyTask& task, const Enhancements& enhancements,
                                         Context& context) {
  return std::make_unique<BoxSearch>(task, enhancements, context);
}

}  // namespace provenn::policy
