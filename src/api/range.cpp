#include "provenn/range.hpp"

#include <algorithm>
#include <limits>

#include "api/answer.hpp"
#include "api/proof.hpp"
#include "merging/cleverest.hpp"
#include "model/robustness.hpp"
#include "provenn/option_table.hpp"
#include "search/range.hpp"

namespace provenn {
namespace {

void prove_ranges(const Query& region, const std::vector<OutputRange>& ranges, ProofWriter& proof,
                  Context& context) {
  ProofBytes claims;
  claims.count(ranges.size());
  if (ranges.empty()) claims.count(prove(region, proof, context));
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    for (const auto& [bound, side] : {std::pair{ranges[i].lower, -1}, {ranges[i].upper, 1}}) {
      claims.real(bound);
      if (std::isinf(bound)) continue;
      const Formula beyond = passes(region.violation, region.graph->outputs[i], bound, side);
      claims.count(prove({region.graph, beyond}, proof, context));
    }
  }
  proof.write(first_record, claims.bytes);
  proof.commit();
}

}  // namespace

Result output_range(const Network& network, const Specification& specification, double precision,
                    const Options& options) {
  Options checked = options;
  validate(network_option_table(checked));
  validate({precision_option(precision)});
  return answer(Result::Kind::range, options, [&](Context& context, Result& result) {
    const Query region =
        Internals::read({{"", network}}, specification, context, {.inputs_alone = true}).query;
    const auto proof = open_proof("range", {{"", network}}, specification, region, options);
    // Unlike `bounds`, a range looks for a point of the region at any precision.
    const double finite = std::min(precision, std::numeric_limits<double>::max());
    const Decision decision = find_ranges(region, sums_of(region.graph->outputs), finite,
                                          decide_by_method, context, result.ranges);
    if (result.ranges.empty())
      context.warn("the input region is empty, so the outputs have no range");
    result.method = decision.method;
    result.reason = decision.undecided;
    if (proof && decision.holds()) prove_ranges(region, result.ranges, *proof, context);
    if (decision.holds()) result.verdict = Verdict::holds;
    result.vacuous = decision.holds() && result.ranges.empty();
  });
}

}  // namespace provenn
