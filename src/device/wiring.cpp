#include "device/wiring.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <utility>

namespace provenn::device {
namespace {

// Items in the order of their rows, and where each row starts.
template <typename Item>
class ByRow {
 public:
  void add(Index row, Item item) { added_.emplace_back(row, item); }
  bool empty() const { return added_.empty(); }

  std::pair<const Index*, const Item*> upload(std::size_t rows, Queue& queue) const {
    std::vector<Index> starts(rows + 1);
    for (const auto& [row, item] : added_) ++starts[row + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Index> next = starts;
    std::vector<Item> items(added_.size());
    for (const auto& [row, item] : added_) items[next[row]++] = item;
    return {queue.keep(starts), queue.keep(items)};
  }

 private:
  std::vector<std::pair<Index, Item>> added_;
};

// A convolution or its transpose. That is a convolution too, with its channels and outputs
// exchanged and each link turned round.
class Oriented {
 public:
  Oriented(const Filter& filter, bool is_transposed)
      : taps(filter.taps),
        channels(is_transposed ? filter.outputs : filter.channels),
        outputs(is_transposed ? filter.channels : filter.outputs),
        positions(is_transposed ? filter.operand_positions : filter.pixels.size() / taps),
        filter_(filter),
        is_transposed_(is_transposed) {}

  // Calls `visit(group, output, tap, channel, weight)`.
  void for_weights(const auto& visit) const {
    for (std::size_t group = 0; group < filter_.groups.size(); ++group) {
      const double* weight = filter_.groups[group].data();
      for (std::size_t i = 0; i < filter_.outputs; ++i) {
        for (std::size_t j = 0; j < filter_.channels; ++j) {
          for (std::size_t tap = 0; tap < taps; ++tap)
            visit(group, is_transposed_ ? j : i, tap, is_transposed_ ? i : j,
                  static_cast<float>(*weight++));
        }
      }
    }
  }
  // Calls `visit(position of the result, link)`.
  void for_links(const auto& visit) const {
    for (Index i = 0; i < filter_.pixels.size(); ++i) {
      if (filter_.pixels[i] < 0) continue;
      Index result = i / taps;
      auto operand = static_cast<Index>(filter_.pixels[i]);
      if (is_transposed_) std::swap(result, operand);
      visit(result, FilterProduct::Link{operand, i % taps});
    }
  }

  Index taps, channels, outputs, positions;

