#include "search/problem.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "bounds/float32_noise.hpp"
#include "model/float32.hpp"
#include "model/replay.hpp"
#include "search/planted_witness.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn {
namespace {

std::vector<bool> mark_inputs(const Query& query) {
  const Graph& graph = *query.graph;
  std::vector<bool> is_input(graph.value_count());
  for (const Value input : graph.inputs()) is_input[input] = true;
  return is_input;
}

}  // namespace

Problem::Problem(const Query& whole, const Region& part, Findings& found, Context& shared,
                 Value rounded_values, bool with_shape)
    : query(whole),
      region(part),
      findings(found),
      context(shared),
      rounded(rounded_values),
      box(part.box()),
      free(part.free_inputs()),
      shaped(with_shape ? std::make_unique<const ShapedRegion>(whole, part, free) : nullptr),
      shape(shaped ? shaped->shape() : nullptr),
      goal(part.outline ? *part.outline : Outline::of(shaped ? shaped->goal() : part.rest),
           mark_inputs(whole)) {
  assert(!with_shape || (!in_float32() && !part.outline));
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (query.must_be_integer(i)) box[i] = {std::ceil(box[i].lower), std::floor(box[i].upper)};
  }
  // Noise is charged by its true multiplier only in a skeleton, and that needs an input.
  if (in_float32() && free.empty() && !box.empty()) free.push_back(0);
  if (shape == nullptr) return;
  Box narrower;
  for (const std::size_t input : free) narrower.push_back(box[input]);
  is_empty = !shape->narrow(narrower);
  if (!is_empty) box = full_box(narrower);
}

Box Problem::full_box(std::span<const Interval> free_box) const {
  Box full = box;
  for (std::size_t j = 0; j < free.size(); ++j) full[free[j]] = free_box[j];
  return full;
}

std::optional<Condensed> Problem::condense_on(std::span<const Interval> whole_box, bool with_goal,
                                              std::size_t threads) const {
  const auto atoms = with_goal ? std::span(goal.atoms()) : std::span<const Atom>();
  if (in_float32())
    return condense_in_float32(*query.graph, rounded, whole_box, free, atoms, context);
  return condense(*query.graph, whole_box, free, atoms, context, shape,
                  {.anchors = findings.effort().proof == nullptr, .threads = threads});
}

void Problem::make_tensors() {
  auto made = std::make_shared<TensorQuery>(*query.graph, goal.atoms(), box, free, shape, context);
  for (const std::size_t input : free) made->is_integer.push_back(query.must_be_integer(input));
  tensors = std::move(made);
}

bool Problem::has_planted(std::span<const Interval> free_box, const Goal::Open& open,
                          std::span<const Unit> units, std::span<const Interval> bounds) const {
  const PlantedWitness* planted = findings.effort().planted;
  if (planted == nullptr || !planted->meets(goal, open)) return false;
  const Box all = free_box.empty() ? box : full_box(free_box);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Rational& input = planted->inputs()[i];
    if (!region.limits[i].contains(input) || input < all[i].lower || input > all[i].upper)
      return false;
  }
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (!planted->is_within(units[i], bounds.empty() ? units[i].bounds : bounds[i])) return false;
  }
  return true;
}

void Problem::expect_kept(bool is_kept, const char* step) {
  if (!is_kept) throw LostWitness(std::string("the planted witness was lost by ") + step);
}

bool Problem::try_inputs(std::vector<Rational> inputs, std::string_view method) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (query.must_be_integer(i) && inputs[i].get_den() != 1) return false;
  }
  context.count("replays");
  auto witness = in_float32() ? replay_in_float32(query, rounded, std::move(inputs), context)
                              : replay(query, std::move(inputs), context);
  if (witness) findings.add_witness(std::move(*witness), method);
  return witness.has_value();
}

std::vector<Rational> Problem::exact_inputs(std::span<const double> point, bool as_float32) const {
  std::vector<double> full(box.size());
  for (std::size_t j = 0; j < free.size(); ++j) full[free[j]] = point[j];
  std::vector<Rational> inputs;
  inputs.reserve(full.size());
  bool can_move = false;
  for (std::size_t i = 0; i < full.size(); ++i) {
    const bool is_free = !region.limits[i].is_point();
    if (is_free && query.must_be_integer(i)) {
      inputs.emplace_back(box[i].clamp(std::isfinite(full[i]) ? std::round(full[i]) : 0));
    } else {
      inputs.push_back(region.limits[i].near(full[i], as_float32));
      can_move |= is_free && !is_discrete(i);
    }
  }
  if (shaped) shaped->snap(inputs, as_float32);
  bool has_input_atoms = shaped && !shaped->is_in_bands(inputs);
  for (std::size_t atom = 0; atom < goal.atoms().size(); ++atom) {
    const Value first = goal.atoms()[atom].terms.front().value;
    has_input_atoms |=
        goal.on_inputs(atom) && std::ranges::binary_search(query.graph->inputs(), first);
  }
  if (!has_input_atoms || !can_move) return inputs;
  // A rounded point misses an equation between inputs, or a slanted face, by a hair. Only the real
  // inputs may move to mend that.
  std::vector<Formula> constraints;
  constraints.push_back(region.input_constraints(*query.graph));
  for (Value i = 0; i < inputs.size(); ++i) {
    if (is_discrete(i)) constraints.push_back(within(i, {{{inputs[i]}}, {{inputs[i]}}}));
  }
  return satisfy(Formula::all(std::move(constraints)), inputs, context).value_or(inputs);
}

bool Problem::try_point(std::span<const double> point, std::string_view method) const {
  std::vector<Rational> tried;
  for (const bool as_float32 : {!query.graph->float64, false}) {
    std::vector<Rational> inputs = exact_inputs(point, as_float32);
    if (inputs == tried && !inputs.empty()) break;
    if (try_inputs(inputs, method)) return true;
    tried = std::move(inputs);
  }
  return false;
}

}  // namespace provenn
