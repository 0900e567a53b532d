#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "model/facts.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"
#include "random_images.hpp"

namespace provenn {

/// Draws small networks and the parts of formulas about them.
class RandomProblem {
 public:
  enum class Attention : std::uint8_t { none, by_elements, without_softmax, with_softmax };
  struct Shape {
    int most_inputs = 3;
    int most_layers = 3;
    int most_width = 4;
    bool smooth = false;
    bool floats_only = false;  ///< No ties, which a wide network could not settle exactly.
    /// If it is positive, the input is an image, and the layers are convolutions, pools and
    /// residual blocks of up to `most_width` channels.
    int most_side = 0;
    Attention attention = Attention::none;  ///< How varying matrices are multiplied after those.
  };

  RandomProblem(std::uint64_t seed, Shape shape) : random_(seed), style_(Style(pick(0, 3))) {
    if (shape.floats_only) style_ = Style::floats;
    RandomImages::Image image;
    if (shape.most_side > 0)
      image = {pick(1, (shape.most_width + 1) / 2), pick(1, shape.most_side),
               pick(2, shape.most_side)};
    Values layer = image.values = graph->add_inputs(
        shape.most_side > 0 ? image.channels * image.area() : pick(1, shape.most_inputs));
    for (std::size_t i = 0; i < layer.size(); ++i) {
      const Rational low = decimal();
      lower.push_back(low);
      upper.emplace_back(pick(0, 11) == 0 ? low : low + abs(decimal()) + Rational(1, 8));
    }
    if (shape.most_side > 0) layer = image_layers(image, shape);
    if (shape.attention == Attention::by_elements) {
      layer = attend(layer);
    } else if (shape.attention != Attention::none) {
      layer = attend_whole(layer, shape.attention == Attention::with_softmax);
    }
    for (int depth = pick(0, shape.most_side > 0 ? 1 : shape.most_layers); depth > 0; --depth) {
      const Values before = layer;
      layer = activate(affine(layer, pick(1, shape.most_width)), shape.smooth);
      if (pick(0, 4) == 0) layer.push_back(one_of(before));
    }
    graph->outputs = affine(layer, pick(1, 3));
    if (pick(0, 5) == 0) graph->outputs = graph->add_relu(graph->outputs);
  }

