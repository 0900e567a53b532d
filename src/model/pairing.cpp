#include "model/pairing.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "base/parameters.hpp"
#include "model/cone.hpp"
#include "model/idle_inputs.hpp"

namespace provenn {
namespace {

bool has_neurons(const Node& node) {
  return node.function != nullptr || is_extremum(node.operation);
}

// The layer that a node is part of, if there is one.
const LoweredLayer* layer_of(const Graph& graph, const Node& node) {
  const auto next = std::ranges::upper_bound(graph.layers(), node.first, {}, &LoweredLayer::first);
  return next != graph.layers().begin() && node.first < next[-1].end ? &next[-1] : nullptr;
}

// A node of neurons, with the row of weights that its first neuron is fed from.
struct FedNeurons {
  const Node* neurons = nullptr;
  const Node* weights = nullptr;
  Value row = 0;
};

std::optional<FedNeurons> find_feed(const Graph& graph, const Node& neurons) {
  Value value = neurons.first;
  for (int steps = 0; steps < 32; ++steps) {
    const Node& node = node_of(graph, value);
    const Value i = value - node.first;
    if (node.operation == Operation::linear) return FedNeurons{&neurons, &node, i};
    if (node.left.empty() || node.operation == Operation::matrix_product) break;
    const bool is_constant = node_of(graph, node.left[i]).operation == Operation::constant;
    value = is_constant && !node.right.empty() ? node.right[i] : node.left[i];
  }
  return std::nullopt;
}

// The positions of one convolution share their weights too, but are no runs of a network.
bool are_alike(const Graph& graph, const Node& first, const Node& second, double most_distance) {
  const LoweredLayer* layer = layer_of(graph, first);
  if (&first != &second && layer != nullptr && layer == layer_of(graph, second)) return false;
  const std::span<const double> a = first.coefficients->nearest();
  const std::span<const double> b = second.coefficients->nearest();
  double distance = 0;
  double size = 0;
  for (std::size_t i = 0; i < a.size(); i += 1 + a.size() / 1021) {
    distance += std::abs(a[i] - b[i]);
    size += std::abs(a[i]) + std::abs(b[i]);
  }
  return 2 * distance <= most_distance * size;
}

// The nodes of neurons that have the same shape, and are fed by weights of the same shape.
std::vector<std::vector<FedNeurons>> group_by_shape(const Graph& graph) {
  using Shape = std::tuple<int, const Function*, Value, std::size_t, Value, Value>;
  std::map<Shape, std::vector<FedNeurons>> by_shape;
  for (const Node& node : graph.nodes()) {
    const auto fed = has_neurons(node) && node.size > 1 ? find_feed(graph, node) : std::nullopt;
    if (!fed) continue;
    by_shape[{static_cast<int>(node.operation), node.function, node.size, fed->weights->left.size(),
              fed->weights->size, fed->row}]
        .push_back(*fed);
  }
  std::vector<std::vector<FedNeurons>> groups;
  for (auto& [shape, group] : by_shape) {
    if (group.size() > 1) groups.push_back(std::move(group));
  }
  return groups;
}

// A node or a lowered layer, which moves as a whole.
struct Part {
  std::span<const Node> nodes;
  const LoweredLayer* layer = nullptr;
  // Twice the layers of neurons up to it, less one if it has neurons. No part reads one of a later
  // stage, and no neurons read others of their stage.
  std::size_t stage = 0;
  const Node* partner = nullptr;  // The earlier twin.
};

std::vector<Part> find_parts(const Graph& graph, Value leading, Context& context) {
  std::vector<Part> parts;
  std::vector<std::uint32_t> depths;
  depths.reserve(graph.value_count());
  std::uint32_t deepest = 0;
  std::uint32_t least = 0;
  for (std::span rest(graph.nodes()); !rest.empty();) {
    context.check();
    if (rest.front().first == leading) least = deepest;
    const LoweredLayer* layer = layer_of(graph, rest.front());
    const auto end = layer == nullptr
                         ? rest.begin() + 1
                         : std::ranges::lower_bound(rest, layer->end, {}, &Node::first);
    const std::span<const Node> nodes(rest.begin(), end);
    std::uint32_t depth = least;
    for (const Node& node : nodes) {
      for (const Values* operands : {&node.left, &node.right}) {
        for (const Value operand : *operands) {
          if (operand < depths.size()) depth = std::max(depth, depths[operand]);
        }
      }
    }
    const bool is_layer_of_neurons = std::ranges::any_of(nodes, has_neurons);
    if (is_layer_of_neurons) deepest = std::max(deepest, ++depth);
    depths.resize(nodes.back().first + nodes.back().size, depth);
    parts.push_back({nodes, layer, 2 * std::size_t{depth} - (is_layer_of_neurons ? 1 : 0)});
    rest = rest.subspan(nodes.size());
  }
  return parts;
}

// Gives partners to the parts, and returns whether it found any.
bool find_partners(const Graph& graph, const std::vector<std::vector<FedNeurons>>& groups,
                   std::vector<Part>& parts, const Parameters& parameters) {
  const auto part_of = [&](const Node& node) -> Part& {
    return std::ranges::upper_bound(parts, node.first, {},
                                    [](const Part& part) { return part.nodes.front().first; })[-1];
  };
  bool has_any = false;
  for (const std::vector<FedNeurons>& group : groups) {
    std::map<std::size_t, std::vector<FedNeurons>> single_by_stage;
    for (const FedNeurons& fed : group) {
      Part& part = part_of(*fed.neurons);
      if (part.layer != nullptr) continue;
      std::vector<FedNeurons>& single = single_by_stage[part.stage];
      const auto last = single.begin() + std::min<std::ptrdiff_t>(std::ssize(single), 64);
      const auto partner = std::find_if(single.begin(), last, [&](const FedNeurons& other) {
        return are_alike(graph, *other.weights, *fed.weights, parameters.twin_weight_distance);
      });
      if (partner == last) {
        single.push_back(fed);
        continue;
      }
      part.partner = partner->neurons;
      single.erase(partner);
      has_any = true;
    }
  }
  return has_any;
}

// Copies parts into a new graph, but none that it has already (hash consing).
class Copier {
 public:
  Copier(const Graph& source, std::vector<bool> is_idle)
      : source_(source), is_idle_(std::move(is_idle)) {
    result_.places.resize(source.value_count());
  }

