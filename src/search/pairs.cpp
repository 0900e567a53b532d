#include "search/pairs.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "base/parameters.hpp"
#include "model/contradictions.hpp"
#include "model/float32.hpp"
#include "model/mean_value.hpp"
#include "model/pairing.hpp"
#include "search/planted_witness.hpp"
#include "search/problem.hpp"

namespace provenn {
namespace {

// Decides a query on its paired graph. A witness is replayed on the graph as it was read.
Decision decide_paired(const Query& query, const PairedGraph& paired, Context& context,
                       Effort effort, const Decide& directly) {
  Query moved = query;
  moved.graph = paired.graph;
  moved.violation = replace_atoms(query.violation, [&](Atom atom) {
    for (Term& term : atom.terms) term.value = paired.places[term.value];
    return Formula::of(std::move(atom));
  });
  moved.violation = without_contradictions(moved.violation, paired.graph->inputs().size());
  const Value as_run = effort.as_run;
  if (as_run != 0) effort.as_run = paired.leading;
  std::optional<PlantedWitness> planted;
  if (effort.planted != nullptr)
    effort.planted = &planted.emplace(*paired.graph, effort.planted->inputs(), context);

  Decision decision = directly(moved, context, effort);
  if (!decision.witness) return decision;
  std::vector<Rational> inputs = std::move(decision.witness->inputs);
  decision.witness = decision.witness->only_as_run ? replay_as_run(query, as_run, std::move(inputs))
                                                   : replay(query, std::move(inputs), context);
  if (!decision.witness) decision.undecided = "a likely counterexample could not be confirmed";
  return decision;
}

// The search on two runs and the search on slopes, in turns that grow. Each starts over every time.
class SlopeRace {
 public:
  SlopeRace(const Query& query, const PairedGraph& paired, const MeanValueQuery& slopes,
            Context& context, const Effort& effort, const Decide& directly)
      : query_(query),
        paired_(paired),
        slopes_(slopes),
        context_(context),
        effort_(effort),
        directly_(directly) {
    // Where the runs all but coincide, rounding alone breaks a tie, which says nothing of a model.
    if (slopes.with_margin) effort_.as_run = 0;
  }

  Decision run() {
    const Parameters& parameters = context_.parameters();
    for (double turn = parameters.search_first_turn; spent_ < effort_.work;) {
      // The two runs cannot prove a claim with a tie. They only look once for a clear violation.
      const bool has_tie = slopes_.with_margin.has_value();
      Query pairs = query_;
      if (has_tie) pairs.violation = *slopes_.with_margin;
      Decision decision = on_pairs(pairs, within(turn));
      if (decision.witness || (decision.holds() && !has_tie)) return end(decision);

      turn = has_tie || !decision.out_of_work ? infinity : turn * parameters.slope_turn_growth;
      decision = on_slopes(within(turn));
      if (decision.holds()) return end(decision, std::isfinite(turn));
      if (decision.witness) decision.witness = find_pair_at(decision.witness->inputs);
      if (decision.witness) return end(decision);
      if (!decision.out_of_work) break;
    }
    context_.add_progress(proved_before_ - context_.progress().proved, 0);
    Effort rest = effort_;
    rest.work -= spent_;
    return end(on_pairs(query_, rest), false);
  }

 private:
  Effort within(double work) const {
    Effort effort = effort_;
    effort.work = std::min(work, effort_.work - spent_);
    if (std::isfinite(work)) effort.share = 0;
    return effort;
  }

  Decision end(Decision decision, bool adds_progress = true) const {
    if (adds_progress && decision.holds()) context_.add_progress(effort_.share, 0);
    decision.work = spent_;
    return decision;
  }

  Decision on_pairs(const Query& query, const Effort& effort) {
    Decision decision = decide_paired(query, paired_, context_, effort, directly_);
    spent_ += decision.work;
    return decision;
  }

  Decision on_slopes(Effort effort) {
    context_.count("slope_queries");
    effort.as_run = 0;
    effort.planted = nullptr;
    effort.any_witness = true;
    Decision decision = slopes_.by_steps
                            ? decide_paired(slopes_.query, paired_, context_, effort, directly_)
                            : directly_(slopes_.query, context_, effort);
    Problem::expect_kept(effort_.planted == nullptr || !decision.holds(), "the query on slopes");
    spent_ += decision.work;
    decision.has_inputs = false;
    decision.method = decision.holds() ? "slopes" : "attack";
    return decision;
  }

  // A slope that is too steep is likely to stay so over a short way, on one side of its point.
  std::optional<Witness> find_pair_at(const std::vector<Rational>& found) const {
    if (slopes_.by_steps) return replay(query_, found, context_);
    std::optional<Witness> best;
    for (int exponent = std::ilogb(slopes_.reach); exponent > std::ilogb(slopes_.reach) - 48;
         exponent -= 2) {
      for (const double behind : {0.0, 1.0, 0.5}) {
        auto witness = replay(query_, pair_at(found, std::ldexp(1.0, exponent), behind), context_);
        if (witness && (witness->has_margin || effort_.any_witness)) return witness;
        if (witness && (!best || witness->survives_rounding > best->survives_rounding))
          best = std::move(witness);
      }
    }
    return best;
  }

  // The ends of a way of some length, of which the share `behind` comes before the point.
  std::vector<Rational> pair_at(std::vector<Rational> inputs, double length, double behind) const {
    const auto rounded = [&](const Rational& end) -> Rational {
      const double near = query_.graph->float64 ? round_nearest(end) : round_to_float32(end);
      return std::isfinite(near) && abs(end - near) * 64 < length ? Rational(near) : end;
    };
    for (const auto& [from, to] : slopes_.moves) {
      const Rational step = inputs[to] * length;
      const Rational start = inputs[from] - step * behind;
      inputs[from] = rounded(start);
      inputs[to] = rounded(start + step);
    }
    return inputs;
  }

  const Query& query_;
  const PairedGraph& paired_;
  const MeanValueQuery& slopes_;
  Context& context_;
  Effort effort_;
  const Decide& directly_;
  double spent_ = 0;
  double proved_before_ = context_.progress().proved;
};

}  // namespace

Decision decide_pairs(const Query& query, Context& context, const Effort& effort,
                      const Decide& directly) {
  // A proof speaks of the graph as it was read, and a system's steps are no runs to compare.
  const auto paired = effort.proof == nullptr && query.must_be_defined
                          ? pair_runs(*query.graph, effort.as_run, context, &query.violation)
                          : std::nullopt;
  if (!paired) return directly(query, context, effort);
  context.count("paired_queries");
  if (const auto slopes = reduce_to_slopes(query, context))
    return SlopeRace(query, *paired, *slopes, context, effort, directly).run();
  return decide_paired(query, *paired, context, effort, directly);
}

}  // namespace provenn
