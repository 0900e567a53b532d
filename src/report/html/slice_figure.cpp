#include "report/html/slice_figure.hpp"

#include <algorithm>

#include "model/robustness.hpp"
#include "report/html/plot.hpp"
#include "search/slice.hpp"

namespace provenn::html {
namespace {

using Mark = SliceTile::Mark;
using Boxes = std::vector<std::pair<Interval, Interval>>;

constexpr double slice_work = 5e9;

Boxes marked(const std::vector<SliceTile>& tiles, Mark mark) {
  Boxes boxes;
  for (const SliceTile& tile : tiles) {
    if (tile.mark == mark) boxes.emplace_back(tile.x, tile.y);
  }
  return boxes;
}

/// A plot of a slice, with its legend. A slice with one side is a strip.
class SlicePlot {
 public:
  SlicePlot(const Question& question, const Slice& slice, const Names& names, double width)
      : question_(question),
        slice_(slice),
        names_(names),
        plot_(axis(0), axis(1), is_strip() ? 720 : width, is_strip() ? 48 : 420) {}

  Plot& plot() { return plot_; }
  void explain(const char* style, const char* meaning) { keys_ += key(style, meaning); }

  bool is_strip() const { return slice_.sides.size() == 1; }

  void paint(const Query& query, Context& context) {
    const auto tiles = tile_slice(query, slice_, slice_work, context);
    paint("undecided", marked(tiles, Mark::undecided), "undecided");
    paint("safe", marked(tiles, Mark::none), "proved: no input violates");
    paint("mixed", marked(tiles, Mark::some), "a replayed input violates; others may not");
    paint("violating", marked(tiles, Mark::all), "proved: every input violates");
  }

  void paint(const char* style, const Boxes& boxes, const char* meaning) {
    plot_.boxes(style, boxes);
    if (!boxes.empty()) explain(style, meaning);
  }

  /// The ranges of the slice's inputs in a box of all.
  std::pair<Interval, Interval> cut(const Box& box) const {
    return {box[slice_.sides[0].input], is_strip() ? Interval{0, 1} : box[slice_.sides[1].input]};
  }

  Point place_of(const std::vector<double>& inputs) const {
    return {inputs[slice_.sides[0].input], is_strip() ? 0.5 : inputs[slice_.sides[1].input]};
  }

  void mark(const char* style, const std::vector<double>& inputs, const char* meaning) {
    plot_.dot(style, place_of(inputs), meaning);
    explain(style, meaning);
  }

  /// Says where the other inputs are, if there are any.
  Html others(const char* place) const {
    const std::size_t count = slice_.point.size() - slice_.sides.size();
    if (count == 0) return {};
    Html values;
    for (std::size_t input = 0; input < slice_.point.size() && count <= 8; ++input) {
      if (std::ranges::count(slice_.sides, input, &Slice::Side::input) > 0) continue;
      values += markup("{} {} = {}", values.empty() ? ":" : ",", name_of(input),
                       round_nearest(slice_.point[input]));
    }
    return markup("This is a slice, and says nothing of inputs off it. The other {} fixed {}{}. ",
                  count == 1 ? "input is" : markup("{} inputs are", count), place, values);
  }

  Html finish(const Html& caption) const {
    return figure(
        "Safe and violating inputs",
        markup("<div class='beside'>{}<ul class='legend'>{}</ul></div>",
               plot_.svg("The inputs that are proved safe, and those that violate"), keys_),
        {}, caption);
  }

 private:
  std::string name_of(std::size_t input) const {
    const auto declared =
        std::ranges::find(question_.inputs, question_.query.graph->inputs()[input]);
    return names_.label(Names::Role::input, declared - question_.inputs.begin());
  }

  Axis axis(std::size_t side) const {
    if (side == slice_.sides.size()) return {.scale = Axis::Scale::hidden};
    const auto& [input, lower, upper] = slice_.sides[side];
    return {name_of(input), {round_nearest(lower), round_nearest(upper)}};
  }

