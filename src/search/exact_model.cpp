#include "search/exact_model.hpp"

#include <cassert>
#include <cmath>
#include <utility>

#include "model/evaluate.hpp"
#include "model/staircases.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn {
namespace {

// A staircase with more levels than this is only relaxed.
constexpr double most_exact_levels = 1024;

Formula equation(const LinearSum& left, const LinearSum& right) {
  return Formula::all(
      {Formula::at_most_zero(minus(left, right)), Formula::at_most_zero(minus(right, left))});
}

// y is the staircase of z, for a z in the range. Each disjunction halves the levels.
Formula stairs_by_cases(const Function& staircase, const LinearSum& z, const LinearSum& y,
                        Interval range) {
  const Interval levels = staircase.enclose(range);
  std::vector<Formula> parts{Formula::at_most_zero(minus({.constant = levels.lower}, y)),
                             Formula::at_most_zero(minus(y, {.constant = levels.upper}))};
  if (const auto cut = cut_at_jump(staircase, range, range.middle())) {
    const Formula is_below =
        Formula::at_most_zero(minus(z, {.constant = cut->jump}), cut->below.upper < cut->jump);
    parts.push_back(Formula::any(
        {Formula::all({is_below, stairs_by_cases(staircase, z, y, cut->below)}),
         Formula::all({negation(is_below), stairs_by_cases(staircase, z, y, cut->above)})}));
  }
  return Formula::all(std::move(parts));
}

}  // namespace

ExactModel::ExactModel(const Problem& problem, std::span<const Interval> box, Values wanted,
                       std::span<const Phase> phases, Use use)
    : use_(use), lattices_(*problem.query.graph) {
  const Graph& graph = *problem.query.graph;
  const Box full_box = problem.full_box(box);
  condensed = problem.condense_on(full_box, false);
  ranges_ = condensed ? condensed->ranges : evaluate(graph, std::span<const Interval>(full_box));

  // An assumed phase is a constraint, so its ReLU is encoded even if it is stable or is not read.
  Box differences = condensed ? condensed->differences : Box(ranges_.size(), Interval::whole());
  for (const auto& [value, left_is_greater, levels] : phases) {
    if (levels) {
      levels_.emplace(value, *levels);
    } else {
      phases_.emplace(value, left_is_greater);
      differences[value] = Interval::whole();
    }
    wanted.push_back(value);
  }
  std::vector<LinearSum> inputs(full_box.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Limits& limits = problem.region.limits[i];
    if (limits.is_point()) {
      inputs[i].constant = limits.lower->value;
    } else {
      inputs[i] = add_variable(full_box[i]);
      variables.back().narrow(limits);
    }
  }
  inputs_ = inputs;
  if (problem.shaped) {
    auto next = static_cast<Value>(variables.size());
    cases_.push_back(problem.shaped->hull(box, inputs, next));
    while (variables.size() < next) add_variable(Interval::whole());
  }
  encode(graph, std::move(inputs), wanted, differences, problem.context);
  for (const auto& [value, levels] : levels_) {
    cases_.push_back(Formula::at_most_zero(minus({.constant = levels.lower}, sum_of(value))));
    cases_.push_back(Formula::at_most_zero(minus(sum_of(value), {.constant = levels.upper})));
  }
}

ExactModel::ExactModel(const Graph& graph, std::span<const Limits> inputs, const Values& wanted,
                       Context& context)
    : variables(inputs.begin(), inputs.end()), start(inputs.size()) {
  std::vector<LinearSum> sums(inputs.size());
  for (Value i = 0; i < sums.size(); ++i) sums[i] = LinearSum::of(i);
  encode(graph, std::move(sums), wanted, {}, context);
}

LinearSum ExactModel::add_variable(Interval range) {
  Limits& limits = variables.emplace_back();
  if (std::isfinite(range.lower)) limits.lower = {range.lower};
  if (std::isfinite(range.upper)) limits.upper = {range.upper};
  start.emplace_back(range.finite() ? range.middle() : 0);
  return LinearSum::of(start.size() - 1);
}

LinearSum ExactModel::encode_curve(const Node& node, Value element) {
  const Interval range = ranges_.empty() ? Interval::whole() : ranges_[node.first + element];
  is_defined &= range != Interval::whole();
  if (ranges_.empty() || !range.finite()) return add_variable(range);
  if (range.width() == 0 && is_staircase(node.function)) return {.constant = range.lower};
  LinearSum result = add_variable(range);
  if (is_staircase(node.function)) state_stairs(*node.function, node.left[element], result);
  if (node.operation == Operation::multiply) {
    state_choice(node.left[element], node.right[element], result);
    state_choice(node.right[element], node.left[element], result);
  }
  return result;
}

