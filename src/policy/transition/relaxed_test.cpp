#include "policy/transition/relaxed_test.hpp"

#include <algorithm>

#include "policy/transition/branch_and_bound.hpp"
#include "search/decide.hpp"

namespace provenn::policy {
namespace {

// What is not linear in the network's inputs is left out, which only adds points.
Formula relax(const Task& task, const StateSet& set, Output output) {
  const std::vector<Slot>& inputs = task.policy->inputs;
  const Graph& network = *task.policy->network;
  std::vector<Formula> parts;
  const auto require = [&](const std::vector<Term>& sum, Range range) {
    parts.push_back(Formula::of({sum, -range.upper}));
    parts.push_back(Formula::of(negation(Atom{sum, -range.lower, true})));
  };
  for (std::size_t j = 0; j < inputs.size(); ++j) {
    require({{network.inputs()[j], 1}}, set.box()[inputs[j]]);
  }
  for (const Expression& condition : set.conditions()) {
    std::vector<Term> sum;
    for (const auto& [slot, factor] : condition->sum) {
      const auto input = std::ranges::find(inputs, slot);
      if (input != inputs.end()) sum.push_back({network.inputs()[input - inputs.begin()], factor});
    }
    if (!sum.empty() && sum.size() == condition->sum.size()) require(sum, condition->range);
  }
  for (const auto [rival, always_allowed] : rivals_on(task, set.box(), output)) {
    if (!always_allowed) continue;
    parts.push_back(Formula::of(
        {{{network.outputs[rival], 1}, {network.outputs[output], -1}}, 0, rival < output}));
  }
  return Formula::all(std::move(parts));
}

}  // namespace

Solution relaxed_test(const Task& task, const StateSet& set, Output output, Chooser& chooser,
                      Budget& budget) {
  const Decision decision =
      decide({task.policy->network, relax(task, set, output)}, budget.context(),
             {.work = 1e10, .threads = 1, .any_witness = true, .share = 0});
  budget.spend(1e5 + decision.work / 10);
  if (decision.holds()) return {Truth::no};
  if (!decision.witness) return {Truth::open};

  Ranges nearest(task.width());
  for (std::size_t j = 0; j < task.policy->inputs.size(); ++j) {
    const Integer value =
        jani::floor(decision.witness->inputs[j] + Rational(1, 2)).get_num().get_si();
    nearest[task.policy->inputs[j]] = {value, value};
  }
  StateSet part = set;
  if (!part.restrict(nearest)) return {Truth::open};
  Solution found = find_state(part, budget, 100);
  if (found.exists == Truth::yes && chooser.choose(found.witness).front() == output) return found;
  return {Truth::open};
}

}  // namespace provenn::policy
