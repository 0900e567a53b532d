#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/evaluate.hpp"
#include "model/jani/policy_proof.hpp"
#include "model/linearity.hpp"
#include "policy/policies.hpp"
#include "policy/policy_task.hpp"
#include "query_proof.hpp"

namespace provenn::checker {
namespace {

using jani::PolicyStep;
using jani::StateDiagram;
using jani::StateRegion;
using jani::Truth;

// Every *claim* is of a rule and a region: wherever the rule fires there, each possible outcome is
// no fault, and leads into the set. Starting is a rule that changes nothing, claimed on the whole
// domain. All the others are claimed on each cell of the set. So, by induction, every run stays in
// the set, and none meets a fault.
class ClosedSet {
 public:
  ClosedSet(PolicyTask& task, Proof& proof, Context& context)
      : task_(task),
        proof_(proof),
        context_(context),
        poller_(context),
        domain_(task.model.domain()),
        rules_(task.list_rules(context)),
        steps_(proof.take(jani::steps_record)) {
    const ProofCursor expressions = proof.take(jani::expressions_record);
    set_ = jani::read_diagram(expressions, proof.take(jani::set_record), domain_.size(), context);
    if (set_.roots.size() > 1 && proof.format() < 2) throw Rejection("format 1 has no unions");
    last_visits_.resize(set_.nodes.size());
  }

  void check() {
    for (const jani::Expression& start : task_.starts) {
      const PolicyRule starting{.edge = {{}, start, {jani::Outcome{}}, "starting"},
                                .faults = {jani::truth(false)}};
      check_claim(starting, {domain_, context_}, true);
    }
    for (const StateDiagram::NodeId root : set_.roots) check_cells(root);
    if (!steps_.at_end()) throw Rejection("there are steps after the last claim");
  }

 private:
  // A cell is a path to `inside`. Rules whose guards are false are left behind on the way.
  void check_cells(StateDiagram::NodeId root) {
    struct Path {
      StateDiagram::NodeId node;
      StateRegion region;
      std::vector<const PolicyRule*> rules;
    };
    std::vector<Path> paths{{root, {domain_, context_}, {}}};
    for (const PolicyRule& rule : rules_) paths.back().rules.push_back(&rule);
    while (!paths.empty()) {
      Path path = std::move(paths.back());
      paths.pop_back();
      poller_.count(static_cast<double>(domain_.size() + path.region.facts.size()));
      if (path.node == StateDiagram::inside) {
        for (const PolicyRule* rule : path.rules) {
          check_claim(*rule, path.region, !set_.is_explicit);
        }
        continue;
      }
      std::erase_if(path.rules, [&](const PolicyRule* rule) {
        poller_.count(rule->edge.guard->cost);
        return truth_on(rule->edge.guard, path.region.box) == Truth::no;
      });
      const auto& [condition, next] = set_.nodes[path.node];
      const auto follow = [&](Path side, StateDiagram::NodeId node, const jani::Expression& fact) {
        side.node = node;
        if (side.region.assume(fact)) paths.push_back(std::move(side));
      };
      if (next[1] != StateDiagram::outside) follow(path, next[1], set_.expressions[condition]);
      if (next[0] != StateDiagram::outside) {
        follow(std::move(path), next[0], !set_.expressions[condition]);
      }
    }
  }

  void check_claim(const PolicyRule& rule, StateRegion region, bool has_steps) {
    if (!region.assume(rule.edge.guard)) return;
    std::vector<StateRegion> open;
    try {
      if (!has_steps) return try_each(rule, region);
      for (take_step(rule, region, open); !open.empty(); take_step(rule, region, open)) {
        region = std::move(open.back());
        open.pop_back();
      }
    } catch (const Rejection& rejection) {
      throw Rejection(fmt::format("step {}, on {}, where {}: {}", steps_taken_, rule.edge.place,
                                  task_.describe(region.box), rejection.what()));
    }
  }

  void take_step(const PolicyRule& rule, StateRegion& region, std::vector<StateRegion>& open) {
    context_.check();
    ++steps_taken_;
    const std::size_t codes = proof_.format() < 2 ? 4 : 5;
    switch (static_cast<PolicyStep>(steps_.index(codes, "step with the code"))) {
      case PolicyStep::split: {
        const jani::Expression& condition = set_.expressions[read_condition(steps_, set_)];
        for (const jani::Expression& side : {condition, !condition}) {
          if (StateRegion part = region; part.assume(side)) open.push_back(std::move(part));
        }
        return;
      }
      case PolicyStep::stays:
        if (!stays(rule, region)) throw Rejection("it may fail, or lead outside the set");
        return;
      case PolicyStep::lands: {
        if (steps_.count() != rule.faults.size())
          throw Rejection("it needs a part for each outcome");
        std::vector<StateDiagram::NodeId> roots(rule.faults.size());
        for (auto& root : roots) root = set_.roots[steps_.index(set_.roots.size(), "part")];
        if (!stays(rule, region, roots)) throw Rejection("it may fail, or lead outside its part");
        return;
      }
      case PolicyStep::each:
        return try_each(rule, region);
      case PolicyStep::relax:
        return relax(rule, region, steps_.count());
    }
  }

