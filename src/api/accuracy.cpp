#include "provenn/accuracy.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "api/answer.hpp"
#include "api/radius.hpp"
#include "base/team.hpp"
#include "formats/fail.hpp"
#include "formats/points.hpp"
#include "provenn/option_table.hpp"
#include "report/html/overviews.hpp"

namespace provenn {
namespace {

void add_point(CertifiedAccuracy& accuracy, PointResult answered) {
  Result& result = answered.result;
  accuracy.certified += result.verdict == Verdict::holds && !result.vacuous ? 1 : 0;
  accuracy.violated += result.verdict == Verdict::violated ? 1 : 0;
  for (std::size_t i = 0; i < accuracy.radii.size(); ++i) {
    accuracy.radii[i].certified += answered.verdicts[i] == Verdict::holds ? 1 : 0;
    accuracy.radii[i].violated += answered.verdicts[i] == Verdict::violated ? 1 : 0;
  }
  result.counterexample.reset();
  accuracy.results.push_back(std::move(answered));
}

}  // namespace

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
  Options checked = options;
  validate(network_option_table(checked));
  CertifiedAccuracy accuracy{.points = points.size(),
                             .has_labels = !question.condition && points.front().label};
  for (const Fraction& each : radii_of(question)) {
    accuracy.radii.push_back({each});
    accuracy.at = std::max(accuracy.at.value_or(0), each.numerator / each.denominator);
  }

  std::mutex mutex;
  std::map<std::size_t, PointResult> waiting;  // For an earlier point.
  const Context clock(options);
  const auto report_progress = [&] {
    const std::size_t done = accuracy.results.size() + waiting.size();
    const double share = static_cast<double>(done) / static_cast<double>(points.size());
    if (options.on_progress) options.on_progress({share, done, clock.seconds()});
  };
  // Points need no talk between threads, so each gets as few as will keep all the cores busy.
  const std::size_t threads = clock.threads();
  Options for_point = options;
  for_point.threads = static_cast<int>(std::max<std::size_t>(threads / points.size(), 1));
  for_point.on_progress = [&](const Progress&) {
    const std::lock_guard lock(mutex);
    report_progress();
  };
  for_each_index(threads, points.size(), [&](std::size_t point, std::size_t /*member*/) {
    if (options.interrupt != nullptr && *options.interrupt) return;
    PointResult answered{.point = point,
                         .verdicts = std::vector(accuracy.radii.size(), Verdict::unknown)};
    try {
      answered.result = radius_with_verdicts(network, at_point(question, points[point]), for_point,
                                             answered.verdicts);
    } catch (const InputError& error) {
      answered.error = error.what();
    }
    const std::lock_guard lock(mutex);
    waiting.emplace(point, std::move(answered));
    while (auto next = waiting.extract(accuracy.results.size())) {
      if (on_point) on_point(next.mapped());
      add_point(accuracy, std::move(next.mapped()));
    }
    report_progress();
  });
  return accuracy;
}

std::string to_svg(const CertifiedAccuracy& accuracy) { return html::accuracy_svg(accuracy); }

}  // namespace provenn
