#include "api/cluster/part.hpp"

#include <algorithm>
#include <cassert>
#include <iterator>
#include <optional>
#include <span>
#include <utility>

#include "base/parameters.hpp"
#include "formats/fail.hpp"
#include "model/float32.hpp"
#include "search/halving.hpp"
#include "search/region.hpp"

// A cut is sound whatever the heuristics choose. A conjunction with a disjunction among its
// conjuncts is met exactly where it is met with one of that disjunction's cases, and
// `share_out_cases` gives each case to one piece. Every point meets `x <= c` or `x >= c`, and
// `halve_inputs` always makes both halves. Nothing here decides: a piece that the bounds refute
// still goes to a worker.
namespace provenn {
namespace {

constexpr std::size_t most_boxes_of_a_cut = 8;
constexpr std::size_t most_groups_of_cases = 16;

std::span<const Formula> conjuncts_of(const Formula& formula) {
  return formula.kind() == Formula::Kind::all ? std::span(formula.children())
                                              : std::span(&formula, 1);
}

std::size_t count_cases(const Formula& formula) {
  return formula.kind() == Formula::Kind::any ? formula.children().size() : 0;
}

std::vector<Part> share_out_cases(const Part& part, std::size_t cases) {
  assert(cases > 1);
  std::vector<Part> pieces(std::min(cases, most_groups_of_cases), part);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const std::size_t first = cases * i / pieces.size();
    pieces[i].first_case += first;
    pieces[i].cases = cases * (i + 1) / pieces.size() - first;
  }
  return pieces;
}

/// Halves the piece that is furthest from a proof, again and again, so the pieces are about equally
/// hard.
std::vector<Part> halve_inputs(const Part& part, const Query& whole, double seconds,
                               Context& context) {
  struct Candidate {
    Part part;
    std::optional<Halving> halving;

    double shortfall() const { return halving ? halving->shortfall : -infinity; }
  };
  const auto assess = [&](const Part& piece) {
    return Candidate{piece, choose_halving(restrict_to(piece, whole), context)};
  };
  const auto half_of = [&](Candidate halved, int side) {
    // The search on float32 variables needs every bound to be such a number.
    const double at = halved.halving->at;
    halved.part.halves.push_back(
        {halved.halving->input, side, whole.float32_inputs ? round_to_float32(at) : at});
    return assess(halved.part);
  };

  std::vector<Candidate> pieces{assess(part)};
  const double deadline = context.seconds() + seconds;
  do {
    const auto hardest = std::ranges::max_element(pieces, {}, &Candidate::shortfall);
    if (!hardest->halving) break;
    Candidate upper = half_of(*hardest, -1);
    *hardest = half_of(*hardest, 1);
    pieces.push_back(std::move(upper));
  } while (pieces.size() < most_boxes_of_a_cut && context.seconds() < deadline);

  std::vector<Part> parts;
  if (pieces.size() > 1)
    std::ranges::transform(pieces, std::back_inserter(parts), &Candidate::part);
  return parts;
}

}  // namespace

Query restrict_to(const Part& part, Query whole) {
  const auto given = conjuncts_of(whole.violation);
  std::vector<Formula> conjuncts(given.begin(), given.end());
  if (part.cases > 0) {
    const auto longest = std::ranges::max_element(conjuncts, {}, count_cases);
    if (longest == conjuncts.end() || part.first_case + part.cases > count_cases(*longest)) {
      fail("the task has cases that its question has not");
    }
    const auto kept = std::span(longest->children()).subspan(part.first_case, part.cases);
    *longest = Formula::any({kept.begin(), kept.end()});
  }
  for (const auto& [input, side, at] : part.halves) {
    conjuncts.push_back(Formula::of({{{whole.graph->inputs().at(input), side}}, -side * at}));
  }
  whole.violation = Formula::all(std::move(conjuncts));
  return whole;
}

// The thresholds are the search's own: up to `few_inputs`, halving inputs wins, and from
// `many_inputs` on it is hopeless.
Partition cut_part(const Part& part, const Query& whole, double seconds, Context& context) {
  std::vector<Region> regions;
  try {
    regions = find_regions(restrict_to(part, whole), context);
  } catch (const MissingBound&) {
    return {};  // There is no box to cut.
  }
  std::size_t free = 0;
  for (const Region& region : regions) free = std::max(free, region.free_inputs().size());
  const bool has_few_inputs = free <= context.parameters().few_inputs;

  std::size_t cases = part.cases;
  if (cases == 0) {
    for (const Formula& each : conjuncts_of(whole.violation))
      cases = std::max(cases, count_cases(each));
  }
  // On one box of few inputs, the cases share all their bounds, and are best kept together.
  if (cases > 1 && (regions.size() > 1 || !has_few_inputs)) return {share_out_cases(part, cases)};
  if (free >= context.parameters().many_inputs) return {};
  return {halve_inputs(part, whole, seconds, context), !has_few_inputs};
}

}  // namespace provenn
