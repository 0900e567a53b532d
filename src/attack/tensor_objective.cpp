#include "attack/tensor_objective.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "base/parameters.hpp"
#include "model/staircases.hpp"

namespace provenn {

const float* TensorObjective::operand_at(std::size_t node, std::size_t side, std::size_t position) {
  const auto& operands = query_.graph[node].operands;
  return values_[side == 0 ? operands.front() : operands.back()].touch(position);
}

void TensorObjective::evaluate_nonlinear(std::size_t node) {
  const tensor::TensorNode& what = query_.graph[node];
  tensor::Batch<float>& result = values_[node];
  result.reserve(what.layout.positions);
  for (std::size_t position = 0; position < what.layout.positions; ++position) {
    what.nonlinear->evaluate(operand_at(node, 0, position), operand_at(node, 1, position),
                             {result.touch(position), result.stride()});
  }
}

std::span<const double> TensorObjective::evaluate(std::span<double> points, std::size_t lanes) {
  assert(open_ != nullptr && points.size() == query_.free.size() * lanes);
  const tensor::TensorGraph& graph = query_.graph;
  values_.start(lanes);
  for (std::size_t input = 0; input < query_.inputs.size(); ++input) {
    std::fill_n(values_[0].touch(input), lanes, query_.inputs[input].middle());
  }
  for (std::size_t j = 0; j < query_.free.size(); ++j) {
    std::copy_n(&points[j * lanes], lanes, values_[0].touch(query_.free[j]));
  }
  for (std::size_t node = 1; node <= graph.last(); ++node) {
    context_.check();
    if (graph[node].linear) {
      values_.apply(node, *graph[node].linear);
      graph[node].linear->add_offset(values_[node]);
    } else if (const auto& product = graph[node].product) {
      product->evaluate(values_[graph[node].operands[0]], values_[graph[node].operands[1]],
                        values_[node]);
    } else {
      evaluate_nonlinear(node);
    }
  }

  sums_.resize(query_.sums.size() * lanes);
  for (const std::uint32_t atom : atoms_) {
    double* sum = &sums_[atom * lanes];
    std::fill_n(sum, lanes, query_.sums[atom].constant);
    for (const auto [element, coefficient] : query_.sums[atom].terms) {
      const float* value = values_[graph.last()].touch(element);
      for (std::size_t lane = 0; lane < lanes; ++lane) sum[lane] += coefficient * value[lane];
    }
  }
  return distance_.measure(*open_, sums_, lanes);
}

// No bounds are known yet, so the arguments' own sizes in each lane say what is near a jump.
void TensorObjective::differentiate_stairs(std::size_t node, const Function& staircase) {
  const std::uint32_t operand = query_.graph[node].operands[0];
  const std::size_t lanes = values_.lanes();
  const double share = context_.parameters().surrogate_spread /
                       static_cast<double>(query_.graph[node].layout.size());
  std::vector<double> spreads(lanes);
  values_[operand].for_elements([&](std::size_t /*element*/, const float* arguments) {
    for (std::size_t lane = 0; lane < lanes; ++lane)
      spreads[lane] += share * std::abs(arguments[lane]);
  });
  gradients_[node].for_elements([&](std::size_t element, float* gradients) {
    const float* arguments = values_[operand].touch_element(element);
    for (std::size_t lane = 0; lane < lanes; ++lane)
      gradients[lane] *=
          static_cast<float>(surrogate_slope(staircase, arguments[lane], spreads[lane]));
  });
  gradients_[operand].absorb(gradients_[node]);
}

void TensorObjective::differentiate_nonlinear(std::size_t node) {
  const tensor::TensorNode& what = query_.graph[node];
  const Function* function = what.nonlinear->neuron().value_or(tensor::Neuron{}).function;
  if (is_staircase(function)) return differentiate_stairs(node, *function);
  const tensor::Batch<float>& gradient = gradients_[node];
  const std::size_t count = gradient.stride();
  std::array by{std::vector<float>(count), std::vector<float>(count)};
  for (const std::uint32_t position : gradient.positions()) {
    what.nonlinear->differentiate(operand_at(node, 0, position), operand_at(node, 1, position),
                                  {gradient.find(position), count}, by[0].data(), by[1].data());
    for (std::size_t side = 0; side < what.operands.size(); ++side) {
      tensor::add_multiple(gradients_[what.operands[side]].touch(position), 1.0F, by[side].data(),
                           count);
    }
  }
}

std::span<const double> TensorObjective::differentiate(std::span<const std::uint64_t> targets) {
  const tensor::TensorGraph& graph = query_.graph;
  const std::size_t lanes = values_.lanes();
  const auto weights = distance_.blame(targets);
  gradients_.start(lanes);
  for (const std::uint32_t atom : atoms_) {
    if (tensor::is_zero(&weights[atom * lanes], lanes)) continue;
    for (const auto [element, coefficient] : query_.sums[atom].terms) {
      float* gradient = gradients_[graph.last()].touch(element);
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        gradient[lane] += static_cast<float>(coefficient * weights[atom * lanes + lane]);
      }
    }
  }
  for (std::size_t node = graph.last(); node > 0; gradients_.release(node--)) {
    if (gradients_.is_zero_at(node)) continue;
    context_.check();
    if (graph[node].linear) {
      gradients_.transpose(node, *graph[node].linear,
                           [](std::size_t /*operand*/) { return nullptr; });
    } else if (const auto& product = graph[node].product) {
      const auto& operands = graph[node].operands;
      for (std::size_t side = 0; side < 2; ++side) {
        product->differentiate(side == 0, values_[operands[1 - side]], gradients_[node],
                               gradients_[operands[side]]);
      }
    } else {
      differentiate_nonlinear(node);
    }
  }
  slopes_.resize(query_.free.size() * lanes);
  for (std::size_t j = 0; j < query_.free.size(); ++j) {
    std::copy_n(gradients_[0].touch(query_.free[j]), lanes, &slopes_[j * lanes]);
  }
  return slopes_;
}

}  // namespace provenn
