#include "search/exact_model.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "model/evaluate.hpp"

namespace provenn {
namespace {

// The floating-point enclosures are rigorous, so they can settle which ReLUs are stable.
class Encoding {
 public:
  Encoding(const Problem& problem, const Box& box, std::span<const Phase> phases, bool literal)
      : problem_(problem), graph_(*problem.query.graph), literal_(literal) {
    values_.resize(graph_.value_count());
    model_.condensed = problem.condense_on(box, false);
    ranges_ = model_.condensed ? model_.condensed->ranges
                               : evaluate(graph_, std::span<const Interval>(box));
    differences_ =
        model_.condensed ? model_.condensed->differences : Box(ranges_.size(), Interval::whole());
    for (const Phase& phase : phases) assumed_.emplace(phase.value, phase.left_is_greater);
    for (std::size_t i = 0; i < box.size(); ++i) {
      const Limits& limits = problem.region.limits[i];
      if (limits.lower && limits.is_point()) {
        values_[graph_.inputs()[i]].constant = limits.lower->value;
      } else {
        values_[graph_.inputs()[i]] = new_variable(box[i]);
        model_.variables.back().narrow(limits);
      }
    }
  }

  ExactModel run(const Formula& goal) {
    const std::vector<bool> needed = find_needed(goal);
    for (const Node& node : graph_.nodes()) {
      for (Value i = 0; i < node.size; ++i) {
        if (needed[node.first + i] && node.operation != Operation::input) {
          problem_.context.check();
          values_[node.first + i] = encode(node, i);
        }
      }
    }
    model_.values = std::move(values_);
    return std::move(model_);
  }

 private:
  // The operand that a maximum or minimum equals all over the box.
  std::optional<Value> stable_operand(const Node& node, Value i) const {
    const Interval difference = differences_[node.first + i];
    if (node.operation < Operation::maximum || difference.straddles_zero()) {
      return std::nullopt;
    }
    const bool right_wins = (difference.upper <= 0) == (node.operation == Operation::maximum);
    return right_wins ? node.right[i] : node.left[i];
  }

  std::vector<bool> find_needed(const Formula& goal) const {
    std::vector<bool> needed(graph_.value_count());
    replace_atoms(goal, [&](const Atom& atom) {
      for (const Term& term : atom.terms) needed[term.value] = true;
      return Formula();
    });
    for (const auto& [value, phase] : assumed_) needed[value] = true;
    for (const Node& node : std::views::reverse(graph_.nodes())) {
      for (Value i = 0; i < node.size; ++i) {
        if (!needed[node.first + i]) continue;
        if (node.operation == Operation::linear) {
          for (std::size_t k = 0; k < node.left.size(); ++k) {
            if (node.coefficients->enclosure(i * node.left.size() + k) != Interval{}) {
              needed[node.left[k]] = true;
            }
          }
        } else if (const auto operand = stable_operand(node, i);
                   operand && !assumed_.contains(node.first + i)) {
          needed[*operand] = true;
        } else if (node.operation >= Operation::add) {
          needed[node.left[i]] = needed[node.right[i]] = true;
        }
      }
    }
    return needed;
  }

  Linear new_variable(Interval range) {
    Limits& limits = model_.variables.emplace_back();
    if (std::isfinite(range.lower)) limits.lower = {range.lower};
    if (std::isfinite(range.upper)) limits.upper = {range.upper};
    model_.start.emplace_back(range.finite() ? range.middle() : 0);
    return Linear::variable(model_.start.size() - 1);
  }

  Linear anything_in(Interval range) {
    model_.is_defined &= range != Interval::whole();
    return new_variable(range);
  }

