#include "policy/proof/closure_proof.hpp"

#include <algorithm>
#include <stdexcept>

#include "policy/proof/choice_refuter.hpp"

namespace provenn::policy {
namespace {

using jani::StateDiagram;
using jani::StateRegion;

// Wherever the guard holds and the policy chooses the output, each possible outcome is no fault and
// leads into the set.
struct Claim {
  Claim(const SafetyTask& task, Expression where, std::vector<jani::Outcome> ways, Output chosen)
      : guard(std::move(where)), outcomes(std::move(ways)), output(chosen) {
    for (const jani::Outcome& outcome : outcomes) faults.push_back(task.model.fault(outcome));
  }

  Expression guard;
  std::vector<jani::Outcome> outcomes;
  Output output;
  Expressions faults;
};

// The claims about each cell, in the order in which the checker makes them.
std::vector<Claim> claims_on_cells(const SafetyTask& task, Context& context) {
  const std::vector<jani::Outcome> failure{{.undefined = jani::truth(true)}};
  const Expression goes_on = jani::all({!task.unsafe, !task.semantics.terminal});
  std::vector<Claim> claims{{task, task.unsafe, failure, no_output}};
  Expressions uncontrolled;
  std::vector<Expressions> guards(task.outputs());
  for (const jani::Operator& each : task.model.operators(context)) {
    context.check();
    const Output output = task.controller_of(each.action);
    claims.emplace_back(task, jani::all({each.guard, goes_on}), each.outcomes, output);
    (output == no_output ? uncontrolled : guards[output]).push_back(each.guard);
  }
  if (!task.semantics.stall_is_unsafe || task.semantics.applicability_filter) return claims;
  const Expression waits = jani::all({goes_on, !jani::any(std::move(uncontrolled))});
  for (Output output = 0; output < std::ssize(guards); ++output) {
    claims.emplace_back(task, jani::all({waits, !jani::any(guards[output])}), failure, output);
  }
  return claims;
}

// Splits a claim's region until each part plainly stays in the set, or plainly does not. There the
// rule cannot fire, which is for the refuter to show.
class ClosureProver {
 public:
  ClosureProver(const SafetyTask& task, DiagramBuilder& diagram, ProofSink& proof, Context& context)
      : task_(task),
        diagram_(diagram),
        set_(diagram.set()),
        context_(context),
        poller_(context),
        refuter_(task, proof, context) {}

  ProofBytes run() {
    for (const Expression& start : task_.starts) {
      prove({task_, start, {jani::Outcome{}}, no_output}, {task_.domain, context_});
    }
    if (set_.is_explicit) return std::move(steps_);

    const std::vector<Claim> claims = claims_on_cells(task_, context_);
    std::vector<std::pair<StateDiagram::NodeId, StateRegion>> paths{
        {set_.root, {task_.domain, context_}}};
    while (!paths.empty()) {
      context_.check();
      const auto [node, region] = std::move(paths.back());
      paths.pop_back();
      for (std::size_t i = 0; node == StateDiagram::inside && i < claims.size(); ++i) {
        if (truth_on(claims[i].guard, region.box) != Truth::no) prove(claims[i], region);
      }
      for (const int side : {1, 0}) {
        const StateDiagram::NodeId next = set_.nodes[node].next[side];
        if (next == StateDiagram::outside) continue;
        const Expression& condition = set_.expressions[set_.nodes[node].condition];
        StateRegion part = region;
        if (part.assume(side == 1 ? condition : !condition)) paths.emplace_back(next, part);
      }
    }
    return std::move(steps_);
  }

 private:
  void prove(const Claim& claim, StateRegion whole) {
    std::vector<StateRegion> open;
    if (whole.assume(claim.guard)) open.push_back(std::move(whole));
    while (!open.empty()) {
      context_.check();
      const StateRegion region = std::move(open.back());
      open.pop_back();
      const auto [step, condition, record] = next_step(claim, region);
      steps_.count(static_cast<std::uint64_t>(step));
      if (step == jani::PolicyStep::relax) steps_.count(record);
      if (step != jani::PolicyStep::split) continue;
      steps_.count(diagram_.number_of(condition));
      for (const Expression& side : {condition, !condition}) {
        if (StateRegion part = region; part.assume(side)) open.push_back(std::move(part));
      }
    }
  }

