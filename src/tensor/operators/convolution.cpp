#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "kernels/kernels.hpp"
#include "tensor/operators/operators.hpp"
#include "tensor/spectral_norm.hpp"

namespace provenn::tensor {
namespace {

// The kernel's vectors run along the lanes. With enough lanes it reads each window where it lies,
// and skips the elements that are zero or never change. With fewer, several windows are copied side
// by side until they fill the vectors (im2col).
constexpr std::size_t enough_lanes = 8;
constexpr std::size_t copied_columns = 32;

/// A working copy of the weights, made on first use.
template <typename Number>
class Packed {
 public:
  const Number* get(const auto& make) const {
    std::call_once(once_, [&] { numbers_ = make(); });
    return numbers_.data();
  }

 private:
  mutable std::once_flag once_;
  mutable std::vector<Number> numbers_;
};

template <typename Number>
class ProductPlan {
 public:
  using Product = kernels::SparseProduct<Number>;

  void clear() {
    rows.clear();
    terms.clear();
  }
  void add_row(std::size_t left, std::size_t result) {
    rows.push_back({offset(left), offset(result)});
  }
  void add_term(std::size_t left, std::size_t right) {
    terms.push_back({offset(left), offset(right)});
  }
  void run(const Number* left, const Number* right, Number* result, std::size_t columns) const {
    kernels::multiply_add(Product{rows.data(), rows.size(), terms.data(), terms.size(), columns,
                                  left, right, result});
  }

  std::vector<typename Product::Row> rows;
  std::vector<typename Product::Term> terms;

 private:
  // No tensor has more than 2^27 elements, and no batch more than 32 lanes.
  static std::uint32_t offset(std::size_t number) {
    assert(number <= UINT32_MAX);
    return static_cast<std::uint32_t>(number);
  }
};

class Convolution final : public InBothPrecisions<Convolution> {
 public:
  Convolution(std::vector<std::shared_ptr<const Coefficients>> groups, std::size_t channels,
              Windows windows)
      : groups_(std::move(groups)),
        windows_(std::move(windows)),
        channels_(channels),
        taps_(windows_.taps()),
        width_(channels * taps_),
        outputs_(groups_.front()->size() / width_) {
    assert(std::ranges::all_of(groups_,
                               [&](auto& each) { return each->size() == outputs_ * width_; }));
  }

  Layout operand_layout() const override {
    return {windows_.operand_positions, groups_.size() * channels_};
  }
  Layout result_layout() const override { return {windows_.count(), groups_.size() * outputs_}; }

  // A linear node for each group and window. They share the weights.
  Values lower(Graph& graph, std::span<const Values> operands) const override {
    if (windows_.has_padding()) graph.zero();
    Values results(result_layout().size());
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      for (std::size_t window = 0; window < windows_.count(); ++window) {
        const Values sums = graph.add_linear(
            groups_[group],
            windows_.patch(graph, operands[0], window, group * channels_, channels_));
        std::ranges::copy(sums, &results[(window * groups_.size() + group) * outputs_]);
      }
    }
    return results;
  }

  template <bool magnitudes, typename Number>
  void multiply(Sources<Number> operands, Batch<Number>& result) const {
    const Batch<Number>& x = *operands[0];
    if (x.empty()) return;
    std::vector<std::uint32_t> reached;
    for (std::size_t window = 0; window < windows_.count(); ++window) {
      const auto is_stored = [&](std::int32_t pixel) { return pixel >= 0 && x.find(pixel); };
      if (std::ranges::any_of(windows_[window], is_stored)) reached.push_back(window);
    }
    result.reserve(reached.size());
    for (const std::uint32_t window : reached) result.touch(window);
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      std::vector<Number> absolute;
      const Number* weights = nullptr;
      if constexpr (magnitudes) {
        weights = magnitudes_in(group, absolute);
      } else {
        weights = plain<Number>(group);
      }
      if (x.lanes() >= enough_lanes) {
        with_lanes(x.lanes(),
                   [&](auto lanes) { multiply_in_place(weights, group, x, result, lanes); });
      } else {
        multiply_copies(weights, group, x, result);
      }
    }
  }

