#include "bounds/skeleton_on_device.hpp"

#include <algorithm>
#include <cassert>

// A GPU multiplies a dense matrix, zeros and all, faster than it could skip the zeros. So the
// skeleton becomes one matrix, with a row for each unit and atom and a column for each variable,
// and each product is with a rectangle of it.
namespace provenn {
namespace {

using device::Index;

// cuBLAS is fastest on rows that start at multiples of four numbers.
constexpr Index alignment = 4;

// Fills in the matrix. The units' columns start at `first_unit`.
const float* spread(const Skeleton& skeleton, const std::vector<float>& weights,
                    std::span<const std::uint32_t> atoms, Index first_unit, Index stride,
                    DeviceNetwork& network) {
  const device::AscentState& state = network.state;
  std::vector<device::SpreadRows::Row> rows;
  std::vector<Index> columns;
  const Variable* listed = nullptr;
  std::size_t width = 0;
  const auto add = [&](const Row& row) {
    if (row.columns.data() != listed || row.columns.size() != width) {
      listed = row.columns.data();
      width = row.columns.size();
      for (const Variable column : row.columns)
        columns.push_back(column < state.inputs ? column : column - state.inputs + first_unit);
    }
    rows.push_back({static_cast<std::size_t>(row.weights - skeleton.all_weights().data()),
                    static_cast<Index>(columns.size() - width), static_cast<Index>(width)});
  };
  for (const Block& block : skeleton.blocks()) {
    const std::size_t end = std::min(block.first_unit + block.units, state.units);
    for (std::size_t unit = block.first_unit; unit < end; ++unit) add(skeleton.row(block, unit));
  }
  for (const std::uint32_t atom : atoms) add(skeleton.atom(atom));

  device::Queue& queue = *network.queue;
  auto* matrix = static_cast<float*>(queue.allocate(rows.size() * stride * sizeof(float)));
  queue.run(device::SpreadRows{queue.keep(rows), queue.keep(columns), queue.keep(weights), matrix,
                               static_cast<Index>(rows.size()), stride},
            {});
  return matrix;
}

}  // namespace

void wire_skeleton(const Skeleton& skeleton, const std::vector<float>& weights,
                   std::span<const std::uint32_t> atoms, DeviceNetwork& network) {
  const device::AscentState& state = network.state;
  assert(atoms.empty() || state.units == skeleton.units().size());
  const Index all_rows = state.units + state.atoms;
  const Index first_unit = device::rounded_up(state.inputs, alignment);
  const Index stride = first_unit + device::rounded_up(state.units, alignment);
  const float* matrix = spread(skeleton, weights, atoms, first_unit, stride, network);

  // These are the rows from `first` to before `end`, in so many columns of one variable on.
  const auto rectangle = [&](Index first, Variable variable) {
    const Index column = variable < state.inputs ? variable : variable - state.inputs + first_unit;
    return matrix + std::size_t{first} * stride + column;
  };
  const auto forward = [&](Index first, Index end, Variable variable, Index width) {
    return device::DenseProduct{
        rectangle(first, variable), stride,      false, end - first, width, state.values + variable,
        state.arguments + first,    variable > 0};
  };
  const auto backward = [&](Index first, Variable variable, Index width) {
    return device::DenseProduct{rectangle(first, variable),
                                stride,
                                true,
                                width,
                                all_rows - first,
                                state.multipliers + first,
                                state.coefficients + variable,
                                false};
  };

  for (Index first = 0; first < state.units;) {
    const auto end = std::min<Index>(skeleton.end_of_layer(first), state.units);
    // Starting early spoils only coefficients whose turn is still to come.
    const Index aligned = first / alignment * alignment;
    // The first stage's product does the inputs' part for all rows, which reads them only once.
    network.stages.push_back({first,
                              end,
                              {first == 0 ? forward(0, all_rows, 0, state.inputs)
                                          : forward(first, end, state.inputs, first)},
                              {backward(end, state.inputs + aligned, end - aligned)}});
    first = end;
  }
  network.to_atoms = {forward(state.units, all_rows, state.inputs, state.units)};
  network.to_inputs = {backward(0, 0, state.inputs)};
}

}  // namespace provenn
