#include "bounds/tensor/one_pass.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/parameters.hpp"
#include "bounds/tensor/methods.hpp"
#include "model/evaluate.hpp"

namespace provenn {
namespace {

std::vector<Interval> enclose_by_intervals(const Graph& graph, std::span<const Atom> sums,
                                           std::span<const Interval> box, Context& context) {
  const std::vector<Interval> ranges = evaluate(graph, box, &context);
  std::vector<Interval> enclosures;
  for (const Atom& atom : sums) enclosures.push_back(enclose_sum(atom, ranges));
  return enclosures;
}

// Plain doubles do for the centre where their error is nothing beside the width of the box.
TensorBounds bounds_around_centre(const TensorQuery& query, const PassRegion& region,
                                  Context& context, std::size_t threads) {
  std::vector<Interval> centre = region.box;
  double width = 0;
  for (std::size_t j = 0; j < region.free.size(); ++j) {
    centre[region.free[j]] = Interval::point(TensorBounds::centre_of(query, j));
    width = std::max(width, query.box[j].width());
  }
  const double negligible_share = context.parameters().pass_centre_share;
  std::vector<Interval> values = evaluate(query.scalars, centre, &context);
  if (std::ranges::all_of(values,
                          [&](Interval each) { return each.width() <= negligible_share * width; }))
    return {query, std::move(values), context, threads};
  std::vector<Rational> exact = region.fixed;
  exact.resize(centre.size());
  for (std::size_t i = 0; i < centre.size(); ++i) {
    if (centre[i].lower == centre[i].upper) exact[i] = centre[i].lower;
  }
  return {query, std::span<const Rational>(exact), context, threads};
}

}  // namespace

Interval enclose_sum(const Atom& atom, std::span<const Interval> ranges) {
  Interval sum = Interval::around(atom.constant);
  for (const auto& [value, coefficient] : atom.terms)
    sum = sum + Interval::around(coefficient) * ranges[value];
  return sum;
}

std::vector<Interval> enclose_in_one_pass(const Graph& graph, std::span<const Atom> sums,
                                          const PassRegion& region, Context& context,
                                          std::size_t threads, const tensor::TensorGraph* tensors) {
  const std::vector<Interval>& box = region.box;
  const Values read = values_in(sums);
  if (read.empty() || !std::ranges::all_of(box, &Interval::finite))
    return enclose_by_intervals(graph, sums, box, context);

  TensorQuery query(
      graph, sums, box, region.free, region.shape,
      tensors != nullptr && std::ranges::includes(tensors->wanted(), read)
          ? *tensors
          : tensor::TensorGraph(graph, read, context, tensor::TensorGraph::Use::for_changes));
  if (!region.is_integer.empty()) {
    for (const std::size_t input : region.free)
      query.is_integer.push_back(region.is_integer[input]);
  }
  TensorBounds bounds = bounds_around_centre(
      query, region, context,
      query.graph.work() < context.parameters().pass_threads_from ? 1 : threads);
  if (!bounds.is_defined_at_centre()) return enclose_by_intervals(graph, sums, box, context);
  bounds.leaning = 1;
  // Only a few of many outputs, as of a segmentation, leave much of the network out.
  if (graph.outputs.size() > context.parameters().pass_few_outputs) {
    std::vector<std::uint32_t> atoms(sums.size());
    std::iota(atoms.begin(), atoms.end(), 0);
    mark_what_matters(bounds, atoms);
  } else {
    for (std::size_t node = 0; node <= query.graph.last(); ++node)
      bounds[node].matters.assign(bounds[node].matters.size(), true);
  }
  std::size_t carried = 0;
  if (query.graph.product_terms() > 0) {
    bounds.propagate({});
    carried = tighten_forwards(bounds, measure_reach(bounds));
  }
  const bool beats_crown = tighten_backwards(bounds, carried);
  if (!bounds.is_bounded()) return enclose_by_intervals(graph, sums, box, context);
  std::vector<Interval> enclosures = enclose_atoms(bounds);
  if (!beats_crown || carried > 0) return enclosures;

  // A tighter range can give a ReLU the other lower line, and that loosens some outputs. So where
  // intervals have beaten CROWN, its own lines get a turn too.
  tighten_backwards(bounds, 0, TighterBounds::forgotten);
  if (!bounds.is_bounded()) return enclosures;
  const std::vector<Interval> by_crown = enclose_atoms(bounds);
  for (std::size_t i = 0; i < sums.size(); ++i)
    enclosures[i] = intersect(enclosures[i], by_crown[i]);
  return enclosures;
}

}  // namespace provenn
