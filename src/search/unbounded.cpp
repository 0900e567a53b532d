#include "search/unbounded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/parameters.hpp"
#include "model/cone.hpp"
#include "model/evaluate.hpp"
#include "model/homogenise.hpp"
#include "model/linearity.hpp"
#include "search/exact_model.hpp"

namespace provenn {
namespace {

// Each box around the origin is this much wider than the last.
constexpr double box_growth = 16;
// So many times the outside of a box is searched, if only its relaxation is violated.
constexpr int most_outsides = 4;
// With no more maxima and minima than this, exact arithmetic takes over from a search that lasts.
constexpr std::size_t most_exact_kinks = 24;

std::size_t count_kinks(const Graph& graph) {
  std::size_t kinks = 0;
  for (const Node& node : graph.nodes()) kinks += is_extremum(node.operation) ? node.size : 0;
  return kinks;
}

class UnboundedSearch {
 public:
  UnboundedSearch(const Query& query, std::vector<Limits> limits, Context& context,
                  const Effort& effort)
      : query_(query),
        inputs_(query.graph->inputs()),
        context_(context),
        effort_(effort),
        limits_(std::move(limits)) {}

  Decision run() {
    Decision decision = search();
    decision.work = work_;
    decision.has_inputs = false;
    return decision;
  }

 private:
  Decision search() {
    if (is_refuted_by_intervals()) return {.method = "bounds"};
    double radius = first_radius();
    bool is_proved = false;
    for (int box = 0; box < context_.parameters().first_boxes; ++box) {
      Decision decision =
          ask(inside(radius * std::pow(box_growth, box)), context_.parameters().first_box_work);
      if (decision.witness) return decision;
      is_proved |= decision.holds();
    }

    for (int round = 0; round < most_outsides; ++round) {
      if (round > 0 || !is_proved) {
        if (Decision decision = ask(inside(radius)); !decision.holds()) return decision;
      }
      Decision decision = ask_outside(radius);
      if (!decision.witness) return decision;
      std::vector<Rational> point = std::move(decision.witness->inputs);
      for (std::size_t i = 0; i < inputs_.size(); ++i)
        point[i] = limits_[i].is_point() ? limits_[i].lower->value : point[i] / point.back();
      point.pop_back();
      decision.witness = replay_if_whole(std::move(point));
      if (decision.witness) return decision;
      radius *= box_growth * box_growth;
    }
    return {.undecided =
                "some input is unbounded, and far from the origin the search can keep "
                "neither to whole numbers nor to a ball; give every input both bounds"};
  }

  // A search is drawn to the least t that there is, which stands for a point beyond all doubles. So
  // it is asked again for a nearer one.
  Decision ask_outside(double radius) {
    const Query whole = outside(radius);
    const bool is_small = count_kinks(*whole.graph) <= most_exact_kinks;
    Decision decision =
        ask(whole, is_small ? context_.parameters().first_box_work : infinity, true);
    if (is_small && decision.out_of_work && work_ < effort_.work) decision = ask_exactly(whole);
    for (const double least : {0x1p-16, 0x1p-64, 0x1p-256}) {
      if (!decision.witness || decision.witness->inputs.back() >= least) break;
      Query nearer = whole;
      nearer.violation =
          Formula::all({whole.violation, within(whole.graph->inputs().back(), {{{least}}, {}})});
      if (Decision other = ask(nearer, context_.parameters().first_box_work, true); other.witness)
        return other;
    }
    return decision;
  }

  // Where t is 0, a bound is often met exactly all over a face, which no split of inputs closes.
  Decision ask_exactly(const Query& whole) {
    const std::vector<Limits> limits(whole.graph->inputs().size());
    Values wanted;
    list_values(whole.violation, wanted);
    auto point =
        ExactModel(*whole.graph, limits, wanted, context_).solve(whole.violation, context_, work_);
    if (!point) return {.method = "exact"};
    point->resize(limits.size());
    return {.witness = Witness{.inputs = std::move(*point)}, .method = "exact"};
  }

  Decision ask(const Query& query, double most_work = infinity, bool is_homogenised = false) {
    Effort effort = effort_;
    effort.work = std::min(most_work, effort_.work - work_);
    effort.share = 0;
    if (is_homogenised) {
      effort.any_witness = true;
      effort.as_run = 0;
      effort.planted = nullptr;
    }
    Decision decision = decide(query, context_, effort);
    work_ += decision.work;
    return decision;
  }

