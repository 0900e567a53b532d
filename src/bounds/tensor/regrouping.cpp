#include "bounds/tensor/regrouping.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "base/parameters.hpp"
#include "bounds/tensor/sweeps.hpp"

namespace provenn {
namespace {

// The nearest float32, or zero for a number that has none. A product of two of these and a modest
// power of two is exactly a double.
double as_short(double number) {
  return std::abs(number) < 1e30 ? static_cast<double>(static_cast<float>(number)) : 0;
}

// A product in the graph, with the coefficients that an atom's back-substitution gives its results.
struct WeighedProduct {
  std::size_t node = 0;
  std::vector<double> lambdas{};
  double cost = 0;
};

std::vector<WeighedProduct> weigh_products(const TensorBounds& bounds, std::uint32_t atom) {
  std::vector<WeighedProduct> products;
  BackwardSweep<double> sweep(bounds);
  sweep.start(1, bounds.graph().last());
  BackwardSweep<double>::Lanes factors{1};
  sweep.add_atom(atom, factors.data());
  for (std::size_t node = bounds.graph().last(); node > 0; --node) {
    sweep.for_units(node, [&](std::size_t unit, const double* lambda, std::size_t /*lanes*/) {
      const TensorBounds::Site& site = bounds.sites()[unit];
      factors[0] = *lambda * (*lambda > 0 ? site.lines.lower : site.lines.upper).slope;
      sweep.add_argument(node, site.element, factors.data());
    });
    if (!bounds.has_product_remainders(node)) continue;
    const std::vector<double>& remainders = bounds[node].remainders;
    WeighedProduct product{node, std::vector<double>(remainders.size())};
    sweep.coefficients_at(node).for_elements([&](std::size_t i, const double* lambda) {
      if (remainders[i] == 0) return;
      product.lambdas[i] = as_short(*lambda);
      product.cost += std::abs(product.lambdas[i]) * remainders[i];
    });
    if (product.cost > 0) products.push_back(std::move(product));
  }
  return products;
}

double cost_of(std::span<const WeighedProduct> products) {
  return std::transform_reduce(products.begin(), products.end(), 0.0, std::plus(),
                               std::mem_fn(&WeighedProduct::cost));
}

// Adds to an atom sums that are zero on every input.
class Regrouper {
 public:
  Regrouper(const TensorBounds& bounds, Graph& graph, Atom& atom)
      : bounds_(bounds), parameters_(bounds.context().parameters()), graph_(graph), atom_(atom) {}

  // Returns whether all products have become squares.
  bool run(std::span<const WeighedProduct> products, std::size_t squared) {
    const double least_cost = parameters_.regroup_least_share * cost_of(products);
    std::vector<Identity> identities;
    std::vector<double> costs;
    for (const WeighedProduct& product : products) {
      bounds_.context().check();
      if (product.cost < least_cost) continue;
      identities.push_back(bounds_.graph()[product.node].product ? of_matrices(product)
                                                                 : of_elements(product));
      for (const Pair& pair : identities.back().pairs) costs.push_back(pair.cost());
    }
    std::ranges::sort(costs, std::greater());
    const double dearest_left = squared < costs.size() ? costs[squared] : 0;
    for (Identity& identity : identities) add(std::move(identity), dearest_left);
    return dearest_left == 0;
  }

 private:
  // A value, with guesses of what it is at the centre and of how far it moves.
  struct Factor {
    Value value = 0;
    double centre = 0;
    double radius = 0;
  };
  struct Pair {
    Factor u;
    Factor v;
    double weight = 1;  // It is short.

    double cost() const { return std::abs(weight) * u.radius * v.radius; }
  };
  struct WeightedSum {
    Values values;
    std::vector<double> weights;

    void add(Value value, double weight) {
      if (weight == 0) return;
      values.push_back(value);
      weights.push_back(weight);
    }
  };
  // Σ weight · u · v over the pairs, plus the linear terms and the constant, is zero.
  struct Identity {
    std::vector<Pair> pairs;
    WeightedSum linear;
    Rational constant;
  };

  Factor factor(std::size_t node, std::size_t side, std::size_t element) const {
    const tensor::TensorNode& what = bounds_.graph()[node];
    const tensor::Operand x = bounds_.operand(node, side, element);
    return {(side == 0 ? what.left : what.right)[element], x.centre.middle(), x.change.magnitude()};
  }

