#include "search/region_proof.hpp"

#include <algorithm>

#include "search/exact_proof.hpp"

namespace provenn {

std::vector<RecordId> split_into_regions(const std::vector<Region>& regions, const Effort& effort) {
  if (effort.proof == nullptr) return std::vector<RecordId>(regions.size());
  std::vector<RecordId> records;
  ProofBytes steps;
  for (const Region& region : regions) {
    if (&region != &regions.back()) {
      steps.step(ProofStep::split_cases);
      steps.count(region.disjunction);
      steps.count(region.cases.size());
      for (const std::uint32_t part : region.cases) steps.count(part);
    }
    steps.step(ProofStep::jump);
    steps.count(records.emplace_back(effort.proof->new_record()));
  }
  effort.proof->write(effort.record, steps.bytes);
  return records;
}

void prove_limits(const Problem& problem, Deductions& deductions) {
  deductions.limits();
  if (!deductions.wanted()) return;
  if (problem.region.empty) return prove_no_input(problem, deductions);

  Region given = problem.region;
  for (const auto& [input, side] : given.found_ends) {
    (side < 0 ? given.limits[input].lower : given.limits[input].upper).reset();
  }
  for (const auto& [input, side] : given.found_ends) {
    const Limits& limits = problem.region.limits[input];
    const auto& end = side < 0 ? limits.lower : limits.upper;
    Region beyond = given;
    beyond.limits[input].narrow(side < 0 ? Limits{{}, end} : Limits{end, {}});
    const auto free = std::ranges::lower_bound(problem.free, input) - problem.free.begin();
    deductions.split_input(free, end->value.get_d(), side > 0);
    prove_no_input(Problem(problem.query, beyond, problem.findings, problem.context), deductions);
  }
}

}  // namespace provenn
