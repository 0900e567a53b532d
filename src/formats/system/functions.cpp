// The part of `Operations` that is the language's functions.
#include <array>
#include <map>
#include <utility>

#include "formats/system/arrays.hpp"

namespace provenn::systems {

std::vector<std::string_view> Operations::function_names(int version) {
  std::vector<std::string_view> names{"abs",  "argmax", "argmin", "clip", "cos",  "exp",
                                      "join", "load",   "max",    "min",  "relu", "sigmoid",
                                      "sin",  "sqrt",   "sum",    "tanh", "zeros"};
  if (version > 1)
    names.insert(names.end(), {"atan", "atan2", "floor", "log", "mod", "sign", "tan"});
  return names;
}

Id Operations::pi() {
  return composer_.sum({composer_.apply(functions::atan, composer_.constant(1))}, {4});
}

Id Operations::of_number(std::string_view function, Id x) {
  static const std::map<std::string_view, const Function*> smooth{
      {"atan", &functions::atan}, {"cos", &functions::cos},         {"exp", &functions::exp},
      {"log", &functions::log},   {"sigmoid", &functions::sigmoid}, {"sin", &functions::sin},
      {"sqrt", &functions::sqrt}, {"tanh", &functions::tanh}};
  const Id zero = composer_.constant(0);
  if (function == "sqrt")
    add_fault(composer_.less(x, zero, true), "this is the root of a negative number");
  if (function == "log")
    add_fault(composer_.less(x, zero, false),
              "this is the logarithm of a number that is not positive");
  if (smooth.contains(function)) return composer_.apply(*smooth.at(function), x);
  if (function == "floor") return composer_.floor(x);
  if (function == "sign") {
    const Id is_positive = composer_.indicator(composer_.less(zero, x, true));
    return composer_.subtract(is_positive, composer_.indicator(composer_.less(x, zero, true)));
  }
  if (function == "tan") {
    const Id cosine = composer_.apply(functions::cos, x);
    add_fault(composer_.equal(cosine, zero), "this is the tangent of a right angle");
    return composer_.combine(Op::divide, composer_.apply(functions::sin, x), cosine);
  }
  return composer_.combine(Op::maximum, x, function == "abs" ? composer_.negate(x) : zero);
}

// Half the angle has the tangent y / (r + x), where r is the distance from the origin. That is well
// conditioned on the right, so a point on the left is mirrored.
Id Operations::angle(Id y, Id x) {
  const Id zero = composer_.constant(0);
  add_fault(composer_.all({composer_.equal(y, zero), composer_.equal(x, zero)}),
            "this is the angle of the origin");
  const Id x_squared = composer_.power(x, 2);
  const Id distance =
      composer_.apply(functions::sqrt, composer_.sum({x_squared, composer_.power(y, 2)}, {1, 1}));
  const auto half_angle = [&](int side) {
    const Id sum = composer_.sum({distance, x}, {1, side});
    return composer_.apply(functions::atan, composer_.combine(Op::divide, y, sum));
  };
  const Id right = composer_.sum({half_angle(1)}, {2});
  const Id mirrored = half_angle(-1);
  const Id turn = pi();
  const Id is_below = composer_.indicator(composer_.less(y, zero, true));
  const Id left = composer_.select(is_below, {composer_.sum({turn, mirrored}, {1, -2}),
                                              composer_.sum({turn, mirrored}, {-1, -2})});
  return composer_.select(composer_.indicator(composer_.less(x, zero, true)), {right, left});
}

Id Operations::remainder(Id dividend, Id divisor) {
  add_fault(composer_.equal(divisor, composer_.constant(0)), "this divides by zero");
  const Id times = composer_.floor(composer_.combine(Op::divide, dividend, divisor));
  return composer_.subtract(dividend, composer_.combine(Op::multiply, divisor, times));
}

Array Operations::reduce(std::string_view function, const Ids& elements) {
  if (function == "sum") {
    return Array::number(composer_.sum(elements, std::vector<Rational>(elements.size(), 1)));
  }
  if (elements.empty()) refuse("`{}` needs at least one number", function);
  Ids rest = elements;
  if (function.starts_with("arg")) {
    for (Id& score : rest) score = function == "argmin" ? composer_.negate(score) : score;
    return Array::number(composer_.argmax(rest));
  }
  // Pairs are taken from the front and their winners put at the back: a balanced tree.
  for (std::size_t i = 0; i + 1 < rest.size(); i += 2) {
    rest.push_back(
        composer_.combine(function == "max" ? Op::maximum : Op::minimum, rest[i], rest[i + 1]));
  }
  return Array::number(rest.back());
}

Array Operations::call(std::string_view function, std::vector<Array> arguments) {
  const std::string user = fmt::format("`{}`", function);
  const bool is_extreme = function == "min" || function == "max";
  if (function == "join") return end_to_end(arguments);
  if (is_extreme && arguments.size() > 1) {
    Ids numbers;
    for (const Array& argument : arguments)
      numbers.push_back(argument.as_number(user + " of several"));
    return reduce(function, numbers);
  }
  const std::size_t wanted = function == "clip"                         ? 3
                             : function == "atan2" || function == "mod" ? 2
                                                                        : 1;
  if (arguments.size() != wanted) {
    constexpr std::array lists{"one argument", "two arguments", "x, low and high"};
    refuse("{} takes {}, but has {}", user, lists[wanted - 1], arguments.size());
  }
  if (function == "clip") {
    return combine(Op::minimum, combine(Op::maximum, arguments[0], arguments[1], user),
                   arguments[2], user);
  }
  if (function == "zeros") {
    return Array::vector(
        Ids(whole_number(arguments[0], "a length", most_elements), composer_.constant(0)));
  }
  if (is_extreme || function == "sum" || function.starts_with("arg")) {
    return reduce(function, arguments[0].as_vector(user));
  }
  arguments[0].as_numbers(user);
  if (wanted == 2) match(arguments[0], arguments[1], user);
  for (std::size_t i = 0; i < arguments[0].elements.size(); ++i) {
    Id& x = arguments[0].elements[i];
    x = wanted == 1         ? of_number(function, x)
        : function == "mod" ? remainder(x, arguments[1].elements[i])
                            : angle(x, arguments[1].elements[i]);
  }
  return std::move(arguments[0]);
}

}  // namespace provenn::systems
