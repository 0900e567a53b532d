#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "policy/boxes/box_union.hpp"
#include "policy/transition/transition_test.hpp"

namespace provenn::policy {

/// Pushes boxes of states through the rules until their union is closed. This is abstract
/// interpretation with intervals (Cousot and Cousot 1977), partitioned by what the guards test. A
/// slot stays a range until a guard on the way reads it, so one box stands for all the values of a
/// counter, or of a variable that is written before it is read.
///
/// Each box that is new or has grown is queued. Its expansion adds boxes around the successors of
/// each rule, unless a test shows that the policy never fires the rule there. So once the queue is
/// empty and no rule has had an ending, the union's states that meet `invariant()` are closed and
/// safe. When a budget throws, the call can be made again.
class BoxClosure {
 public:
  /// A rule that may fire in a box.
  struct Step {
    BoxId source = 0;
    std::uint32_t rule = 0;
  };

  BoxClosure(const SafetyTask& task, const Enhancements& enhancements, Context& context);

  void add_start(const Ranges& box) { add(box, std::nullopt); }
  /// Returns the steps from a start to an ending, last first. If there are none, the union is
  /// closed, and is kept for good.
  std::vector<Step> close(Budget& budget);
  /// Forgets the boxes since the union was last closed.
  void roll_back();
  /// Looks for a cause of the steps that a finer analysis avoids, and returns true if one is now in
  /// force. A roll-back must follow.
  bool refine(std::span<const Step> steps, Budget& budget);

  const StateSet& invariant() const { return invariant_; }
  BoxUnion& boxes() { return boxes_; }

 private:
  struct Job {
    BoxId box = 0;
    bool is_done = false;
    std::vector<std::pair<std::uint32_t, Ranges>> images{};  // Each goes with its rule.
    std::optional<std::uint32_t> ending{};                   // A rule that may end a run there.
  };

  void add(const Ranges& box, std::optional<Step> origin);
  void expand_batch(Budget& budget);
  Job expand(BoxId id, TransitionTest& tester, Budget& budget) const;
  void follow(std::uint32_t index, StateSet enabled, TransitionTest& tester, Job& job,
              Budget& budget) const;
  /// The boxes that a rule would add from a set. There is none for a move with an ending.
  std::vector<Ranges> new_images(const Rule& rule, const StateSet& set, Budget& budget) const;
  std::optional<StateSet> states_of(const Ranges& box) const;

  const SafetyTask& task_;
  Context& context_;
  std::vector<Rule> rules_;
  GuardBounds guards_;
  StateSet invariant_;
  Thresholds thresholds_;
  BoxUnion boxes_;
  std::vector<Patience> patience_;  // For each output.
  std::deque<TransitionTest> testers_;

  std::vector<std::optional<Step>> origins_;  // For each box, the step that made it.
  std::vector<bool> is_queued_;
  std::deque<BoxId> queue_;
  std::vector<Job> batch_;
};

}  // namespace provenn::policy
