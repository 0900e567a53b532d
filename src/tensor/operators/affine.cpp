#include <algorithm>

#include "tensor/operators/operators.hpp"

namespace provenn::tensor {
namespace {

class Affine final : public InBothPrecisions<Affine> {
 public:
  Affine(Layout layout, const Scaling& scaling)
      : layout_(layout),
        step_(scaling.factors.size() == layout.channels ? 0 : layout.channels),
        offsets_(scaling.offsets) {
    assert(step_ == 0 || scaling.factors.size() == layout.size());
    assert(offsets_.size() == scaling.factors.size());
    for (const Interval factor : scaling.factors) {
      factors_.push_back(factor.middle());
      magnitudes_.push_back(factor == Interval{} ? 0
                                                 : std::max(factor.magnitude(), least_magnitude));
      if (factor.width() > 0)
        uncertainty_ = std::max(uncertainty_, factor.radius() / magnitudes_.back());
      only_shifts_ &= factor == Interval::point(1);
    }
  }

  Layout operand_layout() const override { return layout_; }
  Layout result_layout() const override { return layout_; }

  Values lower(Graph& graph, std::span<const Values> operands) const override {
    const auto spread = [&](const std::vector<double>& numbers) {
      const Values constants = graph.add_constants(Coefficients(numbers));
      Values all(layout_.size());
      for (std::size_t i = 0; i < all.size(); ++i) all[i] = constants[i % constants.size()];
      return all;
    };
    const Values scaled = graph.add_binary(Operation::multiply, operands[0], spread(factors_));
    return graph.add_binary(Operation::add, scaled, spread(offsets_));
  }

  template <bool magnitudes, typename Number>
  void multiply(Sources<Number> operands, Batch<Number>& result) const {
    result.add(*operands[0]);
    scale(magnitudes ? magnitudes_ : factors_, result);
  }

  template <typename Number>
  void multiply_transposed(Batch<Number>& result, Targets<Number> operands) const {
    scale(factors_, result);
    operands[0].batch->absorb(result);
  }

  void add_offset(Batch<float>& result) const override {
    for (std::size_t position = 0; position < layout_.positions; ++position) result.touch(position);
    combine(offsets_, result, [](float* x, float offset, std::size_t lanes) {
      for (std::size_t lane = 0; lane < lanes; ++lane) x[lane] += offset;
    });
  }

  double rounding() const override {
    return only_shifts_ ? 0 : 1.01 * uncertainty_ + share_lost_in(1);
  }
  std::size_t fan_out() const override { return 1; }
  double work() const override { return static_cast<double>(4 * layout_.size()); }
  device::LinearMap map_of(std::size_t /*operand*/) const override {
    return device::diagonal(layout_.size(),
                            [&](std::size_t i) { return factors_[i % factors_.size()]; });
  }
  double norm(std::span<const double> operands, bool /*rigorous*/,
              Context& /*context*/) const override {
    return std::ranges::max(magnitudes_) * operands[0];
  }

 private:
  // Calls `update(lanes, number, count)` with the number of each stored element.
  template <typename Number>
  void combine(const std::vector<double>& numbers, Batch<Number>& batch, const auto& update) const {
    with_lanes(batch.lanes(), [&](auto lanes) {
      Number* x = batch.numbers().data();
      for (const std::uint32_t position : batch.positions()) {
        for (std::size_t channel = 0; channel < layout_.channels; ++channel, x += lanes) {
          update(x, static_cast<Number>(numbers[position * step_ + channel]), lanes);
        }
      }
    });
  }
  template <typename Number>
  void scale(const std::vector<double>& factors, Batch<Number>& batch) const {
    if (only_shifts_) return;
    combine(factors, batch,
            [](Number* x, Number factor, std::size_t lanes) { scale_lanes(x, factor, lanes); });
  }

  Layout layout_;
  std::size_t step_;  // From one position's numbers to the next one's: 0 if they are the same.
  std::vector<double> offsets_;
  std::vector<double> factors_;
  std::vector<double> magnitudes_;
  double uncertainty_ = 0;  // How far a factor may be from the true one, for its magnitude.
  bool only_shifts_ = true;
};

}  // namespace

LinearPointer affine(Layout layout, const Scaling& scaling) {
  return std::make_shared<Affine>(layout, scaling);
}

}  // namespace provenn::tensor
