#include "merging/reduction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "model/cone.hpp"
#include "provenn/error.hpp"
#include "solvers/piecewise_linear.hpp"

namespace provenn {
namespace {

constexpr std::size_t most_weights = 4'000'000;

[[noreturn]] void refuse(std::string_view cause) {
  throw InputError(
      fmt::format("neuron merging cannot handle this network: {}; use --method auto", cause));
}

// Sorts a graph's ReLUs into layers by their depth. The model's variables are the inputs, which are
// layer 0, and the neurons, and each value's sum reads one layer only. So a value that skips a
// layer, as in a residual block or a maximum, is carried through it by neurons of its own.
class Layering final : PiecewiseLinearModel {
 public:
  Layering(const Graph& graph, Context& context) : graph_(graph), context_(context) {}

  Perceptron run(const Formula& formula, bool carry_inputs) {
    std::vector<LinearSum> inputs(graph_.inputs().size());
    for (std::size_t i = 0; i < inputs.size(); ++i) places_.push_back({0, i});
    for (Value i = 0; i < inputs.size(); ++i)
      inputs[i] = carry(LinearSum::of(i), carry_inputs ? 1 : 0);
    Values wanted;
    list_values(formula, wanted);
    encode(graph_, std::move(inputs), wanted, {}, context_);
    const LinearSum output = margin(formula);
    neurons_.resize(layer_of(output));
    add_neuron(output);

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
  struct Place {
    std::size_t layer;
    std::size_t row;
  };
  struct SumOrder {
    bool operator()(const LinearSum& a, const LinearSum& b) const {
      return std::tie(a.constant, a.terms) < std::tie(b.constant, b.terms);
    }
  };
  using Neurons = std::map<LinearSum, Value, SumOrder>;  // By their arguments.

  void spend(std::size_t weights) {
    spent_ += weights;
    if (spent_ > most_weights) {
      refuse(fmt::format("as dense layers it has more than {} weights", most_weights));
    }
  }

  LinearSum encode_value(const Node& node, Value element) override {
    LinearSum sum = level(PiecewiseLinearModel::encode_value(node, element));
    spend(sum.terms.size());
    return sum;
  }

  LinearSum encode_extreme(const Extreme& both) override {
    return extreme(both.left, both.right, both.is_maximum ? 1 : -1);
  }

  // The graph's first function is the one that a user knows, as a softmax's exp is.
  LinearSum encode_curve(const Node& node, Value /*element*/) override {
    std::string cause = node.operation == Operation::divide ? "divides by a variable or zero"
                                                            : "multiplies two variables";
    const auto first = std::ranges::find(graph_.nodes(), Operation::function, &Node::operation);
    if (first != graph_.nodes().end() && first->first <= node.first)
      cause = fmt::format("uses {}", first->function->name);
    if (node.operation == Operation::log_add) cause = "uses exp";
    refuse(fmt::format("it {}, and only piecewise-linear neurons can be merged", cause));
  }

  // How far the formula is from failing: a conjunction's least margin, a disjunction's greatest.
  LinearSum margin(const Formula& formula) {
    if (formula.kind() == Formula::Kind::atom) return level(minus({}, sum_of(formula.atom())));
    if (formula.children().empty()) return {.constant = formula.is_true() ? 1 : -1};
    return margin(formula.children(), formula.kind() == Formula::Kind::any ? 1 : -1);
  }

  LinearSum margin(std::span<const Formula> parts, int side) {
    context_.check();
    if (parts.size() == 1) return margin(parts.front());
    const LinearSum first = margin(parts.first(parts.size() / 2), side);
    return extreme(first, margin(parts.subspan(parts.size() / 2), side), side);
  }

  // The maximum if `side` is 1, and the minimum if it is -1. Only the right operand is carried,
  // which costs no neuron if it is a constant, as a ReLU's is.
  LinearSum extreme(const LinearSum& left, const LinearSum& right, int side) {
    return level(plus(right, side, relu(level(plus({}, side, minus(left, right))))));
  }

  // The sum must read one layer only, as must the arguments below.
  std::size_t layer_of(const LinearSum& sum) const {
    return sum.is_constant() ? 0 : places_[sum.terms.front().value].layer;
  }

  LinearSum add_neuron(const LinearSum& argument) {
    const std::size_t layer = layer_of(argument);
    if (neurons_.size() <= layer) neurons_.resize(layer + 1);
    const auto [neuron, is_new] = neurons_[layer].try_emplace(argument, places_.size());
    if (is_new) places_.push_back({layer + 1, neurons_[layer].size() - 1});
    return LinearSum::of(neuron->second);
  }

  LinearSum relu(const LinearSum& argument) {
    if (!argument.is_constant()) return add_neuron(argument);
    return argument.constant > 0 ? argument : LinearSum{};
  }

  // A neuron is never negative, so it is its own ReLU. Any other f is relu(f) - relu(-f).
  LinearSum carry(LinearSum sum, std::size_t layer) {
    while (!sum.is_constant() && layer_of(sum) < layer) {
      LinearSum next;
      if (layer_of(sum) == 0 || sum.terms.size() > 2) {
        next = relu(sum);
        next.add(-1, relu(minus({}, sum)));
      } else {
        next.constant = sum.constant;
        for (const auto& [neuron, weight] : sum.terms)
          next.add(weight, relu(LinearSum::of(neuron)));
      }
      sum = std::move(next);
    }
    return sum;
  }

  // The same function as a sum of any layers' neurons, over the last of those layers only.
  LinearSum level(LinearSum sum) {
    const auto layer = [&](const Term& term) { return places_[term.value].layer; };
    if (std::ranges::adjacent_find(sum.terms, std::not_equal_to(), layer) == sum.terms.end())
      return sum;
    std::map<std::size_t, LinearSum> parts;
    for (const Term& term : sum.terms) parts[layer(term)].terms.push_back(term);
    LinearSum total;
    for (const auto& [reads, part] : parts) total = plus(carry(std::move(total), reads), 1, part);
    total.constant += sum.constant;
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
    for (const auto& [argument, neuron] : neurons) {
      context_.check();
      const std::size_t row = places_[neuron].row;
      biases[row] = checked(argument.constant);
      for (const auto& [read, weight] : argument.terms) {
        weights[row * width + places_[read].row] = checked(weight);
      }
    }
    return {width, std::make_shared<const Coefficients>(std::move(weights)),
            Coefficients(std::move(biases))};
  }

  const Graph& graph_;
  Context& context_;
  std::vector<Place> places_;     // Of each variable.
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