  template <typename Number>
  void multiply_transposed(Batch<Number>& result, Targets<Number> operands) const {
    if (result.lanes() >= enough_lanes) {
      with_lanes(result.lanes(),
                 [&](auto lanes) { transpose_in_place(result, operands[0], lanes); });
    } else {
      transpose_copies(result, *operands[0].batch);
    }
  }

  void add_offset(Batch<float>& /*result*/) const override {}
  double rounding() const override { return share_lost_in(kernels::roundings_of_sum(width_) + 1); }
  std::size_t fan_out() const override { return outputs_ * windows_.overlap(); }
  double work() const override { return static_cast<double>(result_layout().size() * width_); }
  device::LinearMap map_of(std::size_t /*operand*/) const override {
    device::Filter filter{
        {}, channels_, outputs_, taps_, windows_.operand_positions, windows_.pixels};
    for (const auto& group : groups_) filter.groups.push_back(group->nearest());
    return filter;
  }

  // Groups read and write channels of their own, so the worst of them decides.
  double norm(std::span<const double> operands, bool rigorous, Context& context) const override {
    double gain = 0;
    for (const auto& group : groups_) {
      const Filter filter{group->nearest(), outputs_, channels_, windows_.kernel,
                          windows_.overlap()};
      gain = std::max(
          gain, rigorous ? bound_spectral_norm(filter, context) : guess_spectral_norm(filter));
    }
    return operands[0] == 0 ? 0 : gain * operands[0];
  }

 private:
  static std::vector<double> magnitudes_of(const Coefficients& weights) {
    std::vector<double> sizes(weights.size());
    const bool zeros_are_exact = weights.all_doubles();
    std::ranges::transform(weights.nearest(), sizes.begin(), [&](double weight) {
      return weight == 0 && zeros_are_exact ? 0 : std::max(std::abs(weight), least_magnitude);
    });
    return sizes;
  }

  // Keeping them pays over many cheap passes, and would waste the memory of a large layer.
  const double* magnitudes_in(std::size_t group, std::vector<double>& spare) const {
    constexpr std::size_t most_kept = 1 << 20;
    if (groups_.size() == 1 && groups_[0]->size() <= most_kept)
      return magnitudes_.get([&] { return magnitudes_of(*groups_[0]); });
    spare = magnitudes_of(*groups_[group]);
    return spare.data();
  }

  template <typename Number>
  const Number* plain(std::size_t group) const {
    if constexpr (std::is_same_v<Number, double>) {
      return groups_[group]->nearest().data();
    } else {
      return group * outputs_ * width_ + floats_.get([&] {
        std::vector<float> all;
        for (const auto& each : groups_)
          all.insert(all.end(), each->nearest().begin(), each->nearest().end());
        return all;
      });
    }
  }

  // A row for each tap and channel, and a column for each output.
  template <typename Number>
  [[gnu::noinline]] const Number* transposed(std::size_t group) const {
    return group * outputs_ * width_ + std::get<Packed<Number>>(transposed_).get([&] {
      constexpr std::size_t outputs_at_once = 16;  // Each fills a line of the cache.
      std::vector<Number> all(groups_.size() * outputs_ * width_);
      for (std::size_t g = 0; g < groups_.size(); ++g) {
        const auto weights = groups_[g]->nearest();
        for (std::size_t first = 0; first < outputs_; first += outputs_at_once) {
          for (std::size_t k = 0; k < width_; ++k) {
            Number* row = &all[(g * width_ + k % taps_ * channels_ + k / taps_) * outputs_];
            for (std::size_t i = first; i < std::min(first + outputs_at_once, outputs_); ++i) {
              row[i] = static_cast<Number>(weights[i * width_ + k]);
            }
          }
        }
      }
      return all;
    });
  }

