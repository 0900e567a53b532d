#include "provenn/radius.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/answer.hpp"
#include "api/counterexample.hpp"
#include "api/measure_options.hpp"
#include "merging/cleverest.hpp"
#include "model/evaluate.hpp"
#include "search/radius.hpp"
#include "search/region.hpp"

namespace provenn {
namespace {

void check_question(RadiusQuestion asked) {
  validate({precision_option(asked.precision), radius_option("max-radius", asked.max_radius)});
  if (asked.at) validate({radius_option("radius given by --at", *asked.at)});
  if (!std::ranges::all_of(asked.point, [](double x) { return std::abs(x) <= 1e30; })) {
    throw InputError("each coordinate of the point must be a number from -1e30 to 1e30");
  }
  if (asked.condition && (asked.label || asked.rival || asked.lowest_wins)) {
    throw InputError("a condition takes the place of the label, the rival and --lowest-wins");
  }
  if (asked.norm == Norm::zero && !asked.condition && (asked.lower.empty() || asked.upper.empty())) {
    throw InputError(
        "with --norm 0 an input may change by any amount, so it needs a domain, as in --domain 0:1");
  }
}

std::size_t find_class(const Graph& graph, const RadiusQuestion& asked) {
  const std::size_t classes = graph.outputs.size();
  if (classes < 2) {
    throw InputError("the network has one output, so it has no classes; give --condition instead");
  }
  for (const auto& [name, index] : {std::pair{"label", asked.label}, {"rival", asked.rival}}) {
    if (index < classes) continue;
    throw InputError(
        fmt::format("the {} is {}, but the classes are 0 to {}", name, *index, classes - 1));
  }
  const std::vector<double> values = evaluate(graph, std::span(asked.point));
  const auto score = [&](Value output) { return asked.lowest_wins ? -values[output] : values[output]; };
  const std::size_t label =
      asked.label.value_or(std::ranges::max_element(graph.outputs, {}, score) - graph.outputs.begin());
  if (asked.rival == label) {
    throw InputError(fmt::format("the rival {} is the point's own class", label));
  }
  return label;
}

Formula class_changes(const Values& outputs, std::size_t label, const RadiusQuestion& asked) {
  const int sign = asked.lowest_wins ? -1 : 1;
  std::vector<Formula> cases;
  for (std::size_t rival = 0; rival < outputs.size(); ++rival) {
    if (rival == label || asked.rival.value_or(rival) != rival) continue;
    cases.push_back(Formula::of({{{outputs[label], sign}, {outputs[rival], -sign}}, 0}));
  }
  return Formula::any(std::move(cases));
}

Box domain_of(const RadiusQuestion& asked) {
  const std::size_t size = asked.point.size();
  const auto end = [&](const std::vector<double>& ends, std::size_t i, double none) {
    if (ends.size() > 1 && ends.size() != size) {
      throw InputError(
          fmt::format("the domain has {} ranges, but the network has {} inputs", ends.size(), size));
    }
    return ends.empty() ? none : ends[std::min(i, ends.size() - 1)];
  };
  Box domain;
  for (std::size_t i = 0; i < size; ++i) {
    domain.push_back({end(asked.lower, i, -infinity), end(asked.upper, i, infinity)});
    if (domain[i].contains(asked.point[i])) continue;
    throw InputError(fmt::format("input {} of the point is {}, outside its domain {}:{}", i,
                                 asked.point[i], domain[i].lower, domain[i].upper));
  }
  return domain;
}

// Adds the domain to the query. No radius beyond its farthest corner needs to be tried.
RadiusQuery confine(Query query, const RadiusQuestion& asked) {
  const Box domain = domain_of(asked);
  std::vector<Formula> parts{query.violation};
  double reach = 0;
  for (std::size_t i = 0; i < domain.size(); ++i) {
    Limits limits;
    if (std::isfinite(domain[i].lower)) limits.lower = {domain[i].lower};
    if (std::isfinite(domain[i].upper)) limits.upper = {domain[i].upper};
    parts.push_back(within(query.graph->inputs()[i], limits));
    const double farthest = (domain[i] - Interval::point(asked.point[i])).magnitude();
    reach = asked.norm == Norm::two ? std::hypot(reach, farthest) : std::max(reach, farthest);
  }
  query.violation = Formula::all(std::move(parts));
  const double limit = asked.norm == Norm::zero ? asked.max_radius : std::min(asked.max_radius, reach);
  return {std::move(query), asked.point, asked.precision, std::max(limit, asked.at.value_or(0)), asked.at};
}

Question read_question(const Network& network, const RadiusQuestion& asked, Context& context) {
  Question question;
  if (asked.condition) {
    question = Internals::read({{"", network}}, *asked.condition, context);
  } else {
    const auto graph = Internals::cache(network).read({}, context)->graph;
    question = {.query = {graph, {}}, .inputs = graph->inputs(), .outputs = graph->outputs};
  }
  if (question.inputs.size() != asked.point.size()) {
    throw InputError(fmt::format("the point has {} coordinates, but {} has {} inputs",
                                 asked.point.size(), Internals::cache(network).source(),
                                 question.inputs.size()));
  }
  if (question.query.graph->inputs().size() != asked.point.size()) {
    throw InputError(question.query.source + ": a radius's condition cannot equate two inputs");
  }
  return question;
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
  Result answered = answer(Result::Kind::radius, options, [&](Context& context, Result& result) {
    result.radius.emplace();
    Question read = read_question(network, question, context);
    if (!question.condition) {
      result.radius->label = find_class(*read.query.graph, question);
      read.query.violation = class_changes(read.outputs, *result.radius->label, question);
    }
    const RadiusQuery query = confine(read.query, question);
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
  });
  judge(question, answered);
  return answered;
}

}  // namespace provenn
