#include "search/radius.hpp"

#include <algorithm>
#include <cmath>

#include "base/parameters.hpp"
#include "model/robustness.hpp"

namespace provenn {
namespace {

class RadiusSearch {
 public:
  RadiusSearch(const RadiusQuery& question, bool euclidean, const Decide& decide, Context& context,
               RadiusBracket& known)
      : question_(question),
        point_(question.point),
        inputs_(question.query.graph->inputs()),
        euclidean_(euclidean),
        context_(context),
        rounds_(*question.query.graph, decide, context),
        known_(known),
        bracket_{0, question.limit} {}

  void run() {
    if (probe(0, true) == Probed::proved) {
      const auto wanted = question_.wanted;
      if (wanted && *wanted > 0) probe(*wanted, true);
      while (!is_narrow()) {
        if (!known_.violated_at) grow();
        narrow_bracket(bracket_, question_.precision, [&](double radius) { return probe(radius); });
        if (!rounds_.next()) break;
      }
    }
    if (!is_narrow()) known_.undecided = rounds_.undecided();
  }

 private:
  bool is_narrow() const {
    if (known_.violated_at == 0) return true;
    if (!known_.robust_at) return false;
    return known_.violated_at.value_or(infinity) - *known_.robust_at <= question_.precision ||
           *known_.robust_at >= question_.limit;
  }

  // Looks for a first counterexample at growing radii, from a hundredth of the point's scale on.
  void grow() {
    double scale = 0;
    for (const double coordinate : point_) scale = std::max(scale, std::abs(coordinate));
    double radius = std::max(bracket_.lower, 0.0025 * (scale > 1 ? std::round(scale) : 1));
    while (radius < question_.limit) {
      radius *= 4;
      if (radius < question_.limit && probe(radius) == Probed::found) return;
    }
    probe(question_.limit);
  }

  Probed probe(double radius, bool to_the_end = false) {
    const Parameters& parameters = context_.parameters();
    Query query = within_radius(radius);
    // The query leaves out the cube that earlier ones proved. That pays where this is most of the
    // new cube, the proofs are hard, and the shell that remains has few faces.
    if (!euclidean_ && inputs_.size() <= parameters.radius_shell_inputs && !rounds_.is_first() &&
        bracket_.lower > parameters.radius_shell_share * radius) {
      query.violation = Formula::all({query.violation, outside(bracket_.lower)});
    }
    const Decision decision =
        to_the_end ? rounds_.ask_to_the_end(query, false) : rounds_.ask(query, false);
    if (decision.holds()) {
      known_.robust_at = bracket_.lower = radius;
      known_.method = rounds_.method();
      report_progress();
      return Probed::proved;
    }
    if (!decision.witness) return Probed::open;
    keep(*decision.witness, radius);
    if (rounds_.is_first()) return Probed::found;
    improve_locally();
    return Probed::found_and_improved;
  }

  // A counterexample that was hard to find is cheap to improve by queries on a small box around it.
  void improve_locally() {
    Interval local = bracket_;
    narrow_bracket(local, question_.precision / 4, [&](double radius) {
      Query query = within_radius(radius);
      std::vector<double> found(point_.size());
      std::ranges::transform(known_.witness->inputs, found.begin(), round_nearest);
      query.violation = within_cube(query.violation, *query.graph, found, radius / 8);
      const Decision decision = rounds_.ask(query, false);
      if (!decision.witness) {
        local.lower = radius;
        return Probed::proved;
      }
      keep(*decision.witness, radius);
      local.upper = bracket_.upper;
      return Probed::found;
    });
  }

  void keep(const Witness& witness, double radius) {
    known_.violated_at = bracket_.upper = std::min(radius, distance(witness.inputs));
    known_.witness = witness;
    report_progress();
  }

  void report_progress() {
    if (!(known_.violated_at > 0)) return;
    context_.add_progress(bracket_.lower / bracket_.upper - context_.progress().proved, 0);
  }

  double distance(const std::vector<Rational>& inputs) const {
    if (euclidean_) {
      const double squared = round_up(Ball{point_}.squared_distance(inputs));
      return std::nextafter(std::sqrt(squared), infinity);
    }
    Rational largest;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      largest = std::max<Rational>(largest, abs(inputs[i] - point_[i]));
    }
    return round_up(largest);
  }

  Query within_radius(double radius) const {
    Query query = question_.query;
    query.violation = within_cube(query.violation, *query.graph, point_, radius);
    if (euclidean_ && radius > 0) query.ball = {point_, radius};
    return query;
  }

  // The outside of a cube, as disjoint slabs. In slab i, input i is the first beyond the radius.
  Formula outside(double radius) const {
    std::vector<Formula> slabs;
    Formula earlier;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Formula inside = near(inputs_[i], point_[i], radius);
      for (const Formula& side : inside.children()) {
        slabs.push_back(Formula::all({earlier, negation(side)}));
      }
      earlier = Formula::all({earlier, inside});
    }
    return Formula::any(std::move(slabs));
  }

  const RadiusQuery& question_;
  const std::vector<double>& point_;
  const Values& inputs_;
  bool euclidean_;
  Context& context_;
  Rounds rounds_;
  RadiusBracket& known_;
  Interval bracket_;
};

}  // namespace

void find_radius(const RadiusQuery& question, bool euclidean, const Decide& decide,
                 Context& context, RadiusBracket& known) {
  RadiusSearch(question, euclidean, decide, context, known).run();
}

}  // namespace provenn
