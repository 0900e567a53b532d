#include <algorithm>
#include <cmath>
#include <utility>

#include "tensor/operators/operators.hpp"

namespace provenn::tensor {
namespace {

class Gather final : public InBothPrecisions<Gather> {
 public:
  Gather(Layout layout, std::vector<Pick> picks) : layout_(layout), picks_(std::move(picks)) {
    assert(picks_.size() == layout.size());
    std::vector<std::vector<std::uint32_t>> uses;
    for (const auto [operand, element] : picks_) {
      if (operand == Pick::zero) continue;
      if (operand >= uses.size()) uses.resize(operand + 1);
      if (element >= uses[operand].size()) uses[operand].resize(element + 1);
      ++uses[operand][element];
    }
    for (const auto& counts : uses)
      most_uses_.push_back(counts.empty() ? 0 : std::ranges::max(counts));
  }

  /// Its operands have any layouts.
  Layout operand_layout() const override { return {}; }
  Layout result_layout() const override { return layout_; }

  Values lower(Graph& graph, std::span<const Values> operands) const override {
    Values results;
    results.reserve(picks_.size());
    for (const auto [operand, element] : picks_) {
      results.push_back(operand == Pick::zero ? graph.zero() : operands[operand][element]);
    }
    return results;
  }

  template <bool magnitudes, typename Number>
  void multiply(Sources<Number> operands, Batch<Number>& result) const {
    with_lanes(result.lanes(), [&](auto lanes) {
      auto pick = picks_.begin();
      for (std::size_t position = 0; position < layout_.positions; ++position) {
        for (std::size_t channel = 0; channel < layout_.channels; ++channel, ++pick) {
          if (pick->operand == Pick::zero) continue;
          const Number* from = operands[pick->operand]->find_element(pick->element);
          if (from == nullptr || is_zero(from, lanes)) continue;
          add_multiple<Number>(result.touch(position) + channel * lanes, 1, from, lanes);
        }
      }
    });
  }

  template <typename Number>
  void multiply_transposed(Batch<Number>& result, Targets<Number> operands) const {
    with_lanes(result.lanes(), [&](auto lanes) {
      result.for_elements([&](std::size_t index, const Number* from) {
        const auto [operand, element] = picks_[index];
        if (operand == Pick::zero || is_zero(from, lanes)) return;
        add_multiple<Number>(operands[operand].batch->touch_element(element), 1, from, lanes);
      });
    });
  }

  void add_offset(Batch<float>& /*result*/) const override {}
  double rounding() const override { return 0; }
  std::size_t fan_out() const override {
    return most_uses_.empty() ? 0 : std::ranges::max(most_uses_);
  }
  double work() const override { return static_cast<double>(8 * layout_.size()); }
  device::LinearMap map_of(std::size_t operand) const override {
    device::Sparse entries;
    for (device::Index i = 0; i < picks_.size(); ++i) {
      if (picks_[i].operand == operand) entries.push_back({i, picks_[i].element, 1});
    }
    return entries;
  }
  double norm(std::span<const double> operands, bool /*rigorous*/,
              Context& /*context*/) const override {
    double squares = 0;
    for (std::size_t i = 0; i < most_uses_.size(); ++i)
      squares += most_uses_[i] * operands[i] * operands[i];
    return std::sqrt(squares);
  }

 private:
  Layout layout_;
  std::vector<Pick> picks_;
  std::vector<std::uint32_t> most_uses_;  // For each operand, how often one element is picked.
};

}  // namespace

LinearPointer gather(Layout layout, std::vector<Pick> picks) {
  return std::make_shared<Gather>(layout, std::move(picks));
}

}  // namespace provenn::tensor