  // The terms of a sum are taken to move independently.
  static void include(Factor& sum, const Factor& term, double weight) {
    sum.centre += weight * term.centre;
    sum.radius = std::hypot(sum.radius, weight * term.radius);
  }

  Value add_sum(WeightedSum sum) {
    return graph_
        .add_linear(std::make_shared<Coefficients>(std::move(sum.weights)), std::move(sum.values))
        .front();
  }

  // Σ_ij λ_ij · y_ij = Σ_ik a_ik · w_ik, where w_ik = Σ_j λ_ij · b_jk. If a row of a sums to one,
  // any multiple of Σ_k a_ik - 1 may be added, and the one here keeps the tangent's advantage.
  Identity of_matrices(const WeighedProduct& product) {
    const tensor::TensorNode& what = bounds_.graph()[product.node];
    const auto [rows, columns, depth, is_mean] = *what.product;
    Identity identity;
    std::vector<std::size_t> used;
    std::vector<double> lambdas;
    for (std::size_t i = 0; i < rows; ++i) {
      const auto row = std::span(product.lambdas).subspan(i * columns, columns);
      if (tensor::is_zero(row.data(), columns)) continue;
      used.push_back(i);
      lambdas.insert(lambdas.end(), row.begin(), row.end());
      for (std::size_t j = 0; j < columns; ++j)
        identity.linear.add(what.names[i * columns + j], -row[j]);
    }
    Values transposed;
    for (std::size_t k = 0; k < depth; ++k) {
      for (std::size_t j = 0; j < columns; ++j) transposed.push_back(what.right[j * depth + k]);
    }
    const Values sums =
        tensor::add_layer(graph_,
                          tensor::convolution({std::make_shared<Coefficients>(std::move(lambdas))},
                                              columns, tensor::Windows::of_single(depth)),
                          std::move(transposed));

    for (std::size_t row = 0; row < used.size(); ++row) {
      const std::size_t i = used[row];
      double mean = 0;
      for (std::size_t k = 0; k < depth; ++k) {
        Pair pair{factor(product.node, 0, i * depth + k), {.value = sums[k * used.size() + row]}};
        for (std::size_t j = 0; j < columns; ++j)
          include(pair.v, factor(product.node, 1, j * depth + k), product.lambdas[i * columns + j]);
        mean += pair.u.centre * pair.v.centre;
        identity.pairs.push_back(pair);
      }
      if (!is_mean) continue;
      for (std::size_t k = 0; k < depth; ++k)
        identity.linear.add(what.left[i * depth + k], -as_short(mean));
      identity.constant += as_short(mean);
    }
    return identity;
  }

  // A product y = a · b gives a · b - y = 0, and a quotient y = a / b gives y · b - a = 0. Elements
  // that share a factor, as those of a normalised row do, make one pair.
  Identity of_elements(const WeighedProduct& product) {
    const std::size_t node = product.node;
    const tensor::TensorNode& what = bounds_.graph()[node];
    const bool divides = what.nonlinear->elementwise() == device::Elementwise::quotient;
    std::array<std::map<Value, std::vector<std::size_t>>, 2> sharing;
    for (std::size_t i = 0; i < product.lambdas.size(); ++i) {
      if (product.lambdas[i] == 0) continue;
      sharing[0][what.left[i]].push_back(i);
      sharing[1][what.right[i]].push_back(i);
    }
    const std::size_t shared = !divides && sharing[0].size() < sharing[1].size() ? 0 : 1;
    Identity identity;
    for (const auto& [value, elements] : sharing[shared]) {
      Pair pair{factor(node, shared, elements.front()), {}};
      WeightedSum sum;
      for (const std::size_t i : elements) {
        Factor other = factor(node, 1 - shared, i);
        double weight = product.lambdas[i];
        if (divides) {
          other = {what.names[i], other.centre / pair.u.centre,
                   bounds_[node].changes[i].magnitude()};
          weight = as_short(-weight / pair.u.centre);
        }
        identity.linear.add(divides ? what.left[i] : what.names[i], -weight);
        if (elements.size() == 1) {
          pair = {pair.u, other, weight};
        } else {
          sum.add(other.value, weight);
          include(pair.v, other, weight);
        }
      }
      if (elements.size() > 1 && sum.values.empty()) continue;
      if (elements.size() > 1) pair.v.value = add_sum(std::move(sum));
      identity.pairs.push_back(pair);
    }
    return identity;
  }

