#include "report/html/starts_figure.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include "report/html/plot.hpp"
#include "report/starts.hpp"

namespace provenn::html {
namespace {

class StartsDrawing {
 public:
  explicit StartsDrawing(const ProvedStarts& starts) : starts_(starts), box_(start_box(starts)) {}

  Html draw() {
    std::vector<std::size_t> sides = most_divided_first();
    if (sides.empty()) return {};
    if (sides.size() == 1) return profile(sides[0]);
    return map(std::min(sides[0], sides[1]), std::max(sides[0], sides[1]), sides.size() - 2);
  }

 private:
  using Tiles = std::vector<std::pair<Interval, Interval>>;

  static constexpr const char* title = "The starts that are proved";
  static constexpr const char* proved_meaning = "proved: every run has the property";

  /// The names whose range is more than a point, by the number of places at which it is cut.
  std::vector<std::size_t> most_divided_first() const {
    std::vector<std::size_t> sides;
    std::vector<std::size_t> cuts;
    for (std::size_t side = 0; side < box_.size(); ++side) {
      std::set<double> ends;
      for (const StartRegion& region : starts_.regions) ends.insert(region.lower[side]);
      cuts.push_back(ends.size());
      if (box_[side].width() > 0) sides.push_back(side);
    }
    std::ranges::stable_sort(sides, std::ranges::greater(),
                             [&](std::size_t side) { return cuts[side]; });
    return sides;
  }

  Axis axis(std::size_t side) const { return {starts_.names[side], box_[side]}; }

  /// An open region is drawn over a pixel wide, or it could vanish among the proved ones.
  Interval drawn_range(const StartRegion& region, std::size_t side, double pixels) const {
    const Interval range{region.lower[side], region.upper[side]};
    const double least = 1.5 * box_[side].width() / pixels;
    if (region.holds || !box_[side].finite() || range.width() >= least) return range;
    const double lower =
        std::max(box_[side].lower, std::min(range.middle() - least / 2, box_[side].upper - least));
    return hull(range, {lower, lower + least});
  }

  /// The counts of safe steps that the open regions have, in rising order.
  std::vector<std::size_t> safe_steps() const {
    std::set<std::size_t> counts;
    for (const StartRegion& region : starts_.regions) {
      if (!region.holds) counts.insert(region.safe_steps);
    }
    return {counts.begin(), counts.end()};
  }

  void paint(Plot& plot, const char* style, const Tiles& tiles, const Html& meaning) {
    plot.boxes(style, tiles);
    if (!tiles.empty()) keys_ += key(style, meaning);
  }

  Html profile(std::size_t side) {
    constexpr double width = 720;
    const std::vector<std::size_t> counts = safe_steps();
    const double top = 1.15 * static_cast<double>(counts.empty() ? 0 : counts.back()) + 1;
    Tiles proved;
    Tiles safe;
    Tiles beyond;
    for (const StartRegion& region : starts_.regions) {
      const Interval range = drawn_range(region, side, width);
      const auto steps = static_cast<double>(region.safe_steps);
      if (region.holds) {
        proved.push_back({range, {0, top}});
        continue;
      }
      if (steps > 0) safe.push_back({range, {0, steps}});
      beyond.push_back({range, {steps, top}});
    }
    Plot plot(axis(side), {"safe steps", {0, top}, Axis::Scale::whole}, width, 260);
    paint(plot, "safe", proved, proved_meaning);
    paint(plot, "reached", safe, "open, but no run breaks the property in these steps");
    paint(plot, "undecided", beyond, "undecided");
    return figure(title, plot.svg("The steps that are proved safe, against the start"), keys_,
                  "Where several regions share a spot, it shows the worst of them.");
  }

  static Html open_meaning(std::size_t fewest, std::size_t most) {
    if (most == 0) return "open, with no step proved safe";
    return markup("open, with {} proved safe",
                  fewest == most ? counted(most, "step") : markup("{} to {} steps", fewest, most));
  }

  // The shades are painted from the best to the worst, so the worst is what stays in sight.
  Html map(std::size_t across, std::size_t up, std::size_t hidden_sides) {
    constexpr double width = 500;
    constexpr double height = 420;
    constexpr std::array shades{"open-1", "open-2", "open-3", "open-4", "open-5"};
    const auto tiles_where = [&](const auto& is_wanted) {
      Tiles tiles;
      for (const StartRegion& region : starts_.regions) {
        if (!is_wanted(region)) continue;
        tiles.emplace_back(drawn_range(region, across, width), drawn_range(region, up, height));
      }
      return tiles;
    };
    Plot plot(axis(across), axis(up), width, height);
    paint(plot, "safe", tiles_where([](const StartRegion& region) { return region.holds; }),
          proved_meaning);
    const std::vector<std::size_t> counts = safe_steps();
    const std::size_t classes = std::min(counts.size(), shades.size());
    for (std::size_t i = classes; i-- > 0;) {
      const std::size_t fewest = counts[i * counts.size() / classes];
      const std::size_t most = counts[(i + 1) * counts.size() / classes - 1];
      const Tiles tiles = tiles_where([&](const StartRegion& region) {
        return !region.holds && fewest <= region.safe_steps && region.safe_steps <= most;
      });
      const std::size_t shade = (2 * i + 1) * shades.size() / (2 * classes);
      paint(plot, shades[shade], tiles, open_meaning(fewest, most));
    }
    Html caption = "A spot shows the worst of the regions behind it";
    if (hidden_sides > 0) {
      caption += markup(", over the whole range of {}, which the map leaves out",
                        counted(hidden_sides, "more state number"));
    }
    return figure(
        title,
        markup("<div class='beside'>{}<ul class='legend'>{}</ul></div>",
               plot.svg("A map of the starts that are proved, and of the open ones"), keys_),
        {}, caption += ". That a start is open does not mean that a run from it fails.");
  }

  const ProvedStarts& starts_;
  std::vector<Interval> box_;
  Html keys_;
};

}  // namespace

Html starts_figure(const ProvedStarts& starts) { return StartsDrawing(starts).draw(); }

}  // namespace provenn::html
