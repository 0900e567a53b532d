#pragma once

#include <cstddef>
#include <exception>
#include <map>
#include <optional>
#include <vector>

#include "model/system/linear.hpp"
#include "systems/step/stepper.hpp"
#include "systems/step/trail.hpp"

namespace provenn::systems {

/// Thrown where the bounds show that no run goes the way that was taken.
class Infeasible : public std::exception {};

/// Works out expressions on a cell, along one way through a stage. A number becomes a value of a
/// graph, and a truth value a formula. What is constant is folded exactly.
class Symbolic {
 public:
  struct Setting {
    const Task& task;
    const std::vector<std::size_t>& slots;
    const std::vector<bool>& partial;
    std::size_t most_integers;
  };

  Symbolic(const Setting& setting, const Cell& cell, Trail& trail);

  const Linear& number(Id id);
  const Formula& truth(Id id);
  /// If `left_open`, no new comparison is decided by the bounds.
  const Formula& truth(Id id, bool left_open);
  Value value(Id id);

  /// Goes on with only the runs that meet the formula.
  void require(const Formula& formula);
  /// The same for the bounds, but not for the guard.
  void presume(const Formula& formula);

  /// Gives each pick so far a value. That adds to the graph, and so changes later bounds.
  std::vector<std::optional<Value>> picks(const Stage& stage);
  /// The way so far, for the runs that also meet `condition`.
  Transition transition(Transition::End end, const Stage& stage, const Formula& condition);
  /// The last call: the way so far, and on to the next state.
  Transition onward(const Stage& stage);
  double work() const { return work_ + bounds_.work(); }

 private:
  Linear compute_number(const Expression& expression);
  Formula compute_truth(const Expression& expression);
  Formula connect(const Expression& expression);
  Linear product(const Expression& expression);
  Linear smooth(const Function& function, Id operand);
  Linear choose(const Expression& choice);
  std::size_t argmax(const Ids& ids);
  std::optional<std::size_t> index(Id id, std::size_t count);
  const std::vector<Linear>& outputs(Id id);

  /// Takes one of the cases that may hold, and requires it.
  std::size_t fork(const std::vector<Formula>& cases);
  Formula atom(Linear sum, bool strict);
  Interval range(const Linear& sum);
  Value materialise(const Linear& sum);
  Value binary(Operation operation, Value left, Value right);
  Value add_choice(const Rational& lower, const std::optional<Rational>& upper);
  void describe(Transition& transition, const Stage& stage);

  const Setting& setting_;
  const System& system_;
  const Cell& cell_;
  Trail& trail_;
  Graph graph_;
  AffineBounds bounds_;
  std::vector<Formula> choices_;
  std::vector<Formula> guard_;
  std::vector<Atom> facts_;  // What every run on this way meets.

  std::map<Id, Linear> numbers_;
  std::map<Id, Value> values_;
  std::map<Id, Formula> truths_;
  std::map<Id, std::vector<Linear>> calls_;
  std::map<std::pair<Id, std::size_t>, std::optional<std::size_t>> indices_;
  std::optional<Value> one_;
  bool leaves_open_ = false;
  double work_ = 0;
};

}  // namespace provenn::systems