// The lines hold in every case, and often make the choice unnecessary.
void ExactModel::state_stairs(const Function& staircase, Value operand, const LinearSum& result) {
  const LinearSum& z = sum_of(operand);
  const Interval range = ranges_[operand];
  if (!staircase.enclose(range).finite()) return;
  if (levels_climbed(staircase, range) < most_exact_levels)
    cases_.push_back(stairs_by_cases(staircase, z, result, range));
  const auto [lower, upper] = relax(staircase, range);
  if (!std::isfinite(lower.offset + upper.offset)) return;
  cases_.push_back(
      Formula::at_most_zero(minus(plus({.constant = lower.offset}, lower.slope, z), result)));
  cases_.push_back(
      Formula::at_most_zero(minus(result, plus({.constant = upper.offset}, upper.slope, z))));
}

void ExactModel::state_choice(Value factor, Value other, const LinearSum& product) {
  const auto values = lattices_ ? lattices_->two_values(factor, ranges_[factor]) : std::nullopt;
  if (!values) return;
  std::vector<Formula> cases;
  for (const Rational& value : *values) {
    cases.push_back(Formula::all({equation(sum_of(factor), {.constant = value}),
                                  equation(product, plus({}, value, sum_of(other)))}));
  }
  cases_.push_back(Formula::any(std::move(cases)));
}

LinearSum ExactModel::encode_extreme(const Extreme& extreme) {
  Relu relu{.value = extreme.value,
            .argument = minus(extreme.left, extreme.right),
            .bounds = condensed ? condensed->differences[extreme.value] : Interval::whole()};
  if (phases_.contains(relu.value)) relu.on = phases_.at(relu.value);
  if (use_ == Use::decision && (relu.on || relu.argument.is_constant())) {
    const bool on = relu.on.value_or(relu.argument.constant > 0);
    if (relu.on) relus.push_back(std::move(relu));
    return on == extreme.is_maximum ? extreme.left : extreme.right;
  }
  relu.output = start.size();
  const Interval range = max(use_ == Use::proof ? Interval::whole() : relu.bounds, Interval{});
  relus.push_back(std::move(relu));
  return extreme.in_terms_of(add_variable(range));
}

std::optional<Rational> ExactModel::Relu::chord_slope() const {
  if (!bounds.finite() || !bounds.straddles_zero()) return std::nullopt;
  return Rational(bounds.upper) / (Rational(bounds.upper) - bounds.lower);
}

LinearSum ExactModel::Relu::above_chord() const {
  assert(output && chord_slope());
  return plus(LinearSum::of(*output), -*chord_slope(), minus(argument, {.constant = bounds.lower}));
}

// For any d, Σ weight · d · offset is at most the root of Σ weight · d² times the limit (Cauchy and
// Schwarz). The point's own offsets are rounded for d, to keep the numbers short.
bool ExactModel::cut_off(std::span<const NormBall> balls, std::span<const Rational> point) {
  bool is_outside = false;
  for (const NormBall& ball : balls) {
    if (ball.power != 2 || ball.contains(point)) continue;
    is_outside = true;
    LinearSum plane;
    Rational squares;
    for (const NormBall::Axis& axis : ball.axes) {
      const Rational normal = round_nearest(axis.offset(point));
      squares += axis.weight * normal * normal;
      plane.add(axis.weight * normal, offset_of(axis, inputs_));
    }
    const Rational reach = root_from_above(squares * ball.limit);
    cases_.push_back(
        Formula::at_most_zero(minus(plane, {.constant = reach}), ball.strict && squares > 0));
  }
  return is_outside;
}

// An output y >= 0 is the ReLU of z if y >= z, and y <= 0 or y <= z. The chord holds in either
// phase, and often makes the choice unnecessary.
std::optional<std::vector<Rational>> ExactModel::solve(const Formula& goal, Context& context,
                                                       double& work) const {
  std::vector<Formula> constraints;
  constraints.reserve(variables.size() + 3 * relus.size() + 1);
  for (Value j = 0; j < variables.size(); ++j) constraints.push_back(within(j, variables[j]));
  for (const Relu& relu : relus) {
    assert(relu.on.has_value() != relu.output.has_value());
    if (relu.on) {
      constraints.push_back(Formula::at_most_zero(plus({}, *relu.on ? -1 : 1, relu.argument)));
      continue;
    }
    const LinearSum output = LinearSum::of(*relu.output);
    constraints.push_back(Formula::at_most_zero(minus(relu.argument, output)));
    constraints.push_back(Formula::any(
        {Formula::at_most_zero(output), Formula::at_most_zero(minus(output, relu.argument))}));
    if (relu.chord_slope()) constraints.push_back(Formula::at_most_zero(relu.above_chord()));
  }
  constraints.insert(constraints.end(), cases_.begin(), cases_.end());
  constraints.push_back(replace_atoms(
      goal, [&](const Atom& atom) { return Formula::at_most_zero(sum_of(atom), atom.strict); }));
  return satisfy(Formula::all(std::move(constraints)), start, context, &work);
}

}  // namespace provenn