  Linear encode(const Node& node, Value i) {
    const Interval range = ranges_[node.first + i];
    if (node.operation == Operation::constant) return {{}, node.coefficients->exact(i)};
    if (node.operation == Operation::function) return anything_in(range);
    if (node.operation == Operation::linear) {
      Linear total;
      for (std::size_t k = 0; k < node.left.size(); ++k) {
        const Linear& operand = values_[node.left[k]];
        if (operand.is_constant() && operand.constant == 0) continue;
        total.add(node.coefficients->exact(i * node.left.size() + k), operand);
      }
      return total;
    }
    const Linear& left = values_[node.left[i]];
    const Linear& right = values_[node.right[i]];
    switch (node.operation) {
      case Operation::add:
        return sum(left, 1, right);
      case Operation::subtract:
        return sum(left, -1, right);
      case Operation::multiply:
        if (left.is_constant()) return sum({}, left.constant, right);
        return right.is_constant() ? sum({}, right.constant, left) : anything_in(range);
      case Operation::divide:
        if (right.is_constant() && right.constant != 0) return sum({}, 1 / right.constant, left);
        return anything_in(range);
      default:
        return extreme(node, i);
    }
  }

  Linear extreme(const Node& node, Value i) {
    const Value value = node.first + i;
    const auto phase = assumed_.find(value);
    if (const auto operand = stable_operand(node, i); operand && phase == assumed_.end()) {
      return values_[*operand];
    }
    const Linear& left = values_[node.left[i]];
    const Linear& right = values_[node.right[i]];
    const bool maximum = node.operation == Operation::maximum;
    ExactModel::Relu relu{
        .value = value, .argument = sum(left, -1, right), .bounds = differences_[value]};
    if (phase != assumed_.end()) relu.on = phase->second;
    if (!literal_ && (relu.on || relu.argument.is_constant())) {
      const bool on = relu.on.value_or(relu.argument.constant > 0);
      if (relu.on) model_.relus.push_back(std::move(relu));
      return on == maximum ? left : right;
    }
    relu.output = model_.start.size();
    const Linear excess =
        new_variable(literal_ ? Interval{0, infinity} : max(relu.bounds, Interval{}));
    model_.relus.push_back(std::move(relu));
    return maximum ? sum(right, 1, excess) : sum(left, -1, excess);
  }

  const Problem& problem_;
  const Graph& graph_;
  bool literal_;
  Box ranges_;
  Box differences_;
  std::map<Value, bool> assumed_;
  std::vector<Linear> values_;
  ExactModel model_;
};

}  // namespace

Linear Linear::variable(std::size_t index) {
  Linear variable{std::vector<Rational>(index + 1), 0};
  variable.weights.back() = 1;
  return variable;
}

Linear& Linear::add(const Rational& factor, const Linear& other) {
  if (factor == 0) return *this;
  if (weights.size() < other.weights.size()) weights.resize(other.weights.size());
  for (std::size_t j = 0; j < other.weights.size(); ++j) {
    if (other.weights[j] != 0) weights[j] += factor * other.weights[j];
  }
  constant += factor * other.constant;
  return *this;
}

std::vector<Term> Linear::terms() const {
  std::vector<Term> found;
  for (Value j = 0; j < weights.size(); ++j) {
    if (weights[j] != 0) found.push_back({j, weights[j]});
  }
  return found;
}

Linear sum(Linear left, const Rational& factor, const Linear& right) {
  left.add(factor, right);
  return left;
}

std::optional<Rational> ExactModel::Relu::chord_slope() const {
  if (!bounds.finite() || !bounds.straddles_zero()) return std::nullopt;
  return Rational(bounds.upper) / (Rational(bounds.upper) - bounds.lower);
}

Linear ExactModel::Relu::above_chord() const {
  return sum(Linear::variable(*output), -*chord_slope(), sum({{}, -bounds.lower}, 1, argument));
}

Linear ExactModel::sum_of(const Atom& atom) const {
  Linear linear{{}, atom.constant};
  for (const Term& term : atom.terms) linear.add(term.coefficient, values[term.value]);
  return linear;
}

ExactModel model_exactly(const Problem& problem, std::span<const Interval> box, const Formula& goal,
                         std::span<const Phase> phases, bool literal) {
  return Encoding(problem, problem.full_box(box), phases, literal).run(goal);
}

}  // namespace provenn
