#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "formats/results_table.hpp"
#include "provenn/radius.hpp"

// Pages on many questions at once.
namespace provenn::html {

/// `rows` may be fewer than `all_rows`, if the batch was interrupted.
std::string batch_page(const std::string& table_name, std::vector<ResultRow> rows,
                       std::size_t all_rows);

/// One point of many.
struct PointOutcome {
  std::optional<Verdict> verdict{};  ///< None if it could not be asked about.
  Radius radius{};
  double seconds = 0;
  std::string message{};
};

std::string radii_page(const std::string& network, const RadiusQuestion& question,
                       const std::vector<PointOutcome>& points, std::size_t all_points,
                       bool has_labels);

}  // namespace provenn::html
