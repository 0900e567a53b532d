#include "formats/onnx/call.hpp"

#include <cassert>
#include <cmath>

namespace provenn::onnx {

bool Call::is_one_of(std::string_view operators) const {
  return is_listed_in(operators, node.operator_name);
}

bool is_listed_in(std::string_view operators, std::string_view name) {
  assert(operators.starts_with(' ') && operators.ends_with(' '));
  return operators.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

bool Call::has_input(std::size_t index) const {
  return index < inputs.size() && inputs[index] != nullptr;
}

const Tensor& Call::input(std::size_t index) const {
  if (!has_input(index)) fail("its input number {} is missing", index + 1);
  return *inputs[index];
}

bool Call::has_output(std::size_t index) const {
  return index < node.outputs.size() && !node.outputs[index].empty();
}

std::int64_t Call::integer(std::string_view name, std::int64_t fallback) const {
  return has(name) ? attribute<std::int64_t>(name) : fallback;
}

bool Call::flag(std::string_view name, bool fallback) const {
  return has(name) ? attribute<std::int64_t>(name) != 0 : fallback;
}

double Call::real(std::string_view name, float fallback) const {
  const double number = has(name) ? attribute<double>(name) : fallback;
  if (!std::isfinite(number)) fail("the attribute `{}` is NaN or infinite", name);
  return number;
}

std::string Call::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? attribute<std::string>(name) : std::string(fallback);
}

Integers Call::integers(std::string_view name, Integers fallback) const {
  if (has(name)) return attribute<Integers>(name);
  return fallback;
}

Tensor Call::reals(std::string_view name) const {
  const auto& numbers = attribute<std::vector<double>>(name);
  Tensor tensor = constant({std::ssize(numbers)}, numbers, Type::float32);
  tensor.suspect = name;
  return tensor;
}

std::optional<Integers> Call::list(std::string_view name, std::size_t index) const {
  if (has(name) && has_input(index)) fail("`{}` is given both as an attribute and an input", name);
  if (has(name)) return attribute<Integers>(name);
  if (has_input(index)) return integers_of(input(index));
  return std::nullopt;
}

}  // namespace provenn::onnx
