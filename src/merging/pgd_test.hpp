#pragma once

#include <optional>
#include <random>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/skeleton.hpp"
#include "merging/dense_layer.hpp"
#include "merging/neuron_merge.hpp"
#include "model/ball.hpp"

namespace provenn {

/// Looks for a point of a box, and of any balls, at which a merged network's output
/// is at least 0. The context's `MergingOptions` say how hard.
class PgdTest {
 public:
  struct Outcome {
    std::optional<Point> violation{};
    std::vector<Point> samples{};  ///< Every point that the run has visited.
  };

  PgdTest(Box box, std::span<const NormBall> balls, Context& context);

  /// CLEVEREST's Algorithm 2, with all restarts at once: Gaussian starts around the middle, then
  /// steps of a fixed length along the gradient's signs.
  Outcome run(const MergedNetwork& network);
  /// The points are tried in batches, and the worst of the first batch with a violation is
  /// returned.
  std::optional<Point> violation_among(const MergedNetwork& network, std::span<const Point> points);
  /// Returns as many points as a run visits.
  std::vector<Point> uniform_samples();

  /// The multiplications so far.
  double work() const { return work_; }

 private:
  Box box_;
  RegionShape shape_;
  Context& context_;
  const MergingOptions& options_;
  std::mt19937_64 random_;
  double work_ = 0;
};

}  // namespace provenn
