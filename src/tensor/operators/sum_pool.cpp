#include <cmath>
#include <utility>

#include "tensor/operators/operators.hpp"

namespace provenn::tensor {
namespace {

class SumPool final : public InBothPrecisions<SumPool> {
 public:
  SumPool(std::size_t channels, Windows windows)
      : channels_(channels), windows_(std::move(windows)) {}

  Layout operand_layout() const override { return {windows_.operand_positions, channels_}; }
  Layout result_layout() const override { return {windows_.count(), channels_}; }

  // Each sum is a balanced tree, and each level of all the trees is one node.
  Values lower(Graph& graph, std::span<const Values> operands) const override {
    Values terms;
    std::vector<std::int64_t> lengths;
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      for (std::size_t window = 0; window < windows_.count(); ++window) {
        const std::size_t before = terms.size();
        for (const std::int32_t pixel : windows_[window]) {
          if (pixel >= 0) terms.push_back(operands[0][pixel * channels_ + channel]);
        }
        assert(terms.size() > before);
        lengths.push_back(static_cast<std::int64_t>(terms.size() - before));
      }
    }
    while (terms.size() > lengths.size()) {
      const Pairing pairing = pair_up(lengths);
      Values next =
          graph.add_binary(Operation::add, taken(terms, pairing.left), taken(terms, pairing.right));
      for (const std::int64_t index : pairing.unpaired) next.push_back(terms[index]);
      terms = taken(next, pairing.order);
    }
    Values results(terms.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = terms[i % channels_ * windows_.count() + i / channels_];
    }
    return results;
  }

  template <bool magnitudes, typename Number>
  void multiply(Sources<Number> operands, Batch<Number>& result) const {
    for (std::size_t window = 0; window < windows_.count(); ++window) {
      for (const std::int32_t pixel : windows_[window]) {
        if (const Number* term = pixel < 0 ? nullptr : operands[0]->find(pixel)) {
          add_multiple<Number>(result.touch(window), 1, term, result.stride());
        }
      }
    }
  }

  template <typename Number>
  void multiply_transposed(Batch<Number>& result, Targets<Number> operands) const {
    for (const std::uint32_t window : result.positions()) {
      for (const std::int32_t pixel : windows_[window]) {
        if (pixel < 0) continue;
        add_multiple<Number>(operands[0].batch->touch(pixel), 1, result.find(window),
                             result.stride());
      }
    }
  }

  void add_offset(Batch<float>& /*result*/) const override {}
  double rounding() const override { return share_lost_in(windows_.taps()); }
  std::size_t fan_out() const override { return windows_.overlap(); }
  double work() const override {
    return static_cast<double>(4 * windows_.pixels.size() * channels_);
  }
  device::LinearMap map_of(std::size_t /*operand*/) const override {
    device::Sparse entries;
    for (device::Index i = 0; i < result_layout().size(); ++i) {
      for (const std::int32_t pixel : windows_[i / channels_]) {
        if (pixel < 0) continue;
        entries.push_back({i, static_cast<device::Index>(pixel * channels_ + i % channels_), 1});
      }
    }
    return entries;
  }

  // The square of a matrix's norm is at most its greatest row sum times its greatest column sum.
  double norm(std::span<const double> operands, bool /*rigorous*/,
              Context& /*context*/) const override {
    return std::sqrt(static_cast<double>(windows_.taps() * windows_.overlap())) * operands[0];
  }

 private:
  static Values taken(const Values& values, std::span<const std::int64_t> indices) {
    Values some;
    some.reserve(indices.size());
    for (const std::int64_t index : indices) some.push_back(values[index]);
    return some;
  }

  std::size_t channels_;
  Windows windows_;
};

}  // namespace

Pairing pair_up(std::vector<std::int64_t>& lengths) {
  Pairing pairing;
  std::int64_t start = 0;
  for (const std::int64_t length : lengths) {
    for (std::int64_t i = 0; i + 1 < length; i += 2) {
      pairing.left.push_back(start + i);
      pairing.right.push_back(start + i + 1);
    }
    start += length;
    if (length % 2 == 1) pairing.unpaired.push_back(start - 1);
  }
  // Each run's odd element goes back behind its pairs.
  std::int64_t next_pair = 0;
  std::int64_t next_unpaired = std::ssize(pairing.left);
  for (std::int64_t& length : lengths) {
    for (std::int64_t i = 0; i < length / 2; ++i) pairing.order.push_back(next_pair++);
    if (length % 2 == 1) pairing.order.push_back(next_unpaired++);
    length = (length + 1) / 2;
  }
  return pairing;
}

LinearPointer sum_pool(std::size_t channels, Windows windows) {
  return std::make_shared<SumPool>(channels, std::move(windows));
}

}  // namespace provenn::tensor
