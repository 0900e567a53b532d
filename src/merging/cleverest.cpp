#include "merging/cleverest.hpp"

#include <algorithm>

#include "base/parameters.hpp"
#include "merging/first_abstraction.hpp"
#include "search/problem.hpp"

namespace provenn {
namespace {

// CLEVEREST's Algorithm 1, for one case of one region. Without the tests it is plain CEGAR. A
// merged network's output is nowhere below the original's, so if it stays negative the query holds;
// its counterexamples count only if they replay on the original. Each round splits a neuron off, so
// the loop ends at the original at the latest.
class RefinementLoop {
 public:
  RefinementLoop(const Query& query, const Region& region, Context& context, const Effort& effort)
      : query_(query),
        region_(region),
        context_(context),
        effort_(effort),
        findings_(effort),
        original_(query, region, findings_, context),
        network_(reduce_to_one_output(*query.graph, region.rest, context)),
        test_(region.box(), query.balls, context) {}

  Decision run() {
    context_.count("original_neurons", network_.neurons());
    abstract(network_, test_, context_);
    context_.count("first_abstraction_neurons", network_.neurons());
    try {
      Decision decision = loop();
      context_.count("last_abstraction_neurons", network_.neurons());
      decision.work = work();
      return decision;
    } catch (const Stopped&) {
      context_.count("last_abstraction_neurons", network_.neurons());
      throw;
    }
  }

 private:
  double work() const { return work_ + test_.work(); }

  Decision loop() {
    const bool testing = context_.options().method == "cleverest";
    while (work() <= effort_.work) {
      if (const auto found = testing ? test_.run(network_).violation : std::nullopt) {
        context_.count("test_counterexamples");
        if (is_genuine(*found)) return findings_.decision();
        if (refine(*found)) continue;
      }
      // With nothing left merged, ties and strict comparisons need the query as it was asked.
      if (network_.is_exact()) return verify(query_.graph, region_.rest, infinity);

      const auto graph = network_.graph();
      Decision decision =
          verify(graph, Formula::of({{{graph->outputs.front(), -1}}, 0}),
                 context_.parameters().merging_verifier_passes * network_.pass_work());
      if (decision.holds()) return decision;
      if (!decision.witness) {
        refine_blindly();
        continue;
      }
      Point point(original_.box.size());
      std::ranges::transform(decision.witness->inputs, point.begin(), round_nearest);
      if (is_genuine(point) || original_.try_inputs(decision.witness->inputs, {})) {
        return findings_.decision();
      }
      refine(point);
    }
    return {.undecided = "the allowed work is spent", .out_of_work = true};
  }

  bool is_genuine(const Point& point) const {
    Point free;
    for (const std::size_t input : original_.free) free.push_back(point[input]);
    return original_.try_point(free, {});
  }

  // Splits neurons off until the point is no violation. Returns false if none was merged.
  bool refine(const Point& point) {
    if (network_.is_exact()) return false;
    context_.count("refinements");
    do {
      network_.refine(point,
                      1 + network_.neurons() / context_.parameters().merging_neurons_per_split);
      work_ += context_.parameters().merging_refinement_passes * network_.pass_work();
    } while (!network_.is_exact() && test_.violation_among(network_, {&point, 1}));
    return true;
  }

  // The verifier ran out of work, so no counterexample guides this refinement.
  void refine_blindly() {
    context_.count("abandoned_verifier_calls");
    Point middle(original_.box.size());
    std::ranges::transform(original_.box, middle.begin(), &Interval::middle);
    network_.refine(middle,
                    1 + network_.neurons() / context_.parameters().merging_neurons_per_blind_split);
  }

  Decision verify(std::shared_ptr<const Graph> graph, const Formula& condition, double most_work) {
    context_.count("verifier_calls");
    std::vector<Formula> parts{condition};
    for (std::size_t i = 0; i < region_.limits.size(); ++i) {
      parts.push_back(within(graph->inputs()[i], region_.limits[i]));
    }
    Effort effort = effort_;
    effort.work = std::min(most_work, effort.work - work());
    effort.any_witness |= graph != query_.graph;
    const double proved = context_.progress().proved;
    Decision decision = decide({.graph = std::move(graph),
                                .violation = Formula::all(std::move(parts)),
                                .balls = query_.balls,
                                .is_integer = query_.is_integer},
                               context_, effort);
    work_ += decision.work;
    if (!decision.holds()) context_.add_progress(proved - context_.progress().proved, 0);
    return decision;
  }

  const Query& query_;
  const Region& region_;
  Context& context_;
  Effort effort_;
  Findings findings_;
  Problem original_;
  MergedNetwork network_;
  PgdTest test_;
  double work_ = 0;
};

// One abstraction for all the cases of a disjunction would have to be as fine as the finest.
std::vector<Region> find_cases(const Query& query, Context& context) {
  std::vector<Region> cases;
  for (const Region& region : find_regions(query, context)) {
    if (region.rest.kind() != Formula::Kind::any) {
      cases.push_back(region);
      continue;
    }
    for (const Formula& option : region.rest.children()) {
      context.check();
      cases.push_back({region.limits, option});
    }
  }
  return cases;
}

// The loop stops at its first counterexample, which may have no margin in float32.
void strengthen(Witness& witness, const Query& query, Context& context) {
  try {
    const Decision other =
        decide(query, context, {.work = context.parameters().merging_margin_work});
    if (other.witness && other.witness->survives_rounding) witness = *other.witness;
  } catch (const Stopped&) {
    return;  // The verdict stands.
  }
}

}  // namespace

Decision decide_by_method(const Query& query, Context& context, const Effort& effort) {
  const std::string& method = context.options().method;
  if (method != "cleverest" && method != "cegar") return decide(query, context, effort);

  for (const char* statistic : {"verifier_calls", "test_counterexamples", "refinements"}) {
    context.count(statistic, 0);
  }
  const std::vector<Region> cases = find_cases(query, context);
  Decision whole{.method = method};
  for (const Region& region : cases) {
    Effort part = effort;
    part.proof = nullptr;
    part.as_run = 0;
    part.work -= whole.work;
    part.share /= static_cast<double>(cases.size());
    const Decision decision = RefinementLoop(query, region, context, part).run();
    whole.work += decision.work;
    if (decision.holds()) continue;
    whole.witness = decision.witness;
    whole.undecided = decision.undecided;
    whole.out_of_work = decision.out_of_work;
    if (whole.witness || whole.out_of_work) break;
  }
  if (whole.witness && !whole.witness->has_margin && !effort.any_witness) {
    strengthen(*whole.witness, query, context);
  }
  if (!whole.holds() || (effort.proof == nullptr && effort.as_run == 0)) return whole;
  // A proof speaks of the network as it was read, so the search must find one of its own. A merged
  // network also rounds differently, so the original must be attacked, which takes little work.
  Effort rest = effort;
  rest.share = 0;
  if (effort.proof == nullptr) rest.work = context.parameters().merging_attack_work;
  const Decision direct = decide(query, context, rest);
  return direct.witness || (effort.proof != nullptr && !direct.holds()) ? direct : whole;
}

}  // namespace provenn
