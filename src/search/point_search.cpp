#include "search/point_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/replay.hpp"
#include "model/staircases.hpp"

namespace provenn {
namespace {

// On a network with fewer multiplications than this, the bounds are quick too.
constexpr double least_work_for_points = 1e8;
// Across jumps, such as those of an embedding, bounds seldom decide before the points are apart.
// Without any they mostly do, and then only a single point is evaluated.
constexpr double most_points_across_jumps = 16;

using Point = std::vector<Rational>;

bool has_few_dear_points(const Problem& problem) {
  double points = 1;
  for (const std::size_t input : problem.free) {
    if (!problem.query.must_be_integer(input)) return false;
    const Limits& limits = problem.region.limits[input];
    points *= Rational(limits.upper->value - limits.lower->value + 1).get_d();
  }
  const Graph& graph = *problem.query.graph;
  double work = 0;
  for (const Node& node : graph.nodes()) {
    if (node.operation == Operation::linear) work += static_cast<double>(node.coefficients->size());
  }
  return work >= least_work_for_points &&
         points <= (has_staircase(graph) ? most_points_across_jumps : 1);
}

std::vector<Point> points_of(const Problem& problem) {
  std::vector<Point> points(1);
  for (const Limits& limits : problem.region.limits) points[0].push_back(limits.lower->value);
  for (const std::size_t input : problem.free) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (points[i][input] >= problem.region.limits[input].upper->value) continue;
      Point next = points[i];
      ++next[input];
      points.push_back(std::move(next));
    }
  }
  return points;
}

bool seems_to_violate(const Problem& problem, const Point& point) {
  problem.context.check();
  std::vector<double> inputs(point.size());
  std::ranges::transform(point, inputs.begin(), [](const Rational& x) { return round_nearest(x); });
  const std::vector<double> values = run_in_own_type(*problem.query.graph, inputs);
  problem.context.check_room(values.size() * sizeof(Interval));
  Box ranges(values.size());
  std::ranges::transform(values, ranges.begin(), [](double value) {
    return std::isfinite(value) ? Interval::point(value) : Interval::whole();
  });
  for (std::size_t i = 0; i < point.size(); ++i)
    ranges[problem.query.graph->inputs()[i]] = Interval::around(point[i]);
  return problem.goal.open_within(ranges)[0] != 0;
}

// A plain run costs far less than a rigorous one, so all points get one first.
bool find_violation(const Problem& problem, const std::vector<Point>& points) {
  return std::ranges::any_of(points, [&](const Point& point) {
    if (!seems_to_violate(problem, point)) return false;
    if (problem.try_inputs(point, "points")) return true;
    const Value as_run = problem.findings.effort().as_run;
    auto witness = as_run != 0 ? replay_as_run(problem.query, as_run, point) : std::nullopt;
    if (witness) problem.findings.add_witness(std::move(*witness), "points");
    return problem.findings.settled();
  });
}

}  // namespace

bool solve_by_points(const Problem& problem) {
  if (problem.ball || problem.in_float32() || problem.findings.effort().proof != nullptr ||
      !std::ranges::all_of(problem.box, &Interval::finite) || !has_few_dear_points(problem))
    return false;
  const std::vector<Point> points = points_of(problem);
  if (find_violation(problem, points)) return true;
  for (const Point& point : points) {
    if (!is_safe_at(problem.query, point, problem.context))
      return problem.try_inputs(point, "points");
  }
  problem.findings.credit("points");
  return true;
}

}  // namespace provenn