  // Each outcome must lead into the part that is named for it, and by default into the first.
  bool stays(const PolicyRule& rule, const StateRegion& region,
             std::span<const StateDiagram::NodeId> roots = {}) {
    for (std::size_t i = 0; i < rule.faults.size(); ++i) {
      const jani::Outcome& outcome = rule.edge.outcomes[i];
      if (region.truth_of(outcome.possible) == Truth::no) continue;
      if (region.truth_of(rule.faults[i]) != Truth::no) return false;
      const StateDiagram::NodeId root = roots.empty() ? set_.roots.front() : roots[i];
      if (!leads_inside(outcome.assignments, region, root)) return false;
    }
    return true;
  }

  // There is no fault, so every assigned value is within its bounds. Where a node leads does not
  // depend on the path to it, so each is visited once, however many paths share it.
  bool leads_inside(std::span<const jani::Assignment> assignments, const StateRegion& region,
                    StateDiagram::NodeId root) {
    image_ = region.box;
    for (const auto& [slot, value] : assignments) {
      poller_.count(value->cost);
      const auto [lower, upper] = range_on(value, region.box);
      image_[slot] = {std::clamp(lower, domain_[slot].lower, domain_[slot].upper),
                      std::clamp(upper, domain_[slot].lower, domain_[slot].upper)};
    }
    ++visit_;
    for (nodes_ = {root}; !nodes_.empty();) {
      const StateDiagram::NodeId node = nodes_.back();
      nodes_.pop_back();
      if (node == StateDiagram::outside) return false;
      if (node == StateDiagram::inside) continue;
      if (std::exchange(last_visits_[node], visit_) == visit_) continue;
      const jani::Expression& condition = set_.expressions[set_.nodes[node].condition];
      poller_.count(condition->cost);
      Truth after = truth_on(condition, image_);
      if (after == Truth::open) {
        const jani::Expression before = substitute(condition, assignments);
        jani::reject_if_too_large(before);
        after = region.truth_of(before);
      }
      if (after != Truth::yes) nodes_.push_back(set_.nodes[node].next[0]);
      if (after != Truth::no) nodes_.push_back(set_.nodes[node].next[1]);
    }
    return true;
  }

  // Halves the network's inputs until they are fixed, and then the other slots as far as needed.
  void try_each(const PolicyRule& rule, StateRegion& region) {
    poller_.count(static_cast<double>(domain_.size()));
    if (region.has_false_fact()) return;
    const auto is_free = [](jani::Range range) { return !range.is_point(); };
    const auto input = std::ranges::find_if(
        task_.policy.inputs, [&](jani::Slot slot) { return is_free(region.box[slot]); });
    const bool sees_one_input = input == task_.policy.inputs.end();
    if (sees_one_input &&
        (task_.lets_fire(region, rule.output) == Truth::no || stays(rule, region)))
      return;

    const auto range =
        sees_one_input ? std::ranges::find_if(region.box, is_free) : region.box.begin() + *input;
    if (range == region.box.end()) throw Rejection("it fails, or leads outside the set");
    const jani::Range whole = *range;
    const jani::Integer middle = std::midpoint(whole.lower, whole.upper);
    for (const jani::Range half : {jani::Range{whole.lower, middle}, {middle + 1, whole.upper}}) {
      *range = half;
      try_each(rule, region);
    }
    *range = whole;
  }

  // Where the rule fires, its output is above each earlier rival, and not below any later one.
  void relax(const PolicyRule& rule, const StateRegion& region, RecordId record) {
    const Query query = jani::Relaxation(region, rule.output ? &task_.policy : nullptr).query;
    const Values& outputs = query.graph->outputs;
    std::vector<Formula> parts{query.violation};
    for (std::size_t rival = 0; rival < outputs.size(); ++rival) {
      if (rival == *rule.output || task_.allows(region, rival) != Truth::yes) continue;
      parts.push_back(Formula::of(
          {{{outputs[rival], 1}, {outputs[*rule.output], -1}}, 0, rival < *rule.output}));
    }
    check_query(*query.graph, Formula::all(std::move(parts)), proof_, record, context_);
  }

  PolicyTask& task_;
  Proof& proof_;
  Context& context_;
  jani::Poller poller_;
  jani::Ranges domain_;
  std::vector<PolicyRule> rules_;
  StateDiagram set_;
  ProofCursor steps_;
  std::size_t steps_taken_ = 0;
  jani::Ranges image_;  // `leads_inside` keeps its buffers in this and the members below.
  std::vector<StateDiagram::NodeId> nodes_;
  std::vector<std::uint64_t> last_visits_;  // For each node.
  std::uint64_t visit_ = 0;
};

// Some steps never run the network, so they would not notice where it has no value. A piecewise
// linear network only divides by constants, so it has a value at every input if it has at one.
void require_total(const Graph& network) {
  if (const std::string curve = find_curve(network); !curve.empty()) {
    throw Rejection("the network is not piecewise linear: it has " + curve);
  }
  const std::vector<Interval> origin(network.inputs().size());
  const std::vector<Interval> values = evaluate(network, std::span<const Interval>(origin));
  if (!std::ranges::all_of(network.outputs, [&](Value each) { return values[each].finite(); })) {
    throw Rejection("an output of the network is undefined");
  }
}

}  // namespace

std::string check_policy(const Arguments& arguments, Proof& proof, Context& context) {
  PolicyTask task(arguments, context);
  check_hashes(proof, task.files);
  require_total(*task.policy.network);
  ClosedSet(task, proof, context).check();
  return "";
}

}  // namespace provenn::checker
