#include "search/point_search.hpp"

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "model/replay.hpp"
#include "model/staircases.hpp"
#include "search/attack_as_run.hpp"

namespace provenn {
namespace {

using Point = std::vector<Rational>;

Rational values_of(const Limits& limits) { return limits.upper->value - limits.lower->value + 1; }

// It is infinite also where the question asks for more than an evaluation shows.
double count_points(const Problem& problem) {
  if (problem.in_float32() || problem.findings.effort().proof != nullptr ||
      !std::ranges::all_of(problem.box, &Interval::finite))
    return infinity;
  double points = 1;
  for (const std::size_t input : problem.free) {
    if (!problem.query.must_be_integer(input)) return infinity;
    points *= values_of(problem.region.limits[input]).get_d();
  }
  return points;
}

double count_weights(const Graph& graph) {
  double weights = 0;
  for (const Node& node : graph.nodes()) {
    if (node.operation == Operation::linear)
      weights += static_cast<double>(node.coefficients->size());
  }
  return weights;
}

// What one point costs, in the multiplications of a bound. Intervals take most of it.
double work_of_point(const Problem& problem) {
  const Graph& graph = *problem.query.graph;
  const Parameters& parameters = problem.context.parameters();
  auto operations = static_cast<double>(graph.value_count());
  for (const Node& node : graph.nodes()) operations += static_cast<double>(node.size) * node.depth;
  return parameters.point_weight_work * count_weights(graph) +
         parameters.point_operation_work * operations;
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

// A plain run costs far less than a rigorous one, so all points get one first. The tasks are
// numbered through those two rounds.
class PointSearch final : public Search {
 public:
  PointSearch(const Problem& problem, double points)
      : Search(problem, problem.root),
        points_(static_cast<std::size_t>(points)),
        work_of_point_(work_of_point(problem)) {}

  std::string_view name() const override { return "points"; }
  bool finished() const override { return next_task_ >= 2 * points_; }

 private:
  class Evaluator final : public Worker {
   public:
    explicit Evaluator(PointSearch& search) : search_(search) {}
    void work() override {
      while (search_.goes_on() && search_.run_task(search_.next_task_++)) {
      }
    }

   private:
    PointSearch& search_;
  };

  std::unique_ptr<Worker> make_worker(std::uint64_t /*seed*/) override {
    return std::make_unique<Evaluator>(*this);
  }

  // Each task counts as equal progress, so that the search gets its turns from the start.
  bool run_task(std::size_t task) {
    if (task >= 2 * points_) return false;
    const Point point = point_at(task % points_);
    if (task < points_) {
      if (seems_to_violate(problem(), point)) replay_at(point);
    } else if (!is_safe_at(problem().query, point, problem().context) &&
               !problem().try_inputs(point, name())) {
      give_up();
    }
    report(0.5 / static_cast<double>(points_), task < points_ ? 0 : 1, work_of_point_ / 2);
    return true;
  }

  Point point_at(std::size_t number) const {
    Point point;
    for (const Limits& limits : problem().region.limits) point.push_back(limits.lower->value);
    for (const std::size_t input : problem().free) {
      const std::size_t values = values_of(problem().region.limits[input]).get_num().get_ui();
      assert(values > 0);
      point[input] += number % values;
      number /= values;
    }
    return point;
  }

  void replay_at(const Point& point) const {
    if (problem().try_inputs(point, name())) return;
    const Value as_run = problem().findings.effort().as_run;
    auto witness = as_run != 0 ? replay_as_run(problem().query, as_run, point) : std::nullopt;
    if (witness) problem().findings.add_witness(std::move(*witness), name());
  }

  std::size_t points_;
  double work_of_point_;
  std::atomic<std::size_t> next_task_ = 0;
};

}  // namespace

// The bounds of a large network would begin with the same work at the centre, and need the graph a
// second time as tensors. Without jumps they mostly decide, so then only a single point counts.
bool solve_by_points(const Problem& problem, double share) {
  const double points = count_points(problem);
  if (points == infinity) return false;
  const Graph& graph = *problem.query.graph;
  const Parameters& parameters = problem.context.parameters();
  const bool jumps = has_staircase(graph);
  const bool is_large = count_weights(graph) >= parameters.point_large_weights;
  const bool is_quick = is_large
                            ? points <= (jumps ? parameters.point_few_points : 1)
                            : jumps && points > 1 && problem.context.options().method == "auto" &&
                                  points * work_of_point(problem) <= parameters.point_work_at_once;
  if (!is_quick) return false;

  // The threads share the layers of a large network, which takes less memory than a point each.
  PointSearch search(problem, points);
  search.run(infinity, is_large ? 1 : problem.findings.effort().threads_in(problem.context), share);
  problem.findings.credit(search.name());
  if (!search.gave_up() || problem.findings.has_witness()) return true;
  problem.context.add_progress(-share * search.proved(), 0);
  return false;
}

std::unique_ptr<Search> point_search(const Problem& problem) {
  const double points = count_points(problem);
  if (points == infinity ||
      points * work_of_point(problem) > problem.context.parameters().point_most_work)
    return nullptr;
  return std::make_unique<PointSearch>(problem, points);
}

}  // namespace provenn
