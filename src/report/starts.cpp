#include "report/starts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>
#include <span>
#include <tuple>
#include <utility>

#include "exact/rational.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

/// Whether `one` comes first in an order that puts next to each other the regions that differ only
/// along `axis`.
bool is_before_along(std::size_t axis, const StartRegion& one, const StartRegion& other) {
  if (one.holds != other.holds) return one.holds;
  for (std::size_t i = 0; i < one.lower.size(); ++i) {
    const auto range = std::tie(one.lower[i], one.upper[i]);
    const auto other_range = std::tie(other.lower[i], other.upper[i]);
    if (i != axis && range != other_range) return range < other_range;
  }
  return std::tie(one.lower[axis], one.upper[axis]) <
         std::tie(other.lower[axis], other.upper[axis]);
}

bool continues_along(std::size_t axis, const StartRegion& one, const StartRegion& next) {
  if (one.holds != next.holds || one.upper[axis] != next.lower[axis]) return false;
  for (std::size_t i = 0; i < one.lower.size(); ++i) {
    if (i != axis && (one.lower[i] != next.lower[i] || one.upper[i] != next.upper[i])) return false;
  }
  return true;
}

std::vector<StartRegion> join_along(std::size_t axis, std::vector<StartRegion> regions) {
  std::ranges::sort(regions, [&](const StartRegion& one, const StartRegion& other) {
    return is_before_along(axis, one, other);
  });
  std::vector<StartRegion> joined;
  for (StartRegion& region : regions) {
    if (joined.empty() || !continues_along(axis, joined.back(), region)) {
      joined.push_back(std::move(region));
      continue;
    }
    joined.back().upper[axis] = region.upper[axis];
    joined.back().safe_steps = std::min(joined.back().safe_steps, region.safe_steps);
  }
  return joined;
}

/// A region, and its exact share of the start box's volume.
struct Portion {
  StartRegion region;
  Rational share;
};

/// A side that is one point counts for nothing, and a part of an endless side is no share of it.
Rational share_of_box(const StartRegion& region, std::span<const Interval> box) {
  Rational volume = 1;
  Rational whole = 1;
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (box[i] == Interval{region.lower[i], region.upper[i]}) continue;
    if (!box[i].finite()) return 0;
    volume *= Rational(region.upper[i]) - Rational(region.lower[i]);
    whole *= Rational(box[i].upper) - Rational(box[i].lower);
  }
  return volume / whole;
}

