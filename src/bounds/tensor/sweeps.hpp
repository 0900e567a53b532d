#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include "bounds/tensor/tensor_bounds.hpp"
#include "tensor/pass.hpp"

// The linear part of a network on its box, run forwards or backwards over changes. Both sweeps stop
// at each node with units, where their callers say what the units do: that is all that separates
// CROWN, zonotopes, the rows of a skeleton and the optimisation of slopes.
namespace provenn {

inline constexpr std::size_t most_sweep_lanes = 32;

/// Carries changes of the inputs and of the units' outputs to later nodes.
template <typename Number>
class ForwardSweep {
 public:
  explicit ForwardSweep(const TensorBounds& bounds) : bounds_(&bounds), pass_(bounds.graph()) {}

  /// Starts with every node before `next` at zero.
  void start(std::size_t lanes, std::size_t next = 1) {
    pass_.start(lanes);
    next_ = next;
  }
  tensor::Pass<Number>& pass() { return pass_; }

  /// Computes all nodes before this one.
  void advance_to(std::size_t node) {
    for (; next_ < node; ++next_) {
      const auto& operands = bounds_->graph()[next_].operands;
      if (std::ranges::all_of(operands, [&](std::size_t x) { return pass_.is_zero_at(x); }))
        continue;
      bounds_->context().check();
      const tensor::LinearOperator* linear = bounds_->linear(next_);
      linear != nullptr ? pass_.apply(next_, *linear) : apply_slopes(next_);
      pass_.release_operands(next_);
    }
  }

  /// Adds the change of a neuron's argument to `lanes`. Its node must be the next.
  void add_argument(std::size_t node, std::size_t element, Number* lanes) {
    assert(node == next_);
    const tensor::TensorNode& what = bounds_->graph()[node];
    for (std::size_t side = 0; side < what.operands.size(); ++side) {
      if (const Number* x = pass_[what.operands[side]].find_element(element)) {
        const Number sign = side == 0 ? 1 : what.nonlinear->neuron()->right_sign;
        tensor::add_multiple(lanes, sign, x, pass_.lanes());
      }
    }
  }
  /// Adds a change of a neuron's output. Its node must be the last that was computed.
  void add_output(std::size_t node, std::size_t element, const Number* lanes) {
    assert(node + 1 == next_);
    const Number sign = bounds_->graph()[node].nonlinear->neuron()->sign;
    tensor::add_multiple(pass_[node].touch_element(element), sign, lanes, pass_.lanes());
  }
  /// Computes the rest of the graph, and adds the change of an atom to `lanes`.
  void add_atom(std::size_t atom, Number* lanes) {
    const std::size_t last = bounds_->graph().last();
    advance_to(last + 1);
    for (const auto [element, coefficient] : bounds_->query().sums[atom].terms) {
      tensor::add_multiple(lanes, static_cast<Number>(coefficient),
                           pass_[last].touch_element(element), pass_.lanes());
    }
  }

 private:
  void apply_slopes(std::size_t node) {
    const auto& operands = bounds_->graph()[node].operands;
    const auto& slopes = (*bounds_)[node].slopes;
    tensor::Batch<Number>& result = pass_[node];
    for (std::size_t side = 0; side < operands.size(); ++side) {
      const tensor::Batch<Number>& x = pass_[operands[side]];
      result.reserve(x.positions().size());
      tensor::with_lanes(pass_.lanes(), [&](auto count) {
        x.for_elements([&](std::size_t element, const Number* lanes) {
          const Number slope = slopes[element][side];
          if (slope != 0) tensor::add_multiple(result.touch_element(element), slope, lanes, count);
        });
      });
    }
  }

  const TensorBounds* bounds_;
  tensor::Pass<Number> pass_;
  std::size_t next_ = 1;
};

/// Rewrites a linear objective in each lane as a sum over earlier and earlier changes.
///
/// In doubles it is rigorous. Each step replaces λ · y by λ · W · x, and rounds the new
/// coefficients. What that loses is at most |λ| times the error of y, and is charged there and
/// then. So an error counts by its true multiplier, and never passes through |W|.
template <typename Number>
class BackwardSweep {
 public:
  using Lanes = std::array<Number, most_sweep_lanes>;

  explicit BackwardSweep(const TensorBounds& bounds) : bounds_(&bounds), pass_(bounds.graph()) {}

  /// Clears the objectives, which may read the nodes up to `top`.
  void start(std::size_t lanes, std::size_t top) {
    assert(lanes <= most_sweep_lanes);
    pass_.start(lanes);
    next_ = top;
    errors_ = {};
  }
  std::size_t lanes() const { return pass_.lanes(); }

  /// Adds a multiple of an atom's change to each objective.
  void add_atom(std::size_t atom, const Number* factors) {
    for (const auto [element, coefficient] : bounds_->query().sums[atom].terms) {
      add(bounds_->graph().last(), element, static_cast<Number>(coefficient), factors, lanes());
    }
  }
  /// Adds a multiple of an element's change to each objective.
  void add_element(std::size_t node, std::size_t element, const Number* factors) {
    add(node, element, 1, factors, lanes());
  }
  /// Adds a multiple of the change of a neuron's argument to each objective.
  void add_argument(std::size_t node, std::size_t element, const Number* factors) {
    add_argument(node, element, factors, lanes());
  }
  void add_argument(std::size_t node, std::size_t element, const Number* factors, auto count) {
    const tensor::TensorNode& what = bounds_->graph()[node];
    add(what.operands[0], element, 1, factors, count);
    if (what.operands.size() == 2)
      add(what.operands[1], element, what.nonlinear->neuron()->right_sign, factors, count);
  }

