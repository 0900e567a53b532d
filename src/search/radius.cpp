#include "search/radius.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "base/parameters.hpp"
#include "model/robustness.hpp"

namespace provenn {
namespace {

int power_of(Norm norm) { return norm == Norm::one ? 1 : 2; }

class RadiusSearch {
 public:
  RadiusSearch(const RadiusQuery& question, Norm norm, const Decide& decide, Context& context,
               RadiusBracket& known)
      : question_(question),
        point_(question.point),
        inputs_(question.query.graph->inputs()),
        norm_(norm),
        wanted_(question.wanted),
        context_(context),
        rounds_(*question.query.graph, decide, context),
        known_(known),
        bracket_{0, question.limit} {}

  // The first round is cheap, so the bracket gets it even while a wanted radius is open.
  void run() {
    if (probe(0, true) == Probed::proved) {
      do {
        probe_wanted();
        if (is_narrow() || !(wanted_.empty() || rounds_.is_first())) continue;
        if (!known_.violated_at) grow();
        narrow_brackets({&bracket_, 1}, question_.precision, rounds_.is_first(),
                        [&](std::size_t /*bracket*/, double radius) { return probe(radius); });
      } while (!(wanted_.empty() && is_narrow()) && rounds_.next());
    }
    const bool is_open = std::ranges::any_of(
        question_.wanted, [&](Interval radius) { return threshold_for(radius).has_value(); });
    if (is_open || !is_narrow()) known_.undecided = rounds_.undecided();
  }

 private:
  // What to ask next about a wanted radius, unless the bracket has told all that doubles can.
  std::optional<double> threshold_for(Interval radius) const {
    for (const double end : {radius.upper, radius.lower}) {
      if (known_.robust_at.value_or(0) < end && end < known_.violated_at.value_or(infinity))
        return end;
    }
    return std::nullopt;
  }

  // A proof decides all smaller radii too, and a counterexample all larger ones, so this bisects.
  // A radius that is left alone has nothing to take turns with, and gets all the work that it
  // needs.
  void probe_wanted() {
    const auto is_decided = [&](Interval radius) { return !threshold_for(radius); };
    std::vector<Interval> untried = wanted_;
    while (true) {
      std::erase_if(wanted_, is_decided);
      std::erase_if(untried, is_decided);
      if (untried.empty()) return;
      const Interval radius = untried[untried.size() / 2];
      const bool is_alone = wanted_.size() == 1 && (is_narrow() || !rounds_.is_first());
      if (probe(*threshold_for(radius), is_alone) != Probed::open) continue;
      std::erase(untried, radius);
      if (!lacked_work_) std::erase(wanted_, radius);
    }
  }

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
    if (norm_ == Norm::inf && inputs_.size() <= parameters.radius_shell_inputs &&
        !rounds_.is_first() && bracket_.lower > parameters.radius_shell_share * radius) {
      query.violation = Formula::all({query.violation, outside(bracket_.lower)});
    }
    const Decision decision =
        to_the_end ? rounds_.ask_to_the_end(query, false) : rounds_.ask(query, false);
    lacked_work_ = decision.out_of_work;
    if (decision.holds()) {
      known_.robust_at = bracket_.lower = radius;
      known_.method = rounds_.method();
      report_progress();
      return Probed::proved;
    }
    if (!decision.witness) return Probed::open;
    keep(*decision.witness, radius);
    if (rounds_.is_first() || is_narrow()) return Probed::found;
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
    if (norm_ != Norm::inf) return NormBall::around(point_, 0, power_of(norm_)).distance(inputs);
    Rational largest;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      largest = std::max<Rational>(largest, abs(inputs[i] - point_[i]));
    }
    return round_up(largest);
  }

  Query within_radius(double radius) const {
    return within_distance(question_.query, point_, radius, norm_);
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
  Norm norm_;
  std::vector<Interval> wanted_;  // Those that are still to be decided.
  Context& context_;
  Rounds rounds_;
  RadiusBracket& known_;
  Interval bracket_;
  bool lacked_work_ = false;  // Of the last probe.
};

}  // namespace

Query within_distance(Query query, const std::vector<double>& point, const Rational& radius,
                      Norm norm) {
  assert(norm != Norm::zero);
  query.violation = within_cube(query.violation, *query.graph, point, radius);
  if (norm != Norm::inf && radius > 0)
    query.balls.push_back(NormBall::around(point, radius, power_of(norm)));
  return query;
}

void find_radius(const RadiusQuery& question, Norm norm, const Decide& decide, Context& context,
                 RadiusBracket& known) {
  RadiusSearch(question, norm, decide, context, known).run();
}

}  // namespace provenn
