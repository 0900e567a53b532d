#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "provenn/result.hpp"

namespace provenn {

/// The radii of many points, as lines of CSV or of JSON.
class RadiusTable {
 public:
  /// `at` is the radius that the verdicts are about.
  RadiusTable(bool json, std::optional<double> at, bool has_labels)
      : json_(json), at_(at), has_labels_(has_labels) {}

  std::string header() const;
  /// The next point's line.
  std::string add(const Result& result);
  std::string add_error(std::string_view message);
  /// The last line: the share of the points that are proved robust, which is an accuracy only if
  /// they have labels. Empty without `at`.
  std::string summary() const;

 private:
  bool json_;
  std::optional<double> at_;
  bool has_labels_;
  std::size_t points_ = 0;
  std::size_t certified_ = 0;
  std::size_t violated_ = 0;
};

}  // namespace provenn
