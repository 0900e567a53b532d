#pragma once

#include <optional>
#include <random>
#include <vector>

#include "base/context.hpp"
#include "bounds/skeleton.hpp"
#include "merging/neuron_merge.hpp"
#include "model/ball.hpp"

namespace provenn {

/// Looks for a point of a box, and of a ball if there is one, at which a merged network's output
/// is at least 0. The context's `MergingOptions` say how hard.
class PgdTest {
 public:
  struct Outcome {
    std::optional<Point> violation{};
    std::vector<Point> samples{};
  };

  PgdTest(Box box, std::optional<Ball> ball, Context& context);

  /// CLEVEREST's Algorithm 2, with all restarts at once: Gaussian starts around the middle, then
  /// steps of a fixed length along the gradient's signs.
  Outcome run(const MergedNetwork& network);
  std::optional<Point> violation_among(const MergedNetwork& network, std::span<const Point> points);
  /// As many as a run visits.
  std::vector<Point> uniform_samples();

  /// The multiplications so far.
  double work() const { return work_; }

 private:
  void confine(Point& point) const;

  Box box_;
  std::optional<Ball> ball_;
  Context& context_;
  const MergingOptions& options_;
  std::mt19937_64 random_;
  double work_ = 0;
};

}  // namespace provenn
