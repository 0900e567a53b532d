#include "bounds/tensor/tensor_bounds.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "model/expansion.hpp"
#include "model/staircases.hpp"

namespace provenn {
namespace {

using tensor::least_magnitude;

bool is_within_limits(Interval range) { return range.magnitude() <= largest_magnitude; }

// Whether the range of a result says more than its linearisation does, or is so narrow that a unit
// would be wasted on it, as the share of a masked logit is.
bool is_better_as_range(const tensor::NonlinearOperator& nonlinear,
                        const tensor::Linearisation& local) {
  constexpr double negligible = 1e-30;
  const double size = local.change.magnitude();
  return local.remainder > size ||
         (local.has_unit && size < negligible && nonlinear.neuron()->function == &functions::exp);
}

std::vector<Interval> enclose_centre(const Graph& graph, std::span<const Rational> centre,
                                     Context& context) {
  const double precision = context.parameters().tensor_centre_precision;
  return enclose_at(graph, centre, context, [&](std::span<const Interval> ranges) {
    return std::ranges::all_of(ranges, [&](Interval range) {
      return range.width() <= precision || is_narrow(range, precision);
    });
  });
}

}  // namespace

double TensorBounds::centre_of(const TensorQuery& query, std::size_t free_input) {
  const double centre = query.middle[free_input];
  return !query.is_integer.empty() && query.is_integer[free_input] ? std::round(centre) : centre;
}

TensorBounds::TensorBounds(const TensorQuery& query, std::span<const Rational> centre,
                           Context& context, std::size_t threads)
    : TensorBounds(query, enclose_centre(query.scalars, centre, context), context, threads) {}

TensorBounds::TensorBounds(const TensorQuery& query, std::vector<Interval> at_centre,
                           Context& context, std::size_t threads)
    : query_(query),
      context_(context),
      threads_(threads),
      centre_(std::move(at_centre)),
      nodes_(query.graph.nodes().size()),
      variables_(query.inputs.size()) {
  is_defined_at_centre_ = std::ranges::all_of(centre_, is_within_limits);

  std::size_t terms = query.atoms.size() + 16;
  std::size_t variables = query.free.size() + query.wanted.size() + query.atoms.size() + 16;
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const tensor::TensorNode& node = graph()[index];
    const std::size_t size = node.layout.size();
    context.check_room(size * 64);
    resize_large(nodes_[index].changes, size, index == 0 ? Interval{} : Interval::whole());
    nodes_[index].moves.resize(size);
    if (node.product) make_tangent(index);
    terms += linear(index) != nullptr ? linear(index)->fan_out() : 4;
    if (!node.nonlinear) continue;
    variables += size;
    nodes_[index].matters.resize(node.layout.positions);
    if (node.operands.size() == 2) resize_large(nodes_[index].arguments, size, Interval::whole());
  }
  sweep_rounding_ = rounding_share(terms);
  total_rounding_ = rounding_share(2 * variables);

  for (Variable j = 0; j < query.free.size(); ++j) {
    const double middle = centre_of(query, j);
    assert(centre_[query.scalars.inputs()[query.free[j]]].contains(middle));
    variables_[query.free[j]] = j;
    nodes_[0].changes[query.free[j]] = query.box[j] - Interval::point(middle);
  }
  if (const RegionShape::Ball* ball = query.ball()) adopt_ball(*ball);
}

// An axis on which the centres differ is left out, and the others are still within the ball.
void TensorBounds::adopt_ball(const RegionShape::Ball& ball) {
  ball_power_ = ball.power;
  ball_lengths_.resize(query_.inputs.size());
  std::size_t adopted = 0;
  double longest = 0;
  for (const auto& axis : ball.axes) {
    if (centre_of(query_, axis.input) != axis.centre) continue;
    ball_lengths_[query_.free[axis.input]] = axis.length;
    longest = std::max(longest, axis.length);
    ++adopted;
  }
  if (adopted == query_.free.size()) ball_radius_ = longest;
}

void TensorBounds::propagate(const Method& method) {
  assert(is_defined_at_centre_);
  units_.clear();
  sites_.clear();
  is_bounded_ = true;
  has_remainders_ = false;
  finish(0);
  for (std::size_t node = 1; node < nodes_.size(); ++node) {
    context_.check();
    const tensor::TensorNode& what = graph()[node];
    if (what.linear) bound_linear(node);
    if (what.nonlinear) bound_arguments(node);
    if (method.tighten) method.tighten(node);
    if (!what.linear) {
      what.product ? bound_product(node) : linearise(node);
      if (method.after_linearising) method.after_linearising(node);
    }
    finish(node);
  }
}

void TensorBounds::finish(std::size_t node) {
  OfNode& own = nodes_[node];
  for (std::size_t i = 0; i < own.changes.size(); ++i) {
    own.moves[i] = static_cast<std::uint8_t>(own.changes[i] != Interval{});
    is_bounded_ &= is_within_limits(own.changes[i]);
  }
}

