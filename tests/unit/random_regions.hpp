#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "model/query.hpp"
#include "random_problem.hpp"

namespace provenn {

/// Draws input regions that are more than boxes, and second runs, for a problem's network. All is
/// written as VNN-LIB would have it, so the engine has to find the structure itself.
class RandomRegion {
 public:
  enum class Kind : std::uint8_t { integers, levels, one_hot, l1_ball, l2_ball, unbounded, box };
  enum class Second : std::uint8_t { none, run, network };
  static constexpr int kinds = 7;

  RandomRegion(RandomProblem& problem, Kind kind, Second second) : problem_(problem) {
    const Graph& network = *problem.graph;
    inputs_ = graph->add_inputs(network.inputs().size());
    Values others = inputs_;
    for (Value& other : others) {
      if (second == Second::run && (&other == &others.front() || pick(0, 1) == 0))
        other = graph->add_inputs(1).front();
    }
    is_integer.resize(graph->inputs().size());
    compared = run(network, inputs_);
    if (second != Second::none)
      compared_with = run(second == Second::run ? network : changed(network), others);

    confine(inputs_, kind);
    if (second == Second::run) relate(others, kind);
  }

  Query query(const Formula& violation) const {
    const bool has_integers = std::ranges::count(is_integer, true) > 0;
    return {.graph = graph,
            .violation = violation,
            .is_integer = has_integers ? is_integer : std::vector<bool>()};
  }
  Formula region() const { return Formula::all(parts_); }

  /// A sum of outputs. Of two runs it is a difference, which may be set against that of an input.
  std::vector<Term> objective() {
    const std::size_t output = pick(0, static_cast<int>(compared.size()) - 1);
    const int sign = pick(0, 1) == 0 ? 1 : -1;
    std::vector<Term> terms{{compared[output], sign}};
    if (!compared_with.empty()) terms.push_back({compared_with[output], -sign});
    if (!pairs_.empty() && pick(0, 2) == 0) {
      const Rational slope = problem_.decimal();
      terms.push_back({pairs_.front().first, -slope});
      terms.push_back({pairs_.front().second, slope});
    }
    merge_terms(terms);
    return terms;
  }

  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  std::vector<bool> is_integer;  ///< The inputs are the graph's first values.
  Values compared;
  Values compared_with;

 private:
  int pick(int low, int high) { return problem_.pick(low, high); }
  Rational positive() { return abs(problem_.decimal()) + Rational(1, 10); }

  static Formula at_most(std::vector<Term> terms, const Rational& limit, bool strict = false) {
    return Formula::of({std::move(terms), -limit, strict});
  }
  static Formula between(Value value, const Rational& lower, const Rational& upper) {
    return Formula::all({at_most({{value, -1}}, -lower), at_most({{value, 1}}, upper)});
  }
  static Formula one_of(Value value, const std::vector<Rational>& levels) {
    std::vector<Formula> cases;
    cases.reserve(levels.size());
    for (const Rational& level : levels) cases.push_back(between(value, level, level));
    return Formula::any(std::move(cases));
  }

  Values run(const Graph& network, const Values& arguments) {
    const Values moved = graph->append(network, arguments);
    Values outputs;
    for (const Value output : network.outputs) outputs.push_back(moved[output]);
    graph->outputs.insert(graph->outputs.end(), outputs.begin(), outputs.end());
    return outputs;
  }

  // A copy in which some matrices, or none, have some weights nudged.
  Graph changed(const Graph& network) {
    Graph copy;
    for (Node node : network.nodes()) {
      if (node.operation == Operation::linear && pick(0, 1) == 0) {
        std::vector<Rational> weights;
        weights.reserve(node.coefficients->size());
        for (std::size_t i = 0; i < node.coefficients->size(); ++i)
          weights.emplace_back(node.coefficients->exact(i) * (64 + pick(-1, 1)) / 64);
        node.coefficients = std::make_shared<Coefficients>(std::move(weights));
      }
      node.operation == Operation::input ? copy.add_inputs(node.size) : copy.add_copy(node);
    }
    copy.outputs = network.outputs;
    return copy;
  }

  void add_box(Value value, std::size_t i) {
    parts_.push_back(between(value, problem_.lower[i], problem_.upper[i]));
  }

