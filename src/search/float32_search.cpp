#include "search/float32_search.hpp"

#include <vector>

#include "bounds/refutation.hpp"

namespace provenn {

bool is_within_noise(const Problem& problem, std::span<const double> point, Goal::Open open) {
  Box box;
  for (const double coordinate : point) box.push_back(Interval::point(coordinate));
  const auto condensed = problem.condense_on(problem.full_box(box), true);
  if (!condensed) return true;
  std::vector<std::uint32_t> atoms;
  problem.goal.list_atoms(open, atoms);
  Deductions ignored = problem.deductions();
  return !Refuter(problem.goal, problem.context, ignored)
              .refute(condensed->skeleton, atoms, open, box);
}

}  // namespace provenn
