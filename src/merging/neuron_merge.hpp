#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "merging/dense_layer.hpp"
#include "merging/reduction.hpp"

namespace provenn {

/// A perceptron with groups of neurons merged, whose output is nowhere below the original's
/// (Elboher, Gottschlich and Katz 2020).
///
/// Each neuron past the first hidden layer is split into a copy that raises the output and one that
/// lowers it, and each outgoing edge goes to the copy that its sign calls for. Those two classes
/// are all that the argument needs (Liu et al. 2024). A group of raising copies takes the greatest
/// of its members' incoming weights and biases, and a group of lowering ones the least; outgoing
/// weights add up. Since the layer before is never negative, a raising group is at least each of
/// its members, and a lowering group at most. The first hidden layer reads the inputs, which may be
/// negative, so it stays as it is. Every weight is rounded in its group's direction.
class MergedNetwork {
 public:
  /// Two groups of one layer and class, each named by a member.
  struct Pair {
    std::size_t layer = 0;
    bool raises = true;
    std::array<std::uint32_t, 2> members{};
  };

  /// Splits the neurons into their classes, and merges none yet.
  explicit MergedNetwork(Perceptron original);

  /// Up to `count` disjoint pairs, those whose incoming weights differ least first.
  std::vector<Pair> best_pairs(std::size_t count, Context& context) const;
  void merge(const Pair& pair);
  /// Leaves one group for each layer and class.
  void saturate();
  /// Gives the `count` members that are most to blame for the output at a point a group each.
  void refine(const Point& point, std::size_t count);

  bool is_exact() const { return first_merged_layer() == layers_.size(); }
  /// The layers in doubles, which attacks evaluate.
  std::span<const DenseLayer> layers() const { return layers_; }
  double pass_work() const;
  /// The network that the verifier gets. The layers before the first merged one are the original's
  /// own, unsplit.
  std::shared_ptr<const Graph> graph() const;
  /// The hidden neurons of that graph.
  std::size_t neurons() const;

 private:
  struct Group {
    bool raises = true;
    std::vector<std::uint32_t> members;
  };
  // The original's weights and biases, rounded down (index 0) and up (index 1).
  using Rounded = std::array<DenseLayer, 2>;

  std::size_t first_merged_layer() const;
  std::vector<double> incoming(std::size_t layer, const Group& group) const;
  std::size_t source(std::size_t layer, std::size_t neuron, const Group& reader,
                     double weight) const;
  DenseLayer connect(std::size_t layer, bool to_unsplit) const;
  void regroup(std::size_t layer);

  std::shared_ptr<const Perceptron> original_;
  std::shared_ptr<const std::vector<Rounded>> rounded_;
  std::vector<std::vector<Group>> groups_;  // By layer; the first has none.
  std::vector<std::vector<std::array<std::uint32_t, 2>>> group_of_;  // By layer, neuron and class.
  std::vector<DenseLayer> layers_;
};

}  // namespace provenn