  void confine(const Values& inputs, Kind kind) {
    // The first inputs are of the kind, and the rest are in their box.
    const std::size_t count = std::max<int>(1, static_cast<int>(inputs.size()) - pick(0, 2) / 2);
    const Values some(inputs.begin(), inputs.begin() + static_cast<std::ptrdiff_t>(count));
    for (std::size_t i = count; i < inputs.size(); ++i) add_box(inputs[i], i);
    if (kind == Kind::one_hot) return add_one_hot(some);
    if (kind == Kind::l1_ball || kind == Kind::l2_ball) {
      std::vector<LinearSum> offsets;
      for (std::size_t i = 0; i < count; ++i) {
        if (pick(0, 1) == 0) add_box(some[i], i);
        offsets.push_back(minus(LinearSum::of(some[i]),
                                {.constant = problem_.point()[i] + Rational(pick(-1, 1)) / 10}));
      }
      return add_ball(offsets, kind);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (kind == Kind::integers) add_integer(some[i]);
      if (kind == Kind::levels)
        parts_.push_back(
            one_of(some[i], {problem_.decimal(), problem_.decimal(), problem_.decimal()}));
      if (kind == Kind::box) add_box(some[i], i);
      if (kind == Kind::unbounded && pick(0, 1) == 0)
        parts_.push_back(at_most({{some[i], pick(0, 1) == 0 ? 1 : -1}}, problem_.decimal()));
    }
  }

  void add_integer(Value input) {
    const int first = pick(-3, 1);
    std::vector<Rational> levels;
    for (int count = pick(1, 5); count > 0; --count)
      levels.emplace_back(first + std::ssize(levels));
    is_integer[input] = pick(0, 1) == 0;
    parts_.push_back(is_integer[input]
                         ? between(input, first, levels.back() + Rational(pick(0, 1)) / 2)
                         : one_of(input, levels));
  }

  // The group is a disjunction, whose columns may be standardised, or else a sum of bits.
  void add_one_hot(const Values& group) {
    const bool may_be_empty = pick(0, 2) == 0;
    if (const int form = pick(0, 3); form < 2) {
      std::vector<std::pair<Rational, Rational>> levels(group.size(), {0, 1});
      for (auto& [off, on] : levels) {
        if (form == 1) off = -positive(), on = positive();
      }
      std::vector<Formula> cases;
      for (std::size_t hot = 0; hot < group.size() + (may_be_empty ? 1 : 0); ++hot) {
        std::vector<Formula> row;
        row.reserve(group.size());
        for (std::size_t i = 0; i < group.size(); ++i)
          row.push_back(one_of(group[i], {i == hot ? levels[i].second : levels[i].first}));
        cases.push_back(Formula::all(std::move(row)));
      }
      parts_.push_back(Formula::any(std::move(cases)));
    } else {
      std::vector<Term> sum;
      for (const Value bit : group) {
        is_integer[bit] = form == 2;
        parts_.push_back(form == 2 ? between(bit, 0, 1) : one_of(bit, {0, 1}));
        sum.push_back({bit, 1});
      }
      parts_.push_back(at_most(sum, 1));
      if (!may_be_empty) parts_.push_back(negation(at_most(sum, 1, true)));
    }
  }

  void add_ball(const std::vector<LinearSum>& offsets, Kind kind) {
    std::vector<Term> terms;
    const bool is_weighted = pick(0, 3) == 0;
    for (const LinearSum& offset : offsets) {
      const Value value = materialise(offset, *graph, one_);
      const Value opposite = materialise(plus({}, -1, offset), *graph, one_);
      const Values power = kind == Kind::l1_ball
                               ? graph->add_binary(Operation::maximum, {value}, {opposite})
                               : graph->add_binary(Operation::multiply, {value}, {value});
      terms.push_back({power.front(), is_weighted ? positive() : 1});
    }
    parts_.push_back(at_most(std::move(terms), positive() / 2, pick(0, 5) == 0));
  }

  // The second run has a region of its own, or is near the first, or both.
  void relate(const Values& others, Kind kind) {
    for (std::size_t i = 0; i < others.size(); ++i) {
      if (others[i] != inputs_[i]) pairs_.emplace_back(inputs_[i], others[i]);
    }
    const bool is_ball = kind == Kind::l1_ball || kind == Kind::l2_ball;
    if (is_ball && pick(0, 1) == 0) {
      std::vector<LinearSum> offsets;
      offsets.reserve(pairs_.size());
      for (const auto& [x, u] : pairs_)
        offsets.push_back(minus(LinearSum::of(u), LinearSum::of(x)));
      return add_ball(offsets, kind);
    }
    const bool has_own = kind != Kind::l2_ball && pick(0, 2) > 0;
    if (has_own) confine(others, kind);
    for (const auto& [x, u] : pairs_) {
      const int sides = has_own ? pick(0, 2) : 2;
      if (sides > 0)
        parts_.push_back(at_most({{x, 1}, {u, -1}}, pick(0, 1) * positive() / 4, pick(0, 7) == 0));
      if (sides > 1) parts_.push_back(at_most({{u, 1}, {x, -1}}, positive() / pick(1, 8)));
    }
  }

  RandomProblem& problem_;
  Values inputs_;
  std::vector<std::pair<Value, Value>> pairs_;
  std::vector<Formula> parts_;
  std::optional<Value> one_;
};

}  // namespace provenn
