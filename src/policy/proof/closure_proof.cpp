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
    for (const StateDiagram::NodeId root : set_.roots) prove_on_cells(claims, root);
    return std::move(steps_);
  }

 private:
  void prove_on_cells(const std::vector<Claim>& claims, StateDiagram::NodeId root) {
    std::vector<std::pair<StateDiagram::NodeId, StateRegion>> paths{
        {root, {task_.domain, context_}}};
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
  }

  void prove(const Claim& claim, StateRegion whole) {
    std::vector<StateRegion> open;
    if (whole.assume(claim.guard)) open.push_back(std::move(whole));
    while (!open.empty()) {
      context_.check();
      const StateRegion region = std::move(open.back());
      open.pop_back();
      const auto [step, condition, record, parts] = next_step(claim, region);
      steps_.count(static_cast<std::uint64_t>(step));
      if (step == jani::PolicyStep::relax) steps_.count(record);
      if (step == jani::PolicyStep::lands) steps_.count(parts.size());
      for (const std::size_t part : parts) steps_.count(part);
      if (step != jani::PolicyStep::split) continue;
      steps_.count(diagram_.number_of(condition));
      for (const Expression& side : {condition, !condition}) {
        if (StateRegion part = region; part.assume(side)) open.push_back(std::move(part));
      }
    }
  }

  // `firing` is empty, or a state of the region in which the rule fires.
  NextStep next_step(const Claim& claim, const StateRegion& region, const Ranges& firing = {}) {
    const Obligation obligation = find_obligation(claim, region, firing);
    if (!obligation.condition) {
      if (set_.roots.size() == 1) return {jani::PolicyStep::stays};
      return {.step = jani::PolicyStep::lands, .parts = obligation.parts};
    }
    // The checker can list the start states of an explicit set, as the search did. Under a single
    // linear fact, its halving meets few empty boxes.
    if (set_.is_explicit && region.facts.size() == 1 &&
        region.facts.front()->kind == jani::Kind::constraint) {
      return {jani::PolicyStep::each};
    }
    const bool has_no_split = obligation.condition->is_true();
    if (has_no_split && !firing.empty()) throw std::logic_error("a closed set has a way out");
    std::optional<NextStep> refuting;
    if (firing.empty() && (has_no_split || claim.output != no_output)) {
      refuting = refuter_.next_step(region, claim.output);
    }
    if (refuting && (has_no_split || refuting->step != jani::PolicyStep::split)) return *refuting;
    if (!has_no_split) return split_for(*obligation.condition, region);

    // The rule fires in this state, so some part has its successor. The splits lead towards that.
    Ranges point;
    for (const Integer value : refuter_.witness()) point.push_back({value, value});
    return next_step(claim, region, point);
  }

  // What is left to prove of a claim.
  struct Obligation {
    // An open condition on which a failure depends. It is true if the failure is certain, or if no
    // single part has all the successors. There is none if no outcome can fail.
    std::optional<Expression> condition{};
    std::vector<std::size_t> parts{};  // Where each outcome before that one leads.
  };

  Obligation find_obligation(const Claim& claim, const StateRegion& region,
                             const Ranges& firing) const {
    Obligation left;
    for (std::size_t i = 0; i < claim.outcomes.size(); ++i) {
      const jani::Outcome& outcome = claim.outcomes[i];
      const Truth possible = region.truth_of(outcome.possible);
      std::optional<std::size_t> part;
      if (possible != Truth::no) {
        const Truth fault = region.truth_of(claim.faults[i]);
        left.condition = fault == Truth::open ? claim.faults[i] : jani::truth(true);
        if (fault == Truth::no) {
          part = diagram_.part_around(image_of(region.box, outcome, task_.domain));
          if (!part && !firing.empty())
            part = diagram_.part_around(image_of(firing, outcome, task_.domain));
        }
        if (part) left.condition = find_way_out(outcome, region, *part);
        if (left.condition && possible == Truth::open) left.condition = outcome.possible;
        if (left.condition) return left;
      }
      left.parts.push_back(part.value_or(0));
    }
    return left;
  }

  // Returns the first open condition, if the outcome may take some path of the part to `outside`.
  std::optional<Expression> find_way_out(const jani::Outcome& outcome, const StateRegion& region,
                                         std::size_t part) const {
    const Ranges image = image_of(region.box, outcome, task_.domain);
    Expression first_open = jani::truth(true);
    for (std::vector nodes{set_.roots[part]}; !nodes.empty();) {
      const StateDiagram::NodeId node = nodes.back();
      nodes.pop_back();
      if (node == StateDiagram::outside) return first_open;
      if (node == StateDiagram::inside) continue;
      const Expression& condition = set_.expressions[set_.nodes[node].condition];
      poller_.count(condition->cost);
      Truth after = truth_on(condition, image);
      if (after == Truth::open) {
        const Expression before = substitute(condition, outcome.assignments);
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