  Value place_of(const Node& node) const { return result_.places[node.first]; }
  Graph& graph() { return *result_.graph; }

  // Returns false if the part was there already.
  bool copy(const Part& part) {
    if (find(part.nodes)) return false;
    for (const Node& node : part.nodes) {
      const bool is_input = node.operation == Operation::input;
      const Value first =
          (is_input ? graph().add_inputs(node.size) : graph().add_copy(moved(node)))[0];
      if (!is_input) known_.emplace(hash_of(graph().nodes().back()), graph().nodes().size() - 1);
      settle(node, first);
      if (is_input) merge_idle(node);
    }
    if (part.layer != nullptr) {
      graph().record({part.layer->linear, places_of(part.layer->operand),
                      places_of(part.layer->results), place_of(part.nodes.front()),
                      static_cast<Value>(graph().value_count())});
    }
    return true;
  }

  PairedGraph finish(Value leading) {
    for (const auto& [input, place] : idle_places_) result_.places[input] = place;
    graph().outputs = places_of(source_.outputs);
    graph().float64 = source_.float64;
    graph().overflows_as_run = source_.overflows_as_run;
    graph().has_steps = source_.has_steps;
    for (Value value = 0; value < leading; ++value)
      result_.leading = std::max(result_.leading, result_.places[value] + 1);
    return std::move(result_);
  }

 private:
  Values places_of(Values values) const {
    for (Value& value : values) value = result_.places[value];
    return values;
  }

  Node moved(Node node) const {
    node.left = places_of(std::move(node.left));
    node.right = places_of(std::move(node.right));
    return node;
  }

