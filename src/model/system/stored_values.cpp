#include "model/system/stored_values.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "provenn/error.hpp"

namespace provenn::systems {

std::optional<std::vector<Rational>> stored_numbers(const Step& stored, const Variable& variable,
                                                    const std::string& place) {
  const auto found = std::ranges::find(stored, variable.name, &NamedValue::name);
  if (found == stored.end()) return std::nullopt;
  auto numbers = numbers_of(*found);
  if (!numbers || numbers->size() != variable.values.size()) {
    throw InputError(fmt::format("{}: `{}` should be {} finite number{}, written as 1.5 or -2e-3",
                                 place, variable.name, variable.values.size(),
                                 variable.is_vector ? "s" : ""));
  }
  return numbers;
}

void adopt(const System& system, const Variable& variable, const std::vector<Rational>& numbers,
           Evaluator<BallArithmetic>& evaluator, std::vector<std::optional<Rational>>& picks) {
  const auto slot = [&](std::size_t i) -> auto& {
    return picks[system.expressions[variable.picks[i]].index];
  };
  evaluator.restart();
  std::vector<Rational> distances;
  for (const Ids& member : variable.members) {
    const std::vector<Rational> values = centres(evaluator, member, variable.is_truth);
    Rational& distance = distances.emplace_back();
    for (std::size_t i = 0; i < values.size(); ++i) distance += abs(values[i] - numbers[i]);
  }
  if (!distances.empty()) slot(0) = std::ranges::min_element(distances) - distances.begin();
  for (std::size_t i = 0; i < numbers.size() && distances.empty(); ++i) slot(i) = numbers[i];
}

std::vector<Rational> centres(Evaluator<BallArithmetic>& evaluator, const Ids& ids, bool is_truth) {
  if (is_truth) return {evaluator.truth(ids[0]) ? 1 : 0};
  std::vector<Rational> numbers;
  for (const Id id : ids) numbers.push_back(evaluator.number(id).centre);
  return numbers;
}

bool is_near(const Rational& stored, const Rational& computed) {
  return abs(stored - computed) * 10000 <= 1 + abs(computed);
}

}  // namespace provenn::systems
