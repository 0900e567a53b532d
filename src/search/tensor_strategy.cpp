#include "search/tensor_strategy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "base/parameters.hpp"
#include "bounds/tensor/methods.hpp"
#include "bounds/tensor/regrouping.hpp"
#include "model/evaluate.hpp"
#include "model/staircases.hpp"
#include "search/attack_as_run.hpp"
#include "search/falsifier.hpp"
#include "search/strategy.hpp"

namespace provenn {
namespace {

// `condense` takes about a pass for each free input, and makes a form for each value. Tensors gain
// nothing on that in a graph of many small operators, such as the steps of a system.
double condensing_work(const Problem& problem) {
  const Graph& graph = *problem.query.graph;
  const Parameters& parameters = problem.context.parameters();
  double multiplications = 0;
  double operators = 0;
  const Coefficients* weights = nullptr;
  for (const Node& node : graph.nodes()) {
    const bool is_linear = node.operation == Operation::linear;
    multiplications += static_cast<double>(is_linear ? node.coefficients->size() : node.size);
    if (!is_linear || node.coefficients.get() != weights) ++operators;
    weights = node.coefficients.get();
  }
  if (multiplications < parameters.tensor_least_operator * operators) return 0;
  return multiplications * static_cast<double>(problem.free.size() + 1) +
         parameters.condense_value_work * static_cast<double>(graph.value_count());
}

// In `condense` each term of a matrix product is two squares, which it bounds by passes over all
// earlier ones.
double squaring_work(const Problem& problem) {
  double squares = 0;
  for (const Node& node : problem.query.graph->nodes()) squares += 2.0 * node.size * node.depth;
  return problem.context.parameters().tensor_attention_density * squares * squares *
         (squares + static_cast<double>(problem.free.size()));
}

class TensorStrategy {
 public:
  using enum TensorOutcome;

  TensorStrategy(Problem& problem, double share, Deductions& deductions)
      : problem_(problem),
        context_(problem.context),
        parameters_(context_.parameters()),
        share_(share),
        deductions_(deductions),
        open_(problem.root.open),
        falsifier_(problem, problem.new_seed()) {
    problem.make_tensors();
    problem.was_attacked_on_tensors = true;
    open_.assign(problem.goal.parts().size(), 1);
  }

  TensorOutcome run(double condensing, bool brief) {
    const Pgd::Effort first{parameters_.tensor_attack_starts, parameters_.tensor_attack_steps};
    if (attack(problem_.free.empty() ? Pgd::Effort{.starts = 1, .steps = 0} : first)) return done;
    // A proof speaks of the scalar graph, and so does the analysis of float32 inference.
    if (condensing < parameters_.tensor_bounds_from || deductions_.wanted() ||
        problem_.in_float32())
      return skeleton;
    // Only `condense` bounds the differences between twins.
    if (!problem_.query.graph->twins.empty() && condensing < parameters_.tensor_loose_bounds_from)
      return skeleton;
    // A witness without a margin is worth a little more work, but not the bounds of a large
    // network.
    if (problem_.findings.has_witness()) problem_.findings.spend(condensing);
    if (problem_.findings.settled()) return done;

    bounds_.emplace(*problem_.tensors, centre(), context_,
                    problem_.findings.effort().threads_in(context_));
    if (!bounds_->is_defined_at_centre()) return skeleton;
    if (refute_by_intervals() || refute_by_norms()) return conclude();
    if (problem_.free.empty()) return skeleton;
    mark_what_matters(*bounds_, atoms_);
    const std::vector<Reach> reach = measure_reach(*bounds_);
    double bounding = 0;
    for (const Reach& each : reach) bounding += each.neurons * each.work;
    const bool has_stairs = has_staircase(*problem_.query.graph);
    if (has_stairs && attack_stairs(parameters_.stairs_attack_share * bounding)) return done;
    const std::size_t carried = tighten_forwards(*bounds_, reach);
    if (carried > 0 && refute_by_substitution()) return conclude();
    // Most units of attention are smooth and nearly linear, and sweeps would gain little on those.
    const bool attends = bounds_->graph().product_terms() > 0;
    tighten_backwards(*bounds_, attends ? carried : 0);
    if (refute_by_substitution()) return conclude();
    if (has_stairs && refute_by_settling(parameters_.stairs_settling_share * bounding))
      return conclude();
    context_.count("tensor_units", bounds_->units().size());
    if (!bounds_->is_bounded() || atoms_.empty()) return skeleton;

    // The squares of a scalar skeleton are looser than the remainders of attention until halving
    // inputs has mended them, and many inputs are never halved enough.
    const bool stays = condensing >= parameters_.tensor_loose_bounds_from ||
                       (attends && problem_.free.size() >= parameters_.many_inputs);
    if (products_matter()) {
      if (brief && stays) return postponed;
      const bool to_the_end = stays && attends && problem_.query.balls.empty();
      if (!brief && solve_by_regrouping(to_the_end ? infinity : condensing)) return done;
    }
    // Elsewhere a scalar skeleton is worth a wait, since it has no remainders and knows the shape.
    const bool is_loose =
        bounds_->has_remainders() || (problem_.shape != nullptr && !problem_.shape->fills_box());
    if (!is_loose || stays) return search(brief);
    if (!attends) return skeleton;
    return !brief && may_split_neurons() && split_neurons(*bounds_, condensing) ? done : skeleton;
  }

