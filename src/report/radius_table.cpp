#include "report/radius_table.hpp"

#include <fmt/core.h>

#include "report/json.hpp"
#include "report/text.hpp"

namespace provenn {

std::string RadiusTable::header() const {
  return json_ ? "" : "point,label,verdict,robust_at,violated_at,seconds\n";
}

std::string RadiusTable::add(const Result& result) {
  certified_ += result.verdict == Verdict::holds && !result.vacuous ? 1 : 0;
  violated_ += result.verdict == Verdict::violated ? 1 : 0;
  const std::size_t point = points_++;
  if (json_) return to_json(result);
  const auto cell = [](const auto& number) { return number ? fmt::format("{}", *number) : ""; };
  const Radius radius = result.radius.value_or(Radius());
  return fmt::format("{},{},{},{},{},{:.3f}\n", point, cell(radius.label),
                     verdict_name(result.verdict), cell(radius.robust_at), cell(radius.violated_at),
                     result.seconds);
}

std::string RadiusTable::add_error(std::string_view message) {
  const std::size_t point = points_++;
  return json_ ? to_json(Labels{{"error", message}}) : fmt::format("{},,error,,,\n", point);
}

std::string RadiusTable::summary() const {
  if (!at_) return "";
  const double share = static_cast<double>(certified_) / static_cast<double>(points_);
  const std::size_t undecided = points_ - certified_ - violated_;
  const char* name = has_labels_ ? "accuracy" : "share";
  if (!json_) {
    return fmt::format("# certified {} at {}: {} of {} ({:.1f}%); {} violated, {} undecided\n",
                       name, *at_, certified_, points_, 100 * share, violated_, undecided);
  }
  return fmt::format(
      R"({{"format":1,"certified_{}":{},"at":{},"certified":{},"violated":{},"undecided":{}}})"
      "\n",
      name, share, *at_, certified_, violated_, undecided);
}

}  // namespace provenn