  template <typename Number>
  void multiply_in_place(const Number* weights, std::size_t group, const Batch<Number>& x,
                         Batch<Number>& result, auto lanes) const {
    const Number* const numbers = x.numbers().data();
    const std::size_t all_channels = x.layout().channels;
    std::vector<std::uint8_t> counts(x.positions().size() * channels_);
    for (std::size_t slot = 0; slot < x.positions().size(); ++slot) {
      for (std::size_t channel = 0; channel < channels_; ++channel) {
        const std::size_t element = slot * all_channels + group * channels_ + channel;
        counts[slot * channels_ + channel] = !is_zero(numbers + element * lanes, lanes);
      }
    }
    ProductPlan<Number> plan;
    for (std::size_t i = 0; i < outputs_; ++i)
      plan.add_row(i * width_, (group * outputs_ + i) * lanes);
    std::vector<std::pair<std::size_t, std::size_t>> stored;  // Taps, and the slots under them.
    for (const std::uint32_t window : result.positions()) {
      stored.clear();
      const auto under = windows_[window];
      for (std::size_t tap = 0; tap < taps_; ++tap) {
        if (const Number* pixel = under[tap] < 0 ? nullptr : x.find(under[tap])) {
          stored.emplace_back(tap, (pixel - numbers) / x.stride());
        }
      }
      // Every term is written, and kept only if it counts: a branch could not be predicted.
      plan.terms.resize(width_);
      std::size_t kept = 0;
      for (std::size_t channel = 0; channel < channels_; ++channel) {
        for (const auto& [tap, slot] : stored) {
          const std::size_t element = slot * all_channels + group * channels_ + channel;
          plan.terms[kept] = {static_cast<std::uint32_t>(channel * taps_ + tap),
                              static_cast<std::uint32_t>(element * lanes)};
          kept += counts[slot * channels_ + channel];
        }
      }
      plan.terms.resize(kept);
      plan.run(weights, numbers, result.touch(window), lanes);
    }
  }

