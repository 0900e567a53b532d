// Runs a network as it was read, for the tests to compare with other runtimes.
//
//   evaluate NETWORK [--[no-]nnet-scaling] [--exact] [--inspect] [--shape 1,2,3]... [--tensor NAME]
//            [--whole-products]
//
// It prints a line of JSON about the network, then the outputs for each line of inputs on stdin.

#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "formats/network.hpp"
#include "model/evaluate.hpp"
#include "provenn/error.hpp"

namespace {

using nlohmann::json;
using namespace provenn;

struct Request {
  std::string path;
  NetworkOptions options;
  bool exact = false;
  bool inspect = false;
  std::string tensor;
};

Request parse_arguments(const std::vector<std::string>& arguments) {
  Request request;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (argument == "--nnet-scaling") {
      request.options.nnet_scaling = NnetScaling::on;
    } else if (argument == "--no-nnet-scaling") {
      request.options.nnet_scaling = NnetScaling::off;
    } else if (argument == "--exact") {
      request.exact = true;
    } else if (argument == "--inspect") {
      request.inspect = true;
    } else if (argument == "--whole-products") {
      request.options.whole_products = true;
    } else if (argument == "--tensor") {
      request.tensor = arguments.at(++i);
    } else if (argument == "--shape") {
      request.options.sizes.shapes.push_back(json::parse("[" + arguments.at(++i) + "]"));
    } else {
      request.path = argument;
    }
  }
  return request;
}

json describe(const NetworkFile& network, const Context& context) {
  json description{{"warnings", context.warnings()},
                   {"operators", network.operator_counts},
                   {"neurons", network.neuron_counts},
                   {"supported", supported_operators()},
                   {"seconds", context.seconds()}};
  for (const TensorInfo& input : network.inputs) description["inputs"].push_back(input.shape);
  for (const TensorInfo& output : network.outputs) description["outputs"].push_back(output.shape);
  for (const UnsupportedNode& node : network.unsupported) {
    description["unsupported"].push_back({node.operator_name, node.node, node.reason});
  }
  if (network.graph == nullptr) return description;
  description["float64"] = network.graph->float64;
  description["linear"] = json::array();
  for (const Node& node : network.graph->nodes()) {
    if (node.operation == Operation::linear)
      description["linear"].push_back({node.size, node.left.size()});
  }
  return description;
}

json run(const Graph& graph, const Values& shown, const std::string& line, bool exact,
         Context& context) {
  std::istringstream stream(line);
  const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  if (words.size() != graph.inputs().size()) throw InputError("wrong number of inputs");
  json results = json::array();
  if (exact) {
    const std::vector<Rational> inputs(words.begin(), words.end());
    const auto values = evaluate(graph, inputs, context);
    for (const Value value : shown) {
      const auto& result = values[value];
      results.push_back(result ? result->get_str() : "irrational");
    }
  } else {
    std::vector<double> inputs(words.size());
    for (std::size_t i = 0; i < words.size(); ++i) inputs[i] = std::stod(words[i]);
    const auto values = evaluate(graph, std::span<const double>(inputs));
    for (const Value value : shown) results.push_back(values[value]);
  }
  return results;
}

}  // namespace

int main(int argc, char** argv) try {
  const Request request = parse_arguments({argv, argv + argc});
  Context context;
  const NetworkFile network =
      (request.inspect ? inspect_network : read_network)(request.path, request.options, context);
  std::cout << describe(network, context).dump(-1, ' ', false, json::error_handler_t::replace)
            << '\n';
  for (std::string line; network.graph != nullptr && std::getline(std::cin, line);) {
    const Values& shown =
        request.tensor.empty() ? network.graph->outputs : network.tensors.at(request.tensor).values;
    std::cout << run(*network.graph, shown, line, request.exact, context) << '\n';
  }
  return 0;
} catch (const InputError& error) {
  std::cerr << error.what() << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << "internal error: " << error.what() << '\n';
  return 3;
}