 private:
  const Filter& filter_;
  bool is_transposed_;
};

// One window over all positions is a dense layer.
bool is_dense(const Filter& filter) {
  std::int32_t next = 0;
  return filter.groups.size() == 1 && filter.pixels.size() == filter.taps &&
         filter.taps == filter.operand_positions &&
         std::ranges::all_of(filter.pixels, [&](std::int32_t pixel) { return pixel == next++; });
}

// The weights as a matrix, with a column for each tap and channel. cuBLAS is fastest on rows that
// start at multiples of 16 bytes.
DenseProduct dense_product(const Oriented& filter, Queue& queue) {
  const Index width = filter.taps * filter.channels;
  const Index stride = rounded_up(width, 4);
  std::vector<float> matrix(std::size_t{filter.outputs} * stride);
  filter.for_weights(
      [&](std::size_t /*group*/, std::size_t output, std::size_t tap, std::size_t channel,
          float weight) { matrix[output * stride + tap * filter.channels + channel] = weight; });
  return {.weights = queue.keep(matrix),
          .stride = stride,
          .is_transposed = false,
          .rows = filter.outputs,
          .depth = width,
          .positions = filter.positions};
}

DenseProduct transposed(DenseProduct product) {
  product.is_transposed = true;
  std::swap(product.rows, product.depth);
  return product;
}

// Windows are shifts of each other, so a tap links a position to at most one other.
Unfold unfolding(const Oriented& filter, Index from, Index to, Queue& queue) {
  std::vector<std::int32_t> pixels(std::size_t{filter.positions} * filter.taps, -1);
  filter.for_links([&](Index result, FilterProduct::Link link) {
    assert(pixels[result * filter.taps + link.tap] < 0);
    pixels[result * filter.taps + link.tap] = static_cast<std::int32_t>(link.position);
  });
  return {queue.keep(pixels), static_cast<Index>(pixels.size()), filter.channels, from, to};
}

FilterProduct filter_product(const Oriented& filter, Index groups, Queue& queue) {
  constexpr std::size_t tile = FilterProduct::tile;
  const std::size_t tiles = parts_of(filter.outputs, tile);
  std::vector<Four> weights(groups * tiles * filter.taps * filter.channels * tile / 4);
  filter.for_weights([&](std::size_t group, std::size_t output, std::size_t tap,
                         std::size_t channel, float weight) {
    const std::size_t at =
        (((group * tiles + output / tile) * filter.taps + tap) * filter.channels + channel) * tile +
        output % tile;
    weights[at / 4].at[at % 4] = weight;
  });
  ByRow<FilterProduct::Link> links;
  filter.for_links([&](Index result, FilterProduct::Link link) { links.add(result, link); });
  const auto [starts, all_links] = links.upload(filter.positions, queue);
  return {starts, all_links,       queue.keep(weights), filter.positions,
          groups, filter.channels, filter.outputs,      filter.taps};
}

// With this many outputs, cuBLAS gains more than it costs to unfold the windows.
constexpr Index unfolded_outputs = 128;

}  // namespace

std::size_t Wiring::add_tensor(Rows rows) {
  tensors_.push_back({rows});
  return tensors_.size() - 1;
}

void Wiring::connect(std::size_t from, std::size_t to, LinearMap map) {
  tensors_[from].outgoing.push_back(wires_.size());
  tensors_[to].incoming.push_back(wires_.size());
  wires_.push_back({from, to, std::move(map)});
}

void Wiring::forward(std::size_t tensor, Kernels& kernels, const std::vector<float>& offsets) {
  compute(tensor, false, false, offsets, kernels);
}

void Wiring::backward(std::size_t tensor, Kernels& kernels, bool adds) {
  compute(tensor, true, adds, {}, kernels);
}

// Every kernel may spoil these rows.
Index Wiring::scratch(std::size_t size) {
  if (size > scratch_.size) {
    const bool is_last = scratch_.size > 0 && scratch_.forward + scratch_.size == rows_;
    if (!is_last) scratch_.forward = rows_;
    scratch_.size = size;
    rows_ = scratch_.forward + size;
  }
  return scratch_.forward;
}

void Wiring::compute(std::size_t tensor, bool is_transposed, bool adds,
                     const std::vector<float>& offsets, Kernels& kernels) {
  const Tensor& own = tensors_[tensor];
  const Index to = is_transposed ? own.rows.backward : own.rows.forward;
  ByRow<SparseProduct::Term> terms;
  for (const std::size_t index : is_transposed ? own.outgoing : own.incoming) {
    const Wire& wire = wires_[index];
    const Index from = is_transposed ? (*this)[wire.to].backward : (*this)[wire.from].forward;
    const auto append = [&](auto product, Index operand) {
      product.from = operand;
      product.to = to;
      product.adds = std::exchange(adds, true);
      kernels.emplace_back(product);
    };
    if (const auto* filter = std::get_if<Filter>(&wire.map)) {
      const Oriented oriented(*filter, is_transposed);
      if (is_dense(*filter)) {
        const DenseProduct product = dense_product({*filter, false}, queue_);
        append(is_transposed ? transposed(product) : product, from);
      } else if (filter->groups.size() == 1 && oriented.outputs >= unfolded_outputs) {
        const Index windows =
            scratch(std::size_t{oriented.positions} * oriented.taps * oriented.channels);
        kernels.emplace_back(unfolding(oriented, from, windows, queue_));
        append(dense_product(oriented, queue_), windows);
      } else {
        append(filter_product(oriented, filter->groups.size(), queue_), from);
      }
      continue;
    }
    for (auto [result, operand, weight] : std::get<Sparse>(wire.map)) {
      if (is_transposed) std::swap(result, operand);
      terms.add(result, {from + operand, weight});
    }
  }
  if (adds && terms.empty() && offsets.empty()) return;
  const auto [starts, all_terms] = terms.upload(own.rows.size, queue_);
  kernels.emplace_back(
      SparseProduct{starts, all_terms, queue_.keep(offsets), own.rows.size, to, adds});
}

}  // namespace provenn::device
