#include "search/lipschitz.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <memory>
#include <random>
#include <utility>

#include "base/parameters.hpp"
#include "model/derivative.hpp"
#include "model/domain.hpp"
#include "model/evaluate.hpp"
#include "model/linearity.hpp"
#include "model/robustness.hpp"

namespace provenn {
namespace {

class SlopeSearch {
 public:
  SlopeSearch(const SlopeQuery& query, const Decide& decide, Context& context, SlopeBracket& known)
      : query_(query),
        context_(context),
        known_(known),
        rounds_(*query.region.graph, decide, context),
        random_(context.options().seed) {
    assert(!query.features.empty() && query.norm != Norm::zero);
    scores_.reserve(query.scores.size());
    for (const Value score : query.scores) scores_.push_back(differentiate(score));
    publish();
  }

  Decision bracket(double precision) {
    if (Decision start = sample(); !start.witness) return start;
    for (Score& score : scores_) {
      if (known_.steepest.slope > 0 || score.upper == 0) continue;
      const Decision flat = ask(steeper(score, 0), true);
      if (!flat.undecided.empty()) return flat;
      learn(score, 0, flat);
    }
    const auto enough = [&] { return known_.steepest.slope * (1 + precision); };
    const auto probe_if_wide = [&](double threshold) {
      if (known_.upper <= enough()) return Probed::open;
      return probe(std::max(-threshold, known_.steepest.slope * (1 + 0.9 * precision)));
    };
    while (known_.upper > enough() && negated_.upper < 0) {
      narrow_bracket(negated_, 0.9 * precision * -negated_.upper, probe_if_wide);
      if (!rounds_.next()) break;
    }
    if (known_.upper <= enough()) return {.method = method()};
    if (!refusal_.empty()) return {.undecided = refusal_, .method = method()};
    const bool is_at_kink = -negated_.upper > enough() || negated_.upper == 0;
    return {.undecided = is_at_kink ? "no pair of points is as steep as the gradient at a kink"
                                    : rounds_.undecided(),
            .method = method()};
  }

  std::string judge(double constant) {
    if (known_.upper > constant) sample();
    for (Score& score : scores_) {
      if (known_.steepest.slope > constant) break;
      if (score.upper > constant) learn(score, constant, ask(steeper(score, constant), true));
    }
    return known_.steepest.slope > constant ? "attack" : method();
  }

 private:
  /// Each score has a graph of its own, so that no query pays for the others' gradients.
  struct Score {
    Value value;
    std::shared_ptr<const Graph> graph;
    Values gradient;
    /// The dual norm is the sum of these, the root of their sum, or the greatest of them.
    Values parts;
    double upper;
  };

  Score differentiate(Value score) const {
    context_.check();
    const auto graph = std::make_shared<Graph>(*query_.region.graph);
    Values inputs;
    for (const std::size_t feature : query_.features) inputs.push_back(graph->inputs()[feature]);
    const Values gradient = add_gradient(*graph, score, inputs);
    Values parts = gradient;
    if (query_.norm == Norm::two) {
      parts = graph->add_binary(Operation::multiply, gradient, gradient);
    } else if (query_.norm == Norm::inf) {
      const Values zeros(gradient.size(), graph->zero());
      parts = graph->add_binary(Operation::maximum, gradient,
                                graph->add_binary(Operation::subtract, zeros, gradient));
    }

    return {score, graph, gradient, parts, bound_by_intervals(*graph, score, gradient)};
  }

  // A piecewise-linear network's gradient reads its values only to compare them. So an infinite end
  // may be replaced by one beyond all the finite ones, which intervals do not take for undefined.
  double bound_by_intervals(const Graph& graph, Value score, const Values& gradient) const {
    constexpr double far = 1e100;
    const Graph& network = *query_.region.graph;
    const std::map<Value, Interval> bounds = plain_bounds(query_.region.violation);
    Box outer;
    for (const Value input : network.inputs())
      outer.push_back(bounds.contains(input) ? bounds.at(input) : Interval::whole());
    // Where the network may be undefined, only a search can tell that it is not.
    if (!is_defined_on(network, outer)) return infinity;
    std::vector<Interval> ranges = evaluate(network, std::span<const Interval>(outer), &context_);
    const auto is_far = [&](double end) { return std::isfinite(end) && std::abs(end) >= far; };
    if (find_curve(network).empty() && std::ranges::none_of(ranges, [&](Interval range) {
          return is_far(range.lower) || is_far(range.upper);
        })) {
      for (Interval& range : ranges) range = intersect(range, {-2 * far, 2 * far});
    }
    if (ranges[score] == Interval::whole()) return infinity;
    evaluate_rest(graph, ranges);
    std::vector<Interval> slopes;
    for (const Value slope : gradient) slopes.push_back(ranges[slope]);
    return length(slopes, dual());
  }

  Norm dual() const {
    if (query_.norm == Norm::two) return Norm::two;
    return query_.norm == Norm::inf ? Norm::one : Norm::inf;
  }

