#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bounds/tensor/sweeps.hpp"

// A ReLU that reads the input box itself has far tighter upper planes than its chord (Anderson et
// al. 2020, Tjandraatmadja et al. 2020). Write its argument as l + Σ sⱼ, where the share sⱼ of each
// input lies between 0 and a width dⱼ. For any θⱼ from 0 to 1,
//
//     relu(l + Σ sⱼ)  ≤  Σ θⱼ sⱼ + relu(l + Σ (1 - θⱼ) dⱼ)
//
// since the rest of each share is at most (1 - θⱼ) dⱼ. The chord has the same θ for all inputs.
// With one for each, an objective can cancel its own coefficients at no cost.
namespace provenn {

/// The arguments of the first ReLUs that have units, in that form.
class FirstLayer {
 public:
  /// Its sⱼ is weight · the input's change - least.
  struct Share {
    std::uint32_t input;
    double weight;
    double least;
    double width;
  };
  struct Row {
    std::vector<Share> shares;
    double lowest = 0;  ///< The l.
    double width = 0;   ///< Of all shares.
    double margin = 0;  ///< For the rounding of a plane, and of the sums that it enters.
  };

  /// The rows hold while the bounds keep their units.
  explicit FirstLayer(const TensorBounds& bounds);

  /// Null for any other unit, and for one that reads too many inputs.
  const Row* row(std::size_t unit) const {
    return unit < rows_.size() && !rows_[unit].shares.empty() ? &rows_[unit] : nullptr;
  }

 private:
  void add_rows(const TensorBounds& bounds, BackwardSweep<double>& sweep, std::size_t first,
                std::size_t count);

  std::vector<Row> rows_;
};

/// The θ of some such ReLUs in each lane of an ascent.
class HullPlanes {
 public:
  using Row = FirstLayer::Row;

  explicit HullPlanes(const TensorBounds& bounds) : bounds_(bounds) {}

  void start(std::size_t lanes);
  /// Gives a unit its chord in every lane, and returns the name of its θ.
  std::size_t add(const Row& row);

  /// Replaces the unit by its plane in the lanes with a negative λ. The offsets, which are of the
  /// change from `output`, go to `sums`. The inputs' coefficients wait for `hand_over`.
  void substitute(const Row& row, std::size_t thetas, Interval output, const double* lambdas,
                  double* sums);
  void hand_over(BackwardSweep<double>& sweep);

  /// Notes an input's changes at the worst corner. They enter a running mean with this share.
  void note_corner(std::size_t input, const float* changes, float share);
  /// Gives the planes' heights at that mean, and then lowers them there.
  void climb(const Row& row, std::size_t thetas, float rate, float* heights);

 private:
  const TensorBounds& bounds_;
  std::size_t lanes_ = 0;
  std::vector<float> thetas_;
  tensor::Batch<double> coefficients_;
  tensor::Batch<float> corners_;
};

}  // namespace provenn
