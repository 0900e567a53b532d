#include "report/html/brackets.hpp"

#include <algorithm>

#include "report/html/plot.hpp"

namespace provenn::html {

Html radius_figure(const Radius& radius) {
  const double robust = radius.robust_at.value_or(0);
  const double farthest = 1.4 * std::max(robust, radius.violated_at.value_or(0));
  if (farthest <= 0) return {};
  Plot plot({"distance from the point", {0, farthest}}, {.scale = Axis::Scale::hidden}, 720, 28);
  plot.box("undecided", {0, farthest}, {0, 1});
  Html keys;
  if (radius.robust_at) {
    plot.box("safe", {0, robust}, {0, 1});
    keys += key("safe", markup("proved: kept up to {}", rounded_down(robust)));
  }
  keys += key("undecided", "undecided");
  if (radius.violated_at) {
    plot.box("mixed", {*radius.violated_at, farthest}, {0, 1});
    keys += key("mixed", markup("lost by some input within {}", rounded_up(*radius.violated_at)));
  }
  return figure("The radius", plot.svg("The bracket on the radius"), keys, {});
}

Html lipschitz_figure(LipschitzBracket bracket) {
  const bool is_bounded = std::isfinite(bracket.upper);
  const double farthest = 1.4 * (is_bounded ? bracket.upper : bracket.lower);
  if (farthest <= 0 || !std::isfinite(farthest)) return {};
  Plot plot({"constant", {0, farthest}}, {.scale = Axis::Scale::hidden}, 720, 28);
  plot.box("undecided", {0, farthest}, {0, 1});
  plot.box("mixed", {0, bracket.lower}, {0, 1});
  Html keys = key("mixed", markup("refuted below {}", rounded_down(bracket.lower)));
  keys += key("undecided", "undecided");
  if (is_bounded) {
    plot.box("safe", {bracket.upper, farthest}, {0, 1});
    keys += key("safe", markup("proved from {} up", rounded_up(bracket.upper)));
  }
  return figure("The Lipschitz constant", plot.svg("The bracket on the constant"), keys, {});
}

Html probability_figure(Probability bounds) {
  Plot plot({"probability"}, {.scale = Axis::Scale::hidden}, 720, 28);
  plot.box("bounded", {bounds.lower, bounds.upper}, {0, 1});
  for (const double end : {bounds.lower, bounds.upper}) plot.dot("dot", {end, 0.5}, end);
  return figure("The probability", plot.svg("The bounds on the probability"), {},
                markup("It is proved to lie from {} to {}.", rounded_down(bounds.lower),
                       rounded_up(bounds.upper)));
}

Html expectation_figure(Expectation bounds) {
  const Html words = markup("The expectation is proved to lie from {} to {}.",
                            rounded_down(bounds.lower), rounded_up(bounds.upper));
  if (!std::isfinite(4 * bounds.lower) || !std::isfinite(4 * bounds.upper))
    return markup("<p>{}</p>\n", words);
  Extent extent;
  extent.add({std::min(0.0, bounds.lower), std::max(0.0, bounds.upper)});
  Plot plot({"expectation", extent.padded()}, {.scale = Axis::Scale::hidden}, 720, 28);
  plot.box("bounded", {bounds.lower, bounds.upper}, {0, 1});
  for (const double end : {bounds.lower, bounds.upper}) plot.dot("dot", {end, 0.5}, end);
  return figure("The expectation", plot.svg("The bounds on the expectation"), {}, words);
}

Html ranges_figure(const std::vector<OutputRange>& ranges, const Names& names) {
  const std::size_t shown = std::min<std::size_t>(ranges.size(), 40);
  const auto rows = static_cast<double>(shown);
  Extent extent;
  Axis outputs{.range = {-0.6, rows - 0.4}};
  for (std::size_t i = shown; i-- > 0;) {
    extent.add({ranges[i].lower, ranges[i].upper});
    extent.add({ranges[i].lowest_seen, ranges[i].highest_seen});
    outputs.names.push_back(names.label(Names::Role::output, i));
  }
  Plot plot({"value", extent.padded()}, outputs, 640, 30 * rows + 6);
  for (std::size_t i = 0; i < shown; ++i) {
    const auto& [lower, lowest_seen, highest_seen, upper] = ranges[i];
    const double row = rows - 1 - static_cast<double>(i);
    plot.box("bounded", {lower, upper}, {row - 0.33, row + 0.33},
             markup("from {} to {}", rounded_down(lower), rounded_up(upper)));
    if (lowest_seen <= highest_seen)
      plot.box("reached", {lowest_seen, highest_seen}, {row - 0.12, row + 0.12});
  }
  return figure("The range of each output", plot.svg("A bar for the range of each output"),
                key("bounded", "proved: the output never leaves this") +=
                key("reached", "from the lowest to the highest value that was seen"),
                shown < ranges.size() ? markup("These are the first {} outputs.", shown) : Html());
}

Html ranges_table(const std::vector<OutputRange>& ranges, const Names& names) {
  Html rows;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const auto& [lower, lowest_seen, highest_seen, upper] = ranges[i];
    rows += markup(
        "<tr><td class='words'>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
        names.label(Names::Role::output, i), rounded_down(lower),
        std::isfinite(lowest_seen) ? rounded_up(lowest_seen) : "none",
        std::isfinite(highest_seen) ? rounded_down(highest_seen) : "none", rounded_up(upper));
  }
  return table(markup("<th class='words'>output</th><th>never below</th><th>lowest seen</th>"
                      "<th>highest seen</th><th>never above</th>"),
               rows, "numbers");
}

}  // namespace provenn::html
