#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/query.hpp"
#include "model/system/named_set.hpp"
#include "model/system/translation.hpp"

namespace provenn::systems {

/// The runs along one branch of a proof, as a graph of their choices. *Guards* say which runs are
/// meant. A proof *obligation* is a condition that the proof must still show none of them to meet.
/// There is one for each way to fail, and for each run that the proof has stopped following.
///
/// This is the meaning of a proof's steps. It has no bounds and no search, and throws `Rejection`
/// at a step that cannot be taken.
class SymbolicRun {
 public:
  enum class Halt : std::uint8_t {
    state,  ///< Before a step.
    fork,
    end,
  };
  using Sets = std::span<const NamedSet* const>;

  /// `slots` are the relevant ones. Without an origin, the runs come from the start.
  SymbolicRun(const System& system, const Property& property, std::span<const std::size_t> slots,
              const NamedSet* origin, Context& context);

  Halt halt() const { return halt_; }
  const Translation& translation() const { return translation_; }
  /// The number of the coming step, and the steps that have been taken.
  std::size_t step() const { return step_; }
  std::size_t steps_taken() const { return taken_; }
  /// It has entered a set, and is followed only for the steps that the set assumes.
  bool has_entered() const { return steps_owed_ > 0; }

  /// At a fork: owes that every run takes one of these cases or whole numbers, which must rise.
  void owe_one_of(std::span<const std::int64_t> followed);
  /// At a fork: goes on with the runs that take this one.
  void follow(std::int64_t taken);
  /// At a real choice whose range moves: owes that it is no wider, and goes on.
  void bound_width(double widest);

  /// At a state: goes through one step.
  void take_step();
  /// At a state: keeps the runs in the slab.
  void keep_within(const Slab& slab);
  /// At a state: owes that every run is in one of the sets, and leaves it to that set's proof.
  void enter(Sets sets);
  /// At a state: leaves the runs in the set to it, and goes on with the others.
  void leave_out(const NamedSet& set);
  /// Owes that there is no run at all.
  void abandon();

  /// More could nest a formula too deeply, so they must be refuted first.
  static constexpr std::size_t most_obligations = 4000;
  std::size_t count_obligations() const { return obligations_.size(); }
  bool has_obligations() const { return !obligations_.empty(); }
  bool has_guards() const { return !guards_.empty(); }
  /// Is there a run that meets the condition of an obligation?
  Query obligations() const;
  void drop_obligations() { obligations_.clear(); }
  /// Is there a run that meets the condition?
  Query query(Formula condition) const;

 private:
  struct Obligation {
    Formula condition;
    std::size_t guards;  // The number of guards that came before it.
  };

  Translation::State states_of(const NamedSet& set);
  Formula within(const Slab& slab) const;
  Formula outside(const NamedSet& set) const;
  Query query(Formula condition, std::size_t guards) const;
  void expect(Halt halt) const;

  void resume();
  bool pass(const Checks& checks);
  bool judge();
  bool fail_if(const Formula& condition);
  bool go_on_if(const Formula& condition);
  void add_obligation(Formula condition);
  void add_guard(Formula condition);

  const System* system_;
  const Property* property_;
  std::span<const std::size_t> slots_;
  Translation translation_;
  Halt halt_ = Halt::state;
  bool is_at_start_ = false;
  bool has_origin_;
  std::size_t step_ = 0;
  std::size_t taken_ = 0;
  std::size_t assumed_ = 0;
  std::size_t steps_owed_ = 0;

  std::vector<Formula> guards_;
  std::vector<Obligation> obligations_;
  // After a fork the stage begins again, and passes over the conditions that it has noted.
  std::size_t conditions_met_ = 0;
  std::size_t conditions_noted_ = 0;
};

}  // namespace provenn::systems
