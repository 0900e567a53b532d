#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "provenn/limits.hpp"
#include "provenn/radius.hpp"

// Radii at many points, and the certified accuracy that follows from them.
namespace provenn {

struct LabelledPoint {
  std::vector<double> coordinates{};
  std::optional<std::size_t> label{};
};

struct DataSet {
  std::vector<LabelledPoint> points{};
  std::vector<std::string> warnings{};
};

/// Reads at least one point for the network. `points` and `labels` are as for `--point` and
/// `--label`: a list of numbers, or the name of a .npy or CSV file. Throws `InputError` and
/// `LimitError`.
DataSet read_data_set(const Network& network, const std::string& points,
                      const std::string& labels = "", const Options& options = {});

/// Sets the question's domain from `LOW:HIGH,...`, as `--domain` does. Throws `InputError`.
void set_domain(RadiusQuestion& question, const std::string& ranges);

/// The question, with the point and its label. Beside a condition, a label is left out.
RadiusQuestion at_point(RadiusQuestion question, const LabelledPoint& point);

/// The radius at one point of many.
struct PointResult {
  std::size_t point = 0;  ///< Its position, from 0.
  Result result{};
  std::string error{};  ///< If it is not empty, the point could not be asked about.
  /// For each radius of the question: `holds`, `violated`, or `unknown` for anything else.
  std::vector<Verdict> verdicts{};
};

/// How many points are proved to keep their class within one radius, and how many lose it.
struct CountsAtRadius {
  Fraction radius{};
  std::size_t certified = 0;
  std::size_t violated = 0;
};

struct CertifiedAccuracy {
  /// Those that were reached before any interrupt. To save memory, they keep no counterexamples.
  std::vector<PointResult> results{};
  std::size_t points = 0;
  std::size_t certified = 0;  ///< The points whose verdict is `holds`, and not vacuously.
  std::size_t violated = 0;
  std::optional<double> at{};  ///< The radius that the verdicts are about.
  bool has_labels = false;     ///< Without labels, the share is no accuracy.
  /// For the question's `at`, or each of its `radii`. The fields above are about the largest.
  std::vector<CountsAtRadius> radii{};

  double share() const { return static_cast<double>(certified) / static_cast<double>(points); }
};

/// Asks the question at each point, several at once, with the options' limits for each. With an
/// infinite `precision`, it decides no more than the radii need. A point that cannot be asked about
/// does not stop the rest. `on_point` gets each whole result in the points' order, from any thread
/// but never from two at once. Progress is the share and the number of the points that are done.
CertifiedAccuracy certified_accuracy(const Network& network, const RadiusQuestion& question,
                                     const std::vector<LabelledPoint>& points,
                                     const Options& options = {},
                                     const std::function<void(const PointResult&)>& on_point = {});

/// The lines that `provenn radius` prints for many points: a header, a line for each point, and a
/// summary, which has a line for each radius.
inline constexpr const char* point_csv_header =
    "point,label,verdict,robust_at,violated_at,seconds\n";
std::string to_csv(const PointResult& point);
std::string to_json(const PointResult& point);
std::string to_csv(const CertifiedAccuracy& accuracy);
std::string to_json(const CertifiedAccuracy& accuracy);

/// The plot of the certified accuracy against the radius, as the text of an SVG file.
std::string to_svg(const CertifiedAccuracy& accuracy);

}  // namespace provenn
