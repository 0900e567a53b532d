#include "provenn/accuracy.hpp"

#include <utility>

#include "api/answer.hpp"
#include "formats/fail.hpp"
#include "formats/points.hpp"

namespace provenn {

DataSet read_data_set(const Network& network, const std::string& points, const std::string& labels,
                      const Options& options) {
  DataSet data;
  const auto read = [&](Context& context) {
    const auto graph = Internals::cache(network).read({}, context)->graph;
    data.points = read_points(points, graph->inputs().size(), graph->outputs.size(), context);
    if (!labels.empty()) read_labels(labels, data.points, context);
    data.warnings = context.warnings();
  };
  within_limits(options, read, Result::Kind::radius);
  return data;
}

void set_domain(RadiusQuestion& question, const std::string& ranges) {
  question.lower.clear();
  question.upper.clear();
  read_domain(ranges, question.lower, question.upper);
}

RadiusQuestion at_point(RadiusQuestion question, const LabelledPoint& point) {
  question.point = point.coordinates;
  if (point.label && !question.condition) question.label = point.label;
  return question;
}

CertifiedAccuracy certified_accuracy(const Network& network, const RadiusQuestion& question,
                                     const std::vector<LabelledPoint>& points,
                                     const Options& options,
                                     const std::function<void(const PointResult&)>& on_point) {
  if (points.empty()) fail("there are no points");
  if (!options.proof.empty()) fail("--proof is for one point");
  CertifiedAccuracy accuracy{.points = points.size(),
                             .at = question.at,
                             .has_labels = !question.condition && points.front().label};
  for (const LabelledPoint& point : points) {
    if (options.interrupt != nullptr && *options.interrupt) break;
    PointResult answered{.point = accuracy.results.size()};
    Result& result = answered.result;
    try {
      result = radius(network, at_point(question, point), options);
    } catch (const InputError& error) {
      answered.error = error.what();
    }
    accuracy.certified += result.verdict == Verdict::holds && !result.vacuous ? 1 : 0;
    accuracy.violated += result.verdict == Verdict::violated ? 1 : 0;
    if (on_point) on_point(answered);
    result.counterexample.reset();
    accuracy.results.push_back(std::move(answered));
  }
  return accuracy;
}

}  // namespace provenn
