#include <fmt/core.h>

#include "provenn/accuracy.hpp"
#include "provenn/text.hpp"
#include "report/json.hpp"

namespace provenn {
namespace {

const char* name_of_share(const CertifiedAccuracy& accuracy) {
  return accuracy.has_labels ? "accuracy" : "share";
}

double share_of(std::size_t count, const CertifiedAccuracy& accuracy) {
  return static_cast<double>(count) / static_cast<double>(accuracy.points);
}

}  // namespace

std::string to_text(const Fraction& radius) {
  return radius.denominator == 1 ? fmt::format("{}", radius.numerator)
                                 : fmt::format("{}/{}", radius.numerator, radius.denominator);
}

std::string to_csv(const PointResult& point) {
  if (!point.error.empty()) return fmt::format("{},,error,,,\n", point.point);
  const auto cell = [](const auto& number) { return number ? fmt::format("{}", *number) : ""; };
  const Radius radius = point.result.radius.value_or(Radius());
  return fmt::format("{},{},{},{},{},{:.3f}\n", point.point, cell(radius.label),
                     verdict_name(point.result.verdict), cell(radius.robust_at),
                     cell(radius.violated_at), point.result.seconds);
}

std::string to_json(const PointResult& point) {
  return point.error.empty() ? to_json(point.result) : to_json(Labels{{"error", point.error}});
}

std::string to_csv(const CertifiedAccuracy& accuracy) {
  std::string lines;
  for (const auto& [radius, certified, violated] : accuracy.radii) {
    lines += fmt::format("# certified {} at {}: {} of {} ({:.1f}%); {} violated, {} undecided\n",
                         name_of_share(accuracy), to_text(radius), certified, accuracy.points,
                         100 * share_of(certified, accuracy), violated,
                         accuracy.points - certified - violated);
  }
  return lines;
}

std::string to_json(const CertifiedAccuracy& accuracy) {
  std::string lines;
  for (const auto& [radius, certified, violated] : accuracy.radii) {
    lines += fmt::format(
        R"({{"format":1,"certified_{}":{},"at":{},{}"certified":{},"violated":{},"undecided":{}}})"
        "\n",
        name_of_share(accuracy), share_of(certified, accuracy),
        radius.numerator / radius.denominator,
        radius.denominator == 1 ? "" : fmt::format(R"("exact_at":"{}",)", to_text(radius)),
        certified, violated, accuracy.points - certified - violated);
  }
  return lines;
}

}  // namespace provenn