  /// At least the norm of every vector in the box.
  static double length(const std::vector<Interval>& box, Norm norm) {
    Interval total;
    for (const Interval range : box) {
      const Interval size{0, range.magnitude()};
      total =
          norm == Norm::inf ? max(total, size) : total + (norm == Norm::two ? size * size : size);
    }
    if (norm != Norm::two || total.upper == 0) return total.upper;
    return std::nextafter(std::sqrt(total.upper), infinity);
  }

  /// Is the dual norm of the gradient anywhere above the bound?
  Query steeper(const Score& score, const Rational& bound) const {
    std::vector<Formula> cases;
    if (query_.norm == Norm::one) {
      for (const Value slope : score.gradient) {
        for (const int sign : {-1, 1}) cases.push_back(Formula::of({{{slope, sign}}, bound, true}));
      }
    } else {
      Atom atom{{}, query_.norm == Norm::two ? Rational(bound * bound) : bound, true};
      for (const Value part : score.parts) atom.terms.push_back({part, -1});
      cases.push_back(Formula::of(std::move(atom)));
    }
    Query query = query_.region;
    query.graph = score.graph;
    query.violation = Formula::all({query.violation, Formula::any(std::move(cases))});
    return query;
  }

  // An unbounded region may be beyond the search. The bracket then stays as intervals and samples
  // have left it.
  Decision ask(const Query& query, bool to_the_end) {
    try {
      return to_the_end ? rounds_.ask_to_the_end(query, true) : rounds_.ask(query, true);
    } catch (const InputError& error) {
      if (std::ranges::all_of(query_.box, &Interval::finite)) throw;
      refusal_ = error.what();
      return {.undecided = refusal_};
    }
  }

  Probed probe(double bound) {
    Probed probed = Probed::proved;
    for (Score& score : scores_) {
      if (score.upper <= bound) continue;
      const Decision decision = ask(steeper(score, bound), false);
      learn(score, bound, decision);
      if (decision.witness) return Probed::found;
      if (!decision.holds()) probed = Probed::open;
    }
    return probed;
  }

  void learn(Score& score, double bound, const Decision& decision) {
    if (decision.holds()) score.upper = bound;
    if (decision.witness) {
      negated_.upper = std::min(negated_.upper, -bound);
      look_near(score, decision.witness->inputs);
    }
    publish();
  }

  void publish() {
    known_.upper = std::ranges::max(scores_, {}, &Score::upper).upper;
    negated_.lower = -known_.upper;
    negated_.upper = std::min(negated_.upper, -known_.steepest.slope);
  }

  std::string method() const { return rounds_.method().empty() ? "bounds" : rounds_.method(); }

  static std::vector<double> nearest(const std::vector<Rational>& point) {
    std::vector<double> doubles(point.size());
    std::ranges::transform(point, doubles.begin(), round_nearest);
    return doubles;
  }

  std::vector<Interval> gradient_at(const Score& score, const std::vector<double>& point) const {
    context_.check();
    const std::vector<double> values = evaluate(*score.graph, std::span(point));
    std::vector<Interval> gradient;
    for (const Value slope : score.gradient)
      gradient.push_back(Interval::point(std::isfinite(values[slope]) ? values[slope] : 0));
    return gradient;
  }

  /// A feature's range, of which an infinite end is brought near to the point.
  Interval range_of(std::size_t feature, double point) const {
    const Interval range = query_.box[feature];
    return range.finite() ? range : intersect(range, Interval::ball(point, 1 + std::abs(point)));
  }

  /// Looks for a pair near the steepest of some random points. Returns a point of the region.
  Decision sample() {
    Query bounded = query_.region;
    std::vector<Formula> parts{bounded.violation};
    for (std::size_t i = 0; i < query_.box.size(); ++i) {
      if (query_.box[i].finite()) continue;
      const double nearest_to_zero = query_.box[i].clamp(0);
      parts.push_back(near(bounded.graph->inputs()[i], nearest_to_zero, 1));
    }
    bounded.violation = Formula::all(std::move(parts));
    Decision anywhere = rounds_.ask_to_the_end(bounded, true);
    if (!anywhere.witness) return anywhere;
    for (const Score& score : scores_) {
      std::vector<Rational> best = anywhere.witness->inputs;
      double steepest = 0;
      for (int i = 0; i < context_.parameters().slope_samples; ++i) {
        std::vector<double> point = nearest(anywhere.witness->inputs);
        for (const std::size_t feature : query_.features) {
          const Interval range = range_of(feature, point[feature]);
          point[feature] = range.clamp(std::lerp(range.lower, range.upper, share_(random_)));
        }
        const double norm = length(gradient_at(score, point), dual());
        if (norm <= steepest) continue;
        steepest = norm;
        for (const std::size_t feature : query_.features) best[feature] = point[feature];
      }
      look_near(score, best);
    }
    publish();
    return anywhere;
  }

