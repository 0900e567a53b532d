#pragma once

#include <optional>
#include <vector>

#include "policy/budget.hpp"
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

  /// A copy that is restricted, unless that is found empty.
  std::optional<StateSet> where(const Expression& condition) const;
  bool contains(StateView state) const;
  /// What the box says, or a constraint on the same sum.
  Truth decides(const Expression& condition) const;

  const Ranges& box() const { return box_; }
  const Expressions& conditions() const { return conditions_; }
  /// Of one change, in a `Budget`'s units.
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
class BoxSearch {
 public:
  /// With dice, the cuts and their order are random.
  explicit BoxSearch(StateSet set, Dice* dice = nullptr) : dice_(dice) {
    stack_.push_back(std::move(set));
  }

  /// Nothing when all is done, or after that many cuts.
  std::optional<Ranges> next(Budget& budget, std::size_t most_cuts = -1);
  bool finished() const { return stack_.empty(); }

 private:
  Slot choose_slot(const StateSet& set);

  std::vector<StateSet> stack_;
  Dice* dice_;
};

/// Whether some state meets a test, and if so one that does.
struct Solution {
  Truth exists = Truth::no;
  State witness{};
};

/// Leaves the question open after that many cuts. With dice, the state is a random one.
Solution find_state(const StateSet& set, Budget& budget, std::size_t most_cuts,
                    Dice* dice = nullptr);

/// Moves on to the next state of a box, changing only the given slots, the first of them fastest.
/// After the last state it returns false, and is at the first again.
bool next_in_box(State& state, const Ranges& box, std::span<const Slot> slots);

}  // namespace provenn::policy
