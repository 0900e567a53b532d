#include "search/exact_proof.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "solvers/exact_simplex.hpp"

namespace provenn {
namespace {

// Searches as `satisfy` does, but splits only as a proof can: the goal's open cases in two, and a
// ReLU at zero. Each constraint is a bound on a variable of the simplex, so a conflict gives each a
// Farkas multiplier. The checker takes one μ for a ReLU, which is the coefficient of its argument
// in the sum of its constraints.
class FarkasSearch {
 public:
  FarkasSearch(const Problem& problem, const ExactModel& model,
               std::span<const std::uint32_t> atoms, Deductions& deductions)
      : goal_(problem.goal),
        context_(problem.context),
        model_(model),
        deductions_(deductions),
        simplex_(model.start) {
    for (std::size_t j = 0; j < model.variables.size(); ++j) {
      const auto& [lower, upper] = model.variables[j];
      if (lower) simplex_.bound_below(j, {lower->value, lower->strict ? 1 : 0});
      if (upper) simplex_.bound_above(j, {upper->value, upper->strict ? -1 : 0});
    }
    for (const std::uint32_t atom : atoms) {
      const Atom& stated = goal_.atoms()[atom];
      const Constraint constraint = define(model.sum_of(stated), stated.strict);
      atoms_.emplace(atom, constraint);
      atom_of_.emplace(constraint.variable, atom);
    }
    for (std::size_t index = 0; index < model.relus.size(); ++index) {
      const ExactModel::Relu& relu = model.relus[index];
      floors_.push_back(define(minus(relu.argument, LinearSum::of(*relu.output))));
      impose(floors_.back());
      arguments_.emplace(floors_.back().variable, std::pair{index, 1});
      if (const auto slope = relu.chord_slope()) {
        const Constraint chord = define(relu.above_chord());
        impose(chord);
        arguments_.emplace(chord.variable, std::pair{index, -*slope});
      }
      if (relu.on) set_phase(index, *relu.on);
    }
  }

  void close(Goal::Open open) {
    std::vector<std::uint32_t> forced;
    std::vector<std::uint32_t> disjunctions;
    if (open[0] == 0) return deductions_.closed();
    goal_.gather(0, open, forced, disjunctions);
    for (const std::uint32_t atom : forced) {
      if (atoms_.contains(atom)) impose(atoms_.at(atom));
    }
    if (!simplex_.check(context_)) return write_conflict();

    const std::size_t mark = simplex_.mark();
    for (const std::uint32_t disjunction : disjunctions) {
      if (holds(disjunction, open)) continue;
      Goal::Open second = open;
      if (!goal_.share_cases(disjunction, open, second)) return deductions_.closed();
      deductions_.split_cases(disjunction, open);
      close(open);
      simplex_.undo(mark);
      return close(second);
    }
    for (std::size_t index = 0; index < floors_.size(); ++index) {
      const bool is_off = !(Perturbed{} < simplex_.value(*model_.relus[index].output));
      if (is_off || !(simplex_.value(floors_[index].variable) < floors_[index].limit)) continue;
      deductions_.split_neuron(model_.relus[index].value, false);
      for (const bool on : {false, true}) {
        simplex_.undo(mark);
        set_phase(index, on);
        close(open);
      }
      return;
    }
    throw std::logic_error("a branch that was decided exactly has no proof");
  }

 private:
  // The variable is at most the limit.
  struct Constraint {
    std::size_t variable;
    Perturbed limit;
  };

  Constraint define(const LinearSum& at_most_zero, bool strict = false) {
    return {simplex_.define(at_most_zero.terms), {-at_most_zero.constant, strict ? -1 : 0}};
  }

  void impose(const Constraint& constraint) {
    simplex_.bound_above(constraint.variable, constraint.limit);
  }

  void set_phase(std::size_t index, bool on) {
    if (on) {
      simplex_.bound_below(floors_[index].variable, floors_[index].limit);
    } else {
      simplex_.bound_above(*model_.relus[index].output, {});
    }
  }

  bool holds(std::size_t part, const Goal::Open& open) const {
    const Goal::Part& what = goal_.parts()[part];
    if (what.kind == Formula::Kind::atom) {
      const auto known = atoms_.find(what.atom);
      return known == atoms_.end() ||
             !(known->second.limit < simplex_.value(known->second.variable));
    }
    const bool all = what.kind == Formula::Kind::all;
    bool truth = all;
    goal_.for_open_children(part, open, [&](std::size_t child) {
      if (truth == all) truth = holds(child, open);
    });
    return truth;
  }

  void write_conflict() {
    std::vector<Term> atoms;
    std::vector<Term> neurons;
    neurons.reserve(model_.relus.size());
    for (const ExactModel::Relu& relu : model_.relus) neurons.push_back({relu.value, 0});
    for (const auto& [variable, factor] : simplex_.conflict()) {
      if (const auto atom = atom_of_.find(variable); atom != atom_of_.end()) {
        atoms.push_back({atom->second, factor});
      } else if (const auto relu = arguments_.find(variable); relu != arguments_.end()) {
        neurons[relu->second.first].coefficient += factor * relu->second.second;
      }
    }
    deductions_.contradict_exactly(atoms, neurons);
  }

  const Goal& goal_;
  Context& context_;
  const ExactModel& model_;
  Deductions& deductions_;
  ExactSimplex simplex_;
  std::map<std::uint32_t, Constraint> atoms_;
  std::vector<Constraint> floors_;  // Of each ReLU: its argument is at most its output.
  // By variable: the atom; or the ReLU, and the coefficient of its argument.
  std::map<std::size_t, std::uint32_t> atom_of_;
  std::map<std::size_t, std::pair<std::size_t, Rational>> arguments_;
};

}  // namespace

void prove_exactly(const Problem& problem, std::span<const Interval> box, const Goal::Open& open,
                   std::span<const Phase> phases, Deductions& deductions) {
  std::vector<std::uint32_t> atoms;
  problem.goal.list_atoms(open, atoms);
  Values wanted;
  for (const std::uint32_t atom : atoms) {
    for (const Term& term : problem.goal.atoms()[atom].terms) wanted.push_back(term.value);
  }
  const ExactModel model(problem, box, std::move(wanted), phases, ExactModel::Use::proof);
  if (model.condensed) deductions.ranges(*problem.query.graph, *model.condensed);
  FarkasSearch(problem, model, atoms, deductions).close(open);
}

void prove_no_input(const Problem& problem, Deductions& deductions) {
  const ExactModel model(*problem.query.graph, problem.region.limits, {}, problem.context);
  std::vector<std::uint32_t> atoms;
  for (std::uint32_t atom = 0; atom < problem.goal.atoms().size(); ++atom) {
    if (problem.goal.on_inputs(atom)) atoms.push_back(atom);
  }
  FarkasSearch(problem, model, atoms, deductions).close(Goal::Open(problem.goal.parts().size(), 1));
}

}  // namespace provenn
