#include "provenn/radius.hpp"

#include <algorithm>
#include <cmath>

#include "api/answer.hpp"
#include "api/proof.hpp"
#include "api/verify.hpp"
#include "bounds/skeleton.hpp"
#include "formats/fail.hpp"
#include "merging/cleverest.hpp"
#include "model/robustness.hpp"
#include "provenn/option_table.hpp"
#include "search/radius.hpp"

namespace provenn {
namespace {

void check_question(RadiusQuestion asked) {
  validate({precision_option(asked.precision), max_radius_option(asked.max_radius)});
  if (asked.at) validate({at_option(*asked.at)});
  if (!std::ranges::all_of(asked.point, [](double x) { return std::abs(x) <= 1e30; })) {
    fail("each coordinate of the point must be a number from -1e30 to 1e30");
  }
  if (asked.condition && (asked.label || asked.rival || asked.lowest_wins)) {
    fail("a condition takes the place of the label, the rival and --lowest-wins");
  }
  if (asked.norm == Norm::zero && !asked.condition &&
      (asked.lower.empty() || asked.upper.empty())) {
    fail(
        "with --norm 0 an input may change by any amount, so it needs a domain, as in --domain "
        "0:1");
  }
}

// No radius beyond the domain's farthest corner needs to be tried.
double largest_radius(const RadiusQuestion& asked, const Box& domain) {
  double reach = 0;
  for (std::size_t i = 0; i < domain.size(); ++i) {
    const double farthest = (domain[i] - Interval::point(asked.point[i])).magnitude();
    reach = asked.norm == Norm::two ? std::hypot(reach, farthest) : std::max(reach, farthest);
  }
  const double limit =
      asked.norm == Norm::zero ? asked.max_radius : std::min(asked.max_radius, reach);
  return std::max(limit, asked.at.value_or(0));
}

void prove_radius(const RadiusQuery& question, double radius, ProofWriter& proof,
                  Context& context) {
  const Query& query = question.query;
  ProofBytes claim;
  claim.real(radius);
  claim.count(
      prove({query.graph, within_cube(query.violation, *query.graph, question.point, radius)},
            proof, context));
  proof.write(first_record, claim.bytes);
  proof.commit();
}

/// `condition` is the question's own, in memory.
Question read_question(const Network& network, const RadiusQuestion& asked,
                       const std::optional<Specification>& condition, bool inputs_alone,
                       Context& context) {
  if (!condition) return read_network_at(Internals::cache(network), asked.point, context);
  Question question = Internals::read({{"", network}}, *condition, context,
                                      {.inputs_alone = inputs_alone, .point = asked.point});
  if (question.inputs.size() != asked.point.size()) {
    fail("the point has {} coordinates, but {} has {} inputs", asked.point.size(),
         Internals::cache(network).source(), question.inputs.size());
  }
  if (question.query.graph->inputs().size() != asked.point.size()) {
    fail("{}: a radius's condition cannot equate two inputs", question.query.source);
  }
  for (std::size_t i = 0; i < asked.point.size(); ++i) {
    if (question.query.must_be_integer(i) && asked.point[i] != std::trunc(asked.point[i]))
      fail("input {} of the point is {}, but must be an integer", i, asked.point[i]);
  }
  return question;
}

/// The part of a condition's input region that a verdict about this radius speaks of.
Question within_reach(Question region, const RadiusQuestion& asked, const Robustness& robustness,
                      double radius) {
  Query& query = region.query;
  query.violation = Formula::all({query.violation, robustness.in_domain(*query.graph)});
  if (asked.norm == Norm::zero && radius >= 1) return region;
  query.violation = within_cube(query.violation, *query.graph, asked.point,
                                asked.norm == Norm::zero ? 0 : radius);
  if (asked.norm == Norm::two && radius > 0) query.ball = {.centre = asked.point, .radius = radius};
  return region;
}

// Where the verdict is about one radius, it may be known although the bracket is wide.
void judge(const RadiusQuestion& asked, Result& result) {
  const Radius& radius = *result.radius;
  const double at = asked.at.value_or(0);
  const double changes = std::min(std::floor(at), static_cast<double>(asked.point.size()));
  const bool violated = radius.violated_at.value_or(infinity) <= at;
  const bool robust = radius.robust_at >= (asked.norm == Norm::zero ? changes : at);
  if (!violated && !(robust && (asked.at || result.reason.empty()))) return;
  result.verdict = violated ? Verdict::violated : Verdict::holds;
  if (!result.reason.empty()) {
    result.warnings.push_back("the bracket is wider than the precision: " + result.reason);
  }
  result.reason.clear();
  if (!violated) result.proved = 1;
}

}  // namespace

Result radius(const Network& network, const RadiusQuestion& question, const Options& options) {
  Options checked = options;
  validate(network_option_table(checked));
  check_question(question);
  if (!options.proof.empty() && question.norm != Norm::inf) {
    fail("no proof can be written of a radius by --norm 2 or 0; leave out --proof");
  }
  Result answered = answer(Result::Kind::radius, options, [&](Context& context, Result& result) {
    result.radius.emplace();
    std::optional<Specification> condition;
    if (question.condition) condition = Internals::in_memory(*question.condition, context);
    Question read = read_question(network, question, condition, false, context);
    const Graph& graph = *read.query.graph;
    const Robustness robustness{question.point, question.lowest_wins, question.label,
                                question.rival, question.lower,       question.upper};
    if (!question.condition) {
      result.radius->label = robustness.find_class(graph);
      read.query.violation = Formula::all({robustness.class_changes(graph), read.query.violation});
    }
    RadiusQuery query{read.query, question.point, question.precision,
                      largest_radius(question, robustness.domain()), question.at};
    query.query.violation = Formula::all({read.query.violation, robustness.in_domain(graph)});
    const auto proof =
        open_proof("radius", {{"", network}}, question.condition, read.query, options);
    RadiusBracket known;
    const auto report = [&] {
      result.radius->robust_at = known.robust_at;
      result.radius->violated_at = known.violated_at;
      result.reason = known.undecided;
      if (!known.method.empty()) result.method = known.method;
      if (known.witness) result.counterexample = describe_witness(read, *known.witness, context);
    };
    try {
      if (question.norm == Norm::zero) {
        find_sparse_radius(query, decide_by_method, context, known);
      } else {
        find_radius(query, question.norm == Norm::two, decide_by_method, context, known);
      }
    } catch (const Stopped&) {
      report();
      throw;
    }
    report();
    judge(question, result);
    if (question.condition && result.verdict == Verdict::holds) {
      // Without --at, a bracket with a counterexample has met the region.
      const double reach = question.at.value_or(known.violated_at.value_or(*known.robust_at));
      result.vacuous =
          has_no_input(within_reach(read_question(network, question, condition, true, context),
                                    question, robustness, reach),
                       context);
    }
    if (proof && result.verdict == Verdict::holds)
      prove_radius(query, *known.robust_at, *proof, context);
  });
  if (options.proof.empty()) judge(question, answered);  // A limit may have ended the search.
  return answered;
}

}  // namespace provenn
