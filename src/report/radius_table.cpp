#include <fmt/core.h>

#include "provenn/accuracy.hpp"
#include "provenn/text.hpp"
#include "report/json.hpp"

namespace provenn {
namespace {

const char* name_of_share(const CertifiedAccuracy& accuracy) {
  return accuracy.has_labels ? "accuracy" : "share";
}

std::size_t count_undecided(const CertifiedAccuracy& accuracy) {
  return accuracy.points - accuracy.certified - accuracy.violated;
}

}  // namespace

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
  if (!accuracy.at) return "";
  return fmt::format("# certified {} at {}: {} of {} ({:.1f}%); {} violated, {} undecided\n",
                     name_of_share(accuracy), *accuracy.at, accuracy.certified, accuracy.points,
                     100 * accuracy.share(), accuracy.violated, count_undecided(accuracy));
}

std::string to_json(const CertifiedAccuracy& accuracy) {
  if (!accuracy.at) return "";
  return fmt::format(
      R"({{"format":1,"certified_{}":{},"at":{},"certified":{},"violated":{},"undecided":{}}})"
      "\n",
      name_of_share(accuracy), accuracy.share(), *accuracy.at, accuracy.certified,
      accuracy.violated, count_undecided(accuracy));
}

}  // namespace provenn
