#pragma once

#include <cstdint>
#include <span>

#include "bounds/goal.hpp"
#include "bounds/skeleton.hpp"
#include "model/proof.hpp"

namespace provenn {

struct Condensed;
class Lagrangian;

/// Collects one record of a proof. It turns what a search has deduced on a skeleton into
/// steps about the graph as it was read. Without a sink, every call does nothing.
///
/// The steps form a tree in prefix order. After a split come the steps of its first branch and then
/// those of its second. A branch ends with `closed`, a contradiction, `postpone` or `jump`.
class Deductions {
 public:
  /// `free` gives the graph's input for each of the skeleton's.
  Deductions(const Goal& goal, std::span<const std::size_t> free, ProofSink* sink)
      : goal_(goal), free_(free), sink_(sink) {}

  bool wanted() const { return sink_ != nullptr; }
  RecordId new_record() const { return wanted() ? sink_->new_record() : 0; }
  void clear() { steps_.bytes.clear(); }
  void append(const Deductions& other) { steps_.bytes += other.steps_.bytes; }
  /// Hands the steps to the sink, and starts anew.
  void write(RecordId record);

  /// The steps so far leave the branch without a counterexample. It also ends a supposed case.
  void closed();
  /// The branch goes on in another record.
  void jump(RecordId record);
  /// Leaves the branch to a new record.
  RecordId postpone();

  void split_input(Variable input, double at, bool upper_first);
  void split_neuron(Value neuron, bool on_first);
  void split_cases(std::size_t disjunction, const Goal::Open& first);

  /// The inputs are within the limits that the formula's own atoms give them.
  void limits();
  /// Every value of the graph lies in its enclosure.
  void ranges(const Graph& graph, const Condensed& condensed);
  /// A neuron's argument is within bounds, by back-substitution or by earlier calls of `tighten`.
  void bounds(Value neuron, Interval bounds);
  /// An objective of `check` was the neuron's argument, or its negation, and is at least `least`.
  void tighten(Value neuron, bool negated, double least, const Lagrangian& check,
               std::size_t objective);
  /// The box shrinks to where an atom, or a sum of atoms, may hold by its linear bound.
  void clip(std::uint32_t atom);
  void clip(std::span<const std::uint32_t> atoms, std::span<const double> multipliers);
  /// Each open case follows: `suppose`, what is deduced from it, and `closed`.
  void start_cases(std::size_t disjunction, const Goal::Open& open);
  void suppose(std::size_t part);

  /// An objective of `check` was a sum of atoms, and has a positive bound.
  void contradict(const Lagrangian& check, std::size_t objective);
  /// A sum of the goal's atoms and of neurons, with these multipliers, is positive in rationals.
  void contradict_exactly(std::span<const Term> atoms, std::span<const Term> neurons);

 private:
  bool start(ProofStep step);
  std::size_t count_open(std::size_t disjunction, const Goal::Open& open) const;
  void add_multipliers(const Lagrangian& check, std::size_t objective);

  const Goal& goal_;
  std::span<const std::size_t> free_;
  ProofSink* sink_;
  ProofBytes steps_;
};

}  // namespace provenn
