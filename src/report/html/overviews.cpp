#include "report/html/overviews.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>

#include "report/html/network_words.hpp"
#include "report/html/page.hpp"
#include "report/html/plot.hpp"
#include "report/text.hpp"

namespace provenn::html {
namespace {

/// No time is drawn as shorter: a logarithmic axis has no 0.
constexpr double shortest_time = 1e-4;

std::string_view verdict_of(const ResultRow& row) {
  if (row.answer == "unsat") return "holds";
  return row.answer == "sat" ? "violated" : std::string_view(row.answer);
}

Html count_tiles(const std::map<std::string_view, std::size_t>& counts, std::size_t done,
                 std::size_t all) {
  Html tiles;
  for (const char* word : {"wrong", "holds", "violated", "unknown", "timed-out", "error"}) {
    const auto count = counts.find(word);
    if (count == counts.end()) continue;
    tiles += markup("<p class='verdict {}'><strong>{}</strong> {}</p>", word, count->second,
                    count->first == "wrong" ? "not as expected" : word);
  }
  Html summary = markup("<div class='counts'>{}</div>\n", tiles);
  if (done < all) summary += warning(markup("Interrupted after {} of {}.", done, all));
  return summary;
}

Html cactus_figure(const std::vector<ResultRow>& rows, std::size_t all_rows) {
  std::map<std::string_view, std::vector<double>> times;
  for (const ResultRow& row : rows) {
    const std::string_view verdict = verdict_of(row);
    if (row.check == "wrong" || (verdict != "holds" && verdict != "violated")) continue;
    for (const std::string_view series : {verdict, {"all"}}) {
      times[series].push_back(std::max(row.seconds, shortest_time));
    }
  }
  if (times.empty()) return markup("<p>No question was decided, so there is nothing to plot.</p>");
  const auto [least, most] = std::ranges::minmax(times["all"]);
  const Interval seconds{std::pow(10, std::floor(std::log10(least))) / 1.3,
                         std::pow(10, std::floor(std::log10(most)) + 1) * 1.3};
  Plot plot({"questions decided", {0, static_cast<double>(all_rows) + 0.5}, Axis::Scale::whole},
            {"seconds for each", seconds, Axis::Scale::logarithmic}, 760, 300);
  Html keys;
  for (auto& [series, sorted] : times) {
    if (series == "all" && times.size() < 3) continue;
    std::ranges::sort(sorted);
    const std::string tone = series == "all" ? "all" : std::string(series);
    Points points;
    for (const double time : sorted) {
      points.push_back({static_cast<double>(points.size() + 1), time});
      if (all_rows > 200) continue;
      plot.dot(("dot small " + tone).c_str(), points.back(),
               markup("{} within {} s each", points.size(), time), 3);
    }
    const std::string style = (series == "violated" ? "line dashed " : "line ") + tone;
    plot.line(style.c_str(), points);
    keys += key(style.c_str(), markup("{} ({})", series, sorted.size()));
  }
  return figure("Cactus plot", plot.svg("The time of each decided question, quickest first"), keys,
                "The decided questions, quickest first: a point at n and t says that n of them "
                "took at most t seconds each. An answer that was not as expected is left out.");
}

/// The share of all points whose radius is at least each distance, given those below `farthest`.
Points survival_curve(std::vector<double> radii, std::size_t all_points, double farthest) {
  std::ranges::sort(radii);
  const auto share = [&](std::size_t lost) {
    return 100 * static_cast<double>(radii.size() - lost) / static_cast<double>(all_points);
  };
  Points curve{{0, share(0)}};
  for (std::size_t lost = 0; lost < radii.size(); ++lost) {
    curve.push_back({std::min(radii[lost], 2 * farthest), share(lost)});
    curve.push_back({curve.back().x, share(lost + 1)});
  }
  return curve;
}

const char* title_of(const CertifiedAccuracy& accuracy) {
  return accuracy.has_labels ? "Certified accuracy" : "Certified share";
}

double percent_of(std::size_t count, const CertifiedAccuracy& accuracy) {
  return 100 * static_cast<double>(count) / static_cast<double>(accuracy.points);
}

Html accuracy_plot(const CertifiedAccuracy& accuracy) {
  std::vector<double> proved;
  std::vector<double> unrefuted(accuracy.points - accuracy.results.size(), infinity);
  Extent extent;
  extent.add({0, accuracy.at.value_or(0)});
  for (const PointResult& point : accuracy.results) {
    const Radius radius = point.result.radius.value_or(Radius());
    if (radius.robust_at) proved.push_back(*radius.robust_at);
    if (radius.violated_at != 0) unrefuted.push_back(radius.violated_at.value_or(infinity));
    extent.add({radius.robust_at.value_or(0), radius.violated_at.value_or(0)});
  }
  const double farthest = extent.padded().upper;
  Plot plot({"distance", {0, farthest}}, {"% of the points", {0, 104}}, 760, 280);
  for (const auto& [style, radii] : {std::pair{"undecided", &unrefuted}, {"safe", &proved}}) {
    Points outline = survival_curve(*radii, accuracy.points, farthest);
    outline.push_back({0, 0});
    plot.area(style, outline);
  }
  for (const auto& [radius, certified, violated] : accuracy.radii) {
    const double at = radius.numerator / radius.denominator;
    plot.line("line dashed", {{at, 0}, {at, 104}});
    plot.dot("dot holds", {at, percent_of(certified, accuracy)},
             markup("{} of {} at {}", certified, accuracy.points, to_text(radius)));
  }
  return plot.svg("The share of robust points at each distance");
}

constexpr std::array<std::pair<const char*, const char*>, 3> accuracy_keys{
    {{"safe", "proved robust up to that distance"},
     {"undecided", "undecided"},
     {"excluded", "refuted by a counterexample"}}};

Html accuracy_figure(const CertifiedAccuracy& accuracy) {
  Html keys;
  for (const auto& [style, meaning] : accuracy_keys) keys += key(style, meaning);
  Html rows;
  for (const auto& [radius, certified, violated] : accuracy.radii) {
    rows += markup("<tr><td>{}</td><td>{}%</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                   to_text(radius), fmt::format("{:.1f}", percent_of(certified, accuracy)),
                   certified, violated, accuracy.points - certified - violated);
  }
  if (rows.empty()) return figure(title_of(accuracy), accuracy_plot(accuracy), keys, {});
  keys += key("line dashed", "a distance that was asked about");
  const Html titles =
      markup("<th>distance</th><th>{}</th><th>proved</th><th>refuted</th><th>undecided</th>",
             accuracy.has_labels ? "certified accuracy" : "certified share");
  return figure(title_of(accuracy), accuracy_plot(accuracy), keys, {}) +=
         table(titles, rows, "numbers");
}

}  // namespace

std::string batch_page(const std::string& table_name, std::vector<ResultRow> rows,
                       std::size_t all_rows) {
  std::ranges::sort(rows, {}, &ResultRow::row);
  const bool compares =
      std::ranges::any_of(rows, [](const auto& row) { return !row.expected.empty(); });
  std::vector<Column> columns{{"row", true}, {"model"},         {"property"},
                              {"verdict"},   {"seconds", true}, {"method"}};
  if (compares) columns.push_back({"check"});
  columns.push_back({"message"});
  std::map<std::string_view, std::size_t> counts;
  Html lines;
  for (const ResultRow& row : rows) {
    ++counts[verdict_of(row)];
    if (row.check == "wrong") ++counts["wrong"];
    Html check = badge(row.check);
    if (row.check == "wrong") check += markup(" expected {}", row.expected);
    lines += markup(
        "<tr><td class='number'>{}</td><td class='name'>{}</td><td class='name'>{}"
        "<span class='hash'>{}</span></td><td>{}</td><td class='number'>{}</td><td>{}</td>{}"
        "<td class='name'>{}</td></tr>\n",
        row.row, row.network, row.specification, row.options, badge(verdict_of(row)),
        row.answer == "error" ? "" : fmt::format("{:.4f}", row.seconds), row.method,
        compares ? markup("<td>{}</td>", check) : Html(), row.message);
  }
  Html body = count_tiles(counts, rows.size(), all_rows);
  body += section("The questions",
                  markup("<p>Each of the {} of <code>{}</code> asks whether a model has a "
                         "property. Click a title to sort.</p>\n{}",
                         counted(all_rows, "row"), table_name, sortable_table(columns, lines)));
  body += section("The picture", cactus_figure(rows, all_rows));
  body += section("What the verdicts rest on",
                  markup("<dl>{}{}{}{}</dl>",
                         fact("holds",
                              "A proof that covers every input or run. It is over the real numbers "
                              "and rigorous, unless the row's message says otherwise."),
                         fact("violated",
                              "A counterexample, replayed on the model as it was read. The report "
                              "of the row's own command shows it."),
                         fact("unknown, timed-out", "Neither proved nor refuted."),
                         fact("error", "The question could not be asked.")));
  return page(markup("Batch {}", std::filesystem::path(table_name).filename().string()), body);
}

std::string accuracy_svg(const CertifiedAccuracy& accuracy) {
  Html keys;
  int x = 70;
  for (const auto& [style, meaning] : accuracy_keys) {
    keys += markup(
        "<path class='{}' stroke='#98a2ad' d='M{} 378h20v12h-20Z'/><text x='{}' y='389'>{}</text>",
        style, x, x + 26, meaning);
    x += 60 + 7 * static_cast<int>(std::string_view(meaning).size());
  }
  return markup(
             "<svg xmlns='http://www.w3.org/2000/svg' width='860' height='404' "
             "viewBox='0 0 860 404' font-family='sans-serif' font-size='13'><style>{}</style>\n"
             "<path fill='#fff' d='M0 0H860V404H0Z'/><text x='70' y='20' font-size='15'>{}</text>\n"
             "<svg y='30' width='860' height='334'>{}</svg>{}</svg>\n",
             styles(), title_of(accuracy), accuracy_plot(accuracy), keys)
      .code();
}

std::string radii_page(const std::string& network, const RadiusQuestion& question,
                       const CertifiedAccuracy& accuracy) {
  std::map<std::string_view, std::size_t> counts;
  Html lines;
  for (const auto& [point, result, error, verdicts] : accuracy.results) {
    const std::string_view verdict = error.empty() ? verdict_name(result.verdict) : "error";
    const auto [robust_at, violated_at, label] = result.radius.value_or(Radius());
    ++counts[verdict];
    lines += markup(
        "<tr><td class='number'>{}</td><td class='number'>{}</td><td>{}</td><td class='number'>{}"
        "</td><td class='number'>{}</td><td class='number'>{}</td><td class='name'>{}</td></tr>\n",
        point, label ? Html(*label) : Html(), badge(verdict),
        robust_at ? rounded_down(*robust_at) : Html(),
        violated_at ? rounded_up(*violated_at) : Html(), fmt::format("{:.4f}", result.seconds),
        error.empty() ? result.reason : error);
  }
  Html body = count_tiles(counts, accuracy.results.size(), accuracy.points);
  body +=
      section("The question", markup("<p>For each of {}:</p>{}", counted(accuracy.points, "point"),
                                     radius_in_words(question, {})));
  body += section("The picture", accuracy_figure(accuracy));
  body += section("The points", sortable_table({{"point", true},
                                                {"class", true},
                                                {"verdict"},
                                                {"kept up to", true},
                                                {"lost within", true},
                                                {"seconds", true},
                                                {"message"}},
                                               lines));
  body += section(
      "What the verdicts rest on",
      markup("<dl>{}{}{}</dl>",
             fact("kept up to",
                  "A proof that covers every input within that distance, over the "
                  "real numbers. The rounding of float32 inference is not covered."),
             fact("lost within", "A counterexample, replayed on the network as it was read."),
             fact("Network", network)));
  return page(markup("Robustness radii of {}", std::filesystem::path(network).filename().string()),
              body);
}

}  // namespace provenn::html
