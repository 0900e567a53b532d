#include <cassert>
#include <map>

#include "bounds/device_network.hpp"
#include "bounds/tensor/methods.hpp"

namespace provenn {

namespace {

// A product's remainders are a tensor that feeds it. They take their worst values as inputs do.
struct Remainders {
  std::size_t tensor;
  device::TakeWorstCorner take_worst;
};

std::map<std::size_t, Remainders> wire_remainders(const TensorBounds& bounds,
                                                  device::Wiring& wiring, DeviceNetwork& network) {
  std::map<std::size_t, Remainders> of_nodes;
  device::AscentState& state = network.state;
  for (std::size_t node = 1; node < bounds.graph().last(); ++node) {
    if (!bounds.has_product_remainders(node)) continue;
    const std::vector<float> radii(bounds[node].remainders.begin(), bounds[node].remainders.end());
    const auto count = static_cast<device::Index>(radii.size());
    const device::Index rows = network.add_rows(count);
    const std::size_t tensor = wiring.add_tensor({count, rows, rows});
    wiring.connect(tensor, node, device::diagonal(count, [](std::size_t) { return 1.0; }));
    of_nodes[node] = {tensor,
                      {network.queue->keep(radii), count, rows, rows, state.remainder_chunks}};
    state.remainder_chunks += device::parts_of(count, device::chunk);
  }
  state.remainder_sums = network.add_rows(state.remainder_chunks);
  for (auto& [node, remainders] : of_nodes) remainders.take_worst.sums += state.remainder_sums;
  return of_nodes;
}

}  // namespace

// The linear part of the network is wired as the sweeps run it. Beside the nodes it has a tensor
// for the free inputs, one for the atoms, and for each stage its arguments and its outputs. The two
// passes never overlap, so a node's values and coefficients share their rows.
void wire_tensors(const TensorBounds& bounds, std::span<const std::uint32_t> atoms,
                  DeviceNetwork& network) {
  using device::Index;
  const tensor::TensorGraph& graph = bounds.graph();
  const device::AscentState& state = network.state;
  assert(state.units == bounds.units().size());
  device::Wiring wiring(*network.queue, network.rows);
  for (const tensor::TensorNode& node : graph.nodes()) {
    const Index first = network.add_rows(node.layout.size());
    wiring.add_tensor({static_cast<Index>(node.layout.size()), first, first});
  }
  const auto variables = [&](Index first, Index count) {
    return wiring.add_tensor({count, state.values + first, state.coefficients + first});
  };
  const auto sums = [&](Index first, Index count) {
    return wiring.add_tensor({count, state.arguments + first, state.multipliers + first});
  };
  const std::size_t inputs = variables(0, state.inputs);
  const std::size_t all_atoms = sums(state.units, state.atoms);
  wiring.connect(inputs, 0, bounds.query().placing_of_free());
  wiring.connect(graph.last(), all_atoms, bounds.query().summing_of(atoms));

  std::vector<std::size_t> arguments(graph.nodes().size());
  std::vector<std::size_t> outputs(graph.nodes().size());
  for (std::size_t node = 1; node <= graph.last(); ++node) {
    const tensor::TensorNode& what = graph[node];
    for (std::size_t side = 0; side < what.operands.size(); ++side) {
      const auto slope = [&](std::size_t i) { return bounds[node].slopes[i][side]; };
      wiring.connect(what.operands[side], node,
                     bounds.linear(node) != nullptr ? bounds.linear(node)->map_of(side)
                                                    : device::diagonal(what.layout.size(), slope));
    }
    const auto sites = bounds.sites_in(node);
    if (sites.empty()) continue;
    const tensor::Neuron neuron = *what.nonlinear->neuron();
    arguments[node] = sums(bounds[node].first_unit(), sites.size());
    outputs[node] = variables(state.inputs + bounds[node].first_unit(), sites.size());
    for (std::size_t side = 0; side < what.operands.size(); ++side) {
      device::Sparse picking;
      for (Index k = 0; k < sites.size(); ++k)
        picking.push_back({k, sites[k].element, side == 0 ? 1 : neuron.right_sign});
      wiring.connect(what.operands[side], arguments[node], std::move(picking));
    }
    device::Sparse placing;
    for (Index k = 0; k < sites.size(); ++k) placing.push_back({sites[k].element, k, neuron.sign});
    wiring.connect(outputs[node], node, std::move(placing));
  }

  const std::map<std::size_t, Remainders> remainders = wire_remainders(bounds, wiring, network);

  device::Kernels kernels;
  for (std::size_t node = 0; node <= graph.last(); ++node) {
    bounds.context().check();
    if (!bounds.sites_in(node).empty()) {
      wiring.forward(arguments[node], kernels);
      network.stages.push_back({static_cast<Index>(bounds[node].first_unit()),
                                static_cast<Index>(bounds[node].end_unit()),
                                std::exchange(kernels, {})});
    }
    wiring.forward(node, kernels);
  }
  wiring.forward(all_atoms, kernels);
  network.to_atoms = std::exchange(kernels, {});

  auto stage = network.stages.rbegin();
  for (std::size_t node = graph.last() + 1; node-- > 0;) {
    bounds.context().check();
    wiring.backward(node, kernels);
    if (remainders.contains(node)) {
      wiring.backward(remainders.at(node).tensor, kernels);
      kernels.emplace_back(remainders.at(node).take_worst);
    }
    if (bounds.sites_in(node).empty()) continue;
    wiring.backward(outputs[node], kernels);
    (stage++)->backward = std::exchange(kernels, {});
  }
  wiring.backward(inputs, kernels);
  network.to_inputs = std::move(kernels);
}

}  // namespace provenn
