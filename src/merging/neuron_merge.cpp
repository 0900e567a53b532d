#include "merging/neuron_merge.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <tuple>

#include "attack/forward_pass.hpp"

namespace provenn {
namespace {

std::array<DenseLayer, 2> round_both_ways(const Perceptron::Layer& layer) {
  DenseLayer down{layer.width};
  DenseLayer up{layer.width};
  for (std::size_t i = 0; i < layer.weights->size(); ++i) {
    const Interval weight = layer.weights->enclosure(i);
    down.weights.push_back(weight.lower);
    up.weights.push_back(weight.upper);
  }
  for (std::size_t i = 0; i < layer.size(); ++i) {
    const Interval bias = layer.biases.enclosure(i);
    down.biases.push_back(bias.lower);
    up.biases.push_back(bias.upper);
  }
  return {std::move(down), std::move(up)};
}

double outermost(bool raises, double a, double b) {
  return raises ? std::max(a, b) : std::min(a, b);
}

// The class of the copy that feeds a neuron of the given class through a weight.
bool feeder_raises(bool reader_raises, double weight) { return reader_raises == (weight > 0); }

Values add_layer(Graph& graph, Values operands, std::shared_ptr<const Coefficients> weights,
                 Coefficients biases) {
  if (operands.empty() || biases.size() == 0) return graph.add_constants(std::move(biases));
  const Values products = graph.add_linear(std::move(weights), std::move(operands));
  return graph.add_binary(Operation::add, products, graph.add_constants(std::move(biases)));
}

}  // namespace

MergedNetwork::MergedNetwork(Perceptron original)
    : original_(std::make_shared<const Perceptron>(std::move(original))) {
  const std::size_t depth = original_->layers.size();
  std::vector<Rounded> rounded;
  rounded.reserve(depth);
  for (const Perceptron::Layer& layer : original_->layers)
    rounded.push_back(round_both_ways(layer));
  layers_.resize(depth);
  layers_.front() = rounded.front().front();
  rounded_ = std::make_shared<const std::vector<Rounded>>(std::move(rounded));

  groups_.resize(depth);
  group_of_.resize(depth);
  if (depth > 1) groups_.back().push_back({true, {0}});
  for (std::size_t layer = depth - 1; layer > 1; --layer) {
    std::set<std::pair<bool, std::uint32_t>> copies;
    for (const Group& reader : groups_[layer]) {
      const std::vector<double> weights = incoming(layer, reader);
      for (std::uint32_t neuron = 0; neuron < weights.size(); ++neuron) {
        const double weight = weights[neuron];
        if (weight != 0) copies.emplace(feeder_raises(reader.raises, weight), neuron);
      }
    }
    for (const auto& [raises, neuron] : copies) groups_[layer - 1].push_back({raises, {neuron}});
  }
  for (std::size_t layer = 1; layer < depth; ++layer) regroup(layer);
}

// The group's weight from each neuron of the original's layer before.
std::vector<double> MergedNetwork::incoming(std::size_t layer, const Group& group) const {
  const DenseLayer& rounded = (*rounded_)[layer][group.raises ? 1 : 0];
  std::vector<double> weights(rounded.width, group.raises ? -infinity : infinity);
  for (const std::uint32_t member : group.members) {
    std::ranges::transform(weights, rounded.row(member), weights.begin(),
                           std::bind_front(outermost, group.raises));
  }
  return weights;
}

// What stands for a neuron of the layer before, for a group that reads it with a weight not zero.
std::size_t MergedNetwork::source(std::size_t layer, std::size_t neuron, const Group& reader,
                                  double weight) const {
  if (layer == 1) return neuron;
  return group_of_[layer - 1][neuron][feeder_raises(reader.raises, weight) ? 1 : 0];
}

DenseLayer MergedNetwork::connect(std::size_t layer, bool to_unsplit) const {
  DenseLayer dense{to_unsplit ? original_->layers[layer].width : groups_[layer - 1].size()};
  for (const Group& group : groups_[layer]) {
    const std::vector<double> weights = incoming(layer, group);
    std::vector<double> row = to_unsplit ? weights : std::vector<double>(dense.width);
    for (std::size_t neuron = 0; !to_unsplit && neuron < weights.size(); ++neuron) {
      if (weights[neuron] == 0) continue;
      double& sum = row[source(layer, neuron, group, weights[neuron])];
      const Interval exact = Interval::point(sum) + Interval::point(weights[neuron]);
      sum = group.raises ? exact.upper : exact.lower;
    }
    dense.weights.insert(dense.weights.end(), row.begin(), row.end());

    const std::vector<double>& biases = (*rounded_)[layer][group.raises ? 1 : 0].biases;
    double& bias = dense.biases.emplace_back(biases[group.members.front()]);
    for (const std::uint32_t member : group.members) {
      bias = outermost(group.raises, bias, biases[member]);
    }
  }
  return dense;
}

// Brings a layer whose groups have changed up to date, and the one that reads it.
void MergedNetwork::regroup(std::size_t layer) {
  group_of_[layer].resize(original_->layers[layer].size());
  for (std::uint32_t index = 0; index < groups_[layer].size(); ++index) {
    const auto& [raises, members] = groups_[layer][index];
    for (const std::uint32_t member : members) group_of_[layer][member][raises ? 1 : 0] = index;
  }
  layers_[layer] = connect(layer, layer == 1);
  if (layer + 1 < layers_.size()) layers_[layer + 1] = connect(layer + 1, false);
}

std::vector<MergedNetwork::Pair> MergedNetwork::best_pairs(std::size_t count,
                                                           Context& context) const {
  // For each group, the nearest of the later ones.
  std::vector<std::tuple<double, std::size_t, std::size_t, std::size_t>> candidates;
  for (std::size_t layer = 1; layer < layers_.size(); ++layer) {
    const std::vector<Group>& groups = groups_[layer];
    for (std::size_t first = 0; first < groups.size(); ++first) {
      context.check();
      double least = infinity;
      std::size_t nearest = first;
      const auto row = layers_[layer].row(first);
      for (std::size_t second = first + 1; second < groups.size(); ++second) {
        if (groups[second].raises != groups[first].raises) continue;
        const auto other = layers_[layer].row(second);
        double distance = 0;
        for (std::size_t j = 0; j < row.size() && distance < least; ++j) {
          distance = std::max(distance, std::abs(row[j] - other[j]));
        }
        if (distance < least) nearest = second;
        least = std::min(least, distance);
      }
      if (nearest != first) candidates.emplace_back(least, layer, first, nearest);
    }
  }
  std::ranges::sort(candidates);

  std::vector<Pair> pairs;
  std::set<std::pair<std::size_t, std::size_t>> taken;
  for (const auto& [distance, layer, first, second] : candidates) {
    if (pairs.size() == count) break;
    if (taken.contains({layer, first}) || taken.contains({layer, second})) continue;
    taken.insert({{layer, first}, {layer, second}});
    const std::vector<Group>& groups = groups_[layer];
    pairs.push_back(
        {layer, groups[first].raises, {groups[first].members[0], groups[second].members[0]}});
  }
  return pairs;
}

void MergedNetwork::merge(const Pair& pair) {
  std::vector<Group>& groups = groups_[pair.layer];
  const auto group = [&](std::uint32_t member) {
    return groups.begin() + group_of_[pair.layer][member][pair.raises ? 1 : 0];
  };
  std::ranges::copy(group(pair.members[1])->members,
                    std::back_inserter(group(pair.members[0])->members));
  groups.erase(group(pair.members[1]));
  regroup(pair.layer);
}

void MergedNetwork::saturate() {
  for (std::size_t layer = 1; layer < layers_.size(); ++layer) {
    std::vector<Group> classes{{false, {}}, {true, {}}};
    for (const auto& [raises, members] : groups_[layer]) {
      std::ranges::copy(members, std::back_inserter(classes[raises ? 1 : 0].members));
    }
    std::erase_if(classes, [](const Group& group) { return group.members.empty(); });
    groups_[layer] = std::move(classes);
    regroup(layer);
  }
}

// A member's blame is the first-order fall of the output if it stood alone: how far its own value
// is from its group's, times the output's derivative along its own outgoing edges.
void MergedNetwork::refine(const Point& point, std::size_t count) {
  const Skeleton skeleton = skeleton_for_evaluation(layers_);
  ForwardPass<double> pass;
  pass.start(skeleton, skeleton.all_weights(), 1);
  std::ranges::copy(point, pass.inputs().begin());
  pass.run();
  const auto gradients = pass.differentiate(std::array<std::uint32_t, 1>{0}, std::array{1.0});
  std::vector<std::size_t> first{0};  // For each layer, the first variable that it reads.
  for (const DenseLayer& layer : layers_) first.push_back(first.back() + layer.width);
  const auto operand = [&](std::size_t layer, std::size_t i) {
    return pass.values()[first[layer] + i];
  };
  const auto gradient = [&](std::size_t layer, std::size_t i) {
    return layer == layers_.size() ? 1 : gradients[first[layer] + i];
  };
  std::vector<std::tuple<double, std::size_t, std::size_t, std::uint32_t>> blames;
  for (std::size_t layer = 1; layer + 1 < layers_.size(); ++layer) {
    std::vector<std::array<double, 2>> influence(original_->layers[layer].size(), {1e-30, 1e-30});
    for (std::size_t index = 0; index < groups_[layer + 1].size(); ++index) {
      const Group& reader = groups_[layer + 1][index];
      const std::vector<double> weights = incoming(layer + 1, reader);
      for (std::size_t neuron = 0; neuron < weights.size(); ++neuron) {
        influence[neuron][feeder_raises(reader.raises, weights[neuron]) ? 1 : 0] +=
            std::abs(weights[neuron] * gradient(layer + 2, index));
      }
    }
    for (std::size_t index = 0; index < groups_[layer].size(); ++index) {
      const Group& group = groups_[layer][index];
      if (group.members.size() == 1) continue;
      const DenseLayer& own = (*rounded_)[layer][group.raises ? 1 : 0];
      for (const std::uint32_t member : group.members) {
        double sum = own.biases[member];
        for (std::size_t neuron = 0; neuron < own.width; ++neuron) {
          const double weight = own.row(member)[neuron];
          if (weight != 0) sum += weight * operand(layer, source(layer, neuron, group, weight));
        }
        const double blame = std::abs(operand(layer + 1, index) - std::max(sum, 0.0)) *
                             influence[member][group.raises ? 1 : 0];
        blames.emplace_back(std::isnan(blame) ? infinity : blame, layer, index, member);
      }
    }
  }
  std::ranges::sort(blames, std::greater{});
  blames.resize(std::min(count, blames.size()));

  std::set<std::size_t> changed;
  for (const auto& [blame, layer, index, member] : blames) {
    Group& group = groups_[layer][index];
    if (group.members.size() == 1) continue;
    std::erase(group.members, member);
    groups_[layer].push_back({group.raises, {member}});
    changed.insert(layer);
  }
  for (const std::size_t layer : changed) regroup(layer);
}

std::size_t MergedNetwork::first_merged_layer() const {
  const auto is_merged = [](const std::vector<Group>& groups) {
    return std::ranges::any_of(groups, [](const Group& group) { return group.members.size() > 1; });
  };
  return std::ranges::find_if(groups_, is_merged) - groups_.begin();
}

double MergedNetwork::pass_work() const {
  std::size_t weights = 0;
  for (const DenseLayer& layer : layers_) weights += layer.weights.size();
  return static_cast<double>(weights);
}

std::shared_ptr<const Graph> MergedNetwork::graph() const {
  const auto graph = std::make_shared<Graph>();
  graph->float64 = true;
  Values values = graph->add_inputs(layers_.front().width);
  const std::size_t first_merged = first_merged_layer();
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    if (layer > 0) values = graph->add_relu(std::move(values));
    if (layer < first_merged) {
      const Perceptron::Layer& exact = original_->layers[layer];
      values = add_layer(*graph, std::move(values), exact.weights, exact.biases);
    } else {
      DenseLayer dense = connect(layer, layer == first_merged);
      values = add_layer(*graph, std::move(values),
                         std::make_shared<const Coefficients>(std::move(dense.weights)),
                         Coefficients(std::move(dense.biases)));
    }
  }
  graph->outputs = values;
  return graph;
}

std::size_t MergedNetwork::neurons() const {
  const std::size_t first_merged = first_merged_layer();
  std::size_t count = 0;
  for (std::size_t layer = 0; layer + 1 < layers_.size(); ++layer) {
    count += layer < first_merged ? original_->layers[layer].size() : groups_[layer].size();
  }
  return count;
}

}  // namespace provenn
