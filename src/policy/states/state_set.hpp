#pragma once

#include <optional>
#include <vector>

#include "base/budget.hpp"
#include "policy/random.hpp"
#include "policy/task.hpp"

namespace provenn::policy {

/// The states of a box that meet some conditions. Each change shrinks the box by what the
/// conditions imply, and drops what the box decides. It may be empty without knowing so.
class StateSet {
 public:
  StateSet() = default;
  explicit StateSet(Ranges box) : box_(std::move(box)) {}

  /// These return false if they find the set empty. It must then not be used.
  [[nodiscard]] bool restrict(const Expression& condition);
  [[nodiscard]] bool restrict(Slot slot, Range range);
  [[nodiscard]] bool restrict(const Ranges& box);

  /// Returns a restricted copy, or nothing if that is found empty.
  std::optional<StateSet> where(const Expression& condition) const;
  bool contains(StateView state) const;
  /// The truth of the condition all over the set, if the box or a constraint on its sum shows it.
  Truth decides(const Expression& condition) const;

  const Ranges& box() const { return box_; }
  const Expressions& conditions() const { return conditions_; }
  /// The work of one call of `restrict`.
  double work() const;

 private:
  bool add(const Expression& simplified);
  bool narrow(Slot slot, Range range);
  bool tighten(const Expression& constraint);
  bool propagate();

  Ranges box_;
  Expressions conditions_;
  bool shrunk_ = false;
};

/// Cuts a set, depth first, into boxes that lie wholly inside it.
class BoxEnumerator {
 public:
  /// With a generator, the cuts and their order are random.
  explicit BoxEnumerator(StateSet set, Random* random = nullptr) : random_(random) {
    stack_.push_back(std::move(set));
  }

  /// Returns the next box. Returns nothing if there is none, or if that many cuts do not find it.
  std::optional<Ranges> next(Budget& budget, std::size_t most_cuts = -1);
  bool finished() const { return stack_.empty(); }
  /// The set that is to be cut next. A caller that has a better way to list it drops it here.
  const StateSet& upcoming() const { return stack_.back(); }
  void drop_upcoming() { stack_.pop_back(); }

 private:
  Slot choose_slot(const StateSet& set);

  std::vector<StateSet> stack_;
  Random* random_;
};

/// Whether some state meets a test, and if so one that does.
struct SatResult {
  Truth exists = Truth::no;
  State witness{};
};

/// Leaves the question open after that many cuts. With a generator, the state is a random one.
SatResult find_state(const StateSet& set, Budget& budget, std::size_t most_cuts,
                     Random* random = nullptr);

/// The condition that a slot is at most `last`.
Expression up_to(Slot slot, Integer last);
/// The condition that a slot is in the lower half of its range.
Expression halve(Slot slot, const Ranges& box);
/// Halves the widest of the flagged slots. The box must not fix all of them.
Expression halve_widest(const std::vector<bool>& candidates, const Ranges& box);

/// Moves on to the next state of a box, changing only the given slots, the first of them fastest.
/// After the last state it returns false, and is at the first again.
bool next_in_box(State& state, const Ranges& box, std::span<const Slot> slots);

}  // namespace provenn::policy
