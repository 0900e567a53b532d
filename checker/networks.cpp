#include "networks.hpp"

#include <fmt/core.h>

#include "formats/file.hpp"
#include "formats/instance_table.hpp"
#include "formats/points.hpp"
#include "formats/radii.hpp"
#include "formats/saved_counterexample.hpp"
#include "model/float32.hpp"
#include "model/replay.hpp"
#include "model/robustness.hpp"
#include "provenn/error.hpp"
#include "query_proof.hpp"

namespace provenn::checker {
namespace {

struct Stated {
  Question question;
  std::vector<std::filesystem::path> files;
};

Stated read_question(const Assignments& networks, const std::string& specification,
                     NnetScaling scaling, const Reading& reading, Context& context) {
  Stated stated;
  std::map<std::string, NetworkCache> caches;
  NamedNetworks named;
  for (const auto& [name, file] : networks) {
    named[name] = &caches.try_emplace(file, file, scaling).first->second;
    stated.files.emplace_back(file);
  }
  stated.files.emplace_back(specification);
  stated.question =
      read_vnnlib(read_text(specification, context), specification, named, context, reading);
  return stated;
}

// `auto` is what it is to `verify`: the type that the specification declares.
Stated read_question(const Arguments& arguments, bool of_verify, Context& context) {
  static constexpr std::array<std::string_view, 3> arithmetics{"auto", "real", "float32"};
  std::string arithmetic = "auto";
  Assignments networks;
  NnetFlags nnet;
  const auto operands = arguments.parse(
      nnet.options() +
      OptionTable{{"network", &networks, "NAME=FILE"},
                  {.name = "arithmetic", .field = &arithmetic, .choices = arithmetics}});
  if (operands.size() != (networks.empty() ? 2 : 1)) {
    throw InputError("the question is NETWORK SPEC, or SPEC --network NAME=FILE ...");
  }
  if (networks.empty()) networks = split_network_list(operands.front());
  if (!of_verify && arithmetic == "auto") arithmetic = "real";
  Stated stated =
      read_question(networks, operands.back(), nnet.scaling(), {arithmetic, !of_verify}, context);
  if (arithmetic != "auto") stated.question.own_type.clear();
  return stated;
}

void require_reals(const Question& question) {
  if (question.rounded == 0) return;
  throw Rejection(
      "a proof is about the reals, and the question about float32 inference; give --arithmetic "
      "real");
}

}  // namespace

std::string check_verify(const Arguments& arguments, Proof& proof, Context& context) {
  const auto [question, files] = read_question(arguments, true, context);
  require_reals(question);
  check_hashes(proof, files);
  check_query(*question.query.graph, question.query.violation, proof, first_record, context);
  return "";
}

std::string check_range(const Arguments& arguments, Proof& proof, Context& context) {
  const auto [question, files] = read_question(arguments, false, context);
  require_reals(question);
  check_hashes(proof, files);
  const Graph& graph = *question.query.graph;
  const Formula& region = question.query.violation;
  ProofCursor claims = proof.take(first_record);
  const std::uint64_t outputs = claims.count();
  if (outputs == 0) {
    check_query(graph, region, proof, claims.count(), context);
    return "The input region is empty.";
  }
  if (outputs != graph.outputs.size())
    throw Rejection("the proof is for another number of outputs");
  std::string checked = "On the input region:";
  for (std::size_t i = 0; i < outputs; ++i) {
    for (const int side : {-1, 1}) {
      const double bound = claims.real();
      if (bound == side * infinity) continue;
      if (std::isinf(bound)) throw Rejection("a bound is infinite on the wrong side");
      check_query(graph, passes(region, graph.outputs[i], bound, side), proof, claims.count(),
                  context);
      checked += fmt::format("\nY_{} {} {}", i, side < 0 ? ">=" : "<=", bound);
    }
  }
  return checked;
}

std::string check_radius(const Arguments& arguments, Proof& proof, Context& context) {
  static constexpr std::array<std::string_view, 1> norms{"inf"};
  std::map<std::string_view, std::string> given;
  Robustness robustness;
  NnetFlags nnet;
  std::string at = "0";
  OptionTable table{{"lowest-wins", &robustness.lowest_wins},
                    {"at", &at},
                    {.name = "norm", .field = &given["norm"], .choices = norms}};
  for (const char* name : {"point", "label", "rival", "condition", "domain"})
    table.push_back({name, &given[name]});
  const auto operands = arguments.parse(table + nnet.options());
  if (operands.size() != 1 || given["point"].empty()) {
    throw InputError("the question is NETWORK --point X0,X1,..., with the options of `radius`");
  }
  NetworkCache network(operands.front(), nnet.scaling());
  const auto sizes = network.read({}, context)->graph;
  auto points = read_points(given["point"], sizes->inputs().size(), sizes->outputs.size(), context);
  if (points.size() != 1) throw InputError("a proof is for one point");
  if (!given["label"].empty()) read_labels(given["label"], points, context);
  robustness.point = points.front().coordinates;

  const std::string& condition = given["condition"];
  const bool of_class = condition.empty();
  const Question question =
      of_class ? read_network_at(network, robustness.point, context)
               : read_vnnlib(read_text(condition, context), condition, {{"", &network}}, context,
                             {.point = robustness.point});
  std::vector<std::filesystem::path> files{operands.front()};
  if (!of_class) files.emplace_back(condition);
  check_hashes(proof, files);
  const Graph& graph = *question.query.graph;
  robustness.label = points.front().label;
  if (!given["rival"].empty()) Option{"rival", &robustness.rival.emplace()}.set(given["rival"]);
  read_domain(given["domain"], robustness.lower, robustness.upper);
  const Formula lost =
      Formula::all({of_class ? robustness.class_changes(graph) : question.query.violation,
                    robustness.in_domain(graph)});

  ProofCursor claim = proof.take(first_record);
  const double radius = claim.finite();
  for (const Fraction& asked : parse_radii(at)) {
    if (radius < exact_radius(asked))
      throw Rejection(fmt::format("the proof is only for the radius {}", radius));
  }
  check_query(graph, within_cube(lost, graph, robustness.point, radius), proof, claim.count(),
              context);
  return fmt::format(
      "{} is kept up to a distance of {}.",
      of_class ? fmt::format("Class {}", robustness.find_class(graph)) : "The property", radius);
}

std::string check_counterexample(const Arguments& arguments, std::string_view saved,
                                 Context& context) {
  const Question question = read_question(arguments, true, context).question;
  const std::vector<Rational> listed = read_counterexample(saved, question);
  // Inputs that the specification equates are one input of the graph.
  std::map<Value, Rational> by_value;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (by_value.emplace(question.inputs[i], listed[i]).first->second != listed[i]) {
      throw Rejection(fmt::format("input {} differs from one that it must equal", i));
    }
  }
  std::vector<Rational> inputs;
  for (const Value input : question.query.graph->inputs()) inputs.push_back(by_value.at(input));
  const Query& query = question.query;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (query.must_be_integer(question.inputs[i]) && listed[i].get_den() != 1)
      throw Rejection(fmt::format("input {} must be an integer", i));
  }
  std::string type;
  if (question.rounded > 0) {
    if (replay_in_float32(query, question.rounded, inputs, context)) type = "float32";
  } else if (replay(query, inputs, context)) {
    type = "real";
  } else if (!question.own_type.empty() && replay_as_run(query, question.of_networks, inputs)) {
    type = question.own_type;
  }
  if (type.empty()) throw Rejection("the counterexample does not meet all the assertions");
  return fmt::format("The property is violated{}: the counterexample meets all the assertions.",
                     type == "real" ? "" : " under " + type + " inference");
}

}  // namespace provenn::checker
