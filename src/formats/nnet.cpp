#include "formats/nnet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "formats/number_rows.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

/// The limits have an entry for each input. So have the means and the ranges, which go on with one
/// entry for all outputs, one for each, or none.
struct Scaling {
  Decimals minima;
  Decimals maxima;
  Decimals means;
  Decimals ranges;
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
  // The first line goes on with the inputs, the outputs and the widest layer, but not in OVERT.
  const auto summary = read_counts(rows, "the counts of layers, inputs and outputs");
  auto sizes = read_counts(rows, "the layer sizes");
  if (sizes.size() != summary[0] + 1) {
    rows.fail(fmt::format("{} layers need {} sizes, but this line has {}", summary[0],
                          summary[0] + 1, sizes.size()));
  }
  if (summary.size() >= 3 && (summary[1] != sizes.front() || summary[2] != sizes.back())) {
    rows.fail(
        fmt::format("these sizes give {} inputs and {} outputs, but the first line has {} and {}",
                    sizes.front(), sizes.back(), summary[1], summary[2]));
  }
  return sizes;
}

/// Nothing for OVERT's header, which has a bare 0 on each line.
std::optional<Scaling> read_scaling(NumberRows& rows, std::size_t inputs, std::size_t outputs) {
  Decimals flag;
  if (rows.read(flag, "the unused flag") != 1)
    rows.fail("this line should hold only the unused flag, 0");

  Scaling scaling;
  int bare_rows = 0;
  bool is_short = false;
  const auto read = [&](Decimals& numbers, std::string_view what, bool is_limit) {
    const std::size_t count = rows.read(numbers, what, is_limit);
    const bool fits =
        count == inputs || (!is_limit && (count == inputs + 1 || count == inputs + outputs));
    const bool is_bare = count == 1 && numbers.nearest[0] == 0;
    if (!fits && !is_bare) {
      rows.fail(fmt::format("{} should be {} numbers, but this line has {}", what,
                            is_limit ? inputs : inputs + 1, count));
    }
    bare_rows += is_bare ? 1 : 0;
    is_short = is_short || !fits;
  };
  read(scaling.minima, "the input minima", true);
  read(scaling.maxima, "the input maxima", true);
  read(scaling.means, "the means", false);
  read(scaling.ranges, "the ranges", false);
  if (bare_rows == 4) return std::nullopt;
  if (is_short) rows.fail("of the minima, maxima, means and ranges, all or none must be a bare 0");
  return scaling;
}

bool is_all(const Decimals& numbers, int expected) {
  return std::ranges::all_of(numbers.written,
                             [&](auto each) { return parse_decimal(each) == expected; });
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

Values normalize(Graph& graph, Values values, const Scaling& scaling, const NumberRows& rows) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double lowest = scaling.minima.nearest[i];
    const double highest = scaling.maxima.nearest[i];
    if (lowest > highest || lowest == infinity || highest == -infinity) {
      rows.fail(fmt::format("the limits of input {} leave no value between them", i));
    }
    if (scaling.ranges.nearest[i] == 0) rows.fail(fmt::format("the range of input {} is zero", i));
  }
  values = combine(graph, Operation::maximum, std::move(values), scaling.minima, 0);
  values = combine(graph, Operation::minimum, std::move(values), scaling.maxima, 0);
  values = combine(graph, Operation::subtract, std::move(values), scaling.means, 0);
  return combine(graph, Operation::divide, std::move(values), scaling.ranges, 0);
}

TensorInfo vector_info(std::string name, const Values& values) {
  return {.name = std::move(name), .shape = {std::ssize(values)}, .type = "real", .values = values};
}

}  // namespace

NetworkFile read_nnet(std::string text, const std::filesystem::path& path,
                      const NetworkOptions& options, Context& context) {
  NumberRows rows(std::move(text), path.string(), context);
  const std::vector<std::size_t> sizes = read_sizes(rows);
  const std::size_t inputs = sizes.front();
  std::optional<Scaling> scaling = read_scaling(rows, inputs, sizes.back());
  if (scaling && !options.nnet_scaling) {
    if (!is_all(scaling->means, 0) || !is_all(scaling->ranges, 1)) {
      context.warn(path.string() +
                   ": the header's means and ranges are not applied, so inputs and outputs are in "
                   "normalised units; --nnet-scaling applies them");
    }
    scaling.reset();
  }

  NetworkFile network;
  network.format = "nnet";
  const auto graph = std::make_shared<Graph>();
  context.check_room(2 * inputs * sizeof(Value));
  Values values = graph->add_inputs(inputs);
  if (scaling) values = normalize(*graph, std::move(values), *scaling, rows);
  for (std::size_t layer = 1; layer < sizes.size(); ++layer) {
    const std::size_t size = sizes[layer];
    auto weights =
        read_matrix(rows, size, values.size(), fmt::format("the weights of layer {}", layer));
    auto biases = read_matrix(rows, size, 1, fmt::format("the biases of layer {}", layer));
    values = graph->add_linear(
        std::make_shared<const Coefficients>(rows.exactly(std::move(weights))), std::move(values));
    values = graph->add_binary(Operation::add, std::move(values),
                               graph->add_constants(rows.exactly(std::move(biases))));
    ++network.operator_counts["Gemm"];
    if (layer + 1 == sizes.size()) break;
    values = graph->add_relu(std::move(values));
    ++network.operator_counts["Relu"];
    network.neuron_counts["Relu"] += size;
  }
  if (!rows.at_end()) rows.fail("the last layer has ended, but the file goes on");
  if (scaling) {
    values = combine(*graph, Operation::multiply, std::move(values), scaling->ranges, inputs);
    values = combine(*graph, Operation::add, std::move(values), scaling->means, inputs);
  }

  graph->outputs = values;
  network.inputs = {vector_info("X", graph->inputs())};
  network.outputs = {vector_info("Y", values)};
  network.tensors = {{"X", network.inputs[0]}, {"Y", network.outputs[0]}};
  network.graph = graph;
  return network;
}

}  // namespace provenn
