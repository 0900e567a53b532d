#pragma once

#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/linear_sum.hpp"
#include "systems/domains/affine_bounds.hpp"
#include "systems/flow/validated_flow.hpp"
#include "systems/step/path_enumerator.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {

/// Thrown where the bounds show that no run goes the way that was taken.
class Infeasible : public std::exception {};

/// Works out expressions on an abstract state, along one way through a stage. A number becomes a
/// value of a graph, and a truth value a formula. What is constant is folded exactly.
///
/// The graph and the guard are exact. Beside them, affine bounds enclose every value for the runs
/// that have come this way, and decide the comparisons that they can. `Translation` does the same
/// without bounds for the checker of proofs, and shares no code with this on purpose.
///
/// A graph cannot solve differential equations. Where a flow arrives is a choice to the graph,
/// which only the bounds tie to the state, and a watch has every outcome that they allow. That adds
/// runs.
class Symbolic {
 public:
  struct Setting {
    const Task& task;
    const std::vector<std::size_t>& slots;
    const std::vector<bool>& partial;
    std::size_t most_integers;
  };

  Symbolic(const Setting& setting, const AbstractState& state, PathEnumerator& paths);

  const LinearSum& number(Id id);
  const Formula& truth(Id id);
  /// If `left_open`, no new comparison is decided by the bounds.
  const Formula& truth(Id id, bool left_open);
  Value value(Id id);

  /// Goes on with only the runs that meet the formula.
  void require(const Formula& formula);
  /// Narrows the bounds to the runs that meet the formula, but leaves it out of the guard.
  void presume(const Formula& formula);

  /// Gives each pick so far a value. That adds to the graph, and so changes later bounds.
  std::vector<std::optional<Value>> picks(const Stage& stage);
  /// The way so far, for the runs that also meet `condition`.
  Transition transition(Transition::End end, const Stage& stage, const Formula& condition);
  /// The way so far, and on to the next state. It takes the graph, so it must be the last call.
  Transition onward(const Stage& stage);
  double work() const { return work_ + bounds_.work() + (flow_ ? flow_->work() : 0); }

 private:
  LinearSum compute_number(const Expression& expression);
  Formula compute_truth(const Expression& expression);
  Formula connect(const Expression& expression);
  LinearSum extreme(bool greatest, Id a, Id b);
  LinearSum product(Id a, Id b);
  LinearSum quotient(Id a, Id b);
  LinearSum smooth(const Function& function, Id operand);
  LinearSum choose(const Expression& choice);
  std::size_t argmax(const Ids& ids);
  std::optional<std::size_t> index(Id id, std::size_t count);
  const std::vector<LinearSum>& outputs(Id id);
  LinearSum floor(Id operand);
  std::vector<AffineForm> forms_of(std::span<const Id> ids);
  ValidatedFlow& departed(Id flow);
  const std::vector<LinearSum>& arrivals(Id flow);
  std::size_t outcome(Id watch);

  /// Takes one of the cases that may hold, and requires it.
  std::size_t fork(const std::vector<Formula>& cases);
  Formula atom(LinearSum sum, bool strict);
  Interval range(const LinearSum& sum);
  Value materialise(const LinearSum& sum);
  Value binary(Operation operation, Value left, Value right);
  Value add_choice(const Rational& lower, const std::optional<Rational>& upper);
  void describe(Transition& transition, const Stage& stage);

  const Setting& setting_;
  const System& system_;
  const AbstractState& state_;
  PathEnumerator& paths_;
  Graph graph_;
  AffineBounds bounds_;
  std::vector<Formula> choices_;
  std::vector<Formula> guard_;
  std::vector<Atom> facts_;  // What every run on this way meets.

  std::map<Id, LinearSum> numbers_;
  std::map<Id, Value> values_;
  std::map<Id, Formula> truths_;
  std::map<Id, std::vector<LinearSum>> calls_;
  std::map<std::pair<Id, std::size_t>, std::optional<std::size_t>> indices_;
  std::map<Id, std::size_t> outcomes_;
  std::unique_ptr<ValidatedFlow> flow_;
  std::optional<Value> one_;
  bool leaves_open_ = false;
  double work_ = 0;
};

}  // namespace provenn::systems
