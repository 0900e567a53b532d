#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "exact/interval.hpp"

namespace provenn::systems {

/// Cuts some boxes in halves, and keeps what is proved of the runs from each part.
class StartTree {
 public:
  using Node = std::size_t;

  /// The roots are the nodes from 0 on.
  explicit StartTree(std::size_t roots);

  std::size_t roots() const { return roots_; }
  std::size_t size() const { return parts_.size(); }
  Node root_of(Node node) const;
  /// As a share of its root's.
  double volume(Node node) const;
  /// For each of at least so many sides of the root's box, the share of the way through it that the
  /// part spans.
  std::vector<Interval> shares(Node node, std::size_t sides) const;

  void halve(Node node, std::size_t side);
  /// The first of a part's two halves, or 0 if it is whole.
  Node halves(Node node) const { return parts_[node].halves; }
  /// The side across which a part was halved.
  std::size_t cut_side(Node node) const { return parts_[node].side; }

  /// The most steps that the part or one that holds it is known to be safe for.
  std::size_t safe_steps(Node node) const;
  void prove(Node node);
  /// Records that no run from the part fails before this step.
  void raise(Node node, std::size_t safe_steps);
  /// Whether the part is proved, by itself or with one that holds it.
  bool is_proved(Node node) const;
  bool is_all_proved() const { return open_roots_ == 0; }

  /// Visits parts that tile the roots, each with whether it is proved and with its safe steps. They
  /// are cut across the first `sides` sides alone, and only where the halves are known unequally
  /// far.
  void for_each_region(std::size_t sides,
                       const std::function<void(Node, bool, std::size_t)>& visit) const;

 private:
  struct Part {
    Node parent = 0;
    Node halves = 0;
    std::size_t side = 0;
    std::size_t safe_steps = 0;
    bool is_proved = false;
  };

  std::vector<Part> parts_;
  std::size_t roots_;
  std::size_t open_roots_;
};

}  // namespace provenn::systems
