#pragma once

#include <vector>

#include "systems/flow/step_control.hpp"

namespace provenn::systems {

/// The solutions through one segment, as a polynomial in time and a remainder. The coefficients are
/// affine forms in the symbols of the segment's start.
class TaylorModel {
 public:
  using Number = AffineAlgebra::Number;
  using Numbers = std::vector<Number>;

  explicit TaylorModel(const Flow& flow)
      : size_(flow.slots.size()), series_(flow.rates, algebra, true) {}
  TaylorModel(const TaylorModel&) = delete;
  TaylorModel& operator=(const TaylorModel&) = delete;
  ~TaylorModel() = default;

  /// The set's first rows are the moving slots and then the held values. All its rows become the
  /// numbers from 0 on.
  void reset(const Zonotope& start);
  /// Expands the solutions from that set. The segment, which begins at this share of the period,
  /// must outlive the model's use.
  void expand(const Segment& segment, double beginning, const Branches& branches);

  /// The shares of the period that the segment covers.
  Interval shares() const { return {beginning_, beginning_ + segment_->share}; }
  const Segment& segment() const { return *segment_; }
  /// The moving slots at every one of these shares, which the segment must cover.
  Numbers at(Interval shares);

  AffineAlgebra algebra;

 private:
  std::size_t size_;
  Series<AffineAlgebra> series_;
  const Segment* segment_ = nullptr;
  double beginning_ = 0;
  Numbers inputs_;
  std::vector<Numbers> coefficients_;  // By order, and then by slot.
  std::vector<Scaled<Number>> terms_;
};

}  // namespace provenn::systems
