#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "tensor/tensor_graph.hpp"

namespace provenn::tensor {

/// Batches whose memory waits to be used again. Passes on one thread may share them.
template <typename Number>
using SpareBatches = std::vector<std::unique_ptr<Batch<Number>>>;

/// A batch for each node of a graph, and the steps through linear nodes that every pass takes,
/// forwards or backwards. A node has memory only from its first use until it is released.
template <typename Number>
class Pass {
 public:
  explicit Pass(const TensorGraph& graph) : graph_(&graph), batches_(graph.nodes().size()) {}

  /// Makes every batch zero.
  void start(std::size_t lanes) {
    for (std::size_t node = 0; node < batches_.size(); ++node) release(node);
    lanes_ = lanes;
  }
  std::size_t lanes() const { return lanes_; }
  bool is_zero_at(std::size_t node) const { return !batches_[node] || batches_[node]->empty(); }

  Batch<Number>& operator[](std::size_t node) {
    if (!batches_[node]) acquire(node);
    return *batches_[node];
  }
  void release(std::size_t node) {
    if (batches_[node]) spare.push_back(std::move(batches_[node]));
  }
  /// Releases the operands that no later node reads.
  void release_operands(std::size_t node) {
    for (const std::uint32_t operand : (*graph_)[node].operands) {
      if ((*graph_)[operand].last_reader == node) release(operand);
    }
  }
  /// Gives back the memory that the nodes' batches do not use.
  void trim() {
    for (const auto& batch : batches_) {
      if (batch) batch->trim();
    }
  }
  std::size_t bytes() const {
    std::size_t sum = 0;
    for (const auto& batch : batches_) sum += batch ? batch->bytes() : 0;
    return sum;
  }

  /// Computes a node from its operands, without an offset. `linear` is its own operator, or the
  /// tangent of a matrix product.
  void apply(std::size_t node, const LinearOperator& linear) {
    linear.apply(sources_of(node), (*this)[node]);
  }
  void apply_magnitudes(std::size_t node, const LinearOperator& linear) {
    linear.apply_magnitudes(sources_of(node), (*this)[node]);
  }
  /// Hands a node's batch back to its operands. `changes_of(operand)` is as `Target::changes`.
  void transpose(std::size_t node, const LinearOperator& linear, const auto& changes_of) {
    targets_.clear();
    for (const std::uint32_t operand : (*graph_)[node].operands) {
      targets_.push_back({&(*this)[operand], changes_of(operand)});
    }
    linear.transpose((*this)[node], targets_);
  }

  SpareBatches<Number> spare;

 private:
  [[gnu::noinline]] void acquire(std::size_t node) {
    if (spare.empty()) spare.push_back(std::make_unique<Batch<Number>>());
    batches_[node] = std::move(spare.back());
    spare.pop_back();
    batches_[node]->reset((*graph_)[node].layout, lanes_);
  }

  Sources<Number> sources_of(std::size_t node) {
    sources_.clear();
    for (const std::uint32_t operand : (*graph_)[node].operands)
      sources_.push_back(&(*this)[operand]);
    return sources_;
  }

  const TensorGraph* graph_;
  std::size_t lanes_ = 0;
  std::vector<std::unique_ptr<Batch<Number>>> batches_;
  std::vector<const Batch<Number>*> sources_;
  std::vector<Target<Number>> targets_;
};

}  // namespace provenn::tensor