  template <typename Number>
  void transpose_in_place(const Batch<Number>& result, Target<Number> operand, auto lanes) const {
    Batch<Number>& x = *operand.batch;
    const std::size_t all_channels = x.layout().channels;
    ProductPlan<Number> plan;
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      const Number* weights = transposed<Number>(group);
      for (const std::uint32_t window : result.positions()) {
        const Number* sums = result.find(window) + group * outputs_ * lanes;
        plan.terms.resize(outputs_);
        std::size_t kept = 0;
        for (std::uint32_t i = 0; i < outputs_; ++i) {
          plan.terms[kept] = {i, static_cast<std::uint32_t>(i * lanes)};
          kept += is_zero(sums + i * lanes, lanes) ? 0 : 1;
        }
        plan.terms.resize(kept);
        if (plan.terms.empty()) continue;
        plan.rows.resize(width_);
        kept = 0;
        const auto under = windows_[window];
        for (std::size_t tap = 0; tap < taps_; ++tap) {
          if (under[tap] < 0) continue;
          const Number* pixel = x.touch(under[tap]);
          const std::size_t start = pixel - x.numbers().data() + group * channels_ * lanes;
          const std::size_t element = under[tap] * all_channels + group * channels_;
          for (std::size_t channel = 0; channel < channels_; ++channel) {
            plan.rows[kept] = {static_cast<std::uint32_t>((tap * channels_ + channel) * outputs_),
                               static_cast<std::uint32_t>(start + channel * lanes)};
            kept += operand.changes == nullptr ? 1 : operand.changes[element + channel];
          }
        }
        plan.rows.resize(kept);
        plan.run(weights, sums, x.numbers().data(), lanes);
      }
    }
  }

  // Calls `visit(some windows, columns)` for the stored positions of a result.
  template <typename Number>
  static void for_tiles(const Batch<Number>& result, const auto& visit) {
    const std::size_t at_once = copied_columns / result.lanes();
    for (auto rest = result.positions(); !rest.empty();) {
      const auto some = rest.first(std::min(at_once, rest.size()));
      const std::size_t used = some.size() * result.lanes();
      visit(some, used <= 2 ? used : (used + 7) / 8 * 8);
      rest = rest.subspan(some.size());
    }
  }

  // Adds `count` elements, whose lanes are `to_step` and `from_step` apart.
  template <typename Number>
  static void add_strided(Number* to, std::size_t to_step, const Number* from,
                          std::size_t from_step, std::size_t count, std::size_t lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      for (std::size_t i = 0; i < count; ++i) to[i * to_step + lane] += from[i * from_step + lane];
    }
  }

  template <typename Number>
  void multiply_copies(const Number* weights, std::size_t group, const Batch<Number>& x,
                       Batch<Number>& result) const {
    const std::size_t lanes = x.lanes();
    ProductPlan<Number> plan;
    kernels::AlignedVector<Number> patches;
    kernels::AlignedVector<Number> sums;
    for_tiles(result, [&](std::span<const std::uint32_t> some, std::size_t columns) {
      patches.assign(width_ * columns, 0);
      sums.assign(outputs_ * columns, 0);
      for (std::size_t j = 0; j < some.size(); ++j) {
        const auto under = windows_[some[j]];
        for (std::size_t tap = 0; tap < taps_; ++tap) {
          if (const Number* pixel = under[tap] < 0 ? nullptr : x.find(under[tap])) {
            add_strided(&patches[tap * columns + j * lanes], taps_ * columns,
                        pixel + group * channels_ * lanes, lanes, channels_, lanes);
          }
        }
      }
      plan.clear();
      for (std::size_t i = 0; i < outputs_; ++i) plan.add_row(i * width_, i * columns);
      for (std::size_t k = 0; k < width_; ++k) {
        if (!is_zero(&patches[k * columns], columns)) plan.add_term(k, k * columns);
      }
      plan.run(weights, patches.data(), sums.data(), columns);
      for (std::size_t j = 0; j < some.size(); ++j) {
        add_strided(result.touch(some[j]) + group * outputs_ * lanes, lanes, &sums[j * lanes],
                    columns, outputs_, lanes);
      }
    });
  }

  template <typename Number>
  void transpose_copies(const Batch<Number>& result, Batch<Number>& x) const {
    const std::size_t lanes = x.lanes();
    ProductPlan<Number> plan;
    kernels::AlignedVector<Number> patches;
    kernels::AlignedVector<Number> sums;
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      for_tiles(result, [&](std::span<const std::uint32_t> some, std::size_t columns) {
        patches.assign(width_ * columns, 0);
        sums.assign(outputs_ * columns, 0);
        for (std::size_t j = 0; j < some.size(); ++j) {
          add_strided(&sums[j * lanes], columns, result.find(some[j]) + group * outputs_ * lanes,
                      lanes, outputs_, lanes);
        }
        plan.clear();
        for (std::size_t k = 0; k < width_; ++k) plan.add_row(k * outputs_, k * columns);
        for (std::size_t i = 0; i < outputs_; ++i) {
          if (!is_zero(&sums[i * columns], columns)) plan.add_term(i, i * columns);
        }
        if (plan.terms.empty()) return;
        plan.run(transposed<Number>(group), sums.data(), patches.data(), columns);
        for (std::size_t j = 0; j < some.size(); ++j) {
          const auto under = windows_[some[j]];
          for (std::size_t tap = 0; tap < taps_; ++tap) {
            if (under[tap] < 0) continue;
            add_strided(x.touch(under[tap]) + group * channels_ * lanes, lanes,
                        &patches[tap * channels_ * columns + j * lanes], columns, channels_, lanes);
          }
        }
      });
    }
  }

  std::vector<std::shared_ptr<const Coefficients>> groups_;
  Windows windows_;
  std::size_t channels_;  // These four are of one group.
  std::size_t taps_;
  std::size_t width_;
  std::size_t outputs_;
  Packed<float> floats_;
  Packed<double> magnitudes_;
  std::pair<Packed<float>, Packed<double>> transposed_;
};

}  // namespace

LinearPointer convolution(std::vector<std::shared_ptr<const Coefficients>> groups,
                          std::size_t channels, Windows windows) {
  return std::make_shared<Convolution>(std::move(groups), channels, std::move(windows));
}

}  // namespace provenn::tensor
