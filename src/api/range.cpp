#include "provenn/range.hpp"

#include "api/answer.hpp"
#include "api/measure_options.hpp"
#include "merging/cleverest.hpp"
#include "model/robustness.hpp"
#include "search/range.hpp"

namespace provenn {

Result output_range(const Network& network, const Specification& specification, double precision,
                    const Options& options) {
  Options checked = options;
  validate(network_option_table(checked));
  validate({precision_option(precision)});
  return answer(Result::Kind::range, options, [&](Context& context, Result& result) {
    Query region = Internals::read({{"", network}}, specification, context).query;
    region.violation = input_part(region.violation, *region.graph);
    const Decision decision = find_ranges(region, region.graph->outputs, precision, decide_by_method,
                                          context, result.ranges);
    if (result.ranges.empty()) context.warn("the input region is empty, so the outputs have no range");
    result.method = decision.method;
    result.reason = decision.undecided;
    if (decision.holds()) result.verdict = Verdict::holds;
  });
}

}  // namespace provenn
