#include "search/decide.hpp"

#include <algorithm>
#include <memory>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/condense.hpp"
#include "device/gpu.hpp"
#include "exact/floating_point.hpp"
#include "model/domain.hpp"
#include "model/float32.hpp"
#include "model/lattice.hpp"
#include "model/order.hpp"
#include "model/robustness.hpp"
#include "search/attack_as_run.hpp"
#include "search/ball_finder.hpp"
#include "search/cell_search.hpp"
#include "search/choices.hpp"
#include "search/exact_leaf.hpp"
#include "search/float32_search.hpp"
#include "search/pairs.hpp"
#include "search/plain_facts.hpp"
#include "search/planted_witness.hpp"
#include "search/point_search.hpp"
#include "search/problem.hpp"
#include "search/region.hpp"
#include "search/region_proof.hpp"
#include "search/strategy.hpp"
#include "search/tensor_strategy.hpp"
#include "search/unbounded.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn {
namespace {

class Decider {
 public:
  Decider(const Query& query, Context& context, const Effort& effort, Value rounded = 0)
      : query_(query), context_(context), rounded_(rounded), findings_(effort) {}

  Findings& findings() { return findings_; }

  Decision run() {
    bool has_inputs = false;
    bool is_searched = false;
    try {
      const bool for_proof = findings_.effort().proof != nullptr;
      std::vector<Region> regions = find_regions(query_, context_, for_proof);
      if (!for_proof && rounded_ == 0) restate_goals(regions);
      has_inputs = query_.balls.empty() && std::ranges::any_of(regions, [&](const Region& region) {
                     return !region.empty && input_part(region.rest, *query_.graph).is_true();
                   });
      std::vector<Region> by_facts;
      if (!for_proof && rounded_ == 0) by_facts = apply_plain_facts(query_, regions, context_);
      search(regions);
      is_searched = true;
      if (!by_facts.empty() && findings_.decision().holds())
        warn_of_saturation(query_, by_facts, findings_.effort(), context_);
    } catch (const Stopped&) {
      if (!is_searched && !findings_.has_witness()) throw;
    }
    Decision decision = findings_.decision();
    decision.has_inputs = has_inputs;
    return decision;
  }

 private:
  // These keep the meaning over the reals. Replay still judges by the query's own formula.
  void restate_goals(std::span<Region> regions) const {
    const Graph& graph = *query_.graph;
    if (std::ranges::none_of(graph.nodes(), &Node::function)) return;
    Lattices lattices(graph);
    for (Region& region : regions)
      region.rest = lattices.between_points(compare_earliest(graph, region.rest));
  }

  // Every region gets a short turn first, so that a hard one hides no easy counterexample.
  void search(const std::vector<Region>& regions) {
    const double share =
        findings_.effort().share / static_cast<double>(std::max<std::size_t>(regions.size(), 1));
    const std::vector<RecordId> records = split_into_regions(regions, findings_.effort());
    std::vector<std::uint8_t> done(regions.size());
    if (regions.size() > 1) {
      const std::size_t threads = regions.size() < context_.parameters().many_regions
                                      ? 1
                                      : findings_.effort().threads_in(context_);
      for_each_index(threads, regions.size(), [&](std::size_t i, std::size_t) {
        if (!findings_.settled() && search(regions[i], records[i], share, false)) done[i] = 1;
      });
    }
    for (std::size_t i = 0; i < regions.size() && !findings_.settled(); ++i) {
      if (done[i] == 0) search(regions[i], records[i], share, true);
    }
  }

  bool search(const Region& region, RecordId record, double share, bool to_the_end,
              int halvings = 0) {
    Problem problem(query_, region, findings_, context_, rounded_,
                    rounded_ == 0 && findings_.effort().proof == nullptr);
    if (problem.is_empty) {
      Problem::expect_kept(!problem.has_planted({}, Goal::Open(problem.goal.parts().size(), 1)),
                           "the shape of the region");
      context_.add_progress(share, 0);
      return true;
    }
    Deductions deductions = problem.deductions();
    if (halvings == 0) prove_limits(problem, deductions);
    if (!region.empty && !search(problem, deductions, share, to_the_end, halvings)) return false;
    deductions.write(record);
    return true;
  }

  bool search(Problem& problem, Deductions& deductions, double share, bool to_the_end,
              int halvings) {
    const bool had_planted = problem.has_planted({}, Goal::Open(problem.goal.parts().size(), 1));
    if (halvings == 0) {
      if (solve_by_points(problem, share)) return true;
      if (solve_by_cells(problem)) {
        context_.add_progress(share, 0);
        return true;
      }
      const TensorOutcome outcome = solve_on_tensors(problem, share, !to_the_end, deductions);
      if (outcome != TensorOutcome::skeleton) return outcome == TensorOutcome::done;
    }
    if (findings_.settled()) return true;
    if (!problem.root.skeleton) {
      // In their short turns, the regions themselves share out the threads.
      auto condensed = problem.condense_on(
          problem.box, true, to_the_end ? findings_.effort().threads_in(context_) : 1);
      if (!condensed) return to_the_end && search_unbounded(problem, deductions, share, halvings);
      deductions.ranges(*query_.graph, *condensed);
      problem.root = {std::make_shared<const Skeleton>(std::move(condensed->skeleton)),
                      problem.goal.open_within(condensed->ranges)};
      const Parameters& parameters = context_.parameters();
      if (problem.root.skeleton->pass_work() > parameters.tensor_attack_beside &&
          problem.free.size() >= parameters.many_inputs && !problem.in_float32() &&
          std::ranges::all_of(problem.box, &Interval::finite))
        problem.make_tensors();
    }
    Problem::expect_kept(!had_planted || problem.has_planted(problem.root), "the first skeleton");
    const double work = 1e3 * problem.root.skeleton->pass_work();
    if (findings_.has_witness()) findings_.spend(work);
    const bool is_done = solve(problem, share, !to_the_end, deductions);
    if (is_done) attack_as_run(problem);
    return is_done;
  }