 private:
  bool attack(Pgd::Effort effort) {
    problem_.findings.spend(falsifier_.attack(problem_.root, effort));
    return problem_.findings.settled();
  }

  // A surrogate gradient needs many more steps than a true one, and the bounds of stairs are dear
  // and loose. So the attack gets its share of what they will cost in advance.
  bool attack_stairs(double credit) {
    while (credit > 0 && !problem_.findings.settled()) {
      const double work = falsifier_.attack(
          problem_.root, {parameters_.attack_long_starts, parameters_.attack_long_steps});
      problem_.findings.spend(work);
      credit -= work;
    }
    return problem_.findings.settled();
  }

  std::vector<Rational> centre() const {
    std::vector<Rational> inputs;
    inputs.reserve(problem_.box.size());
    for (const Limits& limits : problem_.region.limits) inputs.push_back(limits.lower->value);
    for (std::size_t j = 0; j < problem_.free.size(); ++j) {
      inputs[problem_.free[j]] = TensorBounds::centre_of(*problem_.tensors, j);
    }
    return inputs;
  }

  TensorOutcome conclude() {
    context_.add_progress(share_, 0);
    attack_as_run(problem_);
    return done;
  }

  // Closes the parts of the goal that need an atom whose sum is too large. Returns whether all are.
  bool close(const auto& least_sum) {
    const bool had_planted = problem_.has_planted({}, open_);
    if (bounds_->is_bounded()) open_ = problem_.goal.open_above(least_sum, open_);
    Problem::expect_kept(!had_planted || problem_.has_planted({}, open_, bounds_->units()),
                         "the bounds on tensors");
    problem_.goal.list_atoms(open_, atoms_);
    return open_[0] == 0;
  }

  // A centre plus a change never meets a bound exactly, as a final ReLU meets zero. So where an
  // atom is refuted but for rounding, plain intervals on the values are tried too.
  bool refute_by_ranges() {
    if (close([&](std::size_t atom) { return bounds_->atom_range(atom).lower; })) return true;
    const auto is_tied = [&](std::size_t atom) {
      const Interval range = bounds_->atom_range(atom);
      return range.lower >= -1e-6 * range.magnitude() - 1e-12;
    };
    if (!bounds_->is_bounded() || std::ranges::none_of(atoms_, is_tied)) return false;
    const std::vector<Interval> ranges = evaluate(*problem_.query.graph, problem_.box, &context_);
    return close([&](std::size_t atom) { return problem_.goal.least_sum(atom, ranges); });
  }

  bool refute_by_intervals() {
    bounds_->propagate({});
    return refute_by_ranges();
  }

