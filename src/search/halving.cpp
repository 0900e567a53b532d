#include "search/halving.hpp"

#include "bounds/incremental_bounds.hpp"
#include "bounds/refutation.hpp"
#include "exact/floating_point.hpp"
#include "search/problem.hpp"

namespace provenn {
namespace {

// `box` and `blame` are over the free inputs. Of inputs with equal blame, the widest is halved.
std::optional<Halving> halve_guiltiest(const Problem& problem, const Box& box,
                                       const std::vector<double>& blame, double shortfall) {
  std::optional<Halving> best;
  std::pair<double, double> most;
  for (std::size_t j = 0; j < box.size(); ++j) {
    const double middle = box[j].middle();
    const std::pair score{blame[j], box[j].width()};
    const bool has_halves = box[j].lower < middle && middle < box[j].upper;
    if (!has_halves || (best && !(most < score))) continue;
    best = Halving{problem.free[j], middle, shortfall};
    most = score;
  }
  return best;
}

std::optional<Halving> halve_region(const Problem& problem) {
  Box box;
  for (const std::size_t input : problem.free) box.push_back(problem.box[input]);
  const auto condensed = problem.condense_on(problem.box, true);
  if (!condensed) return halve_guiltiest(problem, box, std::vector<double>(box.size()), infinity);

  Goal::Open open = problem.goal.open_within(condensed->ranges);
  std::vector<std::uint32_t> atoms;
  problem.goal.list_atoms(open, atoms);
  Deductions deductions = problem.deductions();
  IncrementalBounds incremental;
  Skeleton skeleton;
  Refuter refuter(problem.goal, problem.context, deductions);
  if (!incremental.narrow(condensed->skeleton, box, atoms, skeleton, problem.context) ||
      refuter.refute(skeleton, atoms, open, box)) {
    return std::nullopt;
  }
  std::vector<double> blame;
  incremental.blame_inputs(skeleton, refuter.weakest().coefficients, blame);
  for (Variable j = 0; j < box.size(); ++j) blame[j] *= box[j].width() / skeleton.range(j).width();
  return halve_guiltiest(problem, box, blame, -refuter.weakest().bound);
}

}  // namespace

std::optional<Halving> choose_halving(const Query& query, Context& context) {
  const DefaultFloatingPoint floating_point;
  Findings findings;
  for (const Region& region : find_regions(query, context)) {
    if (const auto halving = halve_region(Problem(query, region, findings, context)))
      return halving;
  }
  return std::nullopt;
}

}  // namespace provenn
