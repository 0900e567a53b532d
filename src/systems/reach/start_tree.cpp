#include "systems/reach/start_tree.hpp"

#include <algorithm>
#include <cassert>
#include <limits>
#include <ranges>

namespace provenn::systems {

StartTree::StartTree(std::size_t roots) : parts_(roots), roots_(roots), open_roots_(roots) {}

StartTree::Node StartTree::root_of(Node node) const {
  while (node >= roots_) node = parts_[node].parent;
  return node;
}

double StartTree::volume(Node node) const {
  double volume = 1;
  for (; node >= roots_; node = parts_[node].parent) volume /= 2;
  return volume;
}

// Two halves share their border, whatever its rounding.
std::vector<Interval> StartTree::shares(Node node, std::size_t sides) const {
  std::vector<Node> path;
  for (; node >= roots_; node = parts_[node].parent) path.push_back(node);
  std::vector<Interval> box(sides, {0, 1});
  for (const Node half : std::views::reverse(path)) {
    const Part& whole = parts_[parts_[half].parent];
    box.resize(std::max(box.size(), whole.side + 1), {0, 1});
    Interval& share = box[whole.side];
    (half == whole.halves ? share.upper : share.lower) = share.middle();
  }
  return box;
}

void StartTree::halve(Node node, std::size_t side) {
  assert(parts_[node].halves == 0);
  parts_[node].halves = parts_.size();
  parts_[node].side = side;
  parts_.resize(parts_.size() + 2, {.parent = node});
}

void StartTree::prove(Node node) {
  while (!parts_[node].is_proved) {
    parts_[node].is_proved = true;
    if (node < roots_) {
      --open_roots_;
      return;
    }
    node = parts_[node].parent;
    if (!parts_[parts_[node].halves].is_proved || !parts_[parts_[node].halves + 1].is_proved)
      return;
  }
}

void StartTree::raise(Node node, std::size_t safe_steps) {
  parts_[node].safe_steps = std::max(parts_[node].safe_steps, safe_steps);
}

std::size_t StartTree::safe_steps(Node node) const {
  return std::max(parts_[node].safe_steps, node < roots_ ? 0 : safe_steps(parts_[node].parent));
}

bool StartTree::is_proved(Node node) const {
  while (node >= roots_ && !parts_[node].is_proved) node = parts_[node].parent;
  return parts_[node].is_proved;
}

// A half comes after its parent, so one pass hands the safe steps down and another gathers them.
void StartTree::for_each_region(std::size_t sides,
                                const std::function<void(Node, bool, std::size_t)>& visit) const {
  constexpr std::size_t all_steps = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> steps(parts_.size());
  for (Node node = 0; node < parts_.size(); ++node) {
    const Part& part = parts_[node];
    steps[node] = part.is_proved
                      ? all_steps
                      : std::max(part.safe_steps, node < roots_ ? 0 : steps[part.parent]);
  }
  std::vector<bool> is_region(parts_.size(), true);
  for (Node node = parts_.size(); node-- > 0;) {
    const Node low = parts_[node].halves;
    if (low == 0) continue;
    steps[node] = std::min(steps[low], steps[low + 1]);
    is_region[node] = parts_[node].side >= sides ||
                      (is_region[low] && is_region[low + 1] && steps[low] == steps[low + 1]);
  }
  std::vector<Node> unvisited;
  for (Node root = roots_; root-- > 0;) unvisited.push_back(root);
  while (!unvisited.empty()) {
    const Node node = unvisited.back();
    unvisited.pop_back();
    if (is_region[node]) {
      visit(node, steps[node] == all_steps, steps[node] == all_steps ? 0 : steps[node]);
    } else {
      unvisited.insert(unvisited.end(), {parts_[node].halves + 1, parts_[node].halves});
    }
  }
}

}  // namespace provenn::systems