  // Rigorous norms are dear, so a guess must first show that they could decide.
  bool refute_by_norms() {
    const double guess = change_norms(*bounds_, false).back();
    const auto hoped_for = [&](std::size_t atom) {
      double least = bounds_->atom_at_centre(atom).lower;
      for (const auto& term : problem_.tensors->sums[atom].terms)
        least -= std::abs(term.coefficient) * guess;
      return least;
    };
    if (problem_.goal.open_above(hoped_for, open_)[0] != 0) return false;
    context_.count("tensor_norms");
    tighten_by_norms(*bounds_);
    return refute_by_ranges();
  }

  bool refute_by_substitution() { return refute_by_ranges() || refute_by_substitution(*bounds_); }

  bool refute_by_substitution(const TensorBounds& bounds) {
    if (!bounds.is_bounded()) return false;
    std::vector<double> least(problem_.goal.atoms().size(), -infinity);
    const std::vector<double> found = bound_atoms(bounds, atoms_);
    for (std::size_t k = 0; k < atoms_.size(); ++k) least[atoms_[k]] = found[k];
    return close([&](std::size_t atom) { return least[atom]; });
  }

  // The staircases alone, then with the second layer of their patches, and then with all layers.
  bool refute_by_settling(double most_work) {
    const std::size_t steps = parameters_.stairs_steps;
    const std::size_t inner = parameters_.stairs_patch_steps;
    const std::array<SettlingRound, 3> rounds{
        {{parameters_.stairs_excess, steps},
         {parameters_.stairs_second_layer_excess, steps, inner},
         {parameters_.stairs_patch_excess, steps, inner, inner}}};
    return std::ranges::any_of(rounds, [&](const SettlingRound& round) {
      return settle_stairs(*bounds_, round, most_work) && refute_by_substitution();
    });
  }

  // Whether the remainders of products are a fair share of what the bounds of the atoms lack.
  bool products_matter() const {
    if (!bounds_->has_remainders()) return false;
    const auto some = std::span(atoms_).first(std::min(atoms_.size(), parameters_.regroup_atoms));
    const std::vector<double> least = bound_atoms(*bounds_, some);
    for (std::size_t k = 0; k < some.size(); ++k) {
      const double cost = cost_of_products(*bounds_, some[k]);
      if (cost > 0 && cost > parameters_.regroup_from * -least[k]) return true;
    }
    return false;
  }

  // Each round regroups the products, bounds the atoms again, and splits neurons for a while. The
  // first has no squares, since joint remainders are tighter until squares are split. Later rounds
  // have more squares and more time, and the last has only squares. There is always one round, and
  // no other starts after `most_work`. Returns whether the region is settled.
  bool solve_by_regrouping(double most_work) {
    std::size_t most_atoms = parameters_.regroup_atoms;
    // Joint remainders need a zonotope, which only attention has paid for.
    const bool attends = bounds_->graph().product_terms() > 0;
    const std::size_t first_squared = attends ? 0 : std::numeric_limits<std::uint32_t>::max();
    std::size_t squared = first_squared;
    double work = parameters_.regroup_passes * bounds_->graph().work();
    // A few splits may do, and they get about what a regrouping's zonotope would take.
    const auto generators = static_cast<double>(problem_.free.size() + bounds_->units().size());
    if (may_split_neurons() &&
        split_neurons(*bounds_, std::min(most_work, generators * bounds_->graph().work())))
      return true;
    while (true) {
      const std::size_t open = atoms_.size();
      const Regrouping regrouping(*bounds_, std::span(atoms_).first(std::min(open, most_atoms)),
                                  squared);
      TensorBounds bounds(regrouping.query(), centre(), context_, bounds_->threads());
      if (!bounds.is_defined_at_centre()) return false;
      context_.count("tensor_regroupings");
      bounds.propagate({});
      mark_what_matters(bounds, atoms_);
      const std::size_t carried = tighten_forwards(bounds, measure_reach(bounds));
      tighten_backwards(bounds, attends ? carried : 0);
      if (refute_by_substitution(bounds)) return conclude() == done;
      if (atoms_.size() < open && most_atoms < open) continue;
      if (!bounds.is_bounded() || atoms_.empty() || !may_split_neurons()) return false;
      // The larger graph may have ended the zonotope early.
      const auto first = std::span(atoms_).first(1);
      if (squared == first_squared &&
          bound_atoms(*bounds_, first)[0] - bound_atoms(bounds, first)[0] >
              cost_of_products(*bounds_, first[0]))
        return false;

      const bool is_last = regrouping.is_all_squares() && most_atoms >= open;
      if (split_neurons(bounds, is_last ? most_work : std::min(work, most_work))) return true;
      most_work -= work;
      if (is_last || most_work <= 0) return false;
      most_atoms *= 2;
      if (!regrouping.is_all_squares())
        squared = std::max(4 * squared, parameters_.regroup_squares);
      work *= 2;
    }
  }

