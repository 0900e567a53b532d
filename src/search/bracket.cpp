#include "search/bracket.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"

namespace provenn {
namespace {

// Thresholds become results, so they get no more digits than the precision calls for.
double shorten(double threshold, double precision) {
  const double scale = std::pow(10.0, std::max(0.0, std::ceil(std::log10(10 / precision))));
  return std::abs(threshold) * scale < 1e15 ? std::round(threshold * scale) / scale : threshold;
}

bool is_between(double low, double number, double high) { return low < number && number < high; }

}  // namespace

void narrow_bracket(const Interval& bracket, double precision,
                    const std::function<Probed(double)>& probe) {
  assert(precision > 0);
  const double least_step = 0.9 * precision;
  double barren = bracket.lower;  // No probe up to this threshold has found a point.
  for (double step = least_step; bracket.upper - barren > precision;) {
    const double deepest = std::max(bracket.upper - step, barren / 2 + bracket.upper / 2);
    const double threshold = shorten(std::min(deepest, bracket.upper - least_step), precision);
    if (!is_between(barren, threshold, bracket.upper)) break;
    const Probed probed = probe(threshold);
    if (probed == Probed::proved || probed == Probed::open) {
      barren = threshold;
    } else if (bracket.upper <= barren || probed == Probed::found_and_improved) {
      if (bracket.upper <= barren) barren = bracket.lower;
      step = least_step;
    } else {
      step *= 4;
    }
  }

  double open = barren;  // The least threshold at which a proof has failed.
  for (int misses = 0; misses < 2 && bracket.width() > precision;) {
    open = std::min(open, bracket.upper);
    const double threshold = shorten(bracket.lower / 2 + open / 2, precision);
    if (open - bracket.lower <= precision || !is_between(bracket.lower, threshold, open)) break;
    if (probe(threshold) != Probed::open) continue;
    open = threshold;
    ++misses;
  }
}

// The first round lets a search cost about as much as setting it up.
Rounds::Rounds(const Graph& graph, Decide decide, Context& context)
    : decide_(std::move(decide)),
      context_(context),
      schedule_{context.parameters().bracket_first_round, context.parameters().bracket_growth} {
  for (const Node& node : graph.nodes()) {
    if (!node.coefficients) continue;
    schedule_.first_turn += context.parameters().bracket_work_for_weight *
                            static_cast<double>(node.coefficients->size());
  }
}

Decision Rounds::ask(const Query& query, const Effort& effort) {
  context_.count("queries");
  Decision decision = decide_(query, context_, effort);
  lacked_work_ |= decision.out_of_work;
  if (!decision.out_of_work && !decision.undecided.empty()) undecided_ = decision.undecided;
  if (decision.holds()) method_ = decision.method;
  return decision;
}

Decision Rounds::ask(const Query& query, bool any_witness) {
  return ask(query, Effort{.work = schedule_.turn_after(granted_), .any_witness = any_witness});
}

Decision Rounds::ask_to_the_end(const Query& query, bool any_witness) {
  return ask(query, Effort{.any_witness = any_witness});
}

bool Rounds::next() {
  granted_ += schedule_.turn_after(granted_);
  return std::exchange(lacked_work_, false);
}

}  // namespace provenn
