#include "systems/bmc/decide_unrolling.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/parameters.hpp"
#include "model/cone.hpp"
#include "search/exact_model.hpp"
#include "search/region.hpp"

namespace provenn::systems {
namespace {

// The model leaves every value that is not piecewise linear free, so a point of it counts only once
// it has been replayed.
Decision decide_without_bounds(const Query& query, Context& context) {
  const Parameters& parameters = context.parameters();
  const Graph& graph = *query.graph;
  Decision decision{.undecided = "a value has no bounds", .method = "exact"};
  Values wanted;
  list_values(query.violation, wanted);
  const std::size_t values = std::ranges::count(values_to_encode(graph, wanted), true);
  if (values > parameters.unrolling_exact_values) return decision;
  const ExactModel model(graph, std::vector<Limits>(graph.inputs().size()), wanted, context);
  if (model.relus.size() > parameters.unrolling_exact_relus) return decision;

  auto point = model.solve(query.violation, context, decision.work);
  if (point) {
    point->resize(graph.inputs().size());
    decision.witness = provenn::replay(query, std::move(*point), context);
  }
  if (!point || decision.witness) decision.undecided.clear();
  return decision;
}

// An input that the formula only limits on one side, or never reads, may take any value that it
// allows. So bounding it near that limit changes no answer. Returns false if the formula depends on
// an unbounded input in another way.
bool bound_idle_inputs(Query& query) {
  const Graph& graph = *query.graph;
  std::map<Value, Limits> limits;
  for (const Value input : graph.inputs()) limits[input];
  Values spoken_of;
  std::vector<Formula> parts{query.violation};
  const bool is_list = query.violation.kind() == Formula::Kind::all;
  for (const Formula& part : is_list ? query.violation.children() : parts) {
    if (part.kind() != Formula::Kind::atom || part.atom().terms.size() > 1 ||
        !limits.contains(part.atom().terms[0].value)) {
      list_values(part, spoken_of);
      continue;
    }
    const auto& [input, coefficient] = part.atom().terms[0];
    Limits end;
    (coefficient > 0 ? end.upper : end.lower) = Limits::End{-part.atom().constant / coefficient};
    limits[input].narrow(end);
  }
  std::erase_if(limits, [](const auto& entry) { return entry.second.lower && entry.second.upper; });
  if (limits.empty()) return true;

  const std::vector<bool> is_read = read_by(graph, spoken_of);
  for (const auto& [input, ends] : limits) {
    if (is_read[input]) return false;
    const Rational near = ends.lower.value_or(ends.upper.value_or(Limits::End{})).value;
    parts.push_back(within(input, {Limits::End{near - 1}, Limits::End{near + 1}}));
  }
  query.violation = Formula::all(std::move(parts));
  return true;
}

}  // namespace

// Callers take turns with other methods, so the work must follow the time: it is what the search
// counts, scaled to its slower pace on an unrolling, and a share for each value to set it up.
Decision decide_unrolling(Query query, Context& context, Effort effort) {
  context.count("queries");
  const Parameters& parameters = context.parameters();
  effort.work /= parameters.unrolling_slowdown;
  Decision decision = bound_idle_inputs(query) ? decide(query, context, effort)
                                               : decide_without_bounds(query, context);
  decision.work = parameters.unrolling_slowdown * decision.work +
                  parameters.unrolling_value_work * static_cast<double>(query.graph->value_count());
  return decision;
}

}  // namespace provenn::systems
