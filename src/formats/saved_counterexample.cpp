#include "formats/saved_counterexample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "model/proof.hpp"

namespace provenn {
namespace {

Rational saved_number(const std::string& text) {
  if (const auto decimal = parse_decimal(text)) return *decimal;
  const std::size_t slash = text.find('/');
  const auto above = parse_decimal(text.substr(0, slash));
  const auto below = parse_decimal(text.substr(slash + 1));
  if (!above || !below || *below == 0) throw Rejection(fmt::format("'{:.40}' is no number", text));
  return *above / *below;
}

std::vector<Rational> inputs_in_json(std::string_view text) {
  std::vector<Rational> inputs;
  try {
    const auto result = nlohmann::json::parse(text);
    const auto& listed =
        result.at(result.contains("exact") ? "exact" : "counterexample").at("inputs");
    for (const auto& input : listed) {
      inputs.push_back(input.is_string() ? saved_number(input) : Rational(input.get<double>()));
    }
  } catch (const nlohmann::json::exception&) {
    throw Rejection("the file is not one result in JSON with a counterexample");
  }
  return inputs;
}

// Each value follows its name. In VNN-LIB 2 a tensor's type and shape stand between.
std::vector<Rational> inputs_in_text(std::string text, const Question& question) {
  std::ranges::replace_if(text, [](char letter) { return letter == '(' || letter == ')'; }, ' ');
  std::istringstream stream(text);
  std::map<std::string, std::vector<Rational>> values;
  std::string name;
  for (std::string word; stream >> word;) {
    if (const auto number = parse_decimal(word)) {
      values[name].push_back(*number);
    } else if (question.tensors.empty() ||
               std::ranges::find(question.tensors, word, &DeclaredTensor::name) !=
                   question.tensors.end()) {
      name = word;
    }
  }
  std::vector<Rational> inputs;
  const auto take = [&](const std::string& input) {
    std::ranges::copy(values[input], std::back_inserter(inputs));
  };
  for (const DeclaredTensor& tensor : question.tensors) {
    if (tensor.role == DeclaredTensor::Role::input) take(tensor.name);
  }
  for (std::size_t i = 0; question.tensors.empty() && i < question.inputs.size(); ++i) {
    take(fmt::format("X_{}", i));
  }
  return inputs;
}

}  // namespace

std::vector<Rational> read_counterexample(std::string_view text, const Question& question) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  const bool is_json = start != std::string_view::npos && text[start] == '{';
  std::vector<Rational> inputs =
      is_json ? inputs_in_json(text) : inputs_in_text(std::string(text), question);
  if (inputs.empty()) throw Rejection("the file is neither a proof nor a counterexample");
  if (inputs.size() != question.inputs.size()) {
    throw Rejection(fmt::format("the counterexample has {} inputs, and the question has {}",
                                inputs.size(), question.inputs.size()));
  }
  return inputs;
}

}  // namespace provenn
