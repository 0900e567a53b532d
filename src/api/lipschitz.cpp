#include "search/lipschitz.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "api/answer.hpp"
#include "api/domain.hpp"
#include "api/two_runs.hpp"
#include "api/verify.hpp"
#include "formats/fail.hpp"
#include "merging/cleverest.hpp"
#include "provenn/option_table.hpp"
#include "provenn/questions.hpp"

namespace provenn {
namespace {

/// Those of the question's features that the domain does not fix.
std::vector<std::size_t> moving_features(const TwoRuns& runs, const LipschitzQuestion& question) {
  check_features(question.features, runs.inputs());
  const std::set<std::size_t> named(question.features.begin(), question.features.end());
  std::vector<std::size_t> moving;
  for (std::size_t i = 0; i < runs.inputs(); ++i) {
    if (!runs.can_vary(i) || (!named.empty() && !named.contains(i))) continue;
    if (runs.is_whole(i)) {
      fail(
          "{} takes only whole values, and so has no slope; list the real features that may differ",
          runs.name_of(i));
    }
    moving.push_back(i);
  }
  if (moving.empty()) fail("the domain fixes each feature that may differ; widen its bounds");
  return moving;
}

/// The score drops by more than the constant allows. The runs can change places, so a rise needs no
/// case of its own.
std::string too_steep(const std::string& drop, const std::vector<std::string>& differences,
                      Norm norm, const std::string& constant) {
  std::vector<std::string> parts;
  for (const std::string& each : differences) {
    if (norm == Norm::inf) {
      parts.push_back(
          fmt::format("(> {0} (* {1} {2})) (> {0} (* -{1} {2}))", drop, constant, each));
    } else {
      parts.push_back(norm == Norm::one ? "(abs " + each + ')' : fmt::format("(* {0} {0})", each));
    }
  }
  if (norm == Norm::inf) return fmt::format("(and {})", fmt::join(parts, " "));
  if (norm == Norm::one) return fmt::format("(> {} (* {} {}))", drop, constant, joined("+", parts));
  return fmt::format("(and (> {0} 0) (> (* {0} {0}) (* {1} {1} {2})))", drop, constant,
                     joined("+", parts));
}

struct StatedSlopes {
  Specification pairs;
  std::vector<std::size_t> features;
};

StatedSlopes state_lipschitz(const Network& network, const LipschitzQuestion& question,
                             Context& context) {
  if (question.norm == Norm::zero) fail("the norm of a Lipschitz constant must be inf, 1 or 2");
  const double constant = question.constant.value_or(0);
  require_magnitude(constant, "constant");
  TwoRuns runs(network, nullptr, question.domain, context);
  const std::vector<std::size_t> features = moving_features(runs, question);
  std::vector<std::string> differences;
  for (const std::size_t feature : features) {
    runs.set_free(feature);
    differences.push_back(fmt::format("(- {} {})", runs.input(0, feature), runs.input(1, feature)));
  }
  const std::array terms{runs.terms(0, question.scores), runs.terms(1, question.scores)};
  std::vector<std::string> cases;
  for (std::size_t i = 0; i < terms[0].size(); ++i) {
    const std::string drop = fmt::format("(- {} {})", terms[0][i], terms[1][i]);
    cases.push_back(constant == 0
                        ? fmt::format("(> {} 0)", drop)
                        : too_steep(drop, differences, question.norm, exact_decimal(constant)));
  }
  runs.add(joined("or", cases));

  const std::string between =
      question.features.empty() ? "" : " that differ only in " + runs.names_of(features);
  const char* distance = question.norm == Norm::inf   ? "the largest change in any feature"
                         : question.norm == Norm::one ? "the sum of the features' changes"
                                                      : "their Euclidean distance";
  return {runs.finish(fmt::format("Between any two inputs{}, {} changes by at most {} times {}.",
                                  between, runs.name_of(question.scores),
                                  question.constant ? fmt::format("{}", constant) : "the constant",
                                  distance)),
          features};
}

SlopeQuery read_slopes(const Network& network, const LipschitzQuestion& question,
                       std::vector<std::size_t> features, Context& context) {
  const Specification domain = Specification::from_domain(question.domain, "", "the domain");
  SlopeQuery query{
      .region = Internals::read({{"", network}}, domain, context, {.arithmetic = "real"}).query,
      .scores = {},
      .features = std::move(features),
      .box = {},
      .norm = question.norm};
  const auto graph = std::make_shared<Graph>(*query.region.graph);
  const auto& [output, rival] = question.scores;
  query.scores = output ? Values{graph->outputs[*output]} : graph->outputs;
  if (rival)
    query.scores = graph->add_binary(Operation::subtract, query.scores, {graph->outputs[*rival]});
  query.region.graph = graph;
  for (const auto& [lower, upper] :
       ends_of(question.domain.box, graph->inputs().size(), "the domain", context)) {
    query.box.push_back(
        {lower ? round_up(*lower) : -infinity, upper ? round_down(*upper) : infinity});
  }
  for (const std::size_t feature : query.features) {
    if (query.box[feature].width() < 1e-300)
      fail("the range of feature {} is too narrow for a slope; fix it or widen it", feature);
  }
  return query;
}

/// The pair as a witness of the question on two runs, if it is one.
std::optional<Witness> replay_pair(const Question& pairs, const SteepPair& pair, Context& context) {
  const std::size_t inputs = pair.points[0].size();
  if (inputs == 0) return std::nullopt;
  std::vector<Rational> point(pairs.query.graph->inputs().size());
  for (std::size_t i = 0; i < 2 * inputs; ++i)
    point[pairs.inputs[i]] = pair.points[i / inputs][i % inputs];
  return replay(pairs.query, std::move(point), context);
}

void bracket_constant(const Network& network, const LipschitzQuestion& question, Context& context,
                      Result& result) {
  result.lipschitz = {0, infinity};
  const StatedSlopes stated = state_lipschitz(network, question, context);
  const Question pairs = Internals::read({{"", network}}, stated.pairs, context, {"real"});
  const SlopeQuery query = read_slopes(network, question, stated.features, context);
  SlopeBracket known;
  const auto report = [&](Context& limits) {
    result.lipschitz->upper = known.upper;
    if (const auto witness = replay_pair(pairs, known.steepest, limits)) {
      result.counterexample = describe_witness(pairs, *witness, limits);
      result.lipschitz->lower = known.steepest.slope;
    }
  };
  Decision decision;
  try {
    decision = bracket_slope(query, question.precision, decide_by_method, context, known);
  } catch (const Stopped&) {
    Context moment({.timeout = 0.25, .threads = 1});  // The pair is still to be shown.
    report(moment);
    throw;
  }
  report(context);
  result.method = decision.method;
  result.reason = decision.undecided;
  if (decision.holds()) result.verdict = Verdict::holds;
}

/// Says whether the gradient settled the question.
bool judge_by_gradient(const Network& network, const LipschitzQuestion& question,
                       const StatedSlopes& stated, Context& context, Result& result) {
  const SlopeQuery query = read_slopes(network, question, stated.features, context);
  SlopeBracket known;
  try {
    result.method = judge_slope(query, *question.constant, decide_by_method, context, known);
  } catch (const InputError&) {
    return false;  // A network with jumps has no gradient that bounds it, but has pairs.
  }
  if (known.upper <= *question.constant) {
    result.verdict = Verdict::holds;
    return true;
  }
  const Question pairs = Internals::read({{"", network}}, stated.pairs, context, {"real"});
  const auto witness = replay_pair(pairs, known.steepest, context);
  if (!witness) return false;
  result.counterexample = describe_witness(pairs, *witness, context);
  result.verdict = Verdict::violated;
  return true;
}

}  // namespace

Result lipschitz(const Network& network, const LipschitzQuestion& question,
                 const Options& options) {
  Options checked = options;
  validate(network_option_table(checked));
  if (options.arithmetic == "float32")
    fail(
        "float32 inference moves in steps, and so has no Lipschitz constant; leave out arithmetic");
  checked.arithmetic = "real";
  if (!question.constant) {
    double precision = question.precision;
    validate({precision_option(precision)});
    if (!options.proof.empty()) fail("a proof is of one constant; give it, or leave out the proof");
    return answer(Result::Kind::lipschitz, checked, [&](Context& context, Result& result) {
      bracket_constant(network, question, context, result);
    });
  }
  return answer(Result::Kind::network, checked, [&](Context& context, Result& result) {
    const StatedSlopes stated = state_lipschitz(network, question, context);
    // The checker knows pairs of runs, and no gradients.
    if (options.proof.empty() && judge_by_gradient(network, question, stated, context, result))
      return;
    verify_within({{"", network}}, stated.pairs, context, result);
  });
}

Specification specification_of(const Network& network, const LipschitzQuestion& question,
                               const Options& options) {
  return state_within_limits(
      options, [&](Context& context) { return state_lipschitz(network, question, context).pairs; });
}

}  // namespace provenn
