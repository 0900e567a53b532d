#include "report/json.hpp"

#include <nlohmann/json.hpp>

#include "provenn/inspect.hpp"
#include "report/text.hpp"

namespace provenn {
namespace {

using Json = nlohmann::ordered_json;

Json start_object(const Labels& labels) {
  constexpr int format = 1;
  Json object{{"format", format}};
  for (const auto& [key, text] : labels) object[std::string(key)] = text;
  return object;
}

/// Names from users' files need not be valid UTF-8.
std::string one_line(const Json& object) {
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

const char* role_name(DeclaredTensor::Role role) {
  if (role == DeclaredTensor::Role::input) return "input";
  return role == DeclaredTensor::Role::hidden ? "hidden" : "output";
}

Json describe(const Counterexample& found) {
  Json object{{"inputs", found.inputs},
              {"outputs", found.outputs},
              {"float32", found.float32},
              {"survives_rounding", found.survives_rounding}};
  if (!found.hidden.empty()) object["hidden"] = found.hidden;
  for (const auto& [name, role, type, shape] : found.tensors) {
    object["tensors"].push_back(
        {{"name", name}, {"role", role_name(role)}, {"type", type}, {"shape", shape}});
  }
  return object;
}

Json describe(const Inspection::Tensor& tensor) {
  return {{"name", tensor.name}, {"type", tensor.type}, {"shape", tensor.shape}};
}

/// With `exactly`, numbers that are no doubles are fractions, as strings.
Json describe(const std::vector<Step>& trace, bool exactly) {
  Json steps = Json::array();
  for (const Step& step : trace) {
    Json object{{"step", steps.size()}};
    for (const auto& [name, value, exact] : step) {
      Json& entry = object[name] = std::visit([](const auto& held) { return Json(held); }, value);
      if (exactly && !exact.empty()) entry = entry.is_array() ? Json(exact) : Json(exact.front());
    }
    steps.push_back(std::move(object));
  }
  return steps;
}

Json describe(const ProvedStarts& starts) {
  Json regions = Json::array();
  for (const auto& [lower, upper, holds, safe_steps] : starts.regions) {
    regions.push_back(
        {{"lower", lower}, {"upper", upper}, {"holds", holds}, {"safe_steps", safe_steps}});
  }
  return {{"names", starts.names}, {"regions", std::move(regions)}};
}

Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

void add_findings(Json& object, const Result& result) {
  if (const auto& found = result.counterexample) {
    object["counterexample"] = describe(*found);
    if (!found->exact_inputs.empty()) object["exact"]["inputs"] = found->exact_inputs;
    if (!found->exact_outputs.empty()) object["exact"]["outputs"] = found->exact_outputs;
  }
  if (!result.trace.empty()) {
    object["trace"] = describe(result.trace, false);
    const Json exact = describe(result.trace, true);
    if (exact != object["trace"]) object["exact"]["trace"] = exact;
  }
  if (const auto& chance = result.last_chance) {
    object["last_chance"] = {{"step", chance->step}, {"actions", chance->actions}};
  }
  if (!result.remembers.empty()) object["remembers"] = result.remembers;
  if (result.starts) object["starts"] = describe(*result.starts);
  if (!result.argument.empty()) object["argument"] = result.argument;
  if (const auto& bounds = result.probability) {
    object["probability"] = {{"lower", bounds->lower}, {"upper", bounds->upper}};
  }
  if (const auto& bounds = result.expectation) {
    // JSON has no infinite number, and either end may have either sign.
    const auto end = [](double value) {
      return std::isinf(value) ? Json(value < 0 ? "-inf" : "inf") : Json(value);
    };
    object["expectation"] = {{"lower", end(bounds->lower)}, {"upper", end(bounds->upper)}};
  }
  if (const auto& radius = result.radius) {
    object["radius"] = {{"robust_at", or_null(radius->robust_at)},
                        {"violated_at", or_null(radius->violated_at)}};
    if (radius->label) object["label"] = *radius->label;
  }
  if (const auto& bracket = result.lipschitz)
    object["lipschitz"] = {{"lower", bracket->lower}, {"upper", bracket->upper}};
  if (result.kind == Result::Kind::range) object["ranges"] = Json::array();
  for (const auto& [lower, lowest_seen, highest_seen, upper] : result.ranges) {
    object["ranges"].push_back({{"lower", lower},
                                {"lowest_seen", lowest_seen},
                                {"highest_seen", highest_seen},
                                {"upper", upper}});
  }
}

}  // namespace

std::string to_json(const Result& result) { return to_json(result, {}); }
std::string to_json(const Labels& labels) { return one_line(start_object(labels)); }

std::string trace_json(const std::vector<Step>& trace, const std::vector<std::string>& warnings,
                       const std::string& ending) {
  Json object = start_object({});
  object["warnings"] = warnings;
  if (!ending.empty()) object["ending"] = ending;
  object["trace"] = Json::array();
  add_findings(object, {.trace = trace});
  return one_line(object);
}

std::string to_json(const Result& result, const Labels& labels) {
  Json object = start_object(labels);
  if (!result.property.empty()) object["property"] = result.property;
  object["verdict"] = verdict_name(result.verdict);
  if (result.vacuous) object["vacuous"] = true;
  object["rigorous"] = result.rigorous;
  object["arithmetic"] = result.arithmetic;
  object["method"] = result.method;
  object["seconds"] = result.seconds;
  object["warnings"] = result.warnings;
  object["statistics"] = result.statistics;
  if (result.verdict == Verdict::unknown || result.verdict == Verdict::timed_out) {
    object["reason"] = result.reason;
    object["proved"] = result.proved;
  }
  add_findings(object, result);
  return one_line(object);
}

std::string to_json(const Inspection& network) {
  Json object = start_object({{"file_format", network.format}});
  if (network.opset != 0) object["opset"] = network.opset;
  for (const char* list : {"inputs", "outputs", "tensors", "unsupported"}) {
    object[list] = Json::array();
  }
  for (const auto& tensor : network.inputs) object["inputs"].push_back(describe(tensor));
  for (const auto& tensor : network.outputs) object["outputs"].push_back(describe(tensor));
  for (const auto& tensor : network.tensors) object["tensors"].push_back(describe(tensor));
  for (const auto& [operator_name, node, reason] : network.unsupported) {
    object["unsupported"].push_back(
        {{"operator", operator_name}, {"node", node}, {"reason", reason}});
  }
  object["operators"] = network.operators;
  object["neurons"] = network.neurons;
  object["warnings"] = network.warnings;
  return one_line(object);
}

}  // namespace provenn