  /// Hands back the coefficients of all nodes after this one. Those of their units' outputs are the
  /// caller's to deal with, by `for_units`.
  void descend_to(std::size_t node) {
    for (; next_ > node; --next_) {
      if (!pass_.is_zero_at(next_)) {
        bounds_->context().check();
        const tensor::TensorGraph& graph = bounds_->graph();
        work_ += graph.work(next_) *
                 static_cast<double>(lanes() * pass_[next_].positions().size()) /
                 static_cast<double>(graph[next_].layout.positions);
        if constexpr (is_rigorous) charge_errors(next_);
        if (const tensor::LinearOperator* linear = bounds_->linear(next_)) {
          pass_.transpose(next_, *linear,
                          [&](std::size_t operand) { return (*bounds_)[operand].moves.data(); });
        } else {
          transpose_slopes(next_);
        }
      }
      pass_.release(next_);
    }
  }

  /// Descends to a node, and calls `visit(unit, coefficients, lanes)` for the units that the
  /// objectives reach.
  void for_units(std::size_t node, const auto& visit) {
    descend_to(node);
    const TensorBounds::OfNode& own = (*bounds_)[node];
    if (own.first_unit() == own.end_unit() || pass_.is_zero_at(node)) return;
    const Number sign = bounds_->graph()[node].nonlinear->neuron()->sign;
    const tensor::Batch<Number>& batch = pass_[node];
    tensor::with_lanes(lanes(), [&](auto count) {
      Lanes coefficients{};
      for (const std::uint32_t position : batch.positions()) {
        for (std::size_t unit = own.first_units[position]; unit < own.first_units[position + 1];
             ++unit) {
          const Number* lambdas = batch.find_element(bounds_->sites()[unit].element);
          for (std::size_t lane = 0; lane < count; ++lane)
            coefficients[lane] = sign * lambdas[lane];
          visit(unit, coefficients.data(), count);
        }
      }
    });
  }
  /// The same for all units that are left, from the last to the first.
  void for_all_units(const auto& visit) {
    for (std::size_t node = next_; node > 0; --node) for_units(node, visit);
  }
  /// Descends to the inputs, and calls `visit(input, coefficients, lanes)` for the free ones that
  /// are reached.
  void for_inputs(const auto& visit) {
    descend_to(0);
    const tensor::Batch<Number>& batch = pass_[0];
    tensor::with_lanes(lanes(), [&](auto count) {
      batch.for_elements([&](std::size_t input, const Number* coefficients) {
        if ((*bounds_)[0].moves[input] != 0) visit(input, coefficients, count);
      });
    });
  }

  /// The coefficients of the node that the sweep has descended to.
  const tensor::Batch<Number>& coefficients_at(std::size_t node) {
    assert(node == next_);
    return pass_[node];
  }

  /// The multiplications since the last call.
  double take_work() { return std::exchange(work_, 0); }

  /// How far an objective may be from the sum that the sweep has made of it. The factor covers the
  /// rounding of up to 2^31 charges.
  double error(std::size_t lane) const {
    static_assert(is_rigorous);
    return bounds_->is_bounded() ? errors_[lane] * (1 + 0x1p-20) + underflow_allowance : infinity;
  }

 private:
  static constexpr bool is_rigorous = std::is_same_v<Number, double>;

  // A weight that is zero may be a tiny one, rounded.
  void add(std::size_t node, std::size_t element, Number weight, const Number* factors,
           auto count) {
    assert(node <= next_);
    tensor::add_multiple(pass_[node].touch_element(element), weight, factors, count);
    if constexpr (is_rigorous) {
      const double price = bounds_->sweep_rounding() *
                           std::max(std::abs(weight), tensor::least_magnitude) *
                           (*bounds_)[node].changes[element].magnitude();
      for (std::size_t lane = 0; lane < count; ++lane)
        errors_[lane] += std::abs(factors[lane]) * price;
    }
  }
  // The sums are vectors by hand, since the compiler would keep them in memory.
  void charge_errors(std::size_t node) {
    using Four = double __attribute__((vector_size(4 * sizeof(double))));
    const double* const prices = (*bounds_)[node].error.data();
    const tensor::Batch<Number>& batch = pass_[node];
    tensor::with_lanes(lanes(), [&](auto count) {
      std::array<Four, most_sweep_lanes / 4> sums{};
      batch.for_elements([&](std::size_t element, const Number* coefficients) {
        for (std::size_t k = 0; k < count / 4; ++k) {
          Four some;
          std::memcpy(&some, coefficients + 4 * k, sizeof some);
          sums[k] += (some < 0 ? -some : some) * prices[element];
        }
        for (std::size_t lane = count / 4 * 4; lane < count; ++lane)
          errors_[lane] += std::abs(coefficients[lane]) * prices[element];
      });
      for (std::size_t lane = 0; lane < count / 4 * 4; ++lane)
        errors_[lane] += sums[lane / 4][lane % 4];
    });
  }

  void transpose_slopes(std::size_t node) {
    const auto& operands = bounds_->graph()[node].operands;
    const auto& slopes = (*bounds_)[node].slopes;
    tensor::Batch<Number>& batch = pass_[node];
    tensor::Batch<Number>& second = pass_[operands.back()];
    tensor::with_lanes(lanes(), [&](auto count) {
      batch.for_elements([&](std::size_t element, Number* coefficients) {
        const auto [left, right] = slopes[element];
        if (right != 0)
          tensor::add_multiple<Number>(second.touch_element(element), right, coefficients, count);
        tensor::scale_lanes<Number>(coefficients, left, count);
      });
    });
    pass_[operands[0]].absorb(batch);
  }

  const TensorBounds* bounds_;
  tensor::Pass<Number> pass_;
  std::size_t next_ = 0;
  double work_ = 0;
  std::array<double, most_sweep_lanes> errors_{};
};

}  // namespace provenn