  // An exact leaf looks only at what the formula reads, so the rest of the graph needs this check.
  bool may_be_undefined(const Problem& problem) const {
    const Graph& graph = *query_.graph;
    return query_.must_be_defined && !is_defined_on(graph, problem.box) &&
           satisfy(problem.region.input_constraints(graph),
                   std::vector<Rational>(problem.box.size()), context_);
  }

  // Some value has no bound on the region: it is vast, or a quotient or a root may be undefined.
  // That may come only from loose bounds, which smaller regions mend.
  bool search_unbounded(const Problem& problem, Deductions& deductions, double share,
                        int halvings) {
    Box box;
    for (const std::size_t input : problem.free) box.push_back(problem.box[input]);
    const LeafOutcome outcome =
        decide_exactly(problem, box, Goal::Open(problem.goal.parts().size(), 1), deductions);
    if (outcome == LeafOutcome::safe && !may_be_undefined(problem)) {
      context_.add_progress(share, 1);
      return true;
    }
    if (outcome != LeafOutcome::safe && outcome != LeafOutcome::undecided) return true;

    const auto widest = std::ranges::max_element(box, {}, &Interval::width);
    if (halvings == 24 || widest == box.end() || !widest->finite()) {
      findings_.add_undecided(
          problem.in_float32() ? "float32 inference may overflow on the input region"
                               : "a value of the network has no bound on the input region: it "
                                 "may divide by zero, take the root or logarithm of a negative "
                                 "number, have an index or an integer out of range, or pass 1e100");
      return true;
    }
    const Limits::End middle{widest->middle()};
    deductions.split_input(widest - box.begin(), widest->middle(), false);
    for (const Limits& side : {Limits{{}, middle}, Limits{middle, {}}}) {
      Region half = problem.region;
      Limits& limits = half.limits[problem.free[widest - box.begin()]];
      limits.narrow(side);
      if (limits.empty()) {
        deductions.contradict_exactly({}, {});
      } else if (!findings_.settled()) {
        search(half, deductions.postpone(), share / 2, true, halvings + 1);
      }
    }
    return true;
  }

  const Query& query_;
  Context& context_;
  Value rounded_;
  Findings findings_;
};

Decision search_directly(const Query& query, Context& context, const Effort& effort) {
  return Decider(query, context, effort).run();
}

Decision search_recognised(const Query& query, Context& context, const Effort& effort) {
  return decide_pairs(query, context, effort, search_directly);
}

// The query that was asked stays the judge of a witness, which also gets that one's values.
Decision search_restated(const Query& asked, const Query& restated, Context& context,
                         Effort effort) {
  std::optional<PlantedWitness> planted;
  if (effort.planted != nullptr && asked.graph != restated.graph)
    effort.planted = &planted.emplace(*restated.graph, effort.planted->inputs(), context);
  Decision decision;
  try {
    decision = search_recognised(restated, context, effort);
  } catch (const MissingBound& missing) {
    decision = decide_unbounded(restated, missing, context, effort);
  }
  if (!decision.witness || asked.graph == restated.graph) return decision;
  std::vector<Rational> inputs = std::move(decision.witness->inputs);
  decision.witness = decision.witness->only_as_run
                         ? replay_as_run(asked, effort.as_run, std::move(inputs))
                         : replay(asked, std::move(inputs), context);
  if (!decision.witness) decision.undecided = "a counterexample was found, but did not replay";
  return decision;
}

}  // namespace

// The checker of proofs knows neither balls nor integers, so a proof takes the formula as it is.
Decision decide(const Query& query, Context& context, const Effort& effort) {
  const DefaultFloatingPoint floating_point;
  device::Gpu::of(context).check_options();
  if (effort.proof != nullptr) return search_directly(query, context, effort);
  std::optional<Query> restated = with_balls_found(query);
  if (auto whole = with_whole_inputs(restated ? *restated : query)) restated = std::move(whole);
  return search_restated(query, restated ? *restated : query, context, effort);
}

// The search over the reals goes first. It is complete and several times as fast, and nearly every
// counterexample of its is one in float32 too.
Decision decide_in_float32(const Query& query, Value rounded, Context& context) {
  const DefaultFloatingPoint floating_point;
  const Decision over_reals = decide(query, context);
  Decider decider(query, context, {.share = 1}, rounded);
  if (over_reals.witness) {
    if (auto witness = replay_in_float32(query, rounded, over_reals.witness->inputs, context))
      decider.findings().add_witness(std::move(*witness), over_reals.method);
  }
  Decision decision = decider.run();
  if (!decision.undecided.empty() && over_reals.holds()) {
    decision.undecided = "it holds over the reals, but " + decision.undecided;
  } else if (!decision.undecided.empty() && over_reals.witness) {
    decision.undecided =
        "it is violated over the reals, but by no float32 inference that was tried";
  }
  return decision;
}

}  // namespace provenn
