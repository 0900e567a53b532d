#include "merging/reduction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "model/cone.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

constexpr std::size_t most_weights = 4'000'000;

[[noreturn]] void refuse(std::string_view cause) {
  throw InputError(
      fmt::format("neuron merging cannot handle this network: {}; use --method auto", cause));
}

// An affine function of one layer's neurons. Layer 0 is the inputs.
struct Affine {
  std::size_t layer = 0;
  std::map<std::size_t, Rational> weights{};
  Rational constant{};

  bool is_constant() const { return weights.empty(); }
  bool operator<(const Affine& other) const {
    return std::tie(constant, weights) < std::tie(other.constant, other.weights);
  }
};

// Sorts a graph's ReLUs into layers by their depth. A value that skips a layer, as in a residual
// block or a maximum, is carried through it by neurons of its own.
class Layering {
 public:
  Layering(const Graph& graph, Context& context)
      : graph_(graph), context_(context), values_(graph.value_count()) {}

  Perceptron run(const Formula& formula, bool carry_inputs) {
    for (std::size_t i = 0; i < graph_.inputs().size(); ++i) {
      values_[graph_.inputs()[i]] = carry({.weights = {{i, 1}}}, carry_inputs ? 1 : 0);
    }
    Values spoken_of;
    list_values(formula, spoken_of);
    const std::vector<bool> needed = read_by(graph_, spoken_of);
    for (const Node& node : graph_.nodes()) {
      for (Value i = 0; i < node.size; ++i) {
        if (!needed[node.first + i] || node.operation == Operation::input) continue;
        context_.check();
        values_[node.first + i] = express(node, i);
        spend(values_[node.first + i].weights.size());
      }
    }
    const Affine output = margin(formula);
    neurons_.resize(output.layer);
    neurons_.push_back({{output, 0}});

    Perceptron perceptron;
    spent_ = 0;
    for (const auto& layer : neurons_) {
      const auto& before = perceptron.layers;
      perceptron.layers.push_back(
          lay_out(layer, before.empty() ? graph_.inputs().size() : before.back().size()));
    }
    return perceptron;
  }

 private:
  using Neurons = std::map<Affine, std::size_t>;

  void spend(std::size_t weights) {
    spent_ += weights;
    if (spent_ > most_weights) {
      refuse(fmt::format("as dense layers it has more than {} weights", most_weights));
    }
  }

  Affine express(const Node& node, Value i) {
    if (node.operation == Operation::constant) return {.constant = node.coefficients->exact(i)};
    if (node.operation == Operation::function) {
      refuse(fmt::format("it uses {}, and only piecewise-linear neurons can be merged",
                         node.function->name));
    }
    if (node.operation == Operation::linear) {
      Affine total;
      for (std::size_t k = 0; k < node.left.size(); ++k) {
        add(total, node.coefficients->exact(i * node.left.size() + k), values_[node.left[k]]);
      }
      return total;
    }
    const Affine& left = values_[node.left[i]];
    const Affine& right = values_[node.right[i]];
    switch (node.operation) {
      case Operation::add:
        return sum(left, 1, right);
      case Operation::subtract:
        return sum(left, -1, right);
      case Operation::multiply:
        if (left.is_constant()) return sum({}, left.constant, right);
        if (right.is_constant()) return sum({}, right.constant, left);
        refuse("it multiplies two variables, and only piecewise-linear neurons can be merged");
      case Operation::divide:
        if (right.is_constant() && right.constant != 0) return sum({}, 1 / right.constant, left);
        refuse("it divides by a variable or zero, and only piecewise-linear neurons can be merged");
      default:
        return extreme(left, right, node.operation == Operation::maximum ? 1 : -1);
    }
  }

