#include "policy/proof/closure_proof.hpp"

#include <algorithm>
#include <stdexcept>

#include "policy/proof/refuter.hpp"

namespace provenn::policy {
namespace {

using jani::Region;
using jani::StateDiagram;

// Wherever the guard holds and the policy chooses the output, each possible outcome is no fault and
// leads into the set.
struct Claim {
  Claim(const Task& task, Expression where, std::vector<jani::Outcome> ways, Output chosen)
      : guard(std::move(where)), outcomes(std::move(ways)), output(chosen) {
    for (const jani::Outcome& outcome : outcomes) faults.push_back(task.model.fault(outcome));
  }

  Expression guard;
  std::vector<jani::Outcome> outcomes;
  Output output;
  Expressions faults;
};

// In the order in which the checker makes them of each cell.
std::vector<Claim> claims_on_cells(const Task& task, Context& context) {
  const std::vector<jani::Outcome> failure{{.undefined = jani::truth(true)}};
  const Expression goes_on = jani::all({!task.unsafe, !task.semantics.terminal});
  std::vector<Claim> claims{{task, task.unsafe, failure, no_output}};
  Expressions uncontrolled;
  for (std::size_t i = 0; i < task.model.operators.size(); ++i) {
    context.check();
    const jani::Operator& each = task.model.operators[i];
    claims.emplace_back(task, jani::all({each.guard, goes_on}), each.outcomes, task.controller[i]);
    if (task.controller[i] == no_output) uncontrolled.push_back(each.guard);
  }
  if (!task.semantics.stall_is_unsafe || task.semantics.applicability_filter) return claims;
  const Expression waits = jani::all({goes_on, !jani::any(std::move(uncontrolled))});
  for (Output output = 0; output < std::ssize(task.applicable); ++output) {
    claims.emplace_back(task, jani::all({waits, !task.applicable[output]}), failure, output);
  }
  return claims;
}

// Splits a claim's region until each part plainly stays in the set, or plainly does not. There the
// rule cannot fire, which is for the refuter to show.
class ClosureProver {
 public:
  ClosureProver(const Task& task, DiagramBuilder& diagram, ProofSink& proof, Context& context)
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
    std::vector<std::pair<StateDiagram::NodeId, Region>> paths{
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
        Region part = region;
        if (part.assume(side == 1 ? condition : !condition)) paths.emplace_back(next, part);
      }
    }
    return std::move(steps_);
  }

 private:
  void prove(const Claim& claim, Region whole) {
    std::vector<Region> open;
    if (whole.assume(claim.guard)) open.push_back(std::move(whole));
    while (!open.empty()) {
      context_.check();
      const Region region = std::move(open.back());
      open.pop_back();
      const auto [step, condition, record] = next_step(claim, region);
      steps_.count(static_cast<std::uint64_t>(step));
      if (step == jani::PolicyStep::relax) steps_.count(record);
      if (step != jani::PolicyStep::split) continue;
      steps_.count(diagram_.number_of(condition));
      for (const Expression& side : {condition, !condition}) {
        if (Region part = region; part.assume(side)) open.push_back(std::move(part));
      }
    }
  }

  NextStep next_step(const Claim& claim, const Region& region) {
    const std::optional<Expression> doubt = find_doubt(claim, region);
    if (!doubt) return {jani::PolicyStep::stays};
    // Halving meets few dead ends under one linear fact, and the states were listed before.
    if (set_.is_explicit && region.facts.size() == 1 &&
        region.facts.front()->kind == jani::Kind::constraint) {
      return {jani::PolicyStep::each};
    }
    std::optional<NextStep> refuting;
    if (doubt->is_true() || claim.output != no_output) {
      refuting = refuter_.next_step(region, claim.output);
    }
    if (refuting && (doubt->is_true() || refuting->step != jani::PolicyStep::split)) {
      return *refuting;
    }
    if (doubt->is_true()) throw std::logic_error("a set that was found closed is not");
    return split_for(*doubt, region);
  }

  // An open condition on which a failure depends; true if the failure is certain.
  std::optional<Expression> find_doubt(const Claim& claim, const Region& region) const {
    for (std::size_t i = 0; i < claim.outcomes.size(); ++i) {
      const jani::Outcome& outcome = claim.outcomes[i];
      const Truth possible = region.truth_of(outcome.possible);
      if (possible == Truth::no) continue;
      const Truth fault = region.truth_of(claim.faults[i]);
      std::optional<Expression> doubt = fault == Truth::open ? claim.faults[i] : jani::truth(true);
      if (fault == Truth::no) doubt = find_way_out(outcome.assignments, region);
      if (doubt) return possible == Truth::open ? outcome.possible : doubt;
    }
    return std::nullopt;
  }

  // The first open condition on some path to `outside`.
  std::optional<Expression> find_way_out(std::span<const jani::Assignment> assignments,
                                         const Region& region) const {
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

  const Task& task_;
  DiagramBuilder& diagram_;
  const StateDiagram& set_;
  Context& context_;
  mutable jani::Poller poller_;
  Refuter refuter_;
  ProofBytes steps_;
};

}  // namespace

void prove_closed(const Task& task, DiagramBuilder& diagram, ProofSink& proof, Context& context) {
  while (proof.new_record() < jani::steps_record) continue;  // These numbers are taken.
  proof.write(jani::steps_record, ClosureProver(task, diagram, proof, context).run().bytes);
  write_diagram(diagram.set(), proof);
}

}  // namespace provenn::policy
