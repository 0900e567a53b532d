#include "formats/nnet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/nnet_header.hpp"
#include "formats/number_rows.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

std::vector<std::size_t> read_counts(NumberRows& rows, std::string_view what) {
  constexpr double largest = 1 << 27;
  Decimals numbers;
  rows.read(numbers, what);
  std::vector<std::size_t> counts;
  for (const double count : numbers.nearest) {
    if (count < 1 || count > largest || count != std::trunc(count)) {
      rows.fail(fmt::format("{} must be whole numbers from 1 to {}, not {}", what, largest, count));
    }
    counts.push_back(static_cast<std::size_t>(count));
  }
  return counts;
}

/// The number of inputs, then of each layer's neurons.
std::vector<std::size_t> read_sizes(NumberRows& rows) {
  // The first line only repeats what the second says, and is often stale.
  Decimals summary;
  rows.read(summary, "the counts of layers, inputs and outputs");
  auto sizes = read_counts(rows, "the layer sizes");
  if (sizes.size() < 2)
    rows.fail("this line should have the number of inputs, and each layer's size");
  return sizes;
}

Decimals read_matrix(NumberRows& rows, std::size_t height, std::size_t width,
                     const std::string& what) {
  // A damaged header may ask for anything, so only so much is taken on trust.
  const std::size_t expected = std::min<std::size_t>(height * width, 1 << 16);
  Decimals numbers;
  numbers.nearest.reserve(expected);
  numbers.written.reserve(expected);
  for (std::size_t row = 0; row < height; ++row) {
    const std::size_t count = rows.read(numbers, what);
    if (count == width) continue;
    rows.fail(fmt::format("each line of {} should have {} number{}, but this one has {}{}", what,
                          width, width == 1 ? "" : "s", count,
                          count == 2 * width ? "; write decimals with a point, not a comma" : ""));
  }
  return numbers;
}

struct Layer {
  std::shared_ptr<const Coefficients> weights;
  Coefficients biases;
};

std::vector<Layer> read_layers(NumberRows& rows, const std::vector<std::size_t>& sizes) {
  std::vector<Layer> layers;
  for (std::size_t layer = 1; layer < sizes.size(); ++layer) {
    const std::size_t size = sizes[layer];
    auto weights =
        read_matrix(rows, size, sizes[layer - 1], fmt::format("the weights of layer {}", layer));
    auto biases = read_matrix(rows, size, 1, fmt::format("the biases of layer {}", layer));
    layers.push_back({std::make_shared<const Coefficients>(rows.exactly(std::move(weights))),
                      rows.exactly(std::move(biases))});
  }
  if (!rows.at_end()) rows.fail("the last layer has ended, but the file goes on");
  return layers;
}

TensorInfo vector_info(std::string name, const Values& values) {
  return {.name = std::move(name), .shape = {std::ssize(values)}, .type = "real", .values = values};
}

/// With the header applied, if there is one.
NetworkFile assemble(std::size_t inputs, const std::vector<Layer>& layers,
                     const NnetHeader* header) {
  NetworkFile network;
  network.format = "nnet";
  const auto graph = std::make_shared<Graph>();
  Values values = graph->add_inputs(inputs);
  if (header != nullptr) values = header->normalise(*graph, std::move(values));
  for (const Layer& layer : layers) {
    values = graph->add_linear(layer.weights, std::move(values));
    values =
        graph->add_binary(Operation::add, std::move(values), graph->add_constants(layer.biases));
    ++network.operator_counts["Gemm"];
    if (&layer == &layers.back()) break;
    values = graph->add_relu(std::move(values));
    ++network.operator_counts["Relu"];
    network.neuron_counts["Relu"] += values.size();
  }
  if (header != nullptr) values = header->scale_back(*graph, std::move(values));

  graph->outputs = values;
  network.inputs = {vector_info("X", graph->inputs())};
  network.outputs = {vector_info("Y", values)};
  network.tensors = {{"X", network.inputs[0]}, {"Y", network.outputs[0]}};
  network.graph = graph;
  return network;
}

bool meets(std::span<const Interval> region, std::span<const Interval> limits) {
  return std::ranges::equal(region, limits,
                            [](Interval a, Interval b) { return !intersect(a, b).empty(); });
}

}  // namespace

NetworkFile read_nnet(std::string text, const std::filesystem::path& path, NnetScaling scaling,
                      Context& context) {
  NumberRows rows(std::move(text), path.string(), context);
  const std::vector<std::size_t> sizes = read_sizes(rows);
  const std::size_t inputs = sizes.front();
  const NnetHeader header(rows, inputs, sizes.back());
  std::vector<Layer> layers;
  try {
    layers = read_layers(rows, sizes);
  } catch (const InputError& error) {
    if (header.obstacle().empty() || header.is_blank()) throw;
    // A line that the header lacks has put all later ones out of step.
    throw InputError(
        fmt::format("{}; the cause may be earlier, at {}", error.what(), header.obstacle()));
  }
  if (scaling == NnetScaling::on && !header.is_blank()) {
    if (!header.obstacle().empty()) throw InputError(header.obstacle());
    return assemble(inputs, layers, &header);
  }
  NetworkFile network = assemble(inputs, layers, nullptr);
  if (scaling != NnetScaling::automatic || header.is_neutral()) return network;
  network.physical = {.obstacle = header.obstacle()};
  if (header.obstacle().empty()) {
    network.physical = {
        .network = std::make_shared<const NetworkFile>(assemble(inputs, layers, &header)),
        .limits = header.limits(),
        .normalised_limits = header.normalised_limits()};
  }
  return network;
}

bool choose_units(const PhysicalReading& reading, const std::vector<std::vector<Interval>>& regions,
                  const std::string& source, Context& context) {
  if (!reading.network) {
    throw InputError(reading.obstacle + "; --no-nnet-scaling passes over the header");
  }
  bool is_physical = false;
  bool is_normalised = false;
  for (const std::vector<Interval>& region : regions) {
    const bool physical = meets(region, reading.limits);
    const bool normalised = meets(region, reading.normalised_limits);
    // Ranges of later steps soon grow wide, so that they meet both says nothing.
    if (physical && normalised && &region != &regions.front()) continue;
    is_physical |= physical;
    is_normalised |= normalised;
  }
  if (is_physical == is_normalised) {
    throw InputError(fmt::format(
        "{}: its header changes the units, and the question's inputs meet its limits in {}; give "
        "--nnet-scaling if the question is in physical units, or --no-nnet-scaling if it is in the "
        "normalised units that the weights see",
        source, is_physical ? "both readings" : "neither reading"));
  }
  context.warn(fmt::format(
      "{}: the question's inputs meet the header's limits only in {} units, so the header is {}; "
      "--nnet-scaling or --no-nnet-scaling settles it",
      source, is_physical ? "physical" : "normalised", is_physical ? "applied" : "not applied"));
  return is_physical;
}

}  // namespace provenn
