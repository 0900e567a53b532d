#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/hardware.hpp"
#include "kernels/aligned_vector.hpp"

namespace provenn::tensor {

/// The engine sees every tensor as positions with channels: pixels with their features, or tokens
/// with theirs. A dense layer has one position. Element `position * channels + channel`.
struct Layout {
  std::size_t positions = 0;
  std::size_t channels = 1;

  std::size_t size() const { return positions * channels; }
  bool operator==(const Layout&) const = default;
};

// The loops over lanes are not unrolled, since GCC would do that first and then miss the vectors.

/// It looks at the bits but for the sign, which compiles to vector instructions where `==` does
/// not.
template <typename Number>
bool is_zero(const Number* lanes, std::size_t count) {
  using Bits = std::conditional_t<sizeof(Number) == 4, std::uint32_t, std::uint64_t>;
  Bits any = 0;
#pragma GCC unroll 1
  for (std::size_t i = 0; i < count; ++i) any |= std::bit_cast<Bits>(lanes[i]);
  return static_cast<Bits>(any << 1) == 0;
}

template <typename Number>
void add_multiple(Number* __restrict to, Number factor, const Number* __restrict from,
                  std::size_t count) {
#pragma GCC unroll 1
  for (std::size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

template <typename Number>
void scale_lanes(Number* lanes, Number factor, std::size_t count) {
#pragma GCC unroll 1
  for (std::size_t i = 0; i < count; ++i) lanes[i] *= factor;
}

/// Calls `job(lanes)`, compiled for wide vectors, and with the usual counts of lanes as constants.
template <typename Job>
void with_lanes(std::size_t lanes, const Job& job) {
  vectorised([&] {
    if (lanes == 16) return job(std::integral_constant<std::size_t, 16>());
    if (lanes == 8) return job(std::integral_constant<std::size_t, 8>());
    job(lanes);
  });
}

/// Several tensors of one layout, one in each *lane*, with the lanes of an element side by side.
///
/// Only the positions that were touched are stored, and all others are zero. So the influence of a
/// pixel on a layer, or of a layer on a later neuron, costs only as much as its *patch*: the part
/// of the image that a receptive field covers (Xu et al. 2020).
template <typename Number>
class Batch {
 public:
  /// Makes it all zero, and keeps the memory.
  void reset(Layout layout, std::size_t lanes) {
    for (const std::uint32_t position : positions_) slots_[position] = 0;
    if (slots_.size() < layout.positions) slots_.resize(layout.positions);
    positions_.clear();
    numbers_.clear();
    layout_ = layout;
    lanes_ = lanes;
  }

  Layout layout() const { return layout_; }
  std::size_t lanes() const { return lanes_; }
  /// The count of numbers at one position.
  std::size_t stride() const { return layout_.channels * lanes_; }
  bool empty() const { return positions_.empty(); }
  std::size_t bytes() const {
    return numbers_.capacity() * sizeof(Number) + slots_.size() * sizeof(std::uint32_t);
  }

  /// The stored positions, and their numbers in the same order.
  std::span<const std::uint32_t> positions() const { return positions_; }
  std::span<Number> numbers() { return numbers_; }
  std::span<const Number> numbers() const { return numbers_; }

  /// The numbers at a position, or null if it is not stored.
  const Number* find(std::size_t position) const {
    assert(position < layout_.positions);
    return slots_[position] == 0 ? nullptr : &numbers_[(slots_[position] - 1) * stride()];
  }
  const Number* find_element(std::size_t element) const {
    const Number* numbers = find(position_of(element));
    return numbers == nullptr
               ? nullptr
               : numbers + (element - position_of(element) * layout_.channels) * lanes_;
  }
  /// Stores a position if it is new, which may move the numbers of all others.
  Number* touch(std::size_t position) {
    assert(position < layout_.positions);
    if (slots_[position] == 0) store(position);
    return &numbers_[(slots_[position] - 1) * stride()];
  }
  Number* touch_element(std::size_t element) {
    return touch(position_of(element)) +
           (element - position_of(element) * layout_.channels) * lanes_;
  }
  void reserve(std::size_t positions) { numbers_.reserve(positions * stride()); }
  /// Gives back memory if most of it is unused.
  void trim() {
    if (numbers_.capacity() > 2 * numbers_.size()) numbers_.shrink_to_fit();
  }

  /// Calls `visit(element, lanes)` for each stored element.
  template <typename Visit>
  void for_elements(const Visit& visit) {
    visit_elements(numbers_.data(), visit);
  }
  template <typename Visit>
  void for_elements(const Visit& visit) const {
    visit_elements(numbers_.data(), visit);
  }

  void add(const Batch& other, Number factor = 1) {
    assert(layout_ == other.layout_ && lanes_ == other.lanes_);
    const std::size_t count = stride();
    reserve(other.positions_.size());
    for (const std::uint32_t position : other.positions_) {
      Number* to = touch(position);
      const Number* from = other.find(position);
      vectorised([&] { add_multiple(to, factor, from, count); });
    }
  }
  /// Adds a batch whose numbers are not needed again, which often saves the copy.
  void absorb(Batch& other) {
    if (positions_.size() < other.positions_.size()) std::swap(*this, other);
    add(other);
  }

 private:
  // Dividing 32 bits is several times as fast as dividing 64.
  std::size_t position_of(std::size_t element) const {
    return static_cast<std::uint32_t>(element) / static_cast<std::uint32_t>(layout_.channels);
  }
  [[gnu::noinline]] void store(std::size_t position) {
    positions_.push_back(position);
    slots_[position] = positions_.size();
    numbers_.resize(numbers_.size() + stride());
  }

  template <typename Pointer, typename Visit>
  void visit_elements(Pointer lanes, const Visit& visit) const {
    const std::size_t channels = layout_.channels;
    for (const std::uint32_t position : positions_) {
      for (std::size_t channel = 0; channel < channels; ++channel, lanes += lanes_) {
        visit(position * channels + channel, lanes);
      }
    }
  }

  Layout layout_;
  std::size_t lanes_ = 0;
  std::vector<std::uint32_t> positions_;
  std::vector<std::uint32_t> slots_;  // For each position, 1 + its place in `positions_`, or 0.
  kernels::AlignedVector<Number> numbers_;
};

}  // namespace provenn::tensor
