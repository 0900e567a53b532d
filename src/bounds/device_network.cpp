#include "bounds/device_network.hpp"

#include "bounds/relaxed_network.hpp"

namespace provenn {

device::Index DeviceNetwork::add_rows(std::size_t count) {
  rows += count;
  return static_cast<device::Index>(rows - count);
}

std::shared_ptr<const DeviceNetwork> upload_network(const RelaxedNetwork& network,
                                                    std::span<const std::uint32_t> atoms,
                                                    std::size_t units, device::Gpu& gpu) {
  auto result = std::make_shared<DeviceNetwork>();
  result->queue = gpu.open_queue();
  device::AscentState& state = result->state;
  state.inputs = network.box.size();
  state.units = units;
  state.atoms = atoms.size();
  state.is_smooth = network.is_smooth;

  std::vector<device::UnitFacts> facts;
  for (std::size_t i = 0; i < units; ++i) {
    const Unit& unit = network.units[i];
    facts.push_back({network.lines[i], network.centres[i], static_cast<float>(unit.bounds.lower),
                     static_cast<float>(unit.bounds.upper), device::elementwise_of(unit.function)});
  }
  std::vector<float> atom_centres;
  for (const std::uint32_t atom : atoms) atom_centres.push_back(network.atom_centre(atom));
  state.facts = result->queue->keep(facts);
  state.radii = result->queue->keep(network.radii);
  state.atom_centres = result->queue->keep(atom_centres);

  const auto add_rows = [&](std::size_t count, const auto... firsts) {
    ((*firsts = result->add_rows(count)), ...);
  };
  add_rows(state.inputs + units, &state.values, &state.coefficients);
  add_rows(units + atoms.size(), &state.arguments, &state.multipliers);
  network.wire(atoms, *result);

  for (const DeviceNetwork::Stage& stage : result->stages)
    state.unit_chunks += device::parts_of(stage.end - stage.first, device::chunk);
  for (device::AscentState::Variables* each : {&state.alphas, &state.betas})
    add_rows(units, &each->value, &each->best, &each->mean, &each->square);
  state.pis.value = state.multipliers + state.units;
  add_rows(atoms.size(), &state.pis.best, &state.pis.mean, &state.pis.square);
  add_rows(units, &state.split_of, &state.beta_scales, &state.mean_arguments, &state.mean_outputs);
  add_rows(state.unit_chunks + device::parts_of(state.inputs, device::chunk), &state.sums);
  add_rows(state.unit_chunks, &state.sizes);
  add_rows(1, &state.best_estimate, &state.is_best, &state.typical_lambda);
  result->queue->wait();
  return result;
}

}  // namespace provenn
