#include "device/wiring.hpp"

#include <algorithm>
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

// One window over all positions is a dense layer.
bool is_dense(const Filter& filter) {
  std::int32_t next = 0;
  return filter.groups.size() == 1 && filter.pixels.size() == filter.taps &&
         filter.taps == filter.operand_positions &&
         std::ranges::all_of(filter.pixels, [&](std::int32_t pixel) { return pixel == next++; });
}

// cuBLAS is fastest on rows that start at multiples of 16 bytes.
DenseProduct dense_product(const Filter& filter, bool is_transposed, Queue& queue) {
  const auto width = static_cast<Index>(filter.channels * filter.taps);
  const auto height = static_cast<Index>(filter.outputs);
  const Index stride = rounded_up(width, 4);
  std::vector<float> matrix(filter.outputs * stride);
  for (std::size_t i = 0; i < filter.groups[0].size(); ++i) {
    matrix[i / width * stride + i % filter.taps * filter.channels + i % width / filter.taps] =
        static_cast<float>(filter.groups[0][i]);
  }
  return {.weights = queue.keep(matrix),
          .stride = stride,
          .is_transposed = is_transposed,
          .rows = is_transposed ? width : height,
          .depth = is_transposed ? height : width};
}

// The transpose of a convolution is one too, with its channels and outputs exchanged and each link
// turned round.
FilterProduct filter_product(const Filter& filter, bool is_transposed, Queue& queue) {
  constexpr std::size_t tile = FilterProduct::tile;
  const std::size_t taps = filter.taps;
  const std::size_t channels = is_transposed ? filter.outputs : filter.channels;
  const std::size_t outputs = is_transposed ? filter.channels : filter.outputs;
  const std::size_t tiles = parts_of(outputs, tile);
  std::vector<Four> weights(filter.groups.size() * tiles * taps * channels * tile / 4);
  for (std::size_t group = 0; group < filter.groups.size(); ++group) {
    for (std::size_t i = 0; i < filter.outputs * filter.channels; ++i) {
      std::size_t output = i / filter.channels;
      std::size_t channel = i % filter.channels;
      if (is_transposed) std::swap(output, channel);
      for (std::size_t tap = 0; tap < taps; ++tap) {
        const std::size_t at =
            (((group * tiles + output / tile) * taps + tap) * channels + channel) * tile +
            output % tile;
        weights[at / 4].at[at % 4] = static_cast<float>(filter.groups[group][i * taps + tap]);
      }
    }
  }

  ByRow<FilterProduct::Link> links;
  for (Index i = 0; i < filter.pixels.size(); ++i) {
    if (filter.pixels[i] < 0) continue;
    auto result = static_cast<Index>(i / taps);
    auto operand = static_cast<Index>(filter.pixels[i]);
    if (is_transposed) std::swap(result, operand);
    links.add(result, {operand, static_cast<Index>(i % taps)});
  }
  const std::size_t positions =
      is_transposed ? filter.operand_positions : filter.pixels.size() / taps;
  const auto [starts, all_links] = links.upload(positions, queue);
  return {.starts = starts,
          .links = all_links,
          .weights = queue.keep(weights),
          .positions = static_cast<Index>(positions),
          .groups = static_cast<Index>(filter.groups.size()),
          .channels = static_cast<Index>(channels),
          .outputs = static_cast<Index>(outputs),
          .taps = static_cast<Index>(taps)};
}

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

void Wiring::compute(std::size_t tensor, bool is_transposed, bool adds,
                     const std::vector<float>& offsets, Kernels& kernels) {
  const Tensor& own = tensors_[tensor];
  const Index to = is_transposed ? own.rows.backward : own.rows.forward;
  ByRow<SparseProduct::Term> terms;
  for (const std::size_t index : is_transposed ? own.outgoing : own.incoming) {
    const Wire& wire = wires_[index];
    const Index from = is_transposed ? (*this)[wire.to].backward : (*this)[wire.from].forward;
    const auto append = [&](auto product) {
      product.from = from;
      product.to = to;
      product.adds = std::exchange(adds, true);
      kernels.emplace_back(product);
    };
    if (const auto* filter = std::get_if<Filter>(&wire.map)) {
      is_dense(*filter) ? append(dense_product(*filter, is_transposed, queue_))
                        : append(filter_product(*filter, is_transposed, queue_));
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
