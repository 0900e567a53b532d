#include "formats/nnet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/fail.hpp"
#include "formats/number_rows.hpp"
#include "model/graph.hpp"

namespace provenn {
namespace {

bool is_all(const Decimals& numbers, int expected) {
  return numbers.size() > 0 && std::ranges::all_of(numbers.written, [&](auto each) {
           return parse_decimal(each) == expected;
         });
}

/// Combines each value with its entry in a row of the header: from `first` on, or the last one.
Values combine(Graph& graph, Operation operation, Values values, const Decimals& row,
               std::size_t first) {
  if (first == row.size()) return values;
  std::vector<std::size_t> places;
  std::vector<Rational> constants;
  Values operands;
  for (std::size_t i = 0; i < values.size(); ++i) {
    // An infinite limit is no decimal, and no limit.
    if (auto exact = parse_decimal(row.written[std::min(first + i, row.size() - 1)])) {
      places.push_back(i);
      constants.push_back(std::move(*exact));
      operands.push_back(values[i]);
    }
  }
  const Values results = graph.add_binary(operation, std::move(operands),
                                          graph.add_constants(Coefficients(std::move(constants))));
  for (std::size_t i = 0; i < places.size(); ++i) values[places[i]] = results[i];
  return values;
}

/// Lines 3 to 7 of a .nnet file: an unused flag, the inputs' limits, and the means and ranges that
/// relate physical units to those that the weights see.
class NnetHeader {
 public:
  /// Takes five rows. What is wrong in them becomes the obstacle, since they may never be used.
  /// The rows must outlive the header.
  NnetHeader(NumberRows& rows, std::size_t inputs, std::size_t outputs) : inputs_(inputs) {
    const auto note_obstacle = [&](const auto& step) {
      try {
        step();
      } catch (const InputError& error) {
        if (obstacle_.empty()) obstacle_ = error.what();
      }
    };
    const auto read = [&](Decimals& numbers, std::string_view what, bool is_limit) {
      NumberRows line = rows;
      rows.skip(what);
      note_obstacle([&] {
        Decimals found;
        const std::size_t count = line.read(found, what, is_limit);
        numbers = std::move(found);
        if (is_limit ? count >= inputs
                     : count == inputs || count == inputs + 1 || count == inputs + outputs)
          return;
        line.fail(fmt::format("{} should be {} numbers, but this line has {}", what,
                              is_limit ? inputs : inputs + 1, count));
      });
    };
    rows.skip("the unused flag");
    read(minima_, "the input minima", true);
    read(maxima_, "the input maxima", true);
    read(means_, "the means", false);
    read(ranges_, "the ranges", false);
    if (!obstacle_.empty()) return;
    note_obstacle([&] {
      for (std::size_t i = 0; i < inputs; ++i) {
        const double lowest = minima_.nearest[i];
        const double highest = maxima_.nearest[i];
        if (lowest > highest || lowest == infinity || highest == -infinity) {
          rows.fail(fmt::format("the limits of input {} leave no value between them", i));
        }
        if (ranges_.nearest[i] == 0) rows.fail(fmt::format("the range of input {} is zero", i));
      }
    });
  }

  /// It has a bare 0 on each line, as OVERT writes it, and so says nothing.
  bool is_blank() const {
    return std::ranges::all_of(
        std::array{&minima_, &maxima_, &means_, &ranges_},
        [](const Decimals* row) { return row->size() == 1 && is_all(*row, 0); });
  }

  /// It is blank, or all its means are 0 and all its ranges 1.
  bool is_neutral() const { return is_blank() || (is_all(means_, 0) && is_all(ranges_, 1)); }

  /// Why it cannot be applied, with the file and the line; empty if it can.
  const std::string& obstacle() const { return obstacle_; }

  std::vector<Interval> limits() const {
    assert(obstacle_.empty());
    std::vector<Interval> box(inputs_);
    for (std::size_t i = 0; i < inputs_; ++i) box[i] = {minima_.nearest[i], maxima_.nearest[i]};
    return box;
  }

  std::vector<Interval> normalised_limits() const {
    // People normalise with rounded figures, so a point on a limit may be a hair beyond it.
    constexpr Interval leeway{-1e-6, 1e-6};
    std::vector<Interval> box = limits();
    for (std::size_t i = 0; i < inputs_; ++i) {
      const auto normalised = [&](double x) {
        return (x - means_.nearest[i]) / ranges_.nearest[i];
      };
      const auto [lower, upper] = std::minmax({normalised(box[i].lower), normalised(box[i].upper)});
      box[i] = {lower + leeway.lower, upper + leeway.upper};
    }
    return box;
  }

  Values normalise(Graph& graph, Values inputs) const {
    assert(obstacle_.empty());
    inputs = combine(graph, Operation::maximum, std::move(inputs), minima_, 0);
    inputs = combine(graph, Operation::minimum, std::move(inputs), maxima_, 0);
    inputs = combine(graph, Operation::subtract, std::move(inputs), means_, 0);
    return combine(graph, Operation::divide, std::move(inputs), ranges_, 0);
  }

  Values scale_back(Graph& graph, Values outputs) const {
    assert(obstacle_.empty());
    outputs = combine(graph, Operation::multiply, std::move(outputs), ranges_, inputs_);
    return combine(graph, Operation::add, std::move(outputs), means_, inputs_);
  }

 private:
  std::size_t inputs_;
  /// The limits have an entry for each input, and any further ones mean nothing. The means and the
  /// ranges go on with one entry for all outputs, one for each, or none. A line that is no row of
  /// numbers has no entry.
  Decimals minima_;
  Decimals maxima_;
  Decimals means_;
  Decimals ranges_;
  std::string obstacle_;
};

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
    fail("{}; the cause may be earlier, at {}", error.what(), header.obstacle());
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
  if (!reading.network) fail("{}; --no-nnet-scaling passes over the header", reading.obstacle);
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
    fail(
        "{}: its header changes the units, and the question's inputs meet its limits in {}; give "
        "--nnet-scaling if the question is in physical units, or --no-nnet-scaling if it is in the "
        "normalised units that the weights see",
        source, is_physical ? "both readings" : "neither reading");
  }
  context.warn(fmt::format(
      "{}: the question's inputs meet the header's limits only in {} units, so the header is {}; "
      "--nnet-scaling or --no-nnet-scaling settles it",
      source, is_physical ? "physical" : "normalised", is_physical ? "applied" : "not applied"));
  return is_physical;
}

}  // namespace provenn
