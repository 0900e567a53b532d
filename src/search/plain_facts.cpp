#include "search/plain_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/domain.hpp"
#include "model/facts.hpp"
#include "search/attack_as_run.hpp"
#include "search/problem.hpp"

namespace provenn {

std::vector<Region> apply_plain_facts(const Query& query, std::span<Region> regions,
                                      Context& context) {
  const Graph& graph = *query.graph;
  const auto has_facts = [](const Node& node) {
    return node.function != nullptr || node.limits != Interval::whole();
  };
  std::vector<Region> before;
  if (std::ranges::none_of(graph.nodes(), has_facts)) return before;
  for (Region& region : regions) {
    bool has_changed = false;
    Formula rest = replace_atoms(region.rest, [&](const Atom& atom) {
      context.check();
      if (!is_impossible(graph, atom)) return Formula::of(atom);
      has_changed = true;
      return Formula::constant(false);
    });
    // The facts are about values that are defined. Where one may not be, the search must look.
    if (region.empty || !has_changed || (rest.is_false() && !is_defined_on(graph, region.box())))
      continue;
    before.push_back(region);
    region.empty = rest.is_false();
    region.rest = std::move(rest);
  }
  return before;
}

void warn_of_saturation(const Query& query, std::span<const Region> regions, const Effort& effort,
                        Context& context) {
  if (effort.as_run == 0) return;
  Findings findings(effort);
  for (const Region& region : regions) {
    Problem problem(query, region, findings, context);
    if (findings.has_witness() || !std::ranges::all_of(problem.box, &Interval::finite)) continue;
    problem.make_tensors();
    attack_as_run(problem);
  }
  if (!findings.has_witness()) return;
  context.warn(
      fmt::format("the property holds over the reals, but {} inference fails it on some inputs: it "
                  "rounds a value "
                  "onto or past a limit that the value never reaches, as a sigmoid saturates at 1",
                  query.graph->float64 ? "float64" : "float32"));
}

}  // namespace provenn