  // With any numbers u₀, v₀ and p, put s = p · (u - u₀) and t = weight / p · (v - v₀). Then
  //
  //     weight · u · v = s · t + weight · v₀ / p · s + weight · u₀ · v.
  //
  // The power of two p makes s and t about equally wide, which suits squares and ellipsoids alike.
  // Returns all s and all t, and leaves the rest of each product in `linear`.
  std::array<Values, 2> balance(std::span<const Pair> pairs, WeightedSum& linear) {
    constexpr double most_exponent = 60;
    std::array<Values, 2> values;
    std::array<std::vector<double>, 2> centres;
    std::array<std::vector<double>, 2> scales;
    for (const auto& [u, v, weight] : pairs) {
      const double exponent = std::round(std::log2(std::abs(weight) * v.radius / u.radius) / 2);
      const double p =
          std::ldexp(1.0, std::abs(exponent) < most_exponent ? static_cast<int>(exponent) : 0);
      for (std::size_t side = 0; side < 2; ++side) {
        values[side].push_back((side == 0 ? u : v).value);
        centres[side].push_back(as_short((side == 0 ? u : v).centre));
        scales[side].push_back(side == 0 ? p : weight / p);
      }
      linear.add(v.value, weight * centres[0].back());
    }
    for (std::size_t side = 0; side < 2; ++side) {
      const Values moved = graph_.add_binary(Operation::subtract, values[side],
                                             graph_.add_constants(Coefficients(centres[side])));
      values[side] = graph_.add_binary(Operation::multiply, moved,
                                       graph_.add_constants(Coefficients(scales[side])));
    }
    for (std::size_t i = 0; i < pairs.size(); ++i)
      linear.add(values[0][i], scales[1][i] * centres[1][i]);
    return values;
  }

  void add(Identity identity, double dearest_left) {
    std::vector<Pair>& pairs = identity.pairs;
    WeightedSum& linear = identity.linear;
    if (linear.values.empty()) return;  // Every weight has underflowed.
    const auto cheap = std::ranges::stable_partition(
        pairs, [&](const Pair& pair) { return pair.cost() > dearest_left; });
    if (const std::span dear(pairs.begin(), cheap.begin()); !dear.empty()) {
      const auto [s, t] = balance(dear, linear);
      for (const Operation operation : {Operation::add, Operation::subtract}) {
        for (const Value square :
             graph_.add_function(functions::square, graph_.add_binary(operation, s, t)))
          linear.add(square, operation == Operation::add ? 0.25 : -0.25);
      }
    }
    for (std::span<const Pair> rest(cheap); !rest.empty();) {
      const std::size_t depth = std::min(rest.size(), parameters_.regroup_depth);
      const auto [s, t] = balance(rest.first(depth), linear);
      linear.add(graph_.add_matrix_product(s, t, depth).front(), 1);
      rest = rest.subspan(depth);
    }
    atom_.terms.push_back({add_sum(std::move(linear)), 1});
    atom_.constant += identity.constant;
  }

  const TensorBounds& bounds_;
  const Parameters& parameters_;
  Graph& graph_;
  Atom& atom_;
};

}  // namespace

Regrouping::Regrouping(const TensorBounds& plain, std::span<const std::uint32_t> atoms,
                       std::size_t squared)
    : graph_(plain.query().scalars),
      atoms_(plain.query().atoms.begin(), plain.query().atoms.end()) {
  for (const std::uint32_t atom : atoms) {
    is_all_squares_ &=
        Regrouper(plain, graph_, atoms_[atom]).run(weigh_products(plain, atom), squared);
  }
  const TensorQuery& query = plain.query();
  query_.emplace(graph_, atoms_, query.inputs, query.free, query.shape, plain.context());
  query_->is_integer = query.is_integer;
}

double cost_of_products(const TensorBounds& bounds, std::uint32_t atom) {
  return cost_of(weigh_products(bounds, atom));
}

}  // namespace provenn