  bool may_split_neurons() const {
    return context_.options().method != "input-split" && problem_.query.is_integer.empty() &&
           (problem_.shape == nullptr || !problem_.shape->is_discrete());
  }

  // Returns whether that has settled the region.
  bool split_neurons(const TensorBounds& bounds, double work) {
    if (attack({parameters_.split_attack_starts, parameters_.split_attack_steps})) return true;
    attack_as_run(problem_);
    if (!solve_by_neurons(problem_, relax_tensors(bounds), work, share_, deductions_)) return false;
    attack_as_run(problem_);
    return true;
  }

  // The work to spend on splitting neurons on the tensors. Their nodes are cheaper once a
  // skeleton's rows outweigh a sweep, but only a skeleton can be tightened, halved or given to an
  // LP. So the tensors get what a search may cost before its first tightening, and all if no
  // skeleton fits.
  double patience() const {
    if (!may_split_neurons()) return 0;
    double weights = 0;
    double sweep = 0;
    for (const Reach& reach : measure_reach(*bounds_)) {
      weights += reach.neurons * reach.variables;
      sweep = std::max(sweep, reach.work);
    }
    if (weights > parameters_.tensor_skeleton_weights) return infinity;
    if (problem_.free.size() < parameters_.many_inputs ||
        weights <= parameters_.tensor_skeleton_advantage * sweep)
      return 0;
    return parameters_.tighten_first_patience * weights *
           static_cast<double>(parameters_.tighten_first_steps * bounds_->units().size());
  }

  TensorOutcome search(bool brief) {
    if (const double work = patience(); work > 0) {
      if (brief) return postponed;
      if (split_neurons(*bounds_, work)) return done;
      problem_.was_split_on_tensors = true;
    }
    if (std::optional<Skeleton> made = make_skeleton(*bounds_, atoms_)) {
      context_.count("tensor_skeletons");
      problem_.root.skeleton = std::make_shared<const Skeleton>(std::move(*made));
    }
    return skeleton;
  }

  Problem& problem_;
  Context& context_;
  const Parameters& parameters_;
  double share_;
  Deductions& deductions_;
  Goal::Open& open_;
  Falsifier falsifier_;
  std::optional<TensorBounds> bounds_;
  std::vector<std::uint32_t> atoms_;  // The open ones.
};

}  // namespace

TensorOutcome solve_on_tensors(Problem& problem, double share, bool brief, Deductions& deductions) {
  double condensing = condensing_work(problem);
  // Even a small matrix product is bounded more tightly on tensors.
  if (const double squaring = squaring_work(problem); squaring > 0) {
    const Parameters& parameters = problem.context.parameters();
    condensing = std::max(
        {condensing + squaring, parameters.tensor_attack_from, parameters.tensor_bounds_from});
  }
  if (condensing < problem.context.parameters().tensor_attack_from) return TensorOutcome::skeleton;
  if (!std::ranges::all_of(problem.box, &Interval::finite)) return TensorOutcome::skeleton;
  const TensorOutcome outcome = TensorStrategy(problem, share, deductions).run(condensing, brief);
  if (!problem.root.skeleton) {
    problem.tensors.reset();
    problem.was_attacked_on_tensors = false;
  }
  return outcome;
}

}  // namespace provenn
