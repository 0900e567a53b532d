#include "bounds/deductions.hpp"

#include <algorithm>

#include "bounds/condense.hpp"
#include "bounds/lagrangian.hpp"

namespace provenn {

bool Deductions::start(ProofStep step) {
  if (wanted()) steps_.step(step);
  return wanted();
}

void Deductions::write(RecordId record) {
  if (wanted()) sink_->write(record, steps_.bytes);
  clear();
}

void Deductions::closed() { start(ProofStep::closed); }
void Deductions::limits() { start(ProofStep::limits); }

void Deductions::jump(RecordId record) {
  if (start(ProofStep::jump)) steps_.count(record);
}

RecordId Deductions::postpone() {
  const RecordId record = new_record();
  jump(record);
  return record;
}

void Deductions::split_input(Variable input, double at, bool upper_first) {
  if (!start(ProofStep::split_input)) return;
  steps_.count(free_[input]);
  steps_.real(at);
  steps_.count(upper_first ? 1 : 0);
}

void Deductions::split_neuron(Value neuron, bool on_first) {
  if (!start(ProofStep::split_neuron)) return;
  steps_.count(neuron);
  steps_.count(on_first ? 1 : 0);
}

std::size_t Deductions::count_open(std::size_t disjunction, const Goal::Open& open) const {
  std::size_t count = 0;
  goal_.for_open_children(disjunction, open, [&](std::size_t /*child*/) { ++count; });
  return count;
}

void Deductions::split_cases(std::size_t disjunction, const Goal::Open& first) {
  if (!start(ProofStep::split_cases)) return;
  steps_.count(goal_.parts()[disjunction].source);
  steps_.count(count_open(disjunction, first));
  goal_.for_open_children(disjunction, first, [&](std::size_t child) { suppose(child); });
}

void Deductions::start_cases(std::size_t disjunction, const Goal::Open& open) {
  if (!start(ProofStep::cases)) return;
  steps_.count(goal_.parts()[disjunction].source);
  steps_.count(count_open(disjunction, open));
}

void Deductions::suppose(std::size_t part) {
  if (wanted()) steps_.count(goal_.parts()[part].source);
}

void Deductions::ranges(const Graph& graph, const Condensed& condensed) {
  if (!start(ProofStep::ranges)) return;
  for (const Node& node : graph.nodes()) {
    const bool is_extreme =
        node.operation == Operation::maximum || node.operation == Operation::minimum;
    for (Value value = node.first; value < node.first + node.size; ++value) {
      if (is_extreme) steps_.interval(condensed.differences[value]);
      steps_.interval(condensed.ranges[value]);
    }
  }
}

void Deductions::bounds(Value neuron, Interval bounds) {
  if (!start(ProofStep::bounds)) return;
  steps_.count(neuron);
  steps_.interval(bounds);
}

// The checker takes μ = 0 for a neuron that is not stable, unless it is told otherwise.
void Deductions::add_multipliers(const Lagrangian& check, std::size_t objective) {
  const std::vector<Unit>& units = check.skeleton_->units();
  ProofBytes listed;
  std::size_t count = 0;
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    const double mu = check.multipliers_[unit * check.lanes_ + objective];
    if (mu == 0 && units[unit].bounds.straddles_zero()) continue;
    listed.count(units[unit].origin);
    listed.real(mu);
    ++count;
  }
  steps_.count(count);
  steps_.bytes += listed.bytes;
}

void Deductions::tighten(Value neuron, bool negated, double least, const Lagrangian& check,
                         std::size_t objective) {
  if (!start(ProofStep::tighten)) return;
  steps_.count(neuron);
  steps_.count(negated ? 1 : 0);
  steps_.real(least);
  add_multipliers(check, objective);
}

void Deductions::clip(std::uint32_t atom) {
  constexpr double whole = 1;
  clip({&atom, 1}, {&whole, 1});
}

void Deductions::clip(std::span<const std::uint32_t> atoms, std::span<const double> multipliers) {
  if (!start(ProofStep::clip)) return;
  const auto is_used = [](double multiplier) { return multiplier > 0 && multiplier < infinity; };
  steps_.count(std::ranges::count_if(multipliers, is_used));
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (!is_used(multipliers[i])) continue;
    steps_.count(goal_.source_of(atoms[i]));
    steps_.real(multipliers[i]);
  }
}

void Deductions::contradict(const Lagrangian& check, std::size_t objective) {
  if (!start(ProofStep::contradict)) return;
  steps_.count(std::ranges::count(check.atoms_, objective, &Lagrangian::AtomUse::objective));
  for (const Lagrangian::AtomUse& use : check.atoms_) {
    if (use.objective != objective) continue;
    steps_.count(goal_.source_of(use.atom));
    steps_.real(use.multiplier);
  }
  add_multipliers(check, objective);
  closed();
}

void Deductions::contradict_exactly(std::span<const Term> atoms, std::span<const Term> neurons) {
  if (!start(ProofStep::contradict_exactly)) return;
  steps_.count(atoms.size());
  for (const auto& [atom, multiplier] : atoms) {
    steps_.count(goal_.source_of(atom));
    steps_.rational(multiplier);
  }
  steps_.count(neurons.size());
  for (const auto& [neuron, mu] : neurons) {
    steps_.count(neuron);
    steps_.rational(mu);
  }
  closed();
}

}  // namespace provenn