  // How far the formula is from failing: a conjunction's least margin, a disjunction's greatest.
  Affine margin(const Formula& formula) {
    if (formula.kind() == Formula::Kind::atom) {
      Affine total{.constant = -formula.atom().constant};
      for (const Term& term : formula.atom().terms) {
        add(total, -term.coefficient, values_[term.value]);
      }
      return total;
    }
    if (formula.children().empty()) return {.constant = formula.is_true() ? 1 : -1};
    return margin(formula.children(), formula.kind() == Formula::Kind::any ? 1 : -1);
  }

  Affine margin(std::span<const Formula> parts, int side) {
    context_.check();
    if (parts.size() == 1) return margin(parts.front());
    const Affine first = margin(parts.first(parts.size() / 2), side);
    return extreme(first, margin(parts.subspan(parts.size() / 2), side), side);
  }

  // The maximum if `side` is 1, and the minimum if it is -1.
  Affine extreme(const Affine& left, const Affine& right, int side) {
    return sum(right, side, relu(sum({}, side, sum(left, -1, right))));
  }

  Affine relu(const Affine& argument) {
    if (argument.is_constant()) return argument.constant > 0 ? argument : Affine{};
    if (neurons_.size() <= argument.layer) neurons_.resize(argument.layer + 1);
    Neurons& layer = neurons_[argument.layer];
    const std::size_t index = layer.try_emplace(argument, layer.size()).first->second;
    return {.layer = argument.layer + 1, .weights = {{index, 1}}};
  }

  // A neuron is never negative, so it is its own ReLU. Any other f is relu(f) - relu(-f).
  Affine carry(Affine value, std::size_t layer) {
    while (!value.is_constant() && value.layer < layer) {
      Affine next;
      if (value.layer == 0 || value.weights.size() > 2) {
        next = relu(value);
        add(next, -1, relu(sum({}, -1, value)));
      } else {
        next.constant = value.constant;
        for (const auto& [neuron, weight] : value.weights) {
          add(next, weight, relu({.layer = value.layer, .weights = {{neuron, 1}}}));
        }
      }
      value = std::move(next);
    }
    return value;
  }

  void add(Affine& total, const Rational& factor, const Affine& term) {
    if (factor == 0) return;
    if (!term.is_constant()) {
      if (total.is_constant()) total.layer = term.layer;
      if (term.layer < total.layer) return add(total, factor, carry(term, total.layer));
      if (total.layer < term.layer) total = carry(std::move(total), term.layer);
    }
    total.constant += factor * term.constant;
    for (const auto& [neuron, weight] : term.weights) {
      total.weights[neuron] += factor * weight;
      if (total.weights[neuron] == 0) total.weights.erase(neuron);
    }
    if (total.is_constant()) total.layer = 0;
  }

  Affine sum(Affine total, const Rational& factor, const Affine& term) {
    add(total, factor, term);
    return total;
  }

  Perceptron::Layer lay_out(const Neurons& neurons, std::size_t width) {
    spend(neurons.size() * width);
    const auto checked = [](const Rational& number) {
      if (abs(number) > 1e100) refuse("a weight is larger than 1e100");
      return number;
    };
    std::vector<Rational> weights(neurons.size() * width);
    std::vector<Rational> biases(neurons.size());
    for (const auto& [argument, row] : neurons) {
      context_.check();
      biases[row] = checked(argument.constant);
      for (const auto& [column, weight] : argument.weights) {
        weights[row * width + column] = checked(weight);
      }
    }
    return {width, std::make_shared<const Coefficients>(std::move(weights)),
            Coefficients(std::move(biases))};
  }

  const Graph& graph_;
  Context& context_;
  std::vector<Affine> values_;
  std::vector<Neurons> neurons_;  // Those at index k read layer k.
  std::size_t spent_ = 0;
};

}  // namespace

Perceptron reduce_to_one_output(const Graph& graph, const Formula& formula, Context& context) {
  Perceptron perceptron = Layering(graph, context).run(formula, false);
  // The first hidden layer is never merged, because its inputs may be negative. If it is the only
  // one, the inputs' positive and negative parts go before it.
  return perceptron.layers.size() == 2 ? Layering(graph, context).run(formula, true) : perceptron;
}

}  // namespace provenn