  int pick(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  Value one_of(const Values& values) { return values[random_() % values.size()]; }
  Rational decimal() { return Rational(pick(-20, 20)) / (pick(0, 1) == 0 ? 10 : 8); }

  Formula box() const {
    std::vector<Formula> bounds;
    for (std::size_t i = 0; i < lower.size(); ++i) {
      bounds.push_back(Formula::of({{{graph->inputs()[i], -1}}, lower[i]}));
      bounds.push_back(Formula::of({{{graph->inputs()[i], 1}}, -upper[i]}));
    }
    return Formula::all(std::move(bounds));
  }

  /// A point of the box, often on its faces.
  std::vector<Rational> point() {
    std::vector<Rational> inputs;
    inputs.reserve(lower.size());
    for (std::size_t i = 0; i < lower.size(); ++i) {
      inputs.emplace_back(lower[i] + (upper[i] - lower[i]) * std::clamp(pick(-8, 24), 0, 16) / 16);
    }
    return inputs;
  }

  std::vector<Term> terms(const Values& values) {
    std::vector<Term> drawn{{one_of(values), pick(0, 1) == 0 ? 1 : -1}};
    if (pick(0, 2) == 0) drawn.push_back({one_of(values), decimal()});
    if (pick(0, 7) == 0) drawn.push_back({one_of(graph->inputs()), decimal()});
    return drawn;
  }

  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  std::vector<Rational> lower;
  std::vector<Rational> upper;

 private:
  // Small whole numbers make ties and plateaus, decimals are no doubles, and wild scales cancel.
  enum class Style : std::uint8_t { floats, whole, decimals, wild };

  Coefficients numbers(std::size_t count) {
    std::vector<Rational> drawn;
    for (std::size_t i = 0; i < count; ++i) {
      const double real = static_cast<float>(pick(-1'000'000, 1'000'000) / 7e5);
      if (style_ == Style::whole) {
        drawn.emplace_back(pick(-2, 2));
      } else if (style_ == Style::decimals) {
        drawn.push_back(decimal());
      } else {
        drawn.emplace_back(style_ == Style::wild ? std::ldexp(real, 27 * pick(-1, 1)) : real);
      }
    }
    return Coefficients(std::move(drawn));
  }

  Values affine(const Values& operands, std::size_t rows) {
    const Values products = graph->add_linear(
        std::make_shared<Coefficients>(numbers(rows * operands.size())), operands);
    return graph->add_binary(Operation::add, products, graph->add_constants(numbers(rows)));
  }

  // The product of two 2 × 2 matrices, which repeats the elements of both.
  Values multiply(const Values& a, const Values& b) {
    const Values terms = graph->add_binary(Operation::multiply,
                                           Values{a[0], a[0], a[2], a[2], a[1], a[1], a[3], a[3]},
                                           Values{b[0], b[1], b[0], b[1], b[2], b[3], b[2], b[3]});
    return graph->add_binary(Operation::add, Values(terms.begin(), terms.begin() + 4),
                             Values(terms.begin() + 4, terms.end()));
  }

  Values attend(const Values& layer) {
    const Values queries = affine(layer, 4);
    const Values scores = multiply(queries, affine(layer, 4));
    const Values weights = graph->add_function(functions::sigmoid, scores);
    return multiply(weights, affine(layer, 4));
  }

  // A layer normalisation, spelled out as an exporter may do it.
  Values normalise(const Values& x) {
    const auto mean = [&](const Values& terms) {
      const std::vector<Rational> shares(x.size(), Rational(1) / x.size());
      return graph->add_linear(std::make_shared<Coefficients>(shares), terms);
    };
    const Values centred = graph->add_binary(Operation::subtract, x, Values(x.size(), mean(x)[0]));
    const Values variance = graph->add_binary(
        Operation::add, mean(graph->add_binary(Operation::multiply, centred, centred)),
        graph->add_constants(Coefficients(std::vector{1e-5})));
    const Value root = graph->add_function(functions::sqrt, variance)[0];
    Values result = graph->add_binary(Operation::divide, centred, Values(x.size(), root));
    Context context;
    find_limits(*graph, context);
    return result;
  }

  // The softmax of each row, under a causal mask that may be zero.
  Values softmax(Values scores, std::size_t tokens) {
    const double mask = std::array{0.0, 0.0, -1e4, -3e38}[pick(0, 3)];
    std::vector<double> masks(scores.size());
    for (std::size_t i = 0; i < masks.size(); ++i) masks[i] = i % tokens > i / tokens ? mask : 0;
    scores = graph->add_binary(Operation::add, scores, graph->add_constants(Coefficients(masks)));
    Values totals;
    for (std::size_t j = 0; j < tokens; ++j) {
      Values column;
      for (std::size_t i = 0; i < tokens; ++i) column.push_back(scores[i * tokens + j]);
      totals = j == 0 ? column : graph->add_binary(Operation::log_add, totals, column);
    }
    Values repeated;
    for (const Value total : totals) repeated.insert(repeated.end(), tokens, total);
    const Values logarithms = graph->add_binary(Operation::subtract, scores, repeated);
    graph->limit(logarithms, {-infinity, 0});
    Values shares = graph->add_function(functions::exp, logarithms);
    graph->mark_shares(shares, tokens);
    return shares;
  }

  Values attend_whole(Values layer, bool with_softmax) {
    const std::size_t tokens = pick(2, 3);
    const std::size_t depth = pick(2, 4);
    if (with_softmax && pick(0, 1) == 0) layer = normalise(affine(layer, pick(2, 6)));
    const Values queries = affine(layer, tokens * depth);
    const Values keys = pick(0, 4) == 0 ? queries : affine(layer, tokens * depth);
    const Values scores = graph->add_matrix_product(queries, keys, depth);
    const Values weights = with_softmax ? softmax(scores, tokens) : graph->add_relu(scores);
    return graph->add_matrix_product(weights, affine(layer, tokens * depth), tokens);
  }

  Values image_layers(RandomImages::Image image, const Shape& shape) {
    RandomImages images(
        *graph, [this](int low, int high) { return pick(low, high); },
        [this](std::size_t count) { return numbers(count); });
    const auto activated = [&](RandomImages::Image sums) {
      sums.values = activate(sums.values, shape.smooth);
      return sums;
    };
    for (int depth = pick(1, shape.most_layers); depth > 0; --depth) {
      const int kind = pick(0, 5);
      if (kind == 0) {
        image = images.max_pool(image);
      } else if (kind == 1) {
        image = images.sum_pool(image);
      } else if (kind == 2) {
        const auto inner = activated(images.convolve(image, pick(1, shape.most_width), true));
        image.values = graph->add_binary(
            Operation::add, images.convolve(inner, image.channels, true).values, image.values);
      } else {
        image = activated(images.convolve(image, pick(1, shape.most_width), false));
      }
    }
    return image.values;
  }

  Values activate(const Values& sums, bool smooth) {
    const Values others(sums.rbegin(), sums.rend());
    const auto constants = [&](const Rational& value) {
      return graph->add_constants(Coefficients(std::vector<Rational>(sums.size(), value)));
    };
    switch (pick(0, smooth ? 13 : 7)) {
      case 0:
        return graph->add_binary(
            Operation::maximum, sums,
            graph->add_binary(Operation::divide, sums, constants(Rational(pick(2, 9)))));
      case 1:
        return graph->add_binary(Operation::minimum, sums, others);
      case 2:
        return graph->add_binary(Operation::minimum, graph->add_relu(sums), constants(decimal()));
      case 8:
        return graph->add_function(functions::sigmoid, sums);
      case 9:
        return graph->add_function(functions::tanh, sums);
      case 10:
        return graph->add_function(pick(0, 1) == 0 ? functions::sin : functions::cos, sums);
      case 11:
        return graph->add_binary(Operation::multiply, sums, others);
      case 12:
        return graph->add_binary(
            Operation::divide, others,
            graph->add_function(functions::exp, graph->add_function(functions::tanh, sums)));
      case 13:
        return graph->add_function(
            pick(0, 1) == 0 ? functions::sqrt : functions::log,
            graph->add_binary(Operation::add, graph->add_relu(sums), constants(Rational(1, 10))));
      default:
        return graph->add_relu(sums);
    }
  }

  std::mt19937_64 random_;
  Style style_;
};

}  // namespace provenn
