#include "policy/boxes/box_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/parameters.hpp"
#include "policy/boxes/box_closure.hpp"
#include "policy/explicit/explicit_search.hpp"
#include "policy/proof/diagram_builder.hpp"
#include "policy/states/start_states.hpp"

namespace provenn::policy {
namespace {

// The set without the conditions that read a wide range, which would cut it into very many boxes.
StateSet coarsened(const StateSet& set, Integer few_values) {
  StateSet coarse(set.box());
  for (const Expression& condition : set.conditions()) {
    std::vector<bool> is_read(set.box().size());
    mark_slots(condition, is_read);
    bool is_narrow = true;
    for (Slot slot = 0; slot < is_read.size(); ++slot) {
      is_narrow &= !is_read[slot] || set.box()[slot].upper - set.box()[slot].lower < few_values;
    }
    if (const auto smaller = is_narrow ? coarse.where(condition) : std::nullopt) coarse = *smaller;
  }
  return coarse;
}

class BoxSearch final : public SafetyMethod {
 public:
  BoxSearch(const SafetyTask& task, const Enhancements& enhancements, Context& context)
      : task_(task),
        context_(context),
        closure_(task, enhancements, context),
        sets_(start_sets(task, context)),
        random_(context.options().seed) {}

  Conclusion resume(Budget& budget) override {
    list_starts(budget);
    while (!groups_.empty()) {
      for (; added_ < groups_.back().starts.size(); ++added_) {
        budget.spend(1e4);
        closure_.add_start(groups_.back().starts[added_].box);
      }
      const std::vector<BoxClosure::Step> steps = closure_.close(budget);
      if (steps.empty()) {
        proved_ += groups_.back().share;
        groups_.pop_back();
      } else {
        const Ranges first = closure_.boxes().box(steps.back().source);
        const Ranges last = closure_.boxes().box(steps.front().source);
        if (auto run = look_for_run(first, budget))
          return {.run = std::move(run), .method = "boxes"};
        if (!closure_.refine(steps, budget) && !split_group(last)) {
          return {.undecided =
                      "the boxes from one start state reach a violation, and no run was "
                      "found that does",
                  .method = "boxes"};
        }
        has_failed_ = true;
        context_.count("box_restarts");
        closure_.roll_back();
      }
      added_ = 0;
    }
    const std::size_t count = closure_.boxes().size();
    context_.count("boxes", count);
    return {.argument = fmt::format("{} boxes of states are closed and safe", count),
            .method = "boxes"};
  }

  void export_invariant(DiagramBuilder& set) override {
    set.take_boxes(std::move(closure_.boxes()), closure_.invariant(), context_);
  }

  // After a failure, only a fair share of closed starts shows that the search is getting somewhere.
  double prospects(double /*work*/) const override {
    const Parameters& parameters = context_.parameters();
    if (has_failed_ && proved_ < parameters.policy_telling_share)
      return parameters.boxes_later_share;
    return parameters.boxes_first_share * context_.threads();  // They share one budget.
  }

 private:
  // The states of a start set within a box.
  struct Start {
    std::size_t set = 0;
    Ranges box{};
  };
  struct Group {
    std::vector<Start> starts{};
    double share = 1;  // Of all the starts, if each split has halved them.
  };

  void list_starts(Budget& budget) {
    for (; listed_ < sets_.size(); ++listed_, lister_.reset()) {
      if (!lister_) {
        lister_.emplace(coarsened(sets_[listed_], context_.parameters().cegar_tracked_width));
      }
      while (auto box = lister_->next(budget))
        groups_.back().starts.push_back({listed_, std::move(*box)});
    }
  }

  std::optional<StateSet> states_of(const Start& start, const Ranges& within) const {
    std::optional<StateSet> set = sets_[start.set];
    return set->restrict(start.box) && set->restrict(within) ? set : std::nullopt;
  }

  std::optional<Run> look_for_run(const Ranges& first, Budget& budget) {
    const Parameters& parameters = context_.parameters();
    for (const Start& start : groups_.back().starts) {
      context_.check();
      if (!std::ranges::equal(first, start.box, [](Range a, Range b) { return a.contains(b); })) {
        continue;
      }
      const std::optional<StateSet> set = states_of(start, first);
      if (!set) continue;
      const SatResult found = find_state(*set, budget, parameters.transition_cuts, &random_);
      if (found.exists != Truth::yes) continue;
      budget.spend(parameters.cegar_search_work);
      return search_from(task_, {&found.witness, 1}, parameters.cegar_search_work, context_);
    }
    return std::nullopt;
  }

  // Halves the group of starts, or else its one box. Returns false if that is a single state.
  bool split_group(const Ranges& last) {
    const auto [group, share] = std::move(groups_.back());
    groups_.pop_back();
    if (group.size() > 1) {
      const auto middle = group.begin() + std::ssize(group) / 2;
      groups_.push_back({{middle, group.end()}, share / 2});
      groups_.push_back({{group.begin(), middle}, share / 2});
      return true;
    }
    const std::optional<StateSet> set = states_of(group.front(), task_.domain);
    if (!set) {
      proved_ += share;
      return true;
    }
    // The best slots are those that the policy sees, and that are still ranges at the ending.
    const Ranges& box = set->box();
    const auto merit = [&](Slot slot) {
      return std::tuple(!box[slot].is_point(), task_.is_input[slot], !last[slot].is_point(),
                        box[slot].upper - box[slot].lower);
    };
    const Slot best = std::ranges::max(std::views::iota(Slot{0}, Slot(box.size())), {}, merit);
    if (box[best].is_point()) return false;
    const Expression lower_half = halve(best, box);
    for (const Expression& side : {!lower_half, lower_half}) {
      const std::optional<StateSet> half = set->where(side);
      if (half) groups_.push_back({{{group.front().set, half->box()}}, share / 2});
    }
    return true;
  }

  const SafetyTask& task_;
  Context& context_;
  BoxClosure closure_;
  std::vector<StateSet> sets_;
  Random random_;
  bool has_failed_ = false;
  double proved_ = 0;  // The shares of the groups that are closed.

  std::size_t listed_ = 0;  // This many of the sets have been cut into boxes.
  std::optional<BoxEnumerator> lister_;
  std::vector<Group> groups_{1};  // These are still to be proved, the last one first.
  std::size_t added_ = 0;         // This many of its starts are in the union.
};

}  // namespace

std::unique_ptr<SafetyMethod> box_search(const SafetyTask& task, const Enhancements& enhancements,
                                         Context& context) {
  return std::make_unique<BoxSearch>(task, enhancements, context);
}

}  // namespace provenn::policy