  void settle(const Node& node, Value first) {
    for (Value i = 0; i < node.size; ++i) result_.places[node.first + i] = first + i;
  }

  // Nodes read one idle input in place of all, so two runs that differ only in those become one.
  void merge_idle(const Node& inputs) {
    for (Value input = inputs.first; input < inputs.first + inputs.size; ++input) {
      if (!is_idle_[input]) continue;
      idle_places_.emplace_back(input, result_.places[input]);
      result_.places[input] = idle_places_.front().second;
    }
  }

  static std::size_t hash_of(const Node& node) {
    std::size_t hash = node.size;
    for (const Values* operands : {&node.left, &node.right}) {
      for (const Value operand : *operands) hash = hash * 1'000'003 + operand;
    }
    return hash + (node.coefficients ? std::hash<double>()(node.coefficients->nearest()[0]) : 0);
  }

  // The nodes must be there in a row, since a layer is copied whole and may repeat itself.
  bool find(std::span<const Node> nodes) {
    if (nodes.front().operation == Operation::input) return false;
    for (auto [entry, end] = known_.equal_range(hash_of(moved(nodes.front()))); entry != end;
         ++entry) {
      std::size_t next = entry->second;
      if (std::ranges::all_of(nodes, [&](const Node& node) { return match(node, next++); }))
        return true;
    }
    return false;
  }

  bool match(const Node& old, std::size_t index) {
    if (index >= graph().nodes().size()) return false;
    const Node node = moved(old);
    const Node& other = graph().nodes()[index];
    if (other.left != node.left || other.right != node.right || other.limits != node.limits ||
        other.shares != node.shares || !rules_.are_same(node, other))
      return false;
    settle(old, other.first);
    return true;
  }

  const Graph& source_;
  std::vector<bool> is_idle_;
  std::vector<std::pair<Value, Value>> idle_places_;
  PairedGraph result_;
  std::multimap<std::size_t, std::size_t> known_;  // The nodes of the new graph, by their hashes.
  RuleComparison rules_;
};

}  // namespace

bool RuleComparison::are_same(const Node& a, const Node& b) {
  if (a.operation != b.operation || a.function != b.function || a.size != b.size ||
      a.depth != b.depth || a.left.size() != b.left.size() || a.right.size() != b.right.size())
    return false;
  if (a.coefficients == b.coefficients) return true;
  const Coefficients& first = *a.coefficients;
  const Coefficients& second = *b.coefficients;
  const auto [entry, is_new] = known_.try_emplace({&first, &second});
  if (!is_new) return entry->second;
  if (!std::ranges::equal(first.nearest(), second.nearest())) return false;
  for (std::size_t i = 0; i < first.size() && !(first.all_doubles() && second.all_doubles()); ++i) {
    if (first.exact(i) != second.exact(i)) return false;
  }
  return entry->second = true;
}

std::optional<PairedGraph> pair_runs(const Graph& graph, Value leading, Context& context,
                                     const Formula* formula) {
  const auto groups = group_by_shape(graph);
  if (groups.empty()) return std::nullopt;
  std::vector<Part> parts = find_parts(graph, leading, context);
  if (!find_partners(graph, groups, parts, context.parameters())) return std::nullopt;

  // Twins have one stage, in which no part reads another. So the second may follow the first.
  std::ranges::stable_sort(parts, {}, [](const Part& part) {
    return std::pair(part.stage,
                     (part.partner != nullptr ? *part.partner : part.nodes.front()).first);
  });
  Copier copier(graph, formula != nullptr ? find_idle_inputs(graph, *formula)
                                          : std::vector<bool>(graph.value_count()));
  bool is_last_new = false;
  for (const Part& part : parts) {
    context.check();
    const bool is_new = copier.copy(part);
    if (is_new && is_last_new && part.partner != nullptr)
      copier.graph().twins.push_back(
          {copier.place_of(*part.partner), copier.place_of(part.nodes[0])});
    is_last_new = is_new;
  }
  return copier.finish(leading);
}

}  // namespace provenn