// With each operand within r of m, W · x is within |W| · r of W · m. The rounding of those two
// products is a share of |W| · (|m| + r), and so is that of handing a coefficient back through W.
void TensorBounds::bound_linear(std::size_t node) {
  const tensor::TensorNode& what = graph()[node];
  std::vector<tensor::Batch<double>> middles(what.operands.size() + 1);
  std::vector<tensor::Batch<double>> sizes(what.operands.size() + 1);
  std::vector<const tensor::Batch<double>*> middle_sources;
  std::vector<const tensor::Batch<double>*> size_sources;
  for (std::size_t k = 0; k < what.operands.size(); ++k) {
    const OfNode& operand = nodes_[what.operands[k]];
    middles[k].reset(graph()[what.operands[k]].layout, 1);
    sizes[k].reset(graph()[what.operands[k]].layout, 2);
    for (std::size_t i = 0; i < operand.changes.size(); ++i) {
      const Interval change = operand.changes[i];
      if (change == Interval{}) continue;
      const double middle = change.finite() ? change.middle() : 0;
      if (middle != 0) *middles[k].touch_element(i) = middle;
      double* size = sizes[k].touch_element(i);
      size[0] = std::max(change.radius(), least_magnitude);
      size[1] = std::abs(middle) + size[0];
    }
    middle_sources.push_back(&middles[k]);
    size_sources.push_back(&sizes[k]);
  }
  middles.back().reset(what.layout, 1);
  sizes.back().reset(what.layout, 2);
  linear(node)->apply(middle_sources, middles.back());
  linear(node)->apply_magnitudes(size_sources, sizes.back());

  OfNode& own = nodes_[node];
  own.error.assign(own.changes.size(), 0);
  const double rounding = linear(node)->rounding();
  for (std::size_t i = 0; i < own.changes.size(); ++i) {
    const double* size = sizes.back().find_element(i);
    const double remainder = own.remainders.empty() ? 0 : own.remainders[i];
    own.error[i] = remainder;
    if (size == nullptr || size[1] == 0) {
      own.changes[i] =
          remainder == 0 ? Interval{} : intersect(own.changes[i], {-remainder, remainder});
      continue;
    }
    const double* middle = middles.back().find_element(i);
    const double radius = size[0] + 4 * rounding * size[1] + least_magnitude;
    own.changes[i] =
        intersect(own.changes[i], Interval::ball(middle == nullptr ? 0 : *middle, radius) +
                                      Interval{-remainder, remainder});
    own.error[i] += (2 * rounding + sweep_rounding_) * size[1];
  }
}

void TensorBounds::bound_arguments(std::size_t node) {
  const auto neuron = graph()[node].nonlinear->neuron();
  if (!neuron || nodes_[node].arguments.empty()) return;
  const auto& left = nodes_[graph()[node].operands[0]].changes;
  const auto& right = nodes_[graph()[node].operands[1]].changes;
  assert(std::abs(neuron->right_sign) == 1);
  for (std::size_t i = 0; i < left.size(); ++i) {
    narrow_argument(node, i, neuron->right_sign > 0 ? left[i] + right[i] : left[i] - right[i]);
  }
}

tensor::Operand TensorBounds::operand(std::size_t node, std::size_t side,
                                      std::size_t element) const {
  const tensor::TensorNode& what = graph()[node];
  if (side >= what.operands.size()) return {};
  return {centre_[(side == 0 ? what.left : what.right)[element]],
          nodes_[what.operands[side]].changes[element],
          side == 0 ? what.left_limits : Interval::whole()};
}

tensor::Operand TensorBounds::argument(std::size_t node, std::size_t element) const {
  const tensor::TensorNode& what = graph()[node];
  if (what.operands.size() == 1) return operand(node, 0, element);
  const auto neuron = what.nonlinear->neuron();
  if (!neuron) return {};
  const Interval right = centre_[what.right[element]];
  return {centre_[what.left[element]] + (neuron->right_sign > 0 ? right : -right),
          nodes_[node].arguments[element]};
}

Interval& TensorBounds::change_of_argument(std::size_t node, std::size_t element) {
  const auto& operands = graph()[node].operands;
  return (operands.size() == 1 ? nodes_[operands[0]].changes : nodes_[node].arguments)[element];
}

void TensorBounds::narrow_argument(std::size_t node, std::size_t element, Interval change) {
  Interval& known = change_of_argument(node, element);
  known = intersect(known, change);
  assert(known.contains(0));
}

bool TensorBounds::is_unstable(std::size_t node, std::size_t element) const {
  const tensor::TensorNode& what = graph()[node];
  if (!nodes_[node].matters[element / what.layout.channels]) return false;
  const auto neuron = what.nonlinear->neuron();
  if (!neuron) return false;
  const tensor::Operand z = argument(node, element);
  if (is_staircase(neuron->function) && level_on(*neuron->function, z.range())) return false;
  return z.change != Interval{} && (neuron->function != nullptr || z.range().straddles_zero());
}

