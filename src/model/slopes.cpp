#include "model/slopes.hpp"

#include <cassert>
#include <utility>

#include "model/special_functions.hpp"

namespace provenn {
namespace {

// Some values of a graph. Arithmetic on them adds nodes, so a slope is written as its formula.
struct Column {
  Graph* graph;
  Values values;

  Column filled(const Rational& number) const {
    const Values constant = graph->add_constants(Coefficients(std::vector{number}));
    return {graph, Values(values.size(), constant.front())};
  }
  Column with(Operation operation, const Column& right) const {
    return {graph, graph->add_binary(operation, values, right.values)};
  }
  Column through(const Function& function) const {
    return {graph, graph->add_function(function, values)};
  }
  Column squared() const { return with(Operation::multiply, *this); }
  // Rounding would cost bounds the sign of a slope. The column must be the graph's last node.
  Column limited(Interval limits) const {
    graph->limit(values, limits);
    return *this;
  }
};

Column operator+(const Column& a, const Column& b) { return a.with(Operation::add, b); }
Column operator*(const Column& a, const Column& b) { return a.with(Operation::multiply, b); }
Column operator+(const Rational& a, const Column& b) { return b.filled(a) + b; }
Column operator*(const Rational& a, const Column& b) { return b.filled(a) * b; }
Column operator-(const Rational& a, const Column& b) {
  return b.filled(a).with(Operation::subtract, b);
}

Column inverse_root(const Column& x) {
  return x.through(functions::sqrt).through(functions::reciprocal);
}

// 1 / √π, in the shape of `x`.
Column inverse_root_of_pi(const Column& x) {
  const Column one = Column{x.graph, Values(1)}.filled(1);
  return {x.graph,
          Values(x.values.size(), inverse_root(4 * one.through(functions::atan)).values[0])};
}

Column slope_of_erf(const Column& x) {
  const Column scale = 2 * inverse_root_of_pi(x);
  return scale * (0 - x.squared()).through(functions::exp);
}

// These two take the function's value. As squares they have tighter bounds than as products.
Column slope_of_tanh(const Column& y) { return (1 - y.squared()).limited({0, 1}); }
Column slope_of_sigmoid(const Column& y) {
  return (Rational(1, 4) - (Rational(1, 2) - y).squared()).limited({0, 0.25});
}

// Of x (1 + erf(u)) / 2, where u is a multiple of x.
Column slope_of_erf_unit(const Column& u) {
  const Column gate = 1 + u.through(functions::erf);
  return Rational(1, 2) * (gate + u * slope_of_erf(u));
}

// Of x (1 + tanh(scale (x + cubic x³))) / 2.
Column slope_of_cubic_unit(const Column& x, const Column& scale, const Rational& cubic) {
  const Column scaled = scale * x;
  const Column square = x.squared();
  const Column gate = (scaled * (1 + cubic * square)).through(functions::tanh);
  const Column inner = scaled * (1 + Rational(3 * cubic) * square);
  return Rational(1, 2) * (1 + (gate + inner * slope_of_tanh(gate)));
}

Column slope_of_gated(const Function* f, const Column& x) {
  if (f == &functions::silu) {
    const Column gate = x.through(functions::sigmoid);
    return gate + x * slope_of_sigmoid(gate);
  }
  if (f == &functions::mish) {
    const Column gate = x.through(functions::softplus).through(functions::tanh);
    const Column inner = x * x.through(functions::sigmoid);
    return gate + inner * slope_of_tanh(gate);
  }
  if (f == &functions::erf_unit) return slope_of_erf_unit(x);
  if (f == &functions::gelu) return slope_of_erf_unit(inverse_root(x.filled(2)) * x);
  if (f == &functions::gelu_tanh_float32)
    return slope_of_cubic_unit(x, x.filled(functions::float32_gelu_scale),
                               functions::float32_gelu_cubic);
  assert(f == &functions::gelu_tanh);
  const Column root_of_two = x.filled(2).through(functions::sqrt);
  return slope_of_cubic_unit(x, root_of_two * inverse_root_of_pi(x), Rational(8943, 200000));
}

Column slope_of(const Function* f, const Column& x, const Column& y) {
  if (f == &functions::sigmoid) return slope_of_sigmoid(y);
  if (f == &functions::tanh) return slope_of_tanh(y);
  if (f == &functions::softplus) return x.through(functions::sigmoid);
  if (f == &functions::erf) return slope_of_erf(x);
  if (f == &functions::exp) return y;
  if (f == &functions::log) return x.through(functions::reciprocal);
  if (f == &functions::reciprocal) return 0 - y.squared();
  if (f == &functions::sqrt) return Rational(1, 2) * y.through(functions::reciprocal);
  if (f == &functions::square) return 2 * x;
  if (f == &functions::sin) return x.through(functions::cos);
  if (f == &functions::cos) return 0 - x.through(functions::sin);
  if (f == &functions::tan) return 1 + y.squared();
  if (f == &functions::sinh) return x.through(functions::cosh);
  if (f == &functions::cosh) return x.through(functions::sinh);
  if (f == &functions::asin) return inverse_root(1 - x.squared());
  if (f == &functions::acos) return 0 - inverse_root(1 - x.squared());
  if (f == &functions::atan) return (1 + x.squared()).through(functions::reciprocal);
  if (f == &functions::asinh) return inverse_root(1 + x.squared());
  if (f == &functions::acosh) return inverse_root(-1 + x.squared());
  if (f == &functions::atanh) return (1 - x.squared()).through(functions::reciprocal);
  return slope_of_gated(f, x);
}

}  // namespace

Values add_slopes(Graph& graph, const Function& function, const Values& arguments,
                  const Values& results) {
  assert(!is_staircase(&function) && arguments.size() == results.size());
  return slope_of(&function, {&graph, arguments}, {&graph, results}).values;
}

}  // namespace provenn