/// The share is rounded down. It is of a part of the box, so it is never shown as 100%, even if the
/// rest has no volume.
std::string percent_of_part(const Rational& share) {
  const int tenths = static_cast<int>(std::min(round_down(1000 * share), 999.0));
  return tenths == 0 ? "less than 0.1%" : fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

/// A decimal of so many digits that is next to `end`, and not on the other side of it than `side`.
std::string decimal_towards(double end, int side, int digits) {
  const std::string nearest = fmt::format("{:.{}e}", end, digits - 1);
  Rational decimal = *parse_decimal(nearest);
  if (side * cmp(decimal, end) < 0) {
    const int exponent = std::stoi(nearest.substr(nearest.find('e') + 1));
    decimal += side * *parse_decimal(fmt::format("1e{}", exponent - digits + 1));
  }
  return fmt::format("{:.{}g}", decimal == 0 ? 0 : round_nearest(decimal), digits);
}

/// The ends are rounded inwards, to six digits or to as many as keep nearly all of the range.
std::string range_within(const std::string& name, Interval range) {
  constexpr auto pattern = "{} <= {} <= {}";
  const auto every_digit = [](double end) {
    return std::isfinite(end) ? *to_decimal(Rational(end)) : fmt::format("{}", end);
  };
  if (range.lower == range.upper) return fmt::format("{} = {}", name, every_digit(range.lower));
  for (int digits = 6; range.finite() && digits <= std::numeric_limits<double>::digits10;
       ++digits) {
    const std::string lower = decimal_towards(range.lower, 1, digits);
    const std::string upper = decimal_towards(range.upper, -1, digits);
    const auto least = parse_decimal(lower);
    const auto most = parse_decimal(upper);
    if (least && most && *least >= range.lower && *most <= range.upper &&
        100 * (*most - *least) >= 99 * (Rational(range.upper) - Rational(range.lower))) {
      return fmt::format(pattern, lower, name, upper);
    }
  }
  return fmt::format(pattern, every_digit(range.lower), name, every_digit(range.upper));
}

/// The names whose whole range the region has are left out.
std::string region_line(const Portion& portion, const std::vector<std::string>& names,
                        std::span<const Interval> box) {
  const auto& [lower, upper, holds, safe_steps] = portion.region;
  std::vector<std::string> ranges;
  for (std::size_t i = 0; i < box.size(); ++i) {
    const Interval range{lower[i], upper[i]};
    if (range != box[i]) ranges.push_back(range_within(names[i], range));
  }
  if (ranges.empty()) ranges.emplace_back("any start");
  return fmt::format(
      "    {} ({}{}): {}\n", holds ? "proved" : "open", percent_of_part(portion.share),
      holds || safe_steps == 0 ? "" : fmt::format(", safe before step {}", safe_steps),
      fmt::join(ranges, " and "));
}

std::string largest_regions(std::vector<Portion> portions, const std::vector<std::string>& names,
                            std::span<const Interval> box) {
  constexpr std::size_t most_shown = 3;
  std::ranges::stable_sort(portions, std::ranges::greater(), &Portion::share);
  std::string text;
  for (std::size_t i = 0; i < std::min(portions.size(), most_shown); ++i) {
    text += region_line(portions[i], names, box);
  }
  if (portions.size() <= most_shown) return text;
  const std::size_t more = portions.size() - most_shown;
  return text + fmt::format("    and {} more {} region{}\n", more,
                            portions.front().region.holds ? "proved" : "open",
                            more == 1 ? "" : "s");
}

std::string starts_headline(const std::vector<Portion>& proved, const std::vector<Portion>& open) {
  if (open.empty()) return "The property is proved for 100% of the start box.\n";
  std::size_t safe_steps = open.front().region.safe_steps;
  for (const Portion& each : open) safe_steps = std::min(safe_steps, each.region.safe_steps);
  Rational share;
  for (const Portion& each : proved) share += each.share;
  const std::string text =
      proved.empty()
          ? "The property is proved for no start."
          : fmt::format("The property is proved for {} of the start box.", percent_of_part(share));
  if (safe_steps == 0) return text + " For some starts, no step is proved safe.\n";
  return fmt::format("{} No run{} breaks it before step {}.\n", text,
                     proved.empty() ? "" : " from the rest", safe_steps);
}

}  // namespace

void require_boxes(const ProvedStarts& starts) {
  const std::size_t count = starts.names.size();
  for (const StartRegion& region : starts.regions) {
    if (region.lower.size() != count || region.upper.size() != count ||
        !std::ranges::equal(region.lower, region.upper, std::ranges::less_equal())) {
      throw InputError("the result has a region of starts that is not a range for each name");
    }
  }
}

std::vector<Interval> start_box(const ProvedStarts& starts) {
  assert(!starts.regions.empty());
  require_boxes(starts);
  std::vector<Interval> box(starts.names.size(), {infinity, -infinity});
  for (const StartRegion& region : starts.regions) {
    for (std::size_t i = 0; i < box.size(); ++i) {
      box[i] = hull(box[i], {region.lower[i], region.upper[i]});
    }
  }
  return box;
}

// A join along one axis can make two regions alike along another, so the axes take turns until each
// has had one in vain.
std::vector<StartRegion> join_neighbours(std::vector<StartRegion> regions) {
  const std::size_t axes = regions.empty() ? 0 : regions.front().lower.size();
  for (std::size_t axis = 0, in_vain = 0; in_vain < axes; axis = (axis + 1) % axes) {
    const std::size_t before = regions.size();
    regions = join_along(axis, std::move(regions));
    in_vain = regions.size() < before ? 1 : in_vain + 1;
  }
  return regions;
}

std::string starts_summary(const ProvedStarts& starts) {
  if (starts.regions.empty()) return {};
  const std::vector<Interval> box = start_box(starts);
  std::vector<Portion> proved;
  std::vector<Portion> open;
  for (StartRegion& region : join_neighbours(starts.regions)) {
    Rational share = share_of_box(region, box);
    (region.holds ? proved : open).push_back({std::move(region), std::move(share)});
  }
  std::string text = starts_headline(proved, open);
  if (proved.empty() || open.empty()) return text;
  text += largest_regions(std::move(proved), starts.names, box);
  return text + largest_regions(std::move(open), starts.names, box);
}

}  // namespace provenn