  const Question& question_;
  const Slice& slice_;
  const Names& names_;
  Plot plot_;
  Html keys_;
};

/// Pales all that is around a box.
void veil_around(Plot& plot, Interval x, Interval y) {
  plot.boxes("veil", {{{-infinity, x.lower}, Interval::whole()},
                      {{x.upper, infinity}, Interval::whole()},
                      {x, {-infinity, y.lower}},
                      {x, {y.upper, infinity}}});
}

}  // namespace

// A region that holds is all of one colour, so its surroundings are drawn too.
Html region_figure(const Question& question, const Region& region, std::vector<Rational> point,
                   const Result& result, const Names& names, Context& context) {
  const Graph& graph = *question.query.graph;
  if (!question.query.is_integer.empty())
    return markup("<p>The region is not drawn, since some of its inputs are integers.</p>");
  const bool is_real = result.arithmetic == "real";
  const bool is_proved = result.verdict == Verdict::holds && result.rigorous && is_real;
  Query query{question.query.graph, region.rest};
  Slice slice{std::move(point)};
  for (const std::size_t input : region.free_inputs()) {
    const Limits& limits = region.limits[input];
    slice.sides.push_back({input, limits.lower->value, limits.upper->value});
  }
  if (slice.sides.empty()) return markup("<p>The region is a single input.</p>");
  keep_telling_sides(query, slice, context);
  for (auto& [input, lower, upper] : slice.sides) {
    const Limits& limits = region.limits[input];
    if (is_proved) {
      const Rational margin = (upper - lower) / 2;
      lower -= margin;
      upper += margin;
    } else if (limits.lower->strict || limits.upper->strict) {
      query.violation = Formula::all({query.violation, within(graph.inputs()[input], limits)});
    }
  }

  SlicePlot drawing(question, slice, names, 500);
  drawing.paint(query, context);
  Html caption =
      drawing.others(result.counterexample ? "as in the counterexample" : "within the region");
  const auto [x, y] = drawing.cut(region.box());
  if (is_proved) drawing.plot().box("safe", x, y);
  if (const Formula allowed = input_part(region.rest, graph); !allowed.is_true()) {
    const auto tiles = tile_slice({query.graph, allowed}, slice, slice_work / 3, context);
    drawing.paint("excluded", marked(tiles, Mark::none), "left out by a constraint on the inputs");
  }
  if (is_proved) {
    veil_around(drawing.plot(), x, y);
    drawing.plot().box("border", x, y);
    drawing.explain("border safe", "the region asked about, all proved safe");
    caption +=
        "The pale surroundings are no part of the question. They show how near the region comes "
        "to a violation. ";
  }
  if (result.counterexample) {
    std::vector<double> inputs(slice.point.size());
    std::ranges::transform(slice.point, inputs.begin(), round_nearest);
    drawing.mark("dot witness", inputs, "the counterexample");
  }
  if (!is_real)
    caption += "Unlike the verdict, the colours are of the network over the real numbers.";
  return drawing.finish(caption);
}

Html neighbourhood_figure(const Question& question, const RadiusQuestion& asked,
                          const Result& result, const Names& names, Context& context) {
  if (!question.query.is_integer.empty()) return {};
  const Radius radius = result.radius.value_or(Radius());
  const Box domain =
      Robustness{.point = asked.point, .lower = asked.lower, .upper = asked.upper}.domain();
  double reach = 2.5 * std::max(radius.robust_at.value_or(0), radius.violated_at.value_or(0));
  if (reach == 0 || asked.norm == Norm::zero) {
    reach = 1;
    for (const double coordinate : asked.point) reach = std::max(reach, std::abs(coordinate) / 2);
  }
  Slice slice{{asked.point.begin(), asked.point.end()}};
  for (std::size_t input = 0; input < domain.size(); ++input) {
    const bool is_all = asked.norm == Norm::zero && domain[input].finite();
    const Interval range =
        is_all ? domain[input]
               : intersect(domain[input], Interval::ball(asked.point[input], reach));
    if (range.width() > 0) slice.sides.push_back({input, range.lower, range.upper});
  }
  if (slice.sides.empty()) return {};
  keep_telling_sides(question.query, slice, context);

  SlicePlot drawing(question, slice, names, 420);
  drawing.paint(question.query, context);
  const Point centre = drawing.place_of(asked.point);
  if (const double robust = radius.robust_at.value_or(0); robust > 0 && asked.norm != Norm::zero) {
    if (asked.norm == Norm::two && !drawing.is_strip()) {
      drawing.plot().ellipse("border safe", centre, robust);
    } else if (asked.norm == Norm::one && !drawing.is_strip()) {
      drawing.plot().area("border safe", {{centre.x - robust, centre.y},
                                          {centre.x, centre.y + robust},
                                          {centre.x + robust, centre.y},
                                          {centre.x, centre.y - robust}});
    } else {
      drawing.plot().box("border safe", Interval::ball(centre.x, robust),
                         drawing.is_strip() ? Interval{0, 1} : Interval::ball(centre.y, robust));
    }
    drawing.explain("border safe", "within the proved radius");
  }
  drawing.mark("dot", asked.point, "the point");
  Html caption = drawing.others("as in the point");
  if (const auto& found = result.counterexample) {
    std::vector<double> projected = asked.point;
    for (const Slice::Side& side : slice.sides) projected[side.input] = found->inputs[side.input];
    if (projected == found->inputs) {
      drawing.mark("dot witness", projected, "the counterexample");
    } else {
      caption += "The counterexample differs in those too, so it is not on the slice.";
    }
  }
  return drawing.finish(caption);
}

}  // namespace provenn::html
