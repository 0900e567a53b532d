#include "search/exact_leaf.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "bounds/condense.hpp"
#include "model/evaluate.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn {
namespace {

// constant + Σ weights · variables, over the first variables of the encoding.
struct Linear {
  std::vector<Rational> weights;
  Rational constant;

  bool is_constant() const { return weights.empty(); }

  Linear& add(const Rational& factor, const Linear& other) {
    if (factor == 0) return *this;
    if (weights.size() < other.weights.size()) weights.resize(other.weights.size());
    for (std::size_t j = 0; j < other.weights.size(); ++j) {
      if (other.weights[j] != 0) weights[j] += factor * other.weights[j];
    }
    constant += factor * other.constant;
    return *this;
  }
};

Linear sum(Linear left, const Rational& factor, const Linear& right) {
  left.add(factor, right);
  return left;
}

Formula at_most_zero(const Linear& linear, bool strict = false) {
  Atom atom{.terms = {}, .constant = linear.constant, .strict = strict};
  for (Value j = 0; j < linear.weights.size(); ++j) {
    if (linear.weights[j] != 0) atom.terms.push_back({j, linear.weights[j]});
  }
  return Formula::of(std::move(atom));
}

// Writes the graph on a box as a formula of linear arithmetic. The floating-point enclosures are
// rigorous, so they can settle which ReLUs are stable.
class Encoding {
 public:
  Encoding(const Problem& problem, const Box& box, std::span<const Phase> phases)
      : problem_(problem), graph_(*problem.query.graph), values_(graph_.value_count()) {
    enclose(box);
    for (const Phase& phase : phases) assumed_.emplace(phase.value, phase.left_is_greater);
    for (std::size_t i = 0; i < box.size(); ++i) {
      const Limits& limits = problem.region.limits[i];
      if (limits.lower && limits.is_point()) {
        values_[graph_.inputs()[i]].constant = limits.lower->value;
      } else {
        constraints_.push_back(within(start_.size(), limits));
        values_[graph_.inputs()[i]] = new_variable(box[i]);
      }
    }
  }

  LeafOutcome decide(const Formula& goal) {
    const std::vector<bool> needed = find_needed(goal);
    for (const Node& node : graph_.nodes()) {
      for (Value i = 0; i < node.size; ++i) {
        if (needed[node.first + i] && node.operation != Operation::input) {
          problem_.context.check();
          values_[node.first + i] = encode(node, i);
        }
      }
    }
    if (!is_defined_) return LeafOutcome::undecided;
    constraints_.push_back(replace_atoms(goal, [&](const Atom& atom) {
      Linear linear{{}, atom.constant};
      for (const Term& term : atom.terms) linear.add(term.coefficient, values_[term.value]);
      return at_most_zero(linear, atom.strict);
    }));

    const auto solution = satisfy(Formula::all(std::move(constraints_)), start_, problem_.context);
    if (!solution) return LeafOutcome::safe;
    std::vector<Rational> inputs;
    inputs.reserve(graph_.inputs().size());
    for (const Value input : graph_.inputs()) inputs.push_back(values_[input].constant);
    std::vector<double> rounded;
    for (std::size_t j = 0; j < problem_.free.size(); ++j) {
      inputs[problem_.free[j]] = (*solution)[j];
      rounded.push_back(round_nearest((*solution)[j]));
    }
    const bool near = problem_.try_point(rounded, "exact");
    return problem_.try_inputs(std::move(inputs), "exact") || near ? LeafOutcome::violated
                                                                   : LeafOutcome::undecided;
  }

 private:
  void enclose(const Box& box) {
    if (auto condensed = condense(graph_, box, problem_.free, {}, problem_.context)) {
      ranges_ = std::move(condensed->ranges);
      differences_ = std::move(condensed->differences);
      return;
    }
    ranges_ = evaluate(graph_, std::span<const Interval>(box));
    differences_.assign(ranges_.size(), Interval::whole());
  }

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
    Linear variable{std::vector<Rational>(start_.size() + 1), 0};
    variable.weights.back() = 1;
    start_.emplace_back(range.finite() ? range.middle() : 0);
    if (std::isfinite(range.lower)) {
      constraints_.push_back(at_most_zero(sum({{}, range.lower}, -1, variable)));
    }
    if (std::isfinite(range.upper)) {
      constraints_.push_back(at_most_zero(sum({{}, -range.upper}, 1, variable)));
    }
    return variable;
  }

  Linear anything_in(Interval range) {
    is_defined_ &= range != Interval::whole();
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
    const Linear& left = values_[node.left[i]];
    const Linear& right = values_[node.right[i]];
    const bool maximum = node.operation == Operation::maximum;
    if (const auto phase = assumed_.find(node.first + i); phase != assumed_.end()) {
      constraints_.push_back(
          at_most_zero(phase->second ? sum(right, -1, left) : sum(left, -1, right)));
      return phase->second == maximum ? left : right;
    }
    if (const auto operand = stable_operand(node, i)) return values_[*operand];
    const Linear excess = relu(sum(left, -1, right), differences_[node.first + i]);
    return maximum ? sum(right, 1, excess) : sum(left, -1, excess);
  }

  // The triangle around the ReLU holds in either phase, and often makes the choice unnecessary.
  Linear relu(const Linear& argument, Interval bounds) {
    if (argument.is_constant()) return argument.constant > 0 ? argument : Linear{};
    Linear output = new_variable(max(bounds, Interval{}));
    const Linear excess = sum(output, -1, argument);
    constraints_.push_back(at_most_zero(sum({}, -1, excess)));
    constraints_.push_back(Formula::any({at_most_zero(output), at_most_zero(excess)}));
    if (bounds.finite()) {
      const Rational slope = Rational(bounds.upper) / (Rational(bounds.upper) - bounds.lower);
      constraints_.push_back(
          at_most_zero(sum(output, -slope, sum({{}, -bounds.lower}, 1, argument))));
    }
    return output;
  }

  const Problem& problem_;
  const Graph& graph_;
  std::vector<Interval> ranges_;
  std::vector<Interval> differences_;
  std::map<Value, bool> assumed_;
  std::vector<Linear> values_;
  std::vector<Rational> start_;  // A value for each variable: the free inputs, and then the others.
  std::vector<Formula> constraints_;
  bool is_defined_ = true;
};

}  // namespace

LeafOutcome decide_exactly(const Problem& problem, std::span<const Interval> box,
                           const Goal::Open& open, std::span<const Phase> phases) {
  problem.context.count("exact_leaves");
  return Encoding(problem, problem.full_box(box), phases).decide(problem.goal.restricted(open));
}

std::size_t relevant_units(const Skeleton& skeleton, std::span<const std::uint32_t> atoms) {
  std::vector<bool> relevant(skeleton.variables());
  const auto mark = [&](const Row& row) {
    for (std::size_t j = 0; j < row.columns.size(); ++j) {
      if (row.weights[j] != 0) relevant[row.columns[j]] = true;
    }
  };
  for (const std::uint32_t atom : atoms) mark(skeleton.atom(atom));
  std::size_t count = 0;
  for (std::size_t unit = skeleton.units().size(); unit-- > 0;) {
    if (!relevant[skeleton.inputs() + unit]) continue;
    ++count;
    mark(skeleton.row(unit));
  }
  return count;
}

}  // namespace provenn