  NextStep next_step(const Claim& claim, const StateRegion& region) {
    const std::optional<Expression> obligation = find_obligation(claim, region);
    if (!obligation) return {jani::PolicyStep::stays};
    // The checker can list the start states of an explicit set, as the search did. Under a single
    // linear fact, its halving meets few empty boxes.
    if (set_.is_explicit && region.facts.size() == 1 &&
        region.facts.front()->kind == jani::Kind::constraint) {
      return {jani::PolicyStep::each};
    }
    std::optional<NextStep> refuting;
    if (obligation->is_true() || claim.output != no_output) {
      refuting = refuter_.next_step(region, claim.output);
    }
    if (refuting && (obligation->is_true() || refuting->step != jani::PolicyStep::split)) {
      return *refuting;
    }
    if (obligation->is_true()) throw std::logic_error("a set that was found closed is not");
    return split_for(*obligation, region);
  }

  // The proof obligation that is left: an open condition on which a failure of the claim depends.
  // It is true if the failure is certain, and there is none if no outcome can fail.
  std::optional<Expression> find_obligation(const Claim& claim, const StateRegion& region) const {
    for (std::size_t i = 0; i < claim.outcomes.size(); ++i) {
      const jani::Outcome& outcome = claim.outcomes[i];
      const Truth possible = region.truth_of(outcome.possible);
      if (possible == Truth::no) continue;
      const Truth fault = region.truth_of(claim.faults[i]);
      std::optional<Expression> obligation =
          fault == Truth::open ? claim.faults[i] : jani::truth(true);
      if (fault == Truth::no) obligation = find_way_out(outcome.assignments, region);
      if (obligation) return possible == Truth::open ? outcome.possible : obligation;
    }
    return std::nullopt;
  }

  // Returns the first open condition, if the assignments may take some path to `outside`.
  std::optional<Expression> find_way_out(std::span<const jani::Assignment> assignments,
                                         const StateRegion& region) const {
    Ranges image = region.box;
    for (const auto& [slot, value] : assignments) {
      const auto [lower, upper] = range_on(value, region.box);
      const auto [lowest, highest] = task_.domain[slot];
      image[slot] = {std::clamp(lower, lowest, highest), std::clamp(upper, lowest, highest)};
    }
    Expression first_open = jani::truth(true);
    for (std::vector nodes{set_.root}; !nodes.empty();) {
      const StateDiagram::NodeId node = nodes.back();
      nodes.pop_back();
      if (node == StateDiagram::outside) return first_open;
      if (node == StateDiagram::inside) continue;
      const Expression& condition = set_.expressions[set_.nodes[node].condition];
      poller_.count(condition->cost);
      Truth after = truth_on(condition, image);
      if (after == Truth::open) {
        const Expression before = substitute(condition, assignments);
        after = region.truth_of(before);
        if (after == Truth::open && first_open.is_true()) first_open = before;
      }
      if (after != Truth::yes) nodes.push_back(set_.nodes[node].next[0]);
      if (after != Truth::no) nodes.push_back(set_.nodes[node].next[1]);
    }
    return std::nullopt;
  }

  const SafetyTask& task_;
  DiagramBuilder& diagram_;
  const StateDiagram& set_;
  Context& context_;
  mutable jani::Poller poller_;
  ChoiceRefuter refuter_;
  ProofBytes steps_;
};

}  // namespace

void prove_closed(const SafetyTask& task, DiagramBuilder& diagram, ProofSink& proof,
                  Context& context) {
  while (proof.new_record() < jani::steps_record) continue;  // These numbers are taken.
  proof.write(jani::steps_record, ClosureProver(task, diagram, proof, context).run().bytes);
  write_diagram(diagram.set(), proof);
}

}  // namespace provenn::policy