std::vector<std::uint32_t> TensorBounds::unstable_in(std::size_t node) const {
  std::vector<std::uint32_t> elements;
  for (std::uint32_t i = 0; i < nodes_[node].changes.size(); ++i) {
    if (is_unstable(node, i)) elements.push_back(i);
  }
  return elements;
}

void TensorBounds::linearise(std::size_t node) {
  const tensor::TensorNode& what = graph()[node];
  OfNode& own = nodes_[node];
  const auto& left_changes = nodes_[what.operands.front()].changes;
  const auto& right_changes = nodes_[what.operands.back()].changes;
  own.slopes.assign(own.changes.size(), {});
  own.error.assign(own.changes.size(), 0);
  own.remainders.clear();
  own.first_units.clear();
  for (std::size_t position = 0, i = 0; position < what.layout.positions; ++position) {
    if (position % 64 == 0) context_.check();
    own.first_units.push_back(units_.size());
    for (std::size_t channel = 0; channel < what.layout.channels; ++channel, ++i) {
      if (left_changes[i] == Interval{} && right_changes[i] == Interval{}) {
        own.changes[i] = {};
        continue;
      }
      const std::array operands{operand(node, 0, i), operand(node, 1, i)};
      const tensor::Operand z = argument(node, i);
      tensor::Linearisation local = what.nonlinear->linearise(operands[0], operands[1], z);
      if (what.limits != Interval::whole() && local.change.finite())
        local.change = intersect(local.change, what.limits - centre_[what.names[i]]);
      // A result that may be undefined must show as unbounded, whatever a norm has said of it.
      own.changes[i] =
          local.change.finite() ? intersect(own.changes[i], local.change) : local.change;
      if (own.changes[i] == Interval{}) continue;
      if (!local.change.finite() || is_better_as_range(*what.nonlinear, local) ||
          (local.has_unit && !(own.matters[position] && is_within_limits(z.range())))) {
        local = {.change = own.changes[i], .remainder = own.changes[i].magnitude()};
      }
      own.slopes[i] = local.slopes;
      if (local.remainder > 0) {
        own.remainders.resize(own.changes.size());
        own.error[i] = own.remainders[i] = local.remainder;
      }
      for (std::size_t k = 0; k < 2; ++k) {
        if (local.slopes[k] == 0) continue;
        own.error[i] +=
            sweep_rounding_ * std::abs(local.slopes[k]) * operands[k].change.magnitude();
      }
      has_remainders_ |= own.matters[position] && local.remainder > 0;
      if (local.has_unit) add_unit(node, i, z);
    }
  }
  own.first_units.push_back(units_.size());
}

// A line s · z + t below f gives the line s · δ + (s · c + t - f(c)) below the change of f, where c
// is the argument at the centre. `relax_relu` leaves one rounding of its offset to its caller.
void TensorBounds::add_unit(std::size_t node, std::size_t element, tensor::Operand argument) {
  const Function* function = graph()[node].nonlinear->neuron()->function;
  const Interval bounds = argument.range();
  const Interval output =
      function == nullptr ? max(argument.centre, Interval{}) : function->enclose(argument.centre);
  Lines lines = function == nullptr ? relax_relu(bounds) : relax(*function, bounds);
  if (function == nullptr && leaning)
    lines.lower.slope = bounds.upper > -*leaning * bounds.lower ? 1 : 0;
  const auto shifted = [&](Line line) {
    const Interval offset = Interval::ball(line.offset, 2 * unit_roundoff * std::abs(line.offset) +
                                                            underflow_allowance) +
                            Interval::point(line.slope) * argument.centre - output;
    const double rounding = total_rounding_ * offset.magnitude();
    return offset + Interval{-rounding, rounding};
  };
  lines.lower.offset = shifted(lines.lower).lower;
  lines.upper.offset = shifted(lines.upper).upper;
  units_.push_back(
      {.function = function, .bounds = bounds, .origin = graph()[node].names[element]});
  sites_.push_back({static_cast<std::uint32_t>(node), static_cast<std::uint32_t>(element),
                    argument.centre, output, lines});
}

Interval TensorBounds::atom_at_centre(std::size_t atom) const {
  Interval sum = Interval::around(query_.atoms[atom].constant);
  for (const auto& [value, coefficient] : query_.atoms[atom].terms) {
    sum = sum + Interval::around(coefficient) * centre_[value];
  }
  return sum;
}

Interval TensorBounds::atom_range(std::size_t atom) const {
  Interval sum = atom_at_centre(atom);
  auto place = query_.sums[atom].terms.begin();
  for (const Term& term : query_.atoms[atom].terms) {
    sum = sum + Interval::around(term.coefficient) * nodes_.back().changes[place++->element];
  }
  return sum;
}

}  // namespace provenn