  /// The unit vector along which the gradient gains its whole dual norm.
  std::vector<double> steepest_direction(const std::vector<Interval>& gradient) const {
    const double norm = length(gradient, dual());
    const auto largest = std::ranges::max_element(gradient, {}, &Interval::magnitude);
    std::vector<double> direction;
    for (const Interval& slope : gradient) {
      const bool moves = slope.lower != 0 && (query_.norm != Norm::one || &slope == &*largest);
      direction.push_back(!moves                     ? 0
                          : query_.norm == Norm::two ? slope.lower / norm
                                                     : std::copysign(1.0, slope.lower));
    }
    return direction;
  }

  using Ends = std::array<std::vector<double>, 2>;

  /// Two points that are `step` up and down the gradient from one near `point`. They are numbers of
  /// the model's own type, unless those are too coarse.
  Ends straddle(const Score& score, std::vector<double> point, double step, double scatter) {
    const auto snap = [&](double number) -> double {
      const bool is_coarse = std::abs(number) > std::min(step * 0x1p16, 1e38);
      return score.graph->float64 || is_coarse ? number : static_cast<float>(number);
    };
    for (const std::size_t feature : query_.features) {
      const Interval range = query_.box[feature];
      const double moved = point[feature] + scatter * (2 * share_(random_) - 1);
      point[feature] = snap(Interval{range.lower + step, range.upper - step}.clamp(moved));
    }
    const std::vector<double> direction = steepest_direction(gradient_at(score, point));
    Ends ends{point, point};
    for (std::size_t i = 0; i < direction.size(); ++i) {
      const std::size_t feature = query_.features[i];
      ends[0][feature] = query_.box[feature].clamp(snap(point[feature] + step * direction[i]));
      ends[1][feature] = query_.box[feature].clamp(snap(point[feature] - step * direction[i]));
    }
    return ends;
  }

  /// At least the distance between the ends.
  double distance(const Ends& ends) const {
    std::vector<Interval> differences;
    differences.reserve(query_.features.size());
    for (const std::size_t feature : query_.features)
      differences.push_back(Interval::point(ends[0][feature]) - Interval::point(ends[1][feature]));
    return length(differences, query_.norm);
  }

  // The point may lie on a kink, or in a thin piece. So ever closer pairs are tried around it, and
  // a close one must be clearly better, since it shows less and rounding blurs it more.
  void look_near(const Score& score, const std::vector<Rational>& point) {
    constexpr double clearly = 1 + 1e-6;
    constexpr int halvings = 36;
    const std::vector<double> centre = nearest(point);
    const double norm = length(gradient_at(score, centre), dual());
    negated_.upper = std::min(negated_.upper, -std::min(norm, score.upper));
    double narrowest = infinity;
    for (const std::size_t feature : query_.features)
      narrowest = std::min(narrowest, range_of(feature, centre[feature]).width());

    std::optional<Ends> best;
    double steepest = known_.steepest.slope;
    for (int halved = 2; halved <= halvings && steepest * clearly * clearly <= norm; halved += 2) {
      const double step = std::ldexp(1.0, std::ilogb(narrowest) - halved);
      for (const double scatter : {0, 2, 4, 8}) {
        Ends ends = straddle(score, centre, step, scatter * step);
        const double high =
            evaluate(*query_.region.graph, std::span(std::as_const(ends[0])))[score.value];
        const double low =
            evaluate(*query_.region.graph, std::span(std::as_const(ends[1])))[score.value];
        const double slope = (high - low - 1e-14 * std::abs(high)) / distance(ends);
        if (!std::isfinite(slope) || slope <= steepest * clearly) continue;
        steepest = slope;
        best = std::move(ends);
      }
    }
    if (best) confirm(score, point, *best);
  }

  /// Replays both ends, and keeps them if their proved slope is the best so far.
  void confirm(const Score& score, const std::vector<Rational>& point, const Ends& ends) {
    SteepPair pair{{point, point}};
    std::array<Interval, 2> values;
    for (const int end : {0, 1}) {
      for (const std::size_t feature : query_.features)
        pair.points[end][feature] = ends[end][feature];
      const auto witness = replay(query_.region, pair.points[end], context_);
      if (!witness) return;
      values[end] = (*witness->values)[score.value];
    }
    pair.slope = ((values[0] - values[1]) / Interval::point(distance(ends))).lower;
    if (pair.slope > known_.steepest.slope) known_.steepest = std::move(pair);
  }

  const SlopeQuery& query_;
  Context& context_;
  SlopeBracket& known_;
  Rounds rounds_;
  std::mt19937_64 random_;
  std::uniform_real_distribution<double> share_;
  std::vector<Score> scores_;
  std::string refusal_;
  // The bracket on the least of the negated dual norm. Its attained end only guides the probes.
  Interval negated_{-infinity, 0};
};

}  // namespace

Decision bracket_slope(const SlopeQuery& query, double precision, const Decide& decide,
                       Context& context, SlopeBracket& known) {
  return SlopeSearch(query, decide, context, known).bracket(precision);
}

std::string judge_slope(const SlopeQuery& query, double constant, const Decide& decide,
                        Context& context, SlopeBracket& known) {
  return SlopeSearch(query, decide, context, known).judge(constant);
}

}  // namespace provenn