  bool is_refuted_by_intervals() const {
    Box box(limits_.size());
    std::ranges::transform(limits_, box.begin(), &Limits::enclosure);
    const Goal goal(query_.violation, std::vector<bool>(query_.graph->value_count()));
    return goal.open_within(
               evaluate(*query_.graph, std::span<const Interval>(box), &context_))[0] == 0;
  }

  // It is beyond the one end that any input with a missing end has.
  double first_radius() const {
    double radius = 1;
    for (const Limits& limits : limits_) {
      const auto& end = limits.lower ? limits.lower : limits.upper;
      while (!limits.is_bounded() && end && radius < largest_magnitude &&
             radius < 2 * abs(end->value))
        radius *= 2;
    }
    return radius;
  }

  Query inside(double radius) const {
    std::vector<Formula> parts{query_.violation};
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      Limits ends = limits_[i];
      if (!ends.lower) ends.lower = {-radius};
      if (!ends.upper) ends.upper = {radius};
      parts.push_back(within(inputs_[i], ends));
    }
    Query boxed = query_;
    boxed.violation = Formula::all(std::move(parts));
    return boxed;
  }

  // A point x outside the box has a multiple t · x on one of the faces that were added, with t in
  // (0, 1]. Integers count as reals here, and a ball as its box, so there may be more points.
  Query outside(double radius) const {
    std::vector<std::optional<Rational>> fixed(limits_.size());
    std::vector<Formula> stated{query_.violation};
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (limits_[i].is_point()) fixed[i] = limits_[i].lower->value;
      stated.push_back(within(inputs_[i], limits_[i]));
    }
    for (const NormBall& ball : query_.balls) {
      for (const NormBall::Axis& axis : ball.axes) {
        for (const int sign : {-1, 1}) {
          if (!axis.from) break;
          stated.push_back(Formula::of({{{inputs_[axis.input], sign}, {inputs_[*axis.from], -sign}},
                                        -sign * axis.centre - ball.reach(axis)}));
        }
      }
    }
    Homogenised cone(*query_.graph, fixed, context_);
    std::vector<Formula> parts{cone.scaled(Formula::all(std::move(stated))),
                               within(cone.t, {{{0, true}}, {{1}}})};
    std::vector<Formula> faces;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Value input = cone.graph.inputs()[i];
      const auto& [lower, upper] = limits_[i];
      const Rational least = lower ? std::min<Rational>(lower->value, 0) : -radius;
      const Rational most = upper ? std::max<Rational>(upper->value, 0) : radius;
      parts.push_back(within(input, fixed[i] ? Limits{{{0}}, {{0}}} : Limits{{{least}}, {{most}}}));
      if (!lower) faces.push_back(within(input, {{}, {{least}}}));
      if (!upper) faces.push_back(within(input, {{{most}}, {}}));
    }
    parts.push_back(Formula::any(std::move(faces)));
    cone.graph.float64 = true;
    return {.graph = std::make_shared<const Graph>(std::move(cone.graph)),
            .violation = Formula::all(std::move(parts))};
  }

  std::optional<Witness> replay_if_whole(std::vector<Rational> point) const {
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (std::isinf(round_up(abs(point[i])))) return std::nullopt;
      if (query_.must_be_integer(i)) point[i] = std::round(round_nearest(point[i]));
    }
    return replay(query_, std::move(point), context_);
  }

  const Query& query_;
  const Values& inputs_;
  Context& context_;
  const Effort& effort_;
  std::vector<Limits> limits_;
  double work_ = 0;
};

}  // namespace

Decision decide_unbounded(const Query& query, const MissingBound& missing, Context& context,
                          const Effort& effort) {
  auto limits = limits_of_inputs(query, context);
  if (!limits) return {.method = "bounds"};
  if (const std::string curve = find_curve(*query.graph); !curve.empty()) {
    throw InputError(
        fmt::format("{}. Only a piecewise-linear question can do without, and this one has {}",
                    missing.what(), curve));
  }
  context.warn(fmt::format("{}, so the question is about values of any size", missing.fact()));
  return UnboundedSearch(query, std::move(*limits), context, effort).run();
}

}  // namespace provenn
