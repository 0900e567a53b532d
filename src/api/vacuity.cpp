#include "api/vacuity.hpp"

#include "search/decide.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn {

bool has_no_input(const Question& region, Context& context) {
  const Query& query = region.query;
  // The inputs are the graph's first values, so a formula with no term of its own is about them.
  if (query.graph->value_count() == region.of_networks && !query.ball) {
    return !satisfy(query.violation, std::vector<Rational>(query.graph->inputs().size()), context);
  }
  const Decision decision = decide(query, context, {.work = 3e9, .any_witness = true});
  if (!decision.undecided.empty()) {
    context.warn(
        "no input was found that meets the constraints on inputs, so the property may hold only "
        "because there is none");
  }
  return decision.holds();
}

}  // namespace provenn
