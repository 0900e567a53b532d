#include <limits>
#include <nlohmann/json.hpp>

#include "provenn/error.hpp"
#include "provenn/text.hpp"
#include "report/starts.hpp"
#include "report/trace_table.hpp"

namespace provenn {
namespace {

using Json = nlohmann::ordered_json;
using Texts = std::vector<std::string>;

/// JSON has `null` in place of a number that is not finite.
double number_or(const Json& stored, double otherwise) {
  return stored.is_null() ? otherwise : stored.get<double>();
}

std::vector<double> numbers(const Json& stored,
                            double otherwise = std::numeric_limits<double>::quiet_NaN()) {
  std::vector<double> read;
  for (const Json& each : stored) read.push_back(number_or(each, otherwise));
  return read;
}

template <typename Value>
void read_if_there(const Json& object, const char* key, Value& value) {
  if (object.contains(key) && !object[key].is_null()) object[key].get_to(value);
}

template <typename Value>
void read_if_there(const Json& object, const char* key, std::optional<Value>& value) {
  if (object.contains(key) && !object[key].is_null()) value = object[key].get<Value>();
}

Verdict read_verdict(const std::string& name) {
  for (const Verdict verdict : {Verdict::holds, Verdict::violated, Verdict::timed_out}) {
    if (verdict_name(verdict) == name) return verdict;
  }
  return Verdict::unknown;
}

Counterexample read_counterexample(const Json& stored, const Json& exact) {
  Counterexample found{.inputs = numbers(stored.at("inputs")),
                       .hidden = numbers(stored.value("hidden", Json::array())),
                       .outputs = numbers(stored.at("outputs"))};
  read_if_there(stored, "float32", found.float32);
  read_if_there(stored, "survives_rounding", found.survives_rounding);
  read_if_there(exact, "inputs", found.exact_inputs);
  read_if_there(exact, "outputs", found.exact_outputs);
  if (!found.exact_inputs.empty() && found.exact_inputs.size() != found.inputs.size()) {
    throw InputError("the result has another number of exact inputs than of inputs");
  }
  for (const Json& tensor : stored.value("tensors", Json::array())) {
    using enum DeclaredTensor::Role;
    const Json& role = tensor.at("role");
    found.tensors.push_back({.name = tensor.at("name"),
                             .role = role == "input" ? input : (role == "hidden" ? hidden : output),
                             .type = tensor.at("type"),
                             .shape = tensor.at("shape").get<std::vector<std::int64_t>>()});
  }
  return found;
}

NamedValue read_value(const std::string& name, const Json& stored, const Json& exact) {
  NamedValue named{.name = name};
  if (stored.is_boolean()) {
    named.value = stored.get<bool>();
  } else if (stored.is_number_integer()) {
    named.value = stored.get<std::int64_t>();
  } else if (stored.is_string()) {
    named.value = stored.get<std::string>();
  } else if (stored.is_array()) {
    named.value = numbers(stored);
  } else {
    named.value = number_or(stored, std::numeric_limits<double>::quiet_NaN());
  }
  if (exact != stored)
    named.exact = exact.is_array() ? exact.get<Texts>() : Texts{exact.get<std::string>()};
  return named;
}

std::vector<Step> read_trace(const Json& stored, const Json& exact) {
  std::vector<Step> trace;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    Step& step = trace.emplace_back();
    for (const auto& [name, value] : stored[i].items()) {
      step.push_back(read_value(name, value, exact.at(i).at(name)));
    }
    if (!is_timed(step))
      std::erase_if(step, [](const NamedValue& each) { return each.name == "step"; });
  }
  return trace;
}

OutputRange read_range(const Json& stored) {
  constexpr double unbounded = std::numeric_limits<double>::infinity();
  return {.lower = number_or(stored.at("lower"), -unbounded),
          .lowest_seen = number_or(stored.at("lowest_seen"), unbounded),
          .highest_seen = number_or(stored.at("highest_seen"), -unbounded),
          .upper = number_or(stored.at("upper"), unbounded)};
}

ProvedStarts read_starts(const Json& stored) {
  constexpr double unbounded = std::numeric_limits<double>::infinity();
  ProvedStarts starts{.names = stored.at("names").get<Texts>()};
  for (const Json& region : stored.at("regions")) {
    if (!region.at("safe_steps").is_number_unsigned()) {
      throw InputError("the result has a region of starts whose `safe_steps` is not a count");
    }
    starts.regions.push_back({.lower = numbers(region.at("lower"), -unbounded),
                              .upper = numbers(region.at("upper"), unbounded),
                              .holds = region.at("holds"),
                              .safe_steps = region.at("safe_steps")});
  }
  require_boxes(starts);
  return starts;
}

}  // namespace

Result result_from_json(const std::string& text) try {
  const Json stored = Json::parse(text);
  const Json exact = stored.value("exact", Json::object());
  Result result{.verdict = read_verdict(stored.at("verdict"))};
  read_if_there(stored, "property", result.property);
  read_if_there(stored, "vacuous", result.vacuous);
  read_if_there(stored, "remembers", result.remembers);
  read_if_there(stored, "rigorous", result.rigorous);
  read_if_there(stored, "arithmetic", result.arithmetic);
  read_if_there(stored, "method", result.method);
  read_if_there(stored, "seconds", result.seconds);
  read_if_there(stored, "warnings", result.warnings);
  read_if_there(stored, "statistics", result.statistics);
  read_if_there(stored, "reason", result.reason);
  read_if_there(stored, "proved", result.proved);
  read_if_there(stored, "argument", result.argument);
  if (stored.contains("counterexample")) {
    result.counterexample = read_counterexample(stored["counterexample"], exact);
  }
  if (stored.contains("trace")) {
    result.trace = read_trace(stored["trace"], exact.value("trace", stored["trace"]));
  }
  if (stored.contains("expectation")) {
    const auto end = [&](const char* key) {
      constexpr double infinite = std::numeric_limits<double>::infinity();
      const Json& value = stored["expectation"].at(key);
      return value == "inf" ? infinite : value == "-inf" ? -infinite : value.get<double>();
    };
    result.expectation = {end("lower"), end("upper")};
  }
  if (stored.contains("probability")) {
    result.probability = {stored["probability"].at("lower"), stored["probability"].at("upper")};
  }
  if (stored.contains("last_chance")) {
    const Json& chance = stored["last_chance"];
    result.last_chance = {chance.at("step"), chance.at("actions").get<Texts>()};
  }
  if (stored.contains("starts")) result.starts = read_starts(stored["starts"]);
  if (stored.contains("property") || stored.contains("trace") || result.starts) {
    result.kind = Result::Kind::system;
  }
  if (stored.contains("radius")) {
    result.kind = Result::Kind::radius;
    Radius& radius = result.radius.emplace();
    read_if_there(stored["radius"], "robust_at", radius.robust_at);
    read_if_there(stored["radius"], "violated_at", radius.violated_at);
    read_if_there(stored, "label", radius.label);
  }
  if (stored.contains("lipschitz")) {
    result.kind = Result::Kind::lipschitz;
    result.lipschitz = {
        stored["lipschitz"].at("lower"),
        number_or(stored["lipschitz"].at("upper"), std::numeric_limits<double>::infinity())};
  }
  if (stored.contains("ranges")) {
    result.kind = Result::Kind::range;
    for (const Json& range : stored["ranges"]) result.ranges.push_back(read_range(range));
  }
  return result;
} catch (const Json::exception& error) {
  throw InputError(std::string("this is not a result in JSON: ") + error.what());
}

}  // namespace provenn
